package dictionary

import (
	"math"
	"runtime"
	"slices"
	"sort"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/radix"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
)

// Longs is a sorted dictionary of whole numbers in a file: a vector.Sorted and vector.Lasting domain.
// Its values are decoded when first needed, and kept on its shelf.
type Longs struct {
	stream encoding.Numbers // the values of the codes from one on
	owner  any              // keeps the bytes mapped
	shelf  memory.Shelf
}

// Repeat estimates whether there are at least two values for each distinct one. From there on, codes and
// a dictionary are no larger than the values.
func Repeat(values []int64) bool {
	const leastValues, sampleBits = 256, 6
	if len(values) < leastValues {
		return false
	}
	// Sampling by hash takes all of a value's rows or none.
	step, sample := uint64(min(len(values)/vector.BatchRows+1, 1<<sampleBits)), []int64(nil)
	highest := math.MaxUint64 / step
	for i, value := range values {
		if vector.HashLong(value) <= highest && (i == 0 || value != values[i-1]) {
			sample = append(sample, value)
		}
	}
	slices.Sort(sample)
	return 2*len(slices.Compact(sample))*int(step) <= len(values)
}

// WriteLongs returns the dictionary of some values as a file holds it, its size, and the code of each value.
func WriteLongs(s *encoding.Scratch, values []int64) (data []byte, size int, codes []uint32) {
	items := make([]radix.Item, len(values))
	for i, value := range values {
		items[i].Ref = uint32(i)
		items[i].SetSigned(value)
	}
	radix.Sort(items, make([]radix.Item, len(items)))
	distinct, codes := make([]int64, 0, len(values)/2), make([]uint32, len(values))
	for i, item := range items {
		if i == 0 || item.Key() != items[i-1].Key() {
			distinct = append(distinct, item.Signed())
		}
		codes[item.Ref] = uint32(len(distinct))
	}
	stream := encoding.Stream{Rows: len(distinct)}
	for block := range slices.Chunk(distinct, vector.BatchRows) {
		s.Reset()
		stream.Add(encoding.NumberCodec{Type: types.Long}.Encode(s, stream.Len(), len(block), nil, block))
	}
	return append(encoding.AppendInt(nil, len(distinct)), stream.Bytes()...), len(distinct) + 1, codes
}

// OpenLongs reads what WriteLongs wrote, and reports whether it is sound and has at most so many values.
// Data must stay valid for as long as owner is reachable.
func OpenLongs(data []byte, mostValues int, owner any) (*Longs, bool) {
	c := encoding.NewCursor(data)
	count := c.Int(mostValues)
	stream, ok := encoding.OpenNumbers(c.Rest(), count, types.Long)
	for b := range stream.Blocks {
		ok = ok && !b.HasNulls
	}
	return &Longs{stream: stream, owner: owner}, ok && !c.Failed() && stream.Len()*vector.BatchRows >= count
}

// Type implements vector.Domain.
func (d *Longs) Type() types.Type { return types.Long }

// Size implements vector.Domain.
func (d *Longs) Size() int { return d.stream.Rows + 1 }

// Distinct implements vector.Domain.
func (d *Longs) Distinct() bool { return true }

// Shelf implements vector.Lasting.
func (d *Longs) Shelf() *memory.Shelf { return &d.shelf }

// Decode implements vector.Domain.
func (d *Longs) Decode(a *vector.Arena, codes []uint32) *vector.Vector {
	v := a.Flat(types.Long, len(codes))
	kernel.Gather64(v.Longs, d.values(), codes)
	v.Nulls = vector.NullCodes(a, codes)
	return v
}

// Search implements vector.Sorted.
func (d *Longs) Search(value any) (uint32, bool) {
	values := d.values()[1:]
	at := sort.Search(len(values), func(i int) bool { return types.Compare(values[i], value) >= 0 })
	return uint32(at + 1), at < len(values) && types.Compare(values[at], value) == 0
}

type valuesKey struct{}

// values returns the value of each code.
func (d *Longs) values() []int64 {
	isNew := false
	values := memory.Keep(&d.shelf, valuesKey{}, func() []int64 {
		defer runtime.KeepAlive(d.owner)
		a, values := vector.NewArena(), make([]int64, 1, d.Size())
		defer a.Release()
		for block := range d.stream.Len() {
			a.Reset()
			values = append(values, d.stream.Read(a, block, nil).Longs...)
		}
		isNew = true
		return values
	})
	if isNew {
		d.shelf.Weigh(valuesKey{}, 8*int64(len(values)))
	}
	return values
}
