package dictionary

import (
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

const (
	growingShift = 10
	growingMask  = 1<<growingShift - 1
	// mostGuessedBytes caps the room that a page is given because the one before needed it.
	mostGuessedBytes = 16 << 20
)

// Growing numbers strings as they arrive. It is not safe for concurrent use, but its snapshots are,
// while it goes on growing.
type Growing struct {
	pages  []*page
	size   int
	slabs  slabs
	short  shortTable
	long   longTable
	shelf  *memory.Shelf
	latest *Snapshot
}

// NewGrowing returns a dictionary that holds only null.
func NewGrowing() *Growing {
	const fewestSlots = 2
	return &Growing{
		pages: []*page{{offsets: []uint32{0, 0}}}, size: 1,
		short: shortTable{slots: make([]shortSlot, fewestSlots)}, long: longTable{slots: make([]longSlot, fewestSlots)},
	}
}

// Size returns the number of entries, null included.
func (g *Growing) Size() int { return g.size }

// SizeBytes returns the memory held.
func (g *Growing) SizeBytes() int {
	return g.slabs.sizeBytes() + 4*cap(g.pages[0].offsets) + g.short.sizeBytes() + g.long.sizeBytes()
}

func (g *Growing) add(text string) uint32 {
	last := g.pages[len(g.pages)-1]
	if g.size&growingMask == 0 {
		last = newPage(1<<growingShift, min(len(last.text)+len(last.text)/16, mostGuessedBytes), g.take)
		last.text, last.offsets, g.pages = last.text[:0], last.offsets[:1], append(g.pages, last)
	}
	if needed := len(last.text) + len(text); needed > cap(last.text) {
		if needed > math.MaxUint32-2*copySlack { // only a query's own values can be so long
			panic(errs.New(errs.ResourceLimit, "%d different values take more than 4 GB", 1<<growingShift))
		}
		last.text = append(newPage(0, min(needed+needed/2, math.MaxUint32-2*copySlack), g.take).text[:0], last.text...)
	}
	last.text = append(last.text, text...)
	last.offsets = append(last.offsets, uint32(len(last.text)))
	g.size++
	return uint32(g.size - 1)
}

func (g *Growing) take(words int) []uint32 { return g.slabs.take(words, g.slabs.usedBytes/2) }

func entryOf(pages []*page, code uint32) string {
	return pages[code>>growingShift].at(code & growingMask)
}

// Snapshot returns the first size entries, null included, as a domain.
func (g *Growing) Snapshot(size int) *Snapshot {
	if g.latest != nil && g.latest.size == size {
		return g.latest
	}
	if g.shelf == nil {
		g.shelf = new(memory.Shelf)
	}
	pages := slices.Clone(g.pages[:(size+growingMask)>>growingShift])
	last := pages[len(pages)-1]
	offsets := last.offsets[:(size-1)&growingMask+2]
	pages[len(pages)-1] = &page{text: last.text[:offsets[len(offsets)-1]], offsets: offsets}
	g.latest = &Snapshot{pages: pages, size: size, shelf: g.shelf}
	return g.latest
}

// Snapshot is the start of a Growing dictionary: a vector.Lasting and vector.Searchable domain.
type Snapshot struct {
	pages []*page
	size  int
	shelf *memory.Shelf
}

// Type implements vector.Domain.
func (s *Snapshot) Type() types.Type { return types.String }

// Size implements vector.Domain.
func (s *Snapshot) Size() int { return s.size }

// Distinct implements vector.Domain.
func (s *Snapshot) Distinct() bool { return true }

// Shelf implements vector.Lasting.
func (s *Snapshot) Shelf() *memory.Shelf { return s.shelf }

// Decode implements vector.Domain.
func (s *Snapshot) Decode(a *vector.Arena, codes []uint32) *vector.Vector {
	v := a.Flat(types.String, len(codes))
	for i, code := range codes {
		v.Strings[i] = entryOf(s.pages, code)
	}
	v.Nulls = vector.NullCodes(a, codes)
	return v
}
