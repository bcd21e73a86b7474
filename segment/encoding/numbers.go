package encoding

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Numbers is a stream of longs or doubles of any size.
type Numbers struct {
	Stream
	Type types.Type
}

// Bits views doubles as the longs with the same bits, which is how a NumberCodec takes them.
func Bits(doubles []float64) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(doubles))), len(doubles))
}

func asDoubles(words []int64) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(words))), len(words))
}

// numberBlock is a parsed block. Each present row has the integer base + (high<<32|low)<<shift,
// which is a long, a scaled decimal or the bits of a double.
type numberBlock struct {
	present   positions
	decimals  int // the number of digits after the point, or notDecimal
	base      int64
	shift     int
	low, high array
	odd       positions // among the present values, the doubles that are no such decimal
	oddBits   []byte
}

func (r *numberBlock) parse(b *Block, n int) (ok bool) {
	c := b.cursor()
	r.present.parse(&c, n)
	r.decimals, r.base, r.shift = c.Int(MaxDecimals+1)-1, c.Varint(), c.Int(63)
	r.low.parse(&c, r.present.count)
	r.high.parse(&c, r.present.count)
	if r.decimals != notDecimal {
		r.odd.parse(&c, r.present.count)
		r.oddBits = c.Bytes(8 * r.odd.count)
	}
	return b.parsed(&c)
}

// decode returns the values that are present, or a selection of them if there are no odd ones.
func (r *numberBlock) decode(a *vector.Arena, t types.Type, selected *vector.Selection) []int64 {
	low := r.low.read(a, selected)
	words := a.Longs(len(low))
	doubles := asDoubles(words)
	narrow := r.shift == 0 && r.high.tag == tagPacked && r.high.fills(0)
	switch {
	case !narrow:
		kernel.JoinHalves(words, low, r.high.read(a, selected), r.base, r.shift)
		if r.decimals != notDecimal {
			for i, scaled := range words {
				doubles[i] = float64(scaled) / powersOfTen[r.decimals]
			}
		}
	case r.decimals == notDecimal:
		kernel.WidenLongs(words, low, r.base)
	default:
		kernel.WidenDecimals(doubles, low, r.base, powersOfTen[r.decimals])
	}
	if r.decimals != notDecimal && t == types.Float {
		for i, value := range doubles {
			doubles[i] = float64(float32(value))
		}
	}
	if r.odd.count > 0 {
		for i, at := range r.odd.rows(a) {
			words[at] = int64(binary.LittleEndian.Uint64(r.oddBits[8*i:]))
		}
	}
	return words
}

// NumberCodec is the Codec of Numbers of one type.
type NumberCodec struct{ Type types.Type }

// Encode implements Codec.
func (c NumberCodec) Encode(s *Scratch, number, n int, rows []uint32, values []int64) Block {
	b := Block{Number: uint32(number), HasNulls: len(values) < n}
	dst := AppendInt(s.bytes, n)
	if b.HasNulls {
		dst = appendPositions(s.bytes, rows, n)
	}
	b.Low, b.High = bounds(c.Type, values)
	scaled := decimalBlock{decimals: notDecimal, integers: values}
	if c.Type.Layout() == types.Doubles {
		scaled = scale(&s.Arena, asDoubles(values), c.Type == types.Float)
	}
	dst = appendIntegers(&s.Arena, AppendInt(dst, scaled.decimals+1), scaled.integers)
	if scaled.decimals != notDecimal {
		dst = appendPositions(dst, scaled.odd, len(values))
		for _, at := range scaled.odd {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(values[at]))
		}
	}
	b.data = s.keep(dst)
	return b
}

func bounds(t types.Type, values []int64) (low, high int64) {
	low, high = kernel.MinMaxLongs(values)
	if t.Layout() == types.Longs || low >= 0 && high <= int64(math.Float64bits(math.Inf(1))) {
		return low, high // a double that is neither negative nor NaN is its own key
	}
	low, high = math.MaxInt64, math.MinInt64
	for _, value := range asDoubles(values) {
		key := types.SortKey(value)
		low, high = min(low, key), max(high, key)
	}
	return low, high
}

func appendIntegers(a *vector.Arena, dst []byte, values []int64) []byte {
	base, top := kernel.MinMaxLongs(values)
	low := a.Codes(len(values))
	if uint64(top-base) <= math.MaxUint32 {
		for i, value := range values {
			low[i] = uint32(value - base)
		}
		dst = AppendArray(a, AppendInt(binary.AppendVarint(dst, base), 0), low)
		return appendPacked(append(dst, tagPacked), nil, 0, 0)
	}
	var used uint64
	for _, value := range values {
		used |= uint64(value - base)
	}
	shift, high := bits.TrailingZeros64(used), a.Codes(len(values))
	for i, value := range values {
		offset := uint64(value-base) >> (shift & 63)
		low[i], high[i] = uint32(offset), uint32(offset>>32)
	}
	return AppendArray(a, AppendArray(a, AppendInt(binary.AppendVarint(dst, base), shift), low), high)
}

// Decode implements Codec.
func (c NumberCodec) Decode(a *vector.Arena, b *Block, n int) (rows []uint32, values []int64) {
	var r numberBlock
	if r.parse(b, n); b.HasNulls {
		rows = r.present.rows(a)
	}
	return rows, r.decode(a, c.Type, nil)
}

// OpenNumbers reads a stream from a file, and reports whether it is sound.
func OpenNumbers(data []byte, rows int, t types.Type) (Numbers, bool) {
	stream, ok := openStream(data, rows, func(a *vector.Arena, b *Block, n int) bool {
		var r numberBlock
		return r.parse(b, n) && r.present.count > 0 && b.HasNulls != r.present.all() &&
			(r.decimals == notDecimal || t.Layout() == types.Doubles) &&
			r.present.valid(a) && r.low.valid(a) && r.high.valid(a) && r.odd.valid(a)
	})
	return Numbers{stream, t}, ok
}

// HasTrueBounds decodes every block, and reports whether it has the bounds that it claims.
// Reading is safe without that, and only a faulty writer could have given false ones a checksum.
func (s *Numbers) HasTrueBounds() bool {
	a := vector.NewArena()
	defer a.Release()
	for b := range s.Blocks {
		a.Reset()
		_, values := NumberCodec{Type: s.Type}.Decode(a, b, s.BlockRows(int(b.Number)))
		if low, high := bounds(s.Type, values); low != b.Low || high != b.High {
			return false
		}
	}
	return true
}

// Range returns bounds on a block's values, as segment.Ranged does.
func (s *Numbers) Range(block int) (low, high int64, hasNulls bool) {
	if b := s.Find(block); b != nil {
		return b.Low, b.High, b.HasNulls
	}
	return math.MaxInt64, math.MinInt64, true
}

// Present returns the rows of a block that are not null, or nil if there are none.
func (s *Numbers) Present(a *vector.Arena, block int) vector.Mask {
	b := s.Find(block)
	if b == nil {
		return nil
	}
	var present positions
	c := b.cursor()
	present.parse(&c, s.BlockRows(block))
	return present.mask(a)
}

// Read returns a block's selected rows, or all if selected is nil, as a flat vector.
func (s *Numbers) Read(a *vector.Arena, block int, selected *vector.Selection) *vector.Vector {
	n := s.BlockRows(block)
	var r numberBlock
	var words []int64
	var nulls vector.Mask
	s.ahead(block, selected)
	switch b := s.Find(block); {
	case b == nil:
		words, nulls = a.Longs(n), a.FullMask(n)
		clear(words)
	case r.parse(b, n) && b.HasNulls:
		words, nulls = a.Longs(n), r.present.mask(a)
		clear(words)
		Scatter(words, nulls.Rows(a), r.decode(a, s.Type, nil))
		nulls.Invert(n)
	case r.odd.count > 0:
		words = r.decode(a, s.Type, nil)
	default:
		words, selected = r.decode(a, s.Type, selected), nil
	}
	v := a.Blank(s.Type, len(words))
	if v.Nulls = nulls; s.Type.Layout() == types.Longs {
		v.Longs = words
	} else {
		v.Doubles = asDoubles(words)
	}
	if selected != nil {
		return v.Filter(a, selected)
	}
	return v
}
