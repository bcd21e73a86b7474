// Package murmur hashes values with 128-bit MurmurHash3, laid out as the Java libraries lay them out.
package murmur

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/twmb/murmur3"
)

// Seed starts a hash.
type Seed uint64

// The seeds of the two families of sketches.
const (
	DataSketches Seed = 9001
	Druid        Seed = 0
)

// Bytes hashes b.
func (s Seed) Bytes(b []byte) (low, high uint64) {
	return murmur3.SeedSum128(uint64(s), uint64(s), b)
}

// UTF8 hashes the bytes of text.
func (s Seed) UTF8(text string) (low, high uint64) {
	return murmur3.SeedStringSum128(uint64(s), uint64(s), text)
}

// UTF16 hashes text as a Java char array.
func (s Seed) UTF16(text string) (low, high uint64) {
	var buffer [256]byte
	return s.Bytes(AppendUTF16(buffer[:0], text))
}

// Long hashes the eight bytes of v. It is the general hash with its loops worked out for that length.
func (s Seed) Long(v int64) (low, high uint64) {
	high = uint64(s) ^ 8
	low = high ^ bits.RotateLeft64(uint64(v)*0x87c37b91114253d5, 31)*0x4cf5ad432745937f
	low += high
	high += low
	low, high = avalanche(low), avalanche(high)
	low += high
	return low, high + low
}

func avalanche(h uint64) uint64 {
	h = (h ^ h>>33) * 0xff51afd7ed558ccd
	h = (h ^ h>>33) * 0xc4ceb9fe1a85ec53
	return h ^ h>>33
}

// DoubleBits returns the long that stands for v in a hash: there is one zero and one NaN.
func DoubleBits(v float64) int64 {
	switch {
	case v == 0:
		return 0
	case math.IsNaN(v):
		return 0x7ff8 << 48
	}
	return int64(math.Float64bits(v))
}

// AppendUTF16 appends text as UTF-16LE.
func AppendUTF16(dst []byte, text string) []byte {
	for len(text) >= 4 {
		four := uint64(text[0]) | uint64(text[1])<<16 | uint64(text[2])<<32 | uint64(text[3])<<48
		if four&(utf8.RuneSelf*0x0001_0001_0001_0001) != 0 {
			break
		}
		dst, text = binary.LittleEndian.AppendUint64(dst, four), text[4:]
	}
	for _, r := range text {
		if r > math.MaxUint16 {
			var first rune
			first, r = utf16.EncodeRune(r)
			dst = binary.LittleEndian.AppendUint16(dst, uint16(first))
		}
		dst = binary.LittleEndian.AppendUint16(dst, uint16(r))
	}
	return dst
}
