package dictionary

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/types"
)

type pageCacheKey struct{}

// pageCache is the pages of a Sealed dictionary that have been decoded.
type pageCache struct {
	pages       []atomic.Pointer[page]
	beyondASCII atomic.Bool // set before any page that is
	// entries lists the text of a small dictionary, once many rows have been decoded.
	entries atomic.Pointer[[]string]
	decoded atomic.Int64

	mutex sync.Mutex
	slabs slabs
	made  int // pages
}

func (d *Sealed) cache() *pageCache {
	return memory.Keep(&d.shelf, pageCacheKey{}, func() *pageCache {
		return &pageCache{pages: make([]atomic.Pointer[page], len(d.stored))}
	})
}

func (d *Sealed) page(cache *pageCache, number int) *page {
	if p := cache.pages[number].Load(); p != nil {
		return p
	}
	p := d.decodePage(number, cache.take)
	if !types.IsASCII(unsafe.String(unsafe.SliceData(p.text), len(p.text))) {
		cache.beyondASCII.Store(true)
	}
	cache.pages[number].Store(p)
	d.shelf.Weigh(pageCacheKey{}, cache.sizeBytes())
	return p
}

func (c *pageCache) sizeBytes() int64 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	size := c.slabs.sizeBytes()
	if entries := c.entries.Load(); entries != nil {
		size += len(*entries) * int(unsafe.Sizeof(""))
	}
	return int64(size)
}

// listed returns every entry, or nil if that is not yet, or never, worth it. Rows are then found in one step rather than three.
func (d *Sealed) listed(cache *pageCache, rows int) []string {
	const rowsWorthAnEntry = 8
	if entries := cache.entries.Load(); entries != nil {
		return *entries
	}
	if d.size > cachedEntries || cache.decoded.Add(int64(rows)) < int64(rowsWorthAnEntry*d.size) {
		return nil
	}
	entries := make([]string, d.size)
	for code := range entries {
		entries[code] = d.page(cache, code>>d.shift).at(uint32(code) & (1<<d.shift - 1))
	}
	cache.entries.Store(&entries)
	d.shelf.Weigh(pageCacheKey{}, cache.sizeBytes())
	return entries
}

func (c *pageCache) take(words int) []uint32 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.made++
	usedBytes := c.slabs.usedBytes + 4*words
	return c.slabs.take(words, min(2*usedBytes, usedBytes/c.made*(len(c.pages)-c.made)))
}
