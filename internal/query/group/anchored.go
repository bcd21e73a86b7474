package group

import (
	"math"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/vector"
)

// anchoredIndex suits keys of which the largest mostly settles the others, as a user does a country.
// The first combination seen with each id of that anchor has the id as its number; only later ones are hashed.
type anchoredIndex struct {
	anchor  int
	radixes []uint32 // of the other keys; the anchor's is one
	// partners holds, for each id of the anchor, one more than the other keys' ids as digits, or zero.
	partners []uint32
	anchored int          // how many are not zero
	others   *hashedIndex // whose groups come after those
}

// newAnchoredIndex returns nil if the keys other than the largest have too many combinations.
func newAnchoredIndex(sizes []int) *anchoredIndex {
	x := &anchoredIndex{radixes: make([]uint32, len(sizes))}
	for key, size := range sizes {
		if size > sizes[x.anchor] {
			x.anchor = key
		}
	}
	combinations := 1.0
	for key, size := range sizes {
		if x.radixes[key] = 1; key != x.anchor {
			x.radixes[key] = uint32(2 * size)
		}
		combinations *= float64(x.radixes[key])
	}
	if combinations >= math.MaxUint32 {
		return nil
	}
	capacity := 64 * vector.MaskWords(sizes[x.anchor]*5/4)
	x.partners = memory.Table[uint32](capacity, capacity)
	x.others = newHashedIndex(sizes)
	return x
}

func (x *anchoredIndex) fits(sizes []int) bool {
	for key, size := range sizes {
		if key != x.anchor && size > int(x.radixes[key]) {
			return false
		}
	}
	return sizes[x.anchor] <= len(x.partners) && x.others.fits(sizes)
}

func (x *anchoredIndex) place(a *vector.Arena, rows int, keys []aggregate.Groups, sizes []int) aggregate.Groups {
	digits := aggregate.Groups{Len: rows}
	for key, ids := range keys {
		if key != x.anchor {
			digits = appendDigit(a, digits, x.radixes[key], ids)
		}
	}
	groups := append(a.Codes(rows)[:0], keys[x.anchor].Each(a)...)
	strays := a.Mask(rows)
	x.anchored += claim(x.partners, groups, digits.Each(a), strays)
	if selected := vector.Select(strays); selected.Count > 0 {
		strayKeys := make([]aggregate.Groups, len(keys))
		for key, ids := range keys {
			strayKeys[key] = ids.Filter(a, &selected)
		}
		strayRows := selected.Rows(a)
		for i, group := range x.others.place(a, selected.Count, strayKeys, sizes).IDs {
			groups[strayRows[i]] = uint32(len(x.partners)) + group
		}
	}
	return aggregate.Groups{Len: rows, IDs: groups}
}

// claim gives each anchor that has no partner its row's, and marks the rows whose anchor has another.
// It has no branch that depends on the data, so its cache misses overlap.
func claim(partners, anchors, digits []uint32, strays vector.Mask) (claimed int) {
	isZero := func(n uint32) uint32 { return uint32((uint64(n) - 1) >> 63) }
	digits = digits[:len(anchors)]
	for row, anchor := range anchors {
		partner, wanted := partners[anchor], digits[row]+1
		free := isZero(partner)
		partner += free * wanted
		partners[anchor], claimed = partner, claimed+int(free)
		strays[row>>6] |= uint64(1-isZero(partner^wanted)) << (row & 63)
	}
	return claimed
}

func (x *anchoredIndex) slots() int     { return len(x.partners) + x.others.slots() }
func (x *anchoredIndex) groups() int    { return x.anchored + x.others.groups() }
func (x *anchoredIndex) hashed() int    { return x.others.groups() }
func (x *anchoredIndex) sizeBytes() int { return 4*len(x.partners) + x.others.sizeBytes() }

func (x *anchoredIndex) used(a *vector.Arena, from, to int) []uint32 {
	used, own := a.Mask(to-from), len(x.partners)
	if from < own {
		kernel.MatchRange(used, x.partners[from:min(to, own)], 1, math.MaxUint32)
	}
	used.SetRange(max(own+1-from, 0), to-from)
	groups := used.Rows(a)
	kernel.MulAddConstant(groups, groups, 1, uint32(from))
	return groups
}

// keysOf relies on the groups rising, as used gives them.
func (x *anchoredIndex) keysOf(a *vector.Arena, groups []uint32) [][]uint32 {
	own := 0
	for own < len(groups) && int(groups[own]) < len(x.partners) {
		own++
	}
	digits, later := a.Codes(own), a.Codes(len(groups)-own)
	kernel.Gather32(digits, x.partners, groups[:own])
	kernel.MulAddConstant(digits, digits, 1, math.MaxUint32)
	kernel.MulAddConstant(later, groups[own:], 1, -uint32(len(x.partners)))
	keys := x.others.keysOf(a, later)
	for key := len(keys) - 1; key >= 0; key-- {
		ids := groups[:own]
		if key != x.anchor {
			digits, ids = splitDigit(a, digits, x.radixes[key])
		}
		keys[key] = append(append(a.Codes(len(groups))[:0], ids...), keys[key]...)
	}
	return keys
}
