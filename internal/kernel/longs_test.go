package kernel

import (
	"encoding/binary"
	"math/big"
	"strings"
	"testing"

	"github.com/twmb/murmur3"
)

func TestLongArithmeticIsRightWhenSure(t *testing.T) {
	operations := map[string]struct {
		kernel func(dst, a, b []int64) bool
		exact  func(z, x, y *big.Int) *big.Int
	}{
		"+": {AddLongs, (*big.Int).Add}, "-": {SubtractLongs, (*big.Int).Sub}, "*": {MultiplyLongs, (*big.Int).Mul},
		"/": {DivideLongs, (*big.Int).Quo}, "%": {ModuloLongs, (*big.Int).Rem},
	}
	eachTrial(t, func(c trial) {
		for round := range 12 {
			a := fenced(c, generate(c.n, func(int) int64 { return int64(c.Uint64()) >> (11 + c.IntN(53)) }))
			b := fenced(c, generate(c.n, func(int) int64 { return 1 + c.Int64N(511) }))
			if at := c.IntN(c.n + 1); round > 0 && at < c.n {
				a[at], b[at] = c.long(), oneOf(c, c.long(), -1, 3)
			}
			for symbol, op := range operations {
				dst := dirty[int64](c, c.n)
				sure := op.kernel(dst, a, b)
				if !sure && round == 0 {
					c.Fatalf("%s is not sure of moderate numbers", symbol)
				}
				for i := 0; sure && i < c.n; i++ {
					if op.exact(new(big.Int), big.NewInt(a[i]), big.NewInt(b[i])).Cmp(big.NewInt(dst[i])) != 0 {
						c.Fatalf("%d %s %d gives %d", a[i], symbol, b[i], dst[i])
					}
				}
			}
		}
	})
}

func TestBitsOfLongs(t *testing.T) {
	eachTrial(t, func(c trial) {
		a, b, dst := c.longs(), c.longs(), dirty[int64](c, c.n)
		AndLongs(dst, a, b)
		expect(c, "AndLongs", dst, generate(c.n, func(i int) int64 { return a[i] & b[i] }))
		OrLongs(dst, a, b)
		expect(c, "OrLongs", dst, generate(c.n, func(i int) int64 { return a[i] | b[i] }))
		XorLongs(dst, a, b)
		expect(c, "XorLongs", dst, generate(c.n, func(i int) int64 { return a[i] ^ b[i] }))
		low, high, base, shift := c.below(1<<32), c.below(1<<32), c.long(), c.IntN(64)
		JoinHalves(dst, low, high, base, shift)
		expect(c, "JoinHalves", dst, generate(c.n, func(i int) int64 { return base + (int64(high[i])<<32+int64(low[i]))<<shift }))
	})
}

func TestPlaceTexts(t *testing.T) {
	large := make([]int64, 1<<21)
	eachTrial(t, func(c trial) {
		texts := generate(c.n, func(i int) string { return strings.Repeat(string(rune('a'+i%26)), oneOf(c, 0, 64, 65, c.IntN(70))) })
		Prefetch(texts)
		want, ends := "", dirty[uint32](c, c.n)
		for i, text := range texts {
			ends[i], want = uint32(len(want)), want+text+", "
		}
		dst := dirty[byte](c, len(want))
		PrefetchBytes(dst)
		PrefetchAt(large, ends)
		PlaceTexts(dst, ends, texts)
		PlaceTexts(dst, ends, []string{", "})
		expect(c, "PlaceTexts", dst, []byte(want))
	})
}

func TestMurmurLongs(t *testing.T) {
	eachTrial(t, func(c trial) {
		values, low, high, seed := c.longs(), dirty[uint64](c, c.n), dirty[uint64](c, c.n), c.Uint64()
		MurmurLongs(low, high, values, seed)
		for i, value := range values {
			if l, h := murmur3.SeedSum128(seed, seed, binary.LittleEndian.AppendUint64(nil, uint64(value))); l != low[i] || h != high[i] {
				c.Fatalf("%d hashes to %x %x, want %x %x", value, low[i], high[i], l, h)
			}
		}
	})
}
