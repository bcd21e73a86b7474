package dictionary

import (
	"encoding/binary"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/radix"
)

// Merged is the entries of several growing dictionaries in their final order.
type Merged struct {
	// Codes[s][c] is the new code for code c of snapshot s.
	Codes [][]uint32

	snapshots []*Snapshot
	pages     []*page  // of all snapshots, so that one number refers to any entry
	refs      []uint32 // by new code
	textBytes int
	sorted    bool
}

// Merge lists the entries of some snapshots: distinct and in order of their bytes if sorted is set,
// and otherwise as they come.
func Merge(snapshots []*Snapshot, sorted bool) *Merged {
	m := &Merged{snapshots: snapshots, sorted: sorted}
	count := 0
	for _, s := range snapshots {
		m.pages, count = append(m.pages, s.pages...), count+s.size-1
	}
	for _, p := range m.pages {
		m.textBytes += len(p.text)
	}
	last := len(m.pages) - 1
	refs := last<<growingShift + m.pages[last].len()
	codes, items := memory.Table[uint32](refs, refs), memory.Table[radix.Item](0, count)
	first := 0
	for _, s := range snapshots {
		m.Codes = append(m.Codes, codes[first:first+s.size])
		for code := 1; code < s.size; code++ {
			items = append(items, radix.Item{Ref: uint32(first + code)})
		}
		first += len(s.pages) << growingShift
	}
	if sorted {
		var helpers errgroup.Group
		helpers.SetLimit(runtime.GOMAXPROCS(0) - 1)
		m.sort(items, memory.Table[radix.Item](count, count), 0, &helpers)
		_ = helpers.Wait() // sorting cannot fail
	}
	m.refs = make([]uint32, 1, count+1)
	for _, item := range items {
		if item.Key() != repeated {
			m.refs = append(m.refs, item.Ref)
		}
		codes[item.Ref] = uint32(len(m.refs) - 1)
	}
	return m
}

// Size returns the number of entries, null included.
func (m *Merged) Size() int { return len(m.refs) }

// Entry returns the text with the given new code.
func (m *Merged) Entry(code int) string { return entryOf(m.pages, m.refs[code]) }

// All yields each entry but null at least once, in the order that is quickest to read.
func (m *Merged) All(yield func(string) bool) {
	for _, s := range m.snapshots {
		for code := 1; code < s.size; code++ {
			if !yield(entryOf(s.pages, uint32(code))) {
				return
			}
		}
	}
}

// A sort key is keyBytes of text, then a byte that counts what is left of it, up to continues.
const (
	keyBytes  = 7
	continues = keyBytes + 1
	repeated  = 0xFF // no key is this; it marks an entry that equals the one before
)

// sort orders entries that agree on their first depth bytes. It fetches the next few bytes of each just once,
// sorts by those, and goes deeper only among ties.
// Spare is as long as items, so each run of ties has scratch of its own, and an idle helper can take it.
func (m *Merged) sort(items, spare []radix.Item, depth int, helpers *errgroup.Group) {
	const leastShared = 1 << 12
	for len(items) > 1 {
		m.loadKeys(items, depth)
		radix.Sort(items, spare)
		depth += keyBytes
		var largest, largestSpare []radix.Item // looping on this one bounds the recursion
		for len(items) > 0 {
			key, count := items[0].Key(), 1
			for count < len(items) && items[count].Key() == key {
				count++
			}
			ties, scratch := items[:count], spare[:count]
			switch items, spare = items[count:], spare[count:]; {
			case count == 1:
			case byte(key) != continues:
				for i := 1; i < count; i++ {
					ties[i].SetKey(repeated)
				}
			case count > len(largest):
				ties, scratch, largest, largestSpare = largest, largestSpare, ties, scratch
				fallthrough
			default:
				if len(ties) < leastShared || !m.sortAside(ties, scratch, depth, helpers) {
					m.sort(ties, scratch, depth, helpers)
				}
			}
		}
		items, spare = largest, largestSpare
	}
}

func (m *Merged) sortAside(items, spare []radix.Item, depth int, helpers *errgroup.Group) bool {
	return helpers.TryGo(func() error {
		m.sort(items, spare, depth, helpers)
		return nil
	})
}

// loadKeys first finds some entries, and asks for their bytes, in loops so simple that the cache misses overlap.
func (m *Merged) loadKeys(items []radix.Item, depth int) {
	var room [64]string
	for items := range slices.Chunk(items, len(room)) {
		rests := room[:len(items)]
		for i, item := range items {
			rest := entryOf(m.pages, item.Ref)[depth:]
			rests[i] = rest[:min(len(rest), continues)]
		}
		kernel.Prefetch(rests)
		for i, rest := range rests {
			var padded [continues]byte
			if len(rest) == continues {
				padded = [continues]byte([]byte(rest))
			} else {
				copy(padded[:], rest)
			}
			items[i].SetKey(binary.BigEndian.Uint64(padded[:])&^0xFF | uint64(len(rest)))
		}
	}
}
