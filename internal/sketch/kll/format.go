package kll

import (
	"slices"

	"github.com/ogham-db/ogham/internal/sketch/internal/wire"
	"github.com/ogham-db/ogham/internal/sketch/ranks"
)

// An image starts with its header's length in 4-byte words, version, family, flags, k (2 bytes), the
// smallest level capacity and a spare byte. A single item follows directly. More items follow the count
// (8 bytes), the lowest k merged in (2), the number of levels (padded to 2), each level's offset (4), the
// minimum and the maximum. Offsets count from the start of a buffer that fills from its end; only an
// updatable image holds that buffer's free space, and its length as a last offset.
const (
	family = 15

	versionCompact   = 1
	versionSingle    = 2
	versionUpdatable = 3

	flagEmpty  = 1
	flagSorted = 2
	flagSingle = 4

	shortHeaderWords = 2
	fullHeaderWords  = 5
	defaultMinWidth  = 8
	maxLevels        = 61
)

// levelCapacity is k × (2/3)^depth, rounded, and no less than minWidth.
func levelCapacity(k, minWidth, depth int) int {
	numerator, denominator := 2*k, 1
	for range min(depth, 30) {
		numerator, denominator = numerator*2, denominator*3
	}
	return max(minWidth, (numerator/denominator+1)/2)
}

func bufferLength(k, minWidth, levels int) (length int) {
	for depth := range levels {
		length += levelCapacity(k, minWidth, depth)
	}
	return length
}

func convert[To, From float32 | float64](values []From) []To {
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = To(v)
	}
	return converted
}

// AppendBinary appends the compact form.
func (s *Sketch[T]) AppendBinary(dst []byte) ([]byte, error) {
	k, minK := s.Resolution()
	header := func(words, version, flags uint8) []byte {
		return append(wire.Append(append(dst, words, version, family, flags), uint16(k)), defaultMinWidth, 0)
	}
	var layout ranks.Layout
	if count := s.Count(); count <= uint64(minK) {
		layout = s.LayoutWithSizes([]int{int(count)})
	} else {
		layout = s.LayoutWithin(func(depth int) int { return levelCapacity(k, defaultMinWidth, depth) })
	}
	switch layout.Count {
	case 0:
		return header(shortHeaderWords, versionCompact, flagEmpty), nil
	case 1:
		return wire.Append(header(shortHeaderWords, versionSingle, flagSingle), T(layout.Min)), nil
	}
	dst = wire.Append(header(fullHeaderWords, versionCompact, flagSorted), layout.Count)
	dst = wire.Append(dst, uint16(minK), uint16(len(layout.Levels)))
	items := slices.Concat(layout.Levels...)
	offset := bufferLength(k, defaultMinWidth, len(layout.Levels)) - len(items)
	for _, level := range layout.Levels {
		dst = wire.Append(dst, uint32(offset))
		offset += len(level)
	}
	return wire.Append(wire.Append(dst, T(layout.Min), T(layout.Max)), convert[T](items)...), nil
}

// DecodeDoubles reads a compact or updatable sketch of doubles.
func DecodeDoubles(data []byte) (*Sketch[float64], error) { return decode[float64](DoublesName, data) }

// DecodeFloats reads a compact or updatable sketch of floats.
func DecodeFloats(data []byte) (*Sketch[float32], error) { return decode[float32](FloatsName, data) }

func decode[T float32 | float64](name string, data []byte) (*Sketch[T], error) {
	r := wire.NewReader(name, data)
	_, version := r.Uint8(), r.Uint8()
	r.Expect("family", family)
	flags, k, minWidth := r.Uint8(), int(r.Uint(2)), int(uint8(r.Uint(2)))
	s, err := New[T](k)
	layout, minK := ranks.Layout{Count: 1}, k
	switch {
	case version < versionCompact || version > versionUpdatable:
		return nil, r.Fail("its serial version is %d, not 1 to %d", version, versionUpdatable)
	case err != nil:
		return nil, r.Fail("%v", err)
	case flags&flagEmpty != 0:
		return s, r.Err()
	case version == versionSingle:
		if item := convert[float64](wire.Slice[T](r, 1)); len(item) == 1 {
			layout.Min, layout.Max, layout.Levels = item[0], item[0], [][]float64{item}
		}
	default:
		layout.Count, minK = r.Uint(8), int(r.Uint(2))
		readLevels[T](r, &layout, k, minWidth, version == versionUpdatable)
	}
	// The header does not say which type the items have; only their length does.
	if version != versionUpdatable && r.Len() > 0 {
		return nil, r.Fail("it is longer than its header says, as a sketch of a wider type would be")
	}
	if s.Summary, err = ranks.FromLayout(layout, k, min(k, max(minK, MinK))); err != nil {
		return nil, r.Fail("%v", err)
	}
	return s, r.Err()
}

func readLevels[T float32 | float64](r *wire.Reader, layout *ranks.Layout, k, minWidth int, updatable bool) {
	levels := int(uint8(r.Uint(2)))
	offsets := append(wire.Slice[uint32](r, levels), uint32(bufferLength(k, minWidth, levels)))
	if updatable {
		r.Uint(4)
	}
	extremes := wire.Slice[T](r, 2)
	if r.Err() != nil || levels > maxLevels || !slices.IsSorted(offsets) {
		_ = r.Fail("its levels are damaged")
		return
	}
	layout.Min, layout.Max = float64(extremes[0]), float64(extremes[1])
	if updatable {
		wire.Slice[T](r, int(offsets[0]))
	}
	for h := range levels {
		layout.Levels = append(layout.Levels, convert[float64](wire.Slice[T](r, int(offsets[h+1]-offsets[h]))))
	}
}
