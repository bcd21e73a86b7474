// Package inventory knows which historicals keep each segment warm.
//
// A View follows the historicals themselves, so it stays right while the masters or the catalog are down.
// It may lag by a moment, which costs a fetch from deep storage and never an answer.
package inventory

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/metadata"
)

// View is what the live historicals hold. It is safe for concurrent use.
type View struct {
	mu      sync.RWMutex
	members []*member                        // in order of id
	warm    map[metadata.SegmentID][]*member // by falling priority
	changed chan struct{}
}

type member struct {
	Inventory
	hash uint64 // of the id
}

// Inventory is one historical and what it holds.
type Inventory struct {
	discovery.Server
	Client serving.Keeper
	// Cursor is zero until the server has first reported.
	Cursor    serving.Cursor
	Holdings  map[metadata.SegmentID]serving.Holding
	WarmBytes int64
}

// Reported says whether the server's holdings are known.
func (i *Inventory) Reported() bool { return i.Cursor.Run != "" }

// Route appends to dst the servers to ask for a cell's segment, the best first, and says how many of them keep it warm.
// Those come first, by falling priority; a caller may choose freely among the equal ones. Up to spare others
// follow, which would fetch it from deep storage. Every view picks the same, so that a cold segment is fetched once.
// Servers of another cell are given only if they alone keep it warm, which is while its tenant moves from there.
func (v *View) Route(dst []discovery.Server, cell metadata.Cell, id metadata.SegmentID, spare int) (servers []discovery.Server, warm int) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	holders := v.warm[id]
	arrived := slices.ContainsFunc(holders, func(m *member) bool { return m.Cell == cell })
	for _, m := range holders {
		if m.Cell == cell || !arrived {
			dst, warm = append(dst, m.Server), warm+1
		}
	}
	if spare = min(spare, len(v.members)-len(holders)); spare > 0 {
		for _, m := range v.fetchers(cell, id, holders, spare) {
			dst = append(dst, m.Server)
		}
	}
	return dst, warm
}

// fetchers picks from the tiers of lowest priority first, so that cold data does not crowd out the hot.
func (v *View) fetchers(cell metadata.Cell, id metadata.SegmentID, except []*member, count int) []*member {
	hash := xxhash.Sum64String(string(id))
	better := func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(Affinity(b.hash, hash), Affinity(a.hash, hash)))
	}
	best := make([]*member, 0, count+1)
	for _, m := range v.members {
		if m.Cell != cell {
			continue
		}
		if at, _ := slices.BinarySearchFunc(best, m, better); at < count && !slices.Contains(except, m) {
			best = slices.Insert(best, at, m)
			best = best[:min(len(best), count)]
		}
	}
	return best
}

// Affinity scores a server for a segment, from the hashes of their ids, as rendezvous hashing needs.
func Affinity(server, segment uint64) uint64 {
	mixed := (server ^ segment) * 0x9e3779b97f4a7c15
	return (mixed ^ mixed>>32) * 0xd6e8feb86659fd93
}

// Warm returns the servers that keep a segment warm, by falling priority.
func (v *View) Warm(id metadata.SegmentID) (servers []discovery.Server) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	for _, m := range v.warm[id] {
		servers = append(servers, m.Server)
	}
	return servers
}

// Each visits the servers in order of id. The view stands still meanwhile, so visit must be quick, must not call
// the view, and must neither change nor keep the holdings.
func (v *View) Each(visit func(*Inventory)) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	for _, m := range v.members {
		visit(&m.Inventory)
	}
}

// All returns a copy of every server's inventory, in order of id.
func (v *View) All() (all []Inventory) {
	v.Each(func(i *Inventory) {
		own := *i
		own.Holdings = maps.Clone(i.Holdings)
		all = append(all, own)
	})
	return all
}

// Changed returns a channel that closes at the next change. Take it before looking at the view.
func (v *View) Changed() <-chan struct{} {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.changed
}

func (v *View) update(change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change()
	close(v.changed)
	v.changed = make(chan struct{})
}

func (v *View) apply(m *member, report serving.Report) {
	if report.Whole {
		for id := range m.Holdings {
			v.set(m, serving.Holding{ID: id})
		}
	}
	for _, holding := range report.Holdings {
		v.set(m, holding)
	}
	m.Cursor = report.Cursor
}

func (v *View) set(m *member, holding serving.Holding) {
	id := holding.ID
	if old := m.Holdings[id]; old.State == serving.Warm {
		m.WarmBytes -= old.SizeBytes
		if v.warm[id] = slices.DeleteFunc(v.warm[id], func(other *member) bool { return other == m }); len(v.warm[id]) == 0 {
			delete(v.warm, id)
		}
	}
	switch m.Holdings[id] = holding; holding.State {
	case serving.Absent:
		delete(m.Holdings, id)
	case serving.Warm:
		m.WarmBytes += holding.SizeBytes
		at, _ := slices.BinarySearchFunc(v.warm[id], m, func(a, b *member) int {
			return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.ID, b.ID))
		})
		v.warm[id] = slices.Insert(v.warm[id], at, m)
	}
}
