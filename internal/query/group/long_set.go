package group

import (
	"math/bits"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// longSet numbers distinct longs from 1, in the order in which they are added.
//
// Its table is sparse and its slots hold only ids, so that the first slot nearly always settles a value, and
// the loops need no branch on whether the value is new, which the processor could not predict.
type longSet struct {
	slots  []uint32
	values []int64 // by id; the first is unused
}

const (
	// cachedSlots is the size up to which a hash table stays in the processor's cache.
	cachedSlots  = 1 << 17
	slotsPerLong = 3 // at the least
)

func newLongSet() *longSet { return &longSet{slots: make([]uint32, 16), values: make([]int64, 1)} }

// size returns one more than the highest id.
func (s *longSet) size() int { return len(s.values) }

func (s *longSet) sizeBytes() int { return 4*len(s.slots) + 8*cap(s.values) }

// find writes each value's id, or zero if it has none, and reports whether all had one. It changes nothing.
func (s *longSet) find(ids []uint32, values []int64) bool {
	s.prefetch(ids, values)
	slots, known, mask, least := s.slots, s.values, uint64(len(s.slots)-1), ^uint32(0)
	ids = ids[:len(values)]
	for i, value := range values {
		at := vector.HashLong(value) & mask
		id := slots[at]
		for (known[id]^value)*types.FromBool(id != 0) != 0 {
			at = (at + 1) & mask
			id = slots[at]
		}
		ids[i], least = id, min(least, id)
	}
	return least != 0
}

// add writes each value's id, giving it one if it has none.
func (s *longSet) add(ids []uint32, values []int64) {
	s.reserve(len(s.values) + len(values))
	s.prefetch(ids, values)
	slots, known, mask, next := s.slots, s.values[:cap(s.values)], uint64(len(s.slots)-1), uint32(len(s.values))
	ids = ids[:len(values)]
	for i, value := range values {
		known[next] = value // so that an empty slot, read as the next id, matches
		for at := vector.HashLong(value); ; at++ {
			id := slots[at&mask]
			id += next * uint32(types.FromBool(id == 0))
			if known[id] == value {
				slots[at&mask], ids[i] = id, id
				next += uint32(types.FromBool(id == next))
				break
			}
		}
	}
	s.values = known[:next]
}

// prefetch touches what each value will need in loops without branches, so that the cache misses overlap.
func (s *longSet) prefetch(scratch []uint32, values []int64) {
	if len(s.slots) <= cachedSlots {
		return
	}
	mask := uint64(len(s.slots) - 1)
	for i, value := range values {
		scratch[i] = s.slots[vector.HashLong(value)&mask]
	}
	for i, id := range scratch[:len(values)] {
		scratch[i] = uint32(s.values[id])
	}
}

// reserve makes room for so many values in all.
func (s *longSet) reserve(values int) {
	s.values = withRoom(s.values, values)
	if slotsPerLong*values <= len(s.slots) {
		return
	}
	size := 1 << bits.Len(uint(slotsPerLong*values))
	if size < cachedSlots/2 { // where a collision costs more than the memory does
		size *= 2
	}
	s.slots = memory.Table[uint32](size, size)
	mask := uint64(size - 1)
	for id := 1; id < len(s.values); id++ {
		at := vector.HashLong(s.values[id])
		for s.slots[at&mask] != 0 {
			at++
		}
		s.slots[at&mask] = uint32(id)
	}
}

// withRoom returns the items with at least the given capacity. Unlike append, it doubles a large slice too.
func withRoom[T any](items []T, capacity int) []T {
	if capacity <= cap(items) {
		return items
	}
	return append(memory.Table[T](0, max(capacity, 2*cap(items))), items...)
}
