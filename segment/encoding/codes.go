package encoding

import (
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/vector"
)

// Codes is a stream of 32-bit codes, in which zero is null.
type Codes struct{ Stream }

// OpenCodes reads a stream from a file, and reports whether it is sound and all of its codes are below size.
func OpenCodes(data []byte, rows, size int) (Codes, bool) {
	stream, ok := openStream(data, rows, func(a *vector.Arena, b *Block, n int) bool {
		var r array
		c := b.cursor()
		if r.parse(&c, n); !b.parsed(&c) || !r.valid(a) || b.Low < 0 || b.High >= int64(size) || b.HasNulls != (b.Low == 0) {
			return false
		}
		if r.inPlace() && int64(r.main.base) == b.Low {
			b.width, b.bitsAt = uint8(r.main.width), uint8(cap(b.data)-cap(r.main.bits))
		}
		var low, high uint32
		if r.isSparse() && r.marks.count > 0 && !r.marks.all() {
			_, codes := r.patches(a)
			_, high = kernel.MinMax32(codes)
		} else {
			low, high = kernel.MinMax32(r.read(a, nil))
		}
		return int64(low) == b.Low && int64(high) == b.High && high > 0
	})
	return Codes{stream}, ok
}

// CodeCodec is the Codec of Codes.
type CodeCodec struct{}

// Encode implements Codec. If rows is nil, codes may be zero, but not all of them.
func (CodeCodec) Encode(s *Scratch, number, n int, rows, codes []uint32) Block {
	low, high := kernel.MinMax32(codes)
	if len(codes) < n {
		low = 0
	}
	b := Block{Number: uint32(number), HasNulls: low == 0, Low: int64(low), High: int64(high)}
	if rows != nil && isListed(2*len(rows), n) {
		b.data = s.keep(appendSparse(s.bytes, n, rows, codes))
		return b
	}
	if len(codes) < n {
		spread := s.Codes(n)
		clear(spread)
		Scatter(spread, rows, codes)
		codes = spread
	}
	b.data = s.keep(choose(&s.Arena, codes, low, high, true).appendTo(&s.Arena, s.bytes))
	return b
}

// Decode implements Codec.
func (CodeCodec) Decode(a *vector.Arena, b *Block, n int) (rows, codes []uint32) {
	r := parseCodes(b, n)
	if r.isSparse() {
		return r.patches(a)
	}
	codes = r.read(a, nil)
	if !b.HasNulls {
		return nil, codes
	}
	present := a.Mask(n)
	kernel.MatchRange(present, codes, 1, math.MaxUint32)
	return present.Rows(a), codes[:kernel.Compress32(codes, codes, present)]
}

func parseCodes(b *Block, n int) (r array) {
	if b.bitsAt > 0 {
		return array{n: n, main: packed{width: int(b.width), base: uint32(b.Low), bits: b.data[b.bitsAt:cap(b.data)], padded: true}}
	}
	c := b.cursor()
	r.parse(&c, n)
	return r
}

// Range returns the least and greatest code of a block.
func (s *Codes) Range(block int) (low, high uint32) {
	if b := s.Find(block); b != nil {
		return uint32(b.Low), uint32(b.High)
	}
	return 0, 0
}

// Read returns the codes of a block's selected rows, or of all if selected is nil.
func (s *Codes) Read(a *vector.Arena, block int, selected *vector.Selection) []uint32 {
	r := array{n: s.BlockRows(block)}
	if b := s.Find(block); b != nil {
		r = parseCodes(b, r.n)
	}
	s.ahead(block, selected)
	return r.read(a, selected)
}

// Prefetch touches what reading a row of each stream will need, in loops so simple that the cache misses overlap.
// Its result is of no use, but must be kept, or the loads may be optimised away.
func Prefetch(streams []*Codes, block, row int) (touched byte) {
	var places [64]*byte
	for streams := range slices.Chunk(streams, len(places)) {
		found := 0
		for _, s := range streams {
			if block < len(s.blocks) { // the block's own place, unless some before it are all null
				b := &s.blocks[block]
				places[found] = &b.data[min(int(b.bitsAt)+row*int(b.width)/8, len(b.data)-1)]
				found++
			}
		}
		for _, place := range places[:found] {
			touched += *place
		}
	}
	return touched
}

// Match overwrites dst with the rows of a block whose code is in [low, high].
func (s *Codes) Match(a *vector.Arena, dst vector.Mask, block int, low, high uint32) {
	n := s.BlockRows(block)
	least, greatest := s.Range(block)
	low, high = max(low, least), min(high, greatest)
	if all := low == least && high == greatest; all || low > high {
		clear(dst)
		if all {
			dst.SetRange(0, n)
		}
		return
	}
	r := parseCodes(s.Find(block), n)
	switch {
	case r.inPlace() && r.main.base <= low:
		kernel.MatchPacked(dst, r.main.bits, n, r.main.width, low-r.main.base, high-r.main.base)
	case r.isSparse() && 0 < low && low <= r.marked.base && high == greatest: // all that is not null
		copy(dst, r.marks.mask(a))
	case r.isSparse() && low > 0:
		rows, codes := r.patches(a)
		matched := a.Mask(len(codes))
		kernel.MatchRange(matched, codes, low, high)
		clear(dst)
		for i := range matched.All() {
			dst.Set(int(rows[i]))
		}
	default:
		kernel.MatchRange(dst, r.read(a, nil), low, high)
	}
}

// Present returns the rows of a block that are not null, or nil if there are none.
func (s *Codes) Present(a *vector.Arena, block int) vector.Mask {
	if s.Find(block) == nil {
		return nil
	}
	present := a.Mask(s.BlockRows(block))
	s.Match(a, present, block, 1, math.MaxUint32)
	return present
}
