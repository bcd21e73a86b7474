// Package dictionary gives strings their codes: a Growing dictionary while rows arrive, unsorted,
// and a Sealed one in a file, sorted, front-coded and compressed.
//
// Both are read from pages of contiguous text, which hold no pointer for each entry and can be searched in
// one sweep. Entry zero is empty and stands for null. Text is never changed or unmapped once a page has it,
// so the strings handed out may be kept.
package dictionary

import (
	"slices"
	"unsafe"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/vector"
)

// page is a run of entries: entry i is text[offsets[i]:offsets[i+1]].
type page struct {
	text    []byte
	offsets []uint32
}

func (p *page) len() int { return len(p.offsets) - 1 }

func (p *page) sizeBytes() int { return cap(p.text) + 4*cap(p.offsets) }

func (p *page) at(i uint32) string {
	entry := p.text[p.offsets[i]:p.offsets[i+1]]
	return unsafe.String(unsafe.SliceData(entry), len(entry))
}

// containing implements vector.Searchable over pages of 1<<shift entries.
func containing(dst vector.Mask, from, to int, needle string, shift int, pageAt func(number int) *page) {
	if needle == "" {
		dst.SetRange(max(from, 1)-from, to-from)
		return
	}
	wanted := []byte(needle)
	for first := from; first < to; first += 1 << shift {
		p := pageAt(first >> shift)
		offsets := p.offsets[:min(p.len(), to-first)+1]
		text := p.text[:offsets[len(offsets)-1]]
		for entry := 0; ; entry++ {
			found := kernel.Index(text[offsets[entry]:], wanted)
			if found < 0 {
				break
			}
			start := offsets[entry] + uint32(found)
			if start >= offsets[entry+1] {
				later, _ := slices.BinarySearch(offsets[entry+1:], start+1)
				entry += later
			}
			// A match that runs into the next entry is none, and leaves no room for a later one in this entry.
			if int(start)+len(wanted) <= int(offsets[entry+1]) {
				dst.Set(first - from + entry)
			}
		}
	}
}
