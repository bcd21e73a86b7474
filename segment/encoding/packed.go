package encoding

import (
	"encoding/binary"
	"math/bits"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/vector"
)

// packed is numbers of one width, each relative to a base.
type packed struct {
	base   uint32
	width  int
	bits   []byte // and whatever follows them
	padded bool   // whether enough follows for the kernels, which read past the end
}

func widthOf(low, high uint32) int { return bits.Len32(high - low) }

func appendPacked(dst []byte, values []uint32, base uint32, width int) []byte {
	return kernel.Pack(AppendInt(AppendInt(dst, width), base), values, width, base)
}

// appendTight packs values at the least width that holds them.
func appendTight(dst []byte, values []uint32) []byte {
	low, high := kernel.MinMax32(values)
	return appendPacked(dst, values, low, widthOf(low, high))
}

func (p *packed) parse(c *Cursor, n int) {
	p.width, p.base, p.bits = c.Int(32), c.Uint32(), c.Rest()
	c.Bytes(kernel.PackedSize(n, p.width))
	p.padded = len(c.Rest()) >= kernel.PackPadding
}

func (p *packed) unpack(dst []uint32) {
	switch {
	case p.width == 0:
		kernel.Fill32(dst, p.base)
	case p.padded:
		kernel.Unpack(dst, p.bits, p.width, p.base)
	default:
		for i := range dst {
			var word [8]byte
			copy(word[:], p.bits[i*p.width/8:])
			dst[i] = p.base + uint32(binary.LittleEndian.Uint64(word[:])>>(i*p.width%8)&(1<<p.width-1))
		}
	}
}

// positions is a subset of n rows: nothing if it has them all, a list if it has few, and otherwise a bitmap.
type positions struct {
	count, n int
	data     []byte
}

func isListed(count, n int) bool { return 16*count < n }

func positionsSize(count, n int) int {
	switch {
	case count == n:
		return 0
	case isListed(count, n):
		return 2 * count
	}
	return (n + 7) / 8
}

func appendPositions(dst []byte, rows []uint32, n int) []byte {
	dst = AppendInt(dst, len(rows))
	switch {
	case len(rows) == n:
	case isListed(len(rows), n):
		for _, row := range rows {
			dst = binary.LittleEndian.AppendUint16(dst, uint16(row))
		}
	default:
		var words [vector.BatchRows / 64]uint64
		for _, row := range rows {
			words[row/64] |= 1 << (row % 64)
		}
		end := len(dst) + (n+7)/8
		for _, word := range words[:vector.MaskWords(n)] {
			dst = binary.LittleEndian.AppendUint64(dst, word)
		}
		dst = dst[:end]
	}
	return dst
}

func (p *positions) parse(c *Cursor, n int) {
	p.count, p.n = c.Int(n), n
	p.data = c.Bytes(positionsSize(p.count, n))
}

func (p *positions) all() bool { return p.count == p.n }

func (p *positions) valid(a *vector.Arena) bool {
	switch {
	case p.all():
		return true
	case !isListed(p.count, p.n):
		return p.mask(a).Count() == p.count && (p.n%8 == 0 || p.data[len(p.data)-1]>>(p.n%8) == 0)
	}
	next := uint32(0)
	for _, row := range p.rows(a) {
		if row < next {
			return false
		}
		next = row + 1
	}
	return int(next) <= p.n
}

func (p *positions) rows(a *vector.Arena) []uint32 {
	if !isListed(p.count, p.n) {
		return p.mask(a).Rows(a)
	}
	rows := a.Codes(p.count)
	for i := range rows {
		rows[i] = uint32(binary.LittleEndian.Uint16(p.data[2*i:]))
	}
	return rows
}

func (p *positions) mask(a *vector.Arena) vector.Mask {
	if p.all() {
		return a.FullMask(p.n)
	}
	mask := a.Mask(p.n)
	if isListed(p.count, p.n) {
		for _, row := range p.rows(a) {
			mask.Set(int(row))
		}
		return mask
	}
	var whole [vector.BatchRows / 8]byte
	copy(whole[:], p.data)
	for i := range mask {
		mask[i] = binary.LittleEndian.Uint64(whole[8*i:])
	}
	return mask
}

// Scatter sets dst[rows[i]] to values[i].
func Scatter[T any](dst []T, rows []uint32, values []T) {
	values = values[:len(rows)]
	for i, row := range rows {
		dst[row] = values[i]
	}
}
