package index

import (
	"slices"

	"github.com/ogham-db/ogham/internal/radix"
	"github.com/ogham-db/ogham/internal/vector"
)

const (
	// MostBlocks is the most blocks that a Blocks can cover.
	MostBlocks = 1 << 16
	// BuildBytesPerKey is the most scratch memory that BuildBlocks needs for each key that it is given.
	BuildBytesPerKey = 24
	// groupEntries is about how many entries rare keys share, which trades memory against blocks visited in vain.
	groupEntries = 2
)

// Blocks maps the keys of a column to the blocks that may have them. The keys are codes if it has a Domain,
// and else the sort keys of numbers. Keys are cut into groups, each of a few rare ones or a single common one.
type Blocks struct {
	Domain vector.Domain

	count   int      // of the column's blocks
	firsts  []int64  // each group's least key
	starts  []uint32 // into entries; one more than there are groups
	entries []uint16
}

// BuildBlocks indexes so many blocks. Keys returns those of one, in any order and with repeats.
func BuildBlocks(domain vector.Domain, blocks int, keys func(a *vector.Arena, block int) []int64) *Blocks {
	items := keysByBlock(blocks, keys)
	radix.Sort(items, make([]radix.Item, len(items)))
	x := &Blocks{Domain: domain, count: blocks, entries: make([]uint16, 0, len(items))}
	groupStart := -groupEntries
	for len(items) > 0 {
		first, start := items[0], len(x.entries)
		for ; len(items) > 0 && items[0].Key() == first.Key(); items = items[1:] {
			if block := uint16(items[0].Ref); len(x.entries) == start || x.entries[len(x.entries)-1] != block {
				x.entries = append(x.entries, block)
			}
		}
		if start-groupStart >= groupEntries || len(x.entries)-start >= groupEntries {
			x.firsts, x.starts, groupStart = append(x.firsts, first.Signed()), append(x.starts, uint32(start)), start
		}
	}
	x.starts = append(x.starts, uint32(len(x.entries)))
	return x
}

// keysByBlock lists keys with their blocks, leaving out most repeats within a block.
func keysByBlock(blocks int, keys func(a *vector.Arena, block int) []int64) (items []radix.Item) {
	type sighting struct {
		key        int64
		afterBlock int
	}
	const slots = 1 << 12
	a, seen := vector.NewArena(), make([]sighting, slots)
	defer a.Release()
	for block := range blocks {
		a.Reset()
		for _, key := range keys(a, block) {
			if slot, now := &seen[vector.HashLong(key)%slots], (sighting{key, block + 1}); *slot != now {
				item := radix.Item{Ref: uint32(block)}
				item.SetSigned(key)
				*slot, items = now, append(items, item)
			}
		}
		if block == blocks/16 { // guess the rest, which saves growing step by step
			items = slices.Grow(items, 16*len(items))
		}
	}
	return items
}

// SizeBytes implements Sized.
func (x *Blocks) SizeBytes() int64 {
	return int64(8*cap(x.firsts) + 4*cap(x.starts) + 2*cap(x.entries))
}

// Finder gathers the blocks that may have any of some keys.
type Finder struct {
	index  *Blocks
	found  vector.Mask
	effort int // the entries and searches that are left, before scanning is quicker
}

// Find starts a search.
func (x *Blocks) Find() Finder {
	return Finder{index: x, found: make(vector.Mask, vector.MaskWords(x.count)), effort: 2*x.count + 4*groupEntries}
}

// Add adds the keys from low to high, and reports whether the search is still worth going on with.
func (f *Finder) Add(low, high int64) bool {
	x := f.index
	groupsUpTo := func(key int64) int {
		at, found := slices.BinarySearch(x.firsts, key)
		if found {
			at++
		}
		return at
	}
	entries := x.entries[x.starts[max(groupsUpTo(low)-1, 0)]:x.starts[groupsUpTo(high)]]
	if f.effort -= 1 + len(entries); f.effort < 0 {
		f.found = nil
		return false
	}
	for _, block := range entries {
		f.found.Set(int(block))
	}
	return true
}

// Found returns the blocks, or nil if the keys were too many.
func (f *Finder) Found() vector.Mask { return f.found }
