package pipeline

import (
	"slices"

	"github.com/ogham-db/ogham/segment"
)

// Span is a run of a reader's rows.
type Span struct {
	Reader  segment.Reader
	First   int
	Offsets []int64 // of each row's record
}

// Between returns the rows whose records lie from one offset up to another.
func (s *Snapshot) Between(from, to int64) (spans []Span) {
	for _, part := range s.parts {
		first, _ := slices.BinarySearch(part.offsets, from)
		if end, _ := slices.BinarySearch(part.offsets, to); first < end {
			spans = append(spans, Span{part.builder.Snapshot(end), first, part.offsets[first:end]})
		}
	}
	return spans
}

// Reach returns how far to read from an offset, up to another, for about so many rows of any time chunk.
// Records stay whole.
func (s *Snapshot) Reach(from, to int64, rows int) int64 {
	for _, part := range s.parts {
		if first, _ := slices.BinarySearch(part.offsets, from); first+rows < len(part.offsets) {
			to = min(to, part.offsets[first+rows]+1)
		}
	}
	return to
}
