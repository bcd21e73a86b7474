package dictionary

import (
	"math"
	"runtime"
	"slices"
	"sort"
	"sync"
	"unsafe"

	"github.com/klauspost/compress/zstd"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
	"github.com/ogham-db/ogham/segment/index"
)

// Sealed is a dictionary in a file. If it was merged sorted, it is a vector.Sorted, vector.Lasting and
// vector.Searchable domain; otherwise only Decode applies. Pages are decoded when first needed, and kept on its shelf.
type Sealed struct {
	size, shift int
	stored      []storedPage
	owner       any // keeps the bytes mapped
	shelf       memory.Shelf
	grams       index.Lazy[*index.Grams]
}

type storedPage struct {
	separator []byte // above every entry of earlier pages, and not above this one's first
	data      []byte
}

// Open reads the directory of what Merged.Bytes wrote, and reports whether it is sound.
// Data must stay valid for as long as owner is reachable.
func Open(data []byte, owner any) (*Sealed, bool) {
	c := encoding.NewCursor(data)
	d := &Sealed{size: c.Int(math.MaxUint32), shift: c.Int(maxShift), owner: owner}
	count := (d.size + 1<<d.shift - 1) >> d.shift
	if count == 0 || count > len(data)/2 {
		return nil, false
	}
	d.stored = make([]storedPage, count)
	sizes := make([]int, count)
	for i := range d.stored {
		sizes[i], d.stored[i].separator = c.Count(), c.Bytes(c.Count())
	}
	for i, size := range sizes {
		d.stored[i].data = c.Bytes(size)
	}
	return d, !c.Failed()
}

// Type implements vector.Domain.
func (d *Sealed) Type() types.Type { return types.String }

// Size implements vector.Domain.
func (d *Sealed) Size() int { return d.size }

// Distinct implements vector.Domain.
func (d *Sealed) Distinct() bool { return true }

// Shelf implements vector.Lasting.
func (d *Sealed) Shelf() *memory.Shelf { return &d.shelf }

// cachedEntries is about as many as stay in the processor's cache.
const cachedEntries = 1 << 15

// Decode implements vector.Domain.
func (d *Sealed) Decode(a *vector.Arena, codes []uint32) *vector.Vector {
	v := a.Flat(types.String, len(codes))
	cache := d.cache()
	if entries := d.listed(cache, len(codes)); entries != nil {
		for i, code := range codes {
			v.Strings[i] = entries[code]
		}
	} else {
		d.fromPages(cache, v.Strings[:len(codes)], codes)
	}
	v.Nulls, v.ASCII = vector.NullCodes(a, codes), !cache.beyondASCII.Load()
	return v
}

func (d *Sealed) fromPages(cache *pageCache, texts []string, codes []uint32) {
	pages, shift := cache.pages, d.shift&31
	scattered := d.size > cachedEntries && !seemInOrder(codes)
	if scattered { // the loop below is too long for many of its cache misses to overlap
		for i, code := range codes {
			if p := pages[code>>shift].Load(); p != nil {
				texts[i] = unsafe.String((*byte)(unsafe.Pointer(&p.offsets[code&(1<<shift-1)])), 1)
			} else {
				texts[i] = ""
			}
		}
		kernel.Prefetch(texts)
	}
	for i, code := range codes {
		p := pages[code>>shift].Load()
		if p == nil {
			p = d.page(cache, int(code>>shift))
		}
		texts[i] = p.at(code & (1<<shift - 1))
	}
	if scattered {
		kernel.Prefetch(texts)
	}
}

// seemInOrder tells a sweep of the dictionary from the codes of rows.
func seemInOrder(codes []uint32) bool {
	last := len(codes) - 1
	return last > 0 && int(codes[last]-codes[0]) == last
}

// Search implements vector.Sorted.
func (d *Sealed) Search(value any) (uint32, bool) {
	text, _ := value.(string)
	number := sort.Search(len(d.stored)-1, func(i int) bool { return string(d.stored[i+1].separator) > text })
	p, first := d.page(d.cache(), number), number<<d.shift
	at := sort.Search(p.len(), func(i int) bool { return first+i > 0 && p.at(uint32(i)) >= text })
	return uint32(first + at), at < p.len() && p.at(uint32(at)) == text
}

// copySlack lets short prefixes and suffixes be copied as whole blocks of this size.
const copySlack = 32

type pageReader struct {
	decompressor *zstd.Decoder
	arena        vector.Arena
	suffixes     []byte
}

var pageReaders = sync.Pool{New: func() any {
	decompressor, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxPageBytes), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		panic(err) // the options are constant
	}
	return &pageReader{decompressor: decompressor}
}}

// decodePage decodes into the memory that take gives.
func (d *Sealed) decodePage(number int, take func(words int) []uint32) *page {
	n := min(1<<d.shift, d.size-number<<d.shift)
	p := readPage(d.stored[number].data, n, take)
	runtime.KeepAlive(d.owner)
	if p == nil { // the checksum held, so the file was made this way on purpose; it need only be harmless
		p = newPage(n, 0, take)
		clear(p.offsets)
	}
	return p
}

// readPage returns nil if the page is not well formed.
func readPage(data []byte, n int, take func(words int) []uint32) *page {
	r := pageReaders.Get().(*pageReader)
	defer pageReaders.Put(r)
	r.arena.Reset()
	c := encoding.NewCursor(data)
	shared, lengths, stored := encoding.ReadArray(&r.arena, &c, n), encoding.ReadArray(&r.arena, &c, n), c.Int(storedZstd)
	if c.Failed() {
		return nil
	}
	shared[0] = 0
	for i := 1; i < n; i++ {
		if shared[i] > min(lengths[i-1], lengths[i]) {
			return nil
		}
	}
	textBytes := kernel.Sum32(lengths)
	if textBytes > maxPageBytes || !r.readSuffixes(c.Rest(), stored, int(textBytes-kernel.Sum32(shared))) {
		return nil
	}
	p := newPage(n, int(textBytes), take)
	kernel.PrefixSum(p.offsets[1:1+copy(p.offsets[1:], lengths)], 0)
	expand(p.text[:cap(p.text)], r.suffixes[:cap(r.suffixes)], shared, lengths)
	return p
}

func (r *pageReader) readSuffixes(data []byte, stored, sizeBytes int) bool {
	const mostZstdGain = 1 << 15
	if sizeBytes > mostZstdGain*len(data) {
		return false
	}
	var err error
	if r.suffixes = slices.Grow(r.suffixes[:0], sizeBytes+copySlack); stored == storedPlain {
		r.suffixes = append(r.suffixes, data...)
	} else {
		r.suffixes, err = r.decompressor.DecodeAll(data, r.suffixes)
	}
	return err == nil && len(r.suffixes) == sizeBytes && cap(r.suffixes) >= sizeBytes+copySlack
}

// expand undoes front coding. Text and suffixes end in copySlack spare bytes.
func expand(text, suffixes []byte, shared, lengths []uint32) {
	type block = [copySlack]byte
	previous, start, read := 0, 0, 0
	for i, length := range lengths {
		prefix := int(shared[i])
		suffix := int(length) - prefix
		if prefix <= copySlack {
			*(*block)(text[start:]) = block(text[previous:])
		} else {
			copy(text[start:start+prefix], text[previous:])
		}
		if suffix <= copySlack {
			*(*block)(text[start+prefix:]) = block(suffixes[read:])
		} else {
			copy(text[start+prefix:], suffixes[read:read+suffix])
		}
		previous, start, read = start, start+int(length), read+suffix
	}
}
