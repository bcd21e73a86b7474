// Package dictionary gives strings their codes: a Growing dictionary while rows arrive, unsorted,
// and a Sealed one in a file, sorted, front-coded and compressed.
//
// Both are read from pages of contiguous text, which hold no pointer for each entry and can be searched in
// one sweep. Entry zero is empty and stands for null. Text is never changed or unmapped once a page has it,
// so the strings handed out may be kept, except by Skim.
package dictionary

import (
	"unsafe"

	"github.com/ogham-db/ogham/internal/memory"
)

// page is a run of entries: entry i is text[offsets[i]:offsets[i+1]].
type page struct {
	text    []byte
	offsets []uint32
}

func (p *page) len() int { return len(p.offsets) - 1 }

func (p *page) at(i uint32) string {
	entry := p.text[p.offsets[i]:p.offsets[i+1]]
	return unsafe.String(unsafe.SliceData(entry), len(entry))
}

// newPage returns room for a page of n entries, whose text has copySlack to spare.
func newPage(n, textBytes int, take func(words int) []uint32) *page {
	room := take(n + 1 + (textBytes+copySlack+3)/4)
	room[0] = 0
	text := unsafe.Slice((*byte)(unsafe.Pointer(&room[n+1])), textBytes+copySlack)
	return &page{offsets: room[: n+1 : n+1], text: text[:textBytes]}
}

// slabs is where the pages of a large dictionary are cut from. The system can back slabs with huge pages, which are
// far cheaper to fill, and to read at random.
type slabs struct {
	left      []uint32 // of the latest
	usedBytes int
}

func (s *slabs) sizeBytes() int { return s.usedBytes + 4*len(s.left) }

// take starts a slab only if enough is expected to follow.
func (s *slabs) take(words, expectedBytes int) []uint32 {
	const leastSlabBytes, mostSlabBytes, leastPagesInSlab = 2 << 20, 16 << 20, 16
	s.usedBytes += 4 * words
	if words > len(s.left) {
		size := min(expectedBytes, mostSlabBytes)
		if size < max(leastSlabBytes, leastPagesInSlab*4*words) {
			return make([]uint32, words)
		}
		s.usedBytes += 4 * len(s.left)
		s.left = memory.Table[uint32](size/4, size/4)
	}
	room := s.left[:words]
	s.left = s.left[words:]
	return room
}
