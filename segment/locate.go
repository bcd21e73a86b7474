package segment

import (
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
	"github.com/ogham-db/ogham/segment/index"
)

const (
	// LeastLocatedBlocks is the size below which scanning a segment is as quick as asking an index.
	LeastLocatedBlocks = 8
	// indexPriceInScans is how often a column must have been scanned in vain to be given an index.
	indexPriceInScans = 24
)

// Locating is a column that comes to know which blocks have which values, or elements of lists,
// once it has been searched for rare ones often enough.
type Locating interface {
	Column
	// Blocks returns the index, or nil if there is none now. It has no null but code zero.
	Blocks() *index.Blocks
	// Missed records that so many rows were tested in blocks where none passed.
	Missed(rows int)
}

// Blocks implements Locating.
func (s *stored) Blocks() *index.Blocks { return s.locator.Get() }

// Missed implements Locating.
func (s *stored) Missed(rows int) {
	blocks, keys := (s.rows+vector.BatchRows-1)/vector.BatchRows, max(s.codes.Rows, s.numbers.Rows)
	if s.owner == nil || s.storage() == storeBoxed || blocks < LeastLocatedBlocks || blocks > index.MostBlocks ||
		int64(keys)*index.BuildBytesPerKey > memory.CacheShare() {
		return // a snapshot, having no owner, does not last long enough
	}
	s.locator.Pay(int64(rows), indexPriceInScans*int64(s.rows), func() *index.Blocks { return index.BuildBlocks(s.domain, blocks, s.keysOf) })
}

// keysOf returns the keys under which a block is indexed.
func (s *stored) keysOf(a *vector.Arena, block int) []int64 {
	v := s.column.Read(a, block, nil)
	if s.hasLengths() {
		v = v.Elements
	}
	if s.domain != nil {
		keys := a.Longs(v.Len)
		kernel.WidenLongs(keys, v.Codes, 0)
		return keys
	}
	if v.Nulls != nil {
		present := a.CopyMask(v.Nulls, v.Len)
		present.Invert(v.Len)
		selected := vector.Select(present)
		v = v.Filter(a, &selected)
	}
	return v.SortKeys(a)
}

// Prefetcher speeds up reading many columns at a few rows, which otherwise waits for memory once for each column.
type Prefetcher struct{ streams []*encoding.Codes }

// Add includes a column, if it is of a kind that gains. The caller keeps the column for as long as the prefetcher.
func (p *Prefetcher) Add(column Column) {
	switch c := column.(type) {
	case *codedColumn:
		p.streams = append(p.streams, &c.codes)
	case *indexedColumn:
		p.streams = append(p.streams, &c.codes)
	}
}

// Prefetch announces that a row of a block is about to be read. The caller must store the result somewhere.
func (p *Prefetcher) Prefetch(block, row int) byte { return encoding.Prefetch(p.streams, block, row) }
