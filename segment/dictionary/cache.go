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
	return int64(c.slabs.sizeBytes())
}

func (c *pageCache) take(words int) []uint32 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.made++
	usedBytes := c.slabs.usedBytes + 4*words
	return c.slabs.take(words, min(2*usedBytes, usedBytes/c.made*(len(c.pages)-c.made)))
}
