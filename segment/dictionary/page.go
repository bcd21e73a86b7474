// Package dictionary gives strings their codes: a Growing dictionary while rows arrive, unsorted,
// and a Sealed one in a file, sorted, front-coded and compressed.
//
// Both are read from pages of contiguous text, which hold no pointer for each entry and can be searched in
// one sweep. Entry zero is empty and stands for null. Text is never changed or unmapped once a page has it,
// so the strings handed out may be kept, except by Skim.
package dictionary

import "unsafe"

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
