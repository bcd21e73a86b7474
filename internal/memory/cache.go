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
	usedBytes  atomic.Int64
	sweepAt    int // the number of entries at which to look for dead ones
	shareBytes atomic.Int64
	lender     atomic.Pointer[Budget]
	clock      atomic.Int64
}

// SetCacheShare sets how many bytes all shelves together may always keep. They may also borrow half of what is
// free in a budget, unless that is nil, and give it back as the budget fills.
func SetCacheShare(shareBytes int64, lender *Budget) {
	cache.shareBytes.Store(shareBytes)
	cache.lender.Store(lender)
}

// CacheShare returns how many bytes all shelves together may always keep.
func CacheShare() int64 { return cmp.Or(cache.shareBytes.Load(), defaultCacheBytes) }

// CacheLimit returns how many bytes all shelves together may keep while no work is in progress.
func CacheLimit() int64 { return cacheRoom((*Budget).LimitBytes) }

func cacheRoom(spare func(*Budget) int64) int64 {
	if lender := cache.lender.Load(); lender != nil {
		return CacheShare() + spare(lender)/2
	}
	return CacheShare()
}

// reclaim has the cache give back what its lender no longer has to spare, and reports whether both then fit.
// Only pinned values can be in the way.
func reclaim(lender *Budget) bool {
	if cache.usedBytes.Load() <= cacheRoom((*Budget).FreeBytes) {
		return true
	}
	cache.Lock()
	defer cache.Unlock()
	sweep()
	return cache.usedBytes.Load() <= CacheShare()+lender.FreeBytes()
}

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
	pins       atomic.Int32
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

// Pin spares the value under key from eviction, which would free nothing while it is in use, until unpin is called.
func (s *Shelf) Pin(key any) (unpin func()) {
	found, ok := s.items.Load(key)
	if !ok {
		return func() {}
	}
	pins := &found.(*item).pins
	pins.Add(1)
	return func() { pins.Add(-1) }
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
	usedBytes := cache.usedBytes.Add(sizeBytes - cache.entries[entry])
	cache.entries[entry] = sizeBytes
	if usedBytes > cacheRoom((*Budget).FreeBytes) || len(cache.entries) > cache.sweepAt {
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
	cache.entries = nil
	cache.usedBytes.Store(0)
}

// sweep forgets dead entries, then evicts to a little under the limit, so that it is seldom needed.
func sweep() {
	type candidate struct {
		*item
		entry  weak.Pointer[item]
		usedAt int64
	}
	forget := func(entry weak.Pointer[item]) {
		cache.usedBytes.Add(-cache.entries[entry])
		delete(cache.entries, entry)
	}
	var living []candidate
	for entry := range cache.entries {
		if kept := entry.Value(); kept == nil {
			forget(entry)
		} else if kept.pins.Load() == 0 {
			living = append(living, candidate{kept, entry, kept.lastUse.Load()})
		}
	}
	slices.SortFunc(living, func(a, b candidate) int { return cmp.Compare(a.usedAt, b.usedAt) })
	wantedBytes := cacheRoom((*Budget).FreeBytes) / 8 * 7
	for _, oldest := range living {
		if cache.usedBytes.Load() <= wantedBytes {
			break
		}
		oldest.shelf.items.CompareAndDelete(oldest.key, oldest.item)
		forget(oldest.entry)
	}
	cache.sweepAt = 2*len(cache.entries) + 1024
}
