package segment

import (
	"runtime"
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
)

// listColumn reads arrays and multi-value strings.
type listColumn struct{ *stored }

func (c *listColumn) Read(a *vector.Arena, block int, selected *vector.Selection) *vector.Vector {
	defer runtime.KeepAlive(c)
	lengths := c.lengths.Read(a, block, nil)
	offsets := c.offsets(a, block, lengths)
	var positions []uint32
	if selected == nil {
		positions = a.Sequence(int(offsets[0]), int(offsets[len(lengths)]-offsets[0]))
	} else {
		lengths = lengths[:kernel.Compress32(lengths, lengths, selected.Mask)]
		positions = a.Codes(elementCount(lengths))[:0]
		for _, row := range selected.Rows(a) {
			for element := offsets[row]; element < offsets[row+1]; element++ {
				positions = append(positions, element)
			}
		}
	}
	v := a.Flat(c.typ, len(lengths))
	fillOffsets(v.Offsets, lengths, 0)
	v.Nulls, v.Elements = vector.NullCodes(a, lengths), c.elementsAt(a, positions)
	return v
}

// offsets returns where the elements of each row of a block start, and where the last ends.
func (s *stored) offsets(a *vector.Arena, block int, lengths []uint32) []uint32 {
	offsets, start := a.Codes(len(lengths)+1), uint32(0)
	if block < len(s.starts) {
		start = s.starts[block]
	}
	fillOffsets(offsets, lengths, start)
	return offsets
}

func fillOffsets(offsets, lengths []uint32, start uint32) {
	offsets[0] = start
	for row, length := range lengths {
		start += max(length, 1) - 1
		offsets[row+1] = start
	}
}

func elementCount(lengths []uint32) (count int) {
	for _, length := range lengths {
		count += int(max(length, 1) - 1)
	}
	return count
}

// elementsAt reads the elements at rising positions, a block of them at a time.
func (c *listColumn) elementsAt(a *vector.Arena, positions []uint32) *vector.Vector {
	var v *vector.Vector
	if c.isNumbers() {
		v = a.Flat(c.typ.Element(), len(positions))
	} else {
		v = a.Coded(c.domain, a.Codes(len(positions)))
		v.Expected = len(positions) * max(c.rows/vector.BatchRows, 1)
	}
	for done := 0; done < len(positions); {
		block := int(positions[done] / vector.BatchRows)
		first, n := uint32(block*vector.BatchRows), max(c.numbers.BlockRows(block), c.codes.BlockRows(block))
		count, _ := slices.BinarySearch(positions[done:], first+vector.BatchRows)
		wanted := vector.Selection{Mask: a.Mask(n), Count: count}
		if from := int(positions[done] - first); int(positions[done+count-1]-positions[done]) == count-1 {
			wanted.Mask.SetRange(from, from+count)
		} else {
			for _, position := range positions[done : done+count] {
				wanted.Mask.Set(int(position - first))
			}
		}
		if c.isNumbers() {
			read := c.numbers.Read(a, block, &wanted)
			copy(words(v)[done:], words(read))
			for row := range read.Nulls.All() {
				v.SetNull(a, done+row)
			}
		} else {
			copy(v.Codes[done:], c.codes.Read(a, block, &wanted))
		}
		done += count
	}
	return v
}

// words returns the longs, or the bits of the doubles, of a flat vector of numbers.
func words(v *vector.Vector) []int64 {
	if v.Doubles != nil {
		return encoding.Bits(v.Doubles)
	}
	return v.Longs
}
