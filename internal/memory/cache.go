package memory

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"weak"
)

const defaultCacheBytes = 1 << 30

// cache accounts for every Shelf's items. It refers to them weakly, so they go when their owner does.
var cache struct {
	sync.Mutex
	entries    map[weak.Pointer[item]]int64 // sizes in bytes
	usedBytes  int64
	sweepAt    int // the number of entries at which to look for dead ones
	limitBytes atomic.Int64
	clock      atomic.Int64
}

// SetCacheLimit sets how many bytes all shelves together may keep.
func SetCacheLimit(limitBytes int64) { cache.limitBytes.Store(limitBytes) }

// CacheLimit returns how many bytes all shelves together may keep.
func CacheLimit() int64 { return cmp.Or(cache.limitBytes.Load(), defaultCacheBytes) }

// Shelf keeps values that were worked out from its owner, such as a decoded dictionary, for as long as the
// owner lives and the process's cache has room; those unused for longest go first. A value that was dropped
// stays valid for whoever still holds it. The zero Shelf is empty and safe for concurrent use.
type Shelf struct {
	items sync.Map
}

type item struct {
	shelf      *Shelf
	key, value any
	lastUse    atomic.Int64
}

// Keep returns the value under key, first storing what create returns if there is none.
// It counts as empty until Weigh says otherwise.
func Keep[T any](s *Shelf, key any, create func() T) T {
	found, ok := s.items.Load(key)
	if !ok {
		found, _ = s.items.LoadOrStore(key, &item{shelf: s, key: key, value: create()})
	}
	kept := found.(*item)
	kept.lastUse.Store(cache.clock.Add(1))
	return kept.value.(T)
}

// Drop forgets the value under key.
func (s *Shelf) Drop(key any) { s.items.Delete(key) }

// Weigh records the size of the value under key, and makes room for it.
func (s *Shelf) Weigh(key any, sizeBytes int64) {
	found, ok := s.items.Load(key)
	if !ok {
		return
	}
	entry := weak.Make(found.(*item))
	cache.Lock()
	defer cache.Unlock()
	if cache.entries == nil {
		cache.entries = map[weak.Pointer[item]]int64{}
	}
	cache.usedBytes += sizeBytes - cache.entries[entry]
	cache.entries[entry] = sizeBytes
	if cache.usedBytes > CacheLimit() || len(cache.entries) > cache.sweepAt {
		sweep()
	}
}

// DropCaches empties every shelf of the process.
func DropCaches() {
	cache.Lock()
	defer cache.Unlock()
	for entry := range cache.entries {
		if kept := entry.Value(); kept != nil {
			kept.shelf.items.CompareAndDelete(kept.key, kept)
		}
	}
	cache.entries, cache.usedBytes = nil, 0
}

// sweep forgets dead entries, then evicts to a little under the limit, so that it is seldom needed.
func sweep() {
	type candidate struct {
		*item
		entry  weak.Pointer[item]
		usedAt int64
	}
	forget := func(entry weak.Pointer[item]) {
		cache.usedBytes -= cache.entries[entry]
		delete(cache.entries, entry)
	}
	var living []candidate
	for entry := range cache.entries {
		if kept := entry.Value(); kept != nil {
			living = append(living, candidate{kept, entry, kept.lastUse.Load()})
		} else {
			forget(entry)
		}
	}
	slices.SortFunc(living, func(a, b candidate) int { return cmp.Compare(a.usedAt, b.usedAt) })
	for _, oldest := range living {
		if cache.usedBytes <= CacheLimit()/8*7 {
			break
		}
		oldest.shelf.items.CompareAndDelete(oldest.key, oldest.item)
		forget(oldest.entry)
	}
	cache.sweepAt = 2*len(cache.entries) + 1024
}
