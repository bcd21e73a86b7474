package group

import (
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/vector"
)

// longSet numbers distinct longs from 1, in the order in which they are added.
type longSet struct {
	slots  []longSlot
	values []int64 // by id; the first is unused
}

type longSlot struct {
	value int64
	id    uint32 // zero in an empty slot
}

// cachedSlots is the size up to which a hash table stays in the processor's cache.
const cachedSlots = 1 << 14

func newLongSet() *longSet {
	return &longSet{slots: make([]longSlot, 64), values: make([]int64, 1, 32)}
}

// size returns one more than the highest id.
func (s *longSet) size() int { return len(s.values) }

func (s *longSet) sizeBytes() int { return 16*len(s.slots) + 8*cap(s.values) }

// find writes each value's id, or zero if it has none, and reports whether all had one. It changes nothing.
func (s *longSet) find(ids []uint32, values []int64) bool {
	s.prefetch(ids, values)
	all := true
	for i, value := range values {
		id := s.slotOf(value).id
		ids[i], all = id, all && id != 0
	}
	return all
}

// add writes each value's id, giving it one if it has none.
func (s *longSet) add(ids []uint32, values []int64) {
	s.prefetch(ids, values)
	for i, value := range values {
		slot := s.slotOf(value)
		if slot.id != 0 {
			ids[i] = slot.id
			continue
		}
		ids[i] = uint32(len(s.values))
		slot.value, slot.id = value, ids[i]
		if s.values = appendDoubling(s.values, value); 8*len(s.values) > 5*len(s.slots) {
			s.grow()
		}
	}
}

// prefetch touches each value's slot in a loop without branches, so that the cache misses overlap.
func (s *longSet) prefetch(scratch []uint32, values []int64) {
	if len(s.slots) <= cachedSlots {
		return
	}
	mask := uint64(len(s.slots) - 1)
	for i, value := range values {
		scratch[i] = s.slots[vector.HashLong(value)&mask].id
	}
}

func (s *longSet) slotOf(value int64) *longSlot {
	mask := uint64(len(s.slots) - 1)
	for at := vector.HashLong(value); ; at++ {
		if slot := &s.slots[at&mask]; slot.value == value || slot.id == 0 {
			return slot
		}
	}
}

func (s *longSet) grow() {
	old := s.slots
	s.slots = newSlots[longSlot](len(old))
	for _, slot := range old {
		if slot.id != 0 {
			*s.slotOf(slot.value) = slot
		}
	}
}

// newSlots returns the table that follows one of the given size. It keeps small tables sparse, where a collision
// costs more than the memory does.
func newSlots[T any](size int) []T {
	if size < cachedSlots {
		size *= 2
	}
	return memory.Table[T](2*size, 2*size)
}

// appendDoubling is append, without the many copies that its slow growth costs a large slice.
func appendDoubling[T any](items []T, more ...T) []T {
	if len(items)+len(more) > cap(items) {
		items = append(memory.Table[T](0, 2*cap(items)+len(more)), items...)
	}
	return append(items, more...)
}
