package kernel

import (
	"encoding/binary"
	"slices"
)

// PackPadding is how many readable bytes must follow packed data, within the length of
// the slice that holds it. Their contents do not matter.
const PackPadding = 64

// packGroup is how many values the generated routines handle at a time.
const packGroup = 32

// PackedSize returns the bytes that n values of width bits take, without padding.
func PackedSize(n, width int) int { return (n*width + 7) / 8 }

// Pack appends the low width bits (0 to 32) of each values[i]-base to dst, least
// significant bit first. It adds no padding.
func Pack(dst []byte, values []uint32, width int, base uint32) []byte {
	start, size := len(dst), PackedSize(len(values), width)
	if size == 0 {
		return dst
	}
	dst = slices.Grow(dst, size)[:start+size]
	out := dst[start:]
	whole := len(values) &^ (packGroup - 1)
	packGroups(out, values[:whole], width, base)
	if whole < len(values) {
		var last [packGroup]uint32
		var packed [4 * packGroup]byte
		Fill32(last[copy(last[:], values[whole:]):], base)
		packGroups(packed[:], last[:], width, base)
		copy(out[whole/8*width:], packed[:])
	}
	return dst
}

// Unpack reads len(dst) packed values from src and adds base to each.
func Unpack(dst []uint32, src []byte, width int, base uint32) {
	if width == 0 {
		Fill32(dst, base)
		return
	}
	src = src[:PackedSize(len(dst), width)+PackPadding]
	done := unpackVectors(dst, src, width, base, &layouts[width])
	dst, src = dst[done:], src[done/8*width:]
	whole := len(dst) &^ (packGroup - 1)
	unpackGroups(dst[:whole], src, width, base)
	keep := widthMask(width)
	for i := whole; i < len(dst); i++ {
		dst[i] = bitsAt(src, uint(i*width))&keep + base
	}
}

// UnpackAt sets dst[i] to packed value number rows[i], plus base. dst may be rows.
func UnpackAt(dst []uint32, src []byte, width int, base uint32, rows []uint32) {
	dst = dst[:len(rows)]
	if width == 0 {
		Fill32(dst, base)
		return
	}
	keep := widthMask(width)
	for i, row := range rows {
		dst[i] = bitsAt(src, uint(row)*uint(width))&keep + base
	}
}

func bitsAt(src []byte, bit uint) uint32 {
	return uint32(binary.LittleEndian.Uint64(src[bit/8:bit/8+8]) >> (bit % 8))
}

func widthMask(width int) uint32 { return uint32(uint64(1)<<width - 1) }
