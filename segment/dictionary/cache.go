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

	mutex     sync.Mutex
	slab      []uint32 // what is left of the latest
	made      int      // pages
	usedBytes int      // by those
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
	return int64(c.usedBytes + 4*len(c.slab))
}

// newPage returns room for a page of n entries, whose text has copySlack to spare.
func newPage(n, textBytes int, take func(words int) []uint32) *page {
	room := take(n + 1 + (textBytes+copySlack+3)/4)
	room[0] = 0
	text := unsafe.Slice((*byte)(unsafe.Pointer(&room[n+1])), textBytes+copySlack)
	return &page{offsets: room[: n+1 : n+1], text: text[:textBytes]}
}

// take cuts the pages of a large dictionary from slabs, which the system can back with huge pages: those are far
// cheaper to fill, and to read at random. Slabs grow with use, so that a few look-ups do not cost one.
func (c *pageCache) take(words int) []uint32 {
	const leastSlabBytes, mostSlabBytes, growth, leastPagesInSlab = 2 << 20, 16 << 20, 2, 16
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.made, c.usedBytes = c.made+1, c.usedBytes+4*words
	if words > len(c.slab) {
		toCome := c.usedBytes / c.made * (len(c.pages) - c.made)
		size := min(growth*c.usedBytes, toCome, mostSlabBytes)
		if size < max(leastSlabBytes, leastPagesInSlab*4*words) {
			return make([]uint32, words)
		}
		c.usedBytes += 4 * len(c.slab)
		c.slab = memory.Table[uint32](size/4, size/4)
	}
	room := c.slab[:words]
	c.slab = c.slab[words:]
	return room
}
