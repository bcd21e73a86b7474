package group

import (
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/vector"
)

// textList holds strings by id without pointers, which the garbage collector would have to follow.
// It is only appended to, so a copy of the struct is a snapshot.
type textList struct {
	chunks [][]byte
	places []textPlace // by id; the first is unused
}

type textPlace struct{ chunk, from, to uint32 }

func (l *textList) at(id uint32) string {
	place := l.places[id]
	text := l.chunks[place.chunk][place.from:place.to]
	return unsafe.String(unsafe.SliceData(text), len(text))
}

// textSet numbers distinct strings from 1, in the order in which they are added.
type textSet struct {
	textList
	slots      []textSlot
	used       uint32 // bytes of the last chunk
	chunkBytes int
}

type textSlot struct{ hash, id uint32 }

func newTextSet() *textSet {
	return &textSet{textList: textList{chunks: [][]byte{nil}, places: make([]textPlace, 1, 32)}, slots: make([]textSlot, 64)}
}

func (s *textSet) sizeBytes() int { return 8*len(s.slots) + 12*cap(s.places) + s.chunkBytes }

func hashTexts(a *vector.Arena, texts []string) []uint32 {
	hashes := a.Codes(len(texts))
	for i, text := range texts {
		hashes[i] = uint32(xxh3.HashString(text))
	}
	return hashes
}

// find writes each string's id, or zero if it has none, and reports whether all had one. It changes nothing.
func (s *textSet) find(ids []uint32, texts []string, hashes []uint32) bool {
	s.prefetch(ids, hashes)
	all := true
	for i, text := range texts {
		id := s.slotOf(text, hashes[i]).id
		ids[i], all = id, all && id != 0
	}
	return all
}

// add writes each string's id, giving it one if it has none.
func (s *textSet) add(ids []uint32, texts []string, hashes []uint32) {
	s.prefetch(ids, hashes)
	for i, text := range texts {
		slot := s.slotOf(text, hashes[i])
		if slot.id != 0 {
			ids[i] = slot.id
			continue
		}
		ids[i] = uint32(len(s.places))
		*slot = textSlot{hashes[i], ids[i]}
		if s.store(text); 2*len(s.places) > len(s.slots) {
			s.grow()
		}
	}
}

func (s *textSet) prefetch(scratch, hashes []uint32) {
	if len(s.slots) <= cachedSlots {
		return
	}
	mask := uint32(len(s.slots) - 1)
	for i, hash := range hashes {
		scratch[i] = s.slots[hash&mask].id
	}
}

func (s *textSet) slotOf(text string, hash uint32) *textSlot {
	mask := uint32(len(s.slots) - 1)
	for at := hash; ; at++ {
		if slot := &s.slots[at&mask]; slot.id == 0 || slot.hash == hash && s.at(slot.id) == text {
			return slot
		}
	}
}

func (s *textSet) store(text string) {
	const leastChunkBytes, mostChunkBytes = 512, 1 << 20
	if int(s.used)+len(text) > len(s.chunks[len(s.chunks)-1]) {
		size := max(len(text), min(max(s.chunkBytes, leastChunkBytes), mostChunkBytes))
		s.chunks, s.used, s.chunkBytes = append(s.chunks, make([]byte, size)), 0, s.chunkBytes+size
	}
	last, from := len(s.chunks)-1, s.used
	s.used += uint32(copy(s.chunks[last][from:], text))
	s.places = append(withRoom(s.places, len(s.places)+1), textPlace{uint32(last), from, s.used})
}

func (s *textSet) grow() {
	old := s.slots
	s.slots = memory.Table[textSlot](2*len(old), 2*len(old))
	mask := uint32(len(s.slots) - 1)
	for _, slot := range old {
		if slot.id == 0 {
			continue
		}
		at := slot.hash
		for s.slots[at&mask].id != 0 {
			at++
		}
		s.slots[at&mask] = slot
	}
}
