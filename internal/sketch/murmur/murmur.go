// Package murmur hashes values with 128-bit MurmurHash3, laid out as the Java libraries lay them out.
package murmur

import (
	"encoding/binary"
	"iter"
	"math"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/twmb/murmur3"

	"github.com/ogham-db/ogham/internal/kernel"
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

// Hash is the two halves of a hash.
type Hash struct{ Low, High uint64 }

// Longs yields the place of each value, and the hash of its eight bytes.
func (s Seed) Longs(values []int64) iter.Seq2[int, Hash] {
	return func(yield func(int, Hash) bool) {
		var low, high [128]uint64
		for from := 0; from < len(values); from += len(low) {
			some := values[from:min(from+len(low), len(values))]
			kernel.MurmurLongs(low[:], high[:], some, uint64(s))
			for i := range some {
				if !yield(from+i, Hash{low[i], high[i]}) {
					return
				}
			}
		}
	}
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
