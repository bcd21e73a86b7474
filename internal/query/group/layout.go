package group

import (
	"slices"

	"github.com/ogham-db/ogham/internal/vector"
)

// This file decides which index a table has, and when it should not be one table at all.

// mostLaneSlots is the most slots for which lanes stay in the fastest cache.
const mostLaneSlots = 4096

// betterIndex returns the index to move to, or nil if the present one will do.
func (t *Table) betterIndex() index {
	if len(t.keys) == 0 {
		return nil
	}
	limit := t.directLimit()
	if current, isDirect := t.index.(*directIndex); isDirect && current.fits(t.sizes) {
		// The slack keeps a table from moving back and forth.
		if slots := current.slotsFor(t.sizes); slots <= 2*limit && (current.lanes == 1 || slots <= 4*mostLaneSlots) {
			return nil
		}
	}
	combinations := 1.0
	for _, size := range t.sizes {
		combinations *= float64(size)
	}
	if combinations <= limit && !t.staysHashed {
		return t.newDirectIndex()
	}
	if current, isAnchored := t.index.(*anchoredIndex); isAnchored && current.fits(t.sizes) {
		return nil
	}
	const leastAnchors, partnerBytes = 1 << 14, 4
	if largest := slices.Max(t.sizes); len(t.keys) > 1 && !t.staysHashed && largest >= leastAnchors && float64(largest)*(1+partnerBytes/t.slotBytes) <= limit {
		if x := newAnchoredIndex(t.sizes); x != nil {
			return x
		}
	}
	if current, isHashed := t.index.(*hashedIndex); isHashed && current.fits(t.sizes) {
		return nil
	}
	return newHashedIndex(t.sizes)
}

// directLimit returns how many slots are worth having, to save hashing the rows.
func (t *Table) directLimit() float64 {
	const fewSlots, mostSlots, bytesWorthARow = 4096, 1 << 29, 32
	switch {
	case len(t.keys) == 1 && t.keys[0].dictionary.dense():
		return 1 << 32 // nearly every id is a group, so hashing them again could save nothing
	case !t.scalar:
		return fewSlots
	}
	worthwhile := min(bytesWorthARow*float64(max(t.rows, t.ExpectedRows)), float64(t.SparseBytes))
	return min(max(worthwhile/t.slotBytes, fewSlots), mostSlots)
}

func (t *Table) newDirectIndex() *directIndex {
	x := &directIndex{radixes: make([]uint32, len(t.sizes)), lanes: 1}
	old, _ := t.index.(*directIndex)
	for key := 1; key < len(t.sizes); key++ {
		x.radixes[key] = uint32(t.sizes[key])
	}
	for key := 1; key < len(t.sizes) && old != nil; key++ {
		roomy := old.radixes[key]
		if x.radixes[key] > roomy { // what has grown once will grow again
			roomy = x.radixes[key] * 3 / 2
		}
		if x.slotsFor(t.sizes)/float64(x.radixes[key])*float64(roomy) <= 2*t.directLimit() {
			x.radixes[key] = roomy
		}
	}
	if t.scalar && len(t.calls) > 0 && t.ExpectedRows > 8*vector.BatchRows && laneCount*x.slotsFor(t.sizes) <= mostLaneSlots {
		x.lanes = laneCount
	}
	return x
}

// Sizes is how large a table has become.
type Sizes struct {
	hashed []int // for each key
	groups int   // zero unless they were hashed
}

// Sizes returns how large the table has become.
func (t *Table) Sizes() Sizes {
	var sizes Sizes
	for _, key := range t.keys {
		sizes.hashed = append(sizes.hashed, key.dictionary.Hashed())
	}
	switch x := t.index.(type) {
	case *hashedIndex:
		sizes.groups = x.slots()
	case *anchoredIndex:
		if t.staysHashed {
			sizes.groups = x.groups()
		}
	}
	return sizes
}

// Prepare readies an empty table for becoming about as large as another did, which spares it growing there.
func (t *Table) Prepare(like Sizes) {
	roomy := func(n int) int { return n + n/16 + vector.BatchRows }
	sizes := make([]int, len(t.keys))
	for i, key := range t.keys {
		if d := key.dictionary; d.longs != nil && d.Size() == 1 {
			d.longs.reserve(roomy(like.hashed[i]))
		}
		sizes[i] = max(key.dictionary.Size(), like.hashed[i])
	}
	if t.staysHashed = like.groups > 0; !t.staysHashed {
		return
	}
	// A key with about a value for each group settles the others, so the combinations need no hashing of their own.
	if largest := slices.Max(sizes); largest <= roomy(like.groups) && largest >= like.groups/8*7 {
		if x := newAnchoredIndex(sizes); x != nil {
			t.index = x
			return
		}
	}
	x := newHashedIndex(sizes)
	for _, stage := range x.stages {
		stage.words.reserve(roomy(like.groups))
	}
	t.index = x
}

// Outgrown reports whether the table hashes into more memory than the processor's cache holds, often for new
// groups, and has many more rows to come.
func (t *Table) Outgrown() bool {
	const cachedGroups = 1 << 15
	if t.slots() <= cachedGroups {
		return false
	}
	hashed := t.index.hashed()
	for _, key := range t.keys {
		if !key.dictionary.Lasting() && !key.tabulated.Load() {
			hashed = max(hashed, key.dictionary.Hashed())
		}
	}
	return hashed > cachedGroups && 16*hashed > t.rows && (t.ExpectedRows == 0 || t.ExpectedRows > 3*t.rows)
}
