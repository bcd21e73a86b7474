package types

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	eightDigits = 100_000_000
	zeroDigits  = 0x3030303030303030
)

// AppendLong is strconv.AppendInt in base 10, at eight digits a step. It may overwrite spare capacity of dst.
func AppendLong(dst []byte, value int64) []byte {
	const room = len("-") + 3*8
	at, size := len(dst), uint64(value)
	if dst = slices.Grow(dst, room)[:at+room]; value < 0 {
		dst[at], at, size = '-', at+1, -size
	}
	var later [2]uint64
	groups := 0
	for ; size >= eightDigits; groups++ {
		size, later[groups] = size/eightDigits, size%eightDigits
	}
	first := spreadDigits(size)
	zeros := bits.TrailingZeros64(first|1<<56) / 8
	binary.LittleEndian.PutUint64(dst[at:], first>>(8*zeros)|zeroDigits)
	for at += 8 - zeros; groups > 0; at, groups = at+8, groups-1 {
		binary.LittleEndian.PutUint64(dst[at:], spreadDigits(later[groups-1])|zeroDigits)
	}
	return dst[:at]
}

// fourDigits gives each digit of a number below 10,000 a byte, the first lowest.
var fourDigits = func() (table [10_000]uint32) {
	for n := range uint32(len(table)) {
		table[n] = n/1000 | n/100%10<<8 | n/10%10<<16 | n%10<<24
	}
	return table
}()

func spreadDigits(n uint64) uint64 {
	return uint64(fourDigits[uint32(n)/10_000]) | uint64(fourDigits[uint32(n)%10_000])<<32
}

// appendFourPlaces prints a count of ten-thousandths, dropping the zeros that end it but keeping one decimal.
func appendFourPlaces(dst []byte, scaled uint64) []byte {
	fraction := fourDigits[scaled%10_000]
	dst = binary.LittleEndian.AppendUint32(append(AppendLong(dst, int64(scaled/10_000)), '.'), fraction|zeroDigits>>32)
	return dst[:len(dst)-bits.LeadingZeros32(fraction|1)/8]
}
