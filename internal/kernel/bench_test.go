package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// measure reports the time for each of the n values that run handles, at every level.
func measure(b *testing.B, name string, n int, run func()) {
	for level := range supportedLevel() + 1 {
		b.Run(name+"/"+levelNames[level], func(b *testing.B) {
			defer useLevel(level)()
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/value")
		})
	}
}

func BenchmarkKernels(b *testing.B) {
	const n = 2048
	random := rand.New(rand.NewPCG(1, 1))
	below := func(limit int) []uint32 { return generate(n, func(int) uint32 { return uint32(random.IntN(limit)) }) }
	bench := func(name string, run func()) { measure(b, name, n, run) }
	ids, dst, mask := below(n), make([]uint32, n), make([]uint64, n/64)
	longs, longDst := generate(n, func(int) int64 { return random.Int64() }), make([]int64, n)
	doubles, doubleDst := generate(n, func(int) float64 { return random.Float64() }), make([]float64, n)

	for _, width := range []int{3, 12, 20, 29} {
		values, src := below(1<<width), make([]byte, PackedSize(n, width)+PackPadding)
		Pack(src[:0], values, width, 0)
		bench(fmt.Sprint("Pack/", width), func() { Pack(src[:0], values, width, 0) })
		bench(fmt.Sprint("Unpack/", width), func() { Unpack(dst, src, width, 1) })
		bench(fmt.Sprint("UnpackAt/", width), func() { UnpackAt(dst, src, width, 1, ids) })
		bench(fmt.Sprint("MatchPacked/", width), func() { MatchPacked(mask, src, n, width, 2, 5) })
	}
	bench("MatchRange", func() { MatchRange(mask, ids, 5, 1000) })
	bench("MatchLongs", func() { MatchLongs(mask, longs, 5, 1<<62) })
	bench("MatchDoubles", func() { MatchDoubles(mask, doubles, 0.2, 0.7) })
	for _, size := range []int{200, 1000, 4000, 8000, 100000} {
		values, set := below(size), generate(maskWords(size), func(int) uint64 { return random.Uint64() })
		bench(fmt.Sprint("MatchSet/", size), func() { MatchSet(mask, values, set) })
	}
	for _, size := range []int{8, 32, 64, 256, 1000, 100000} {
		index, table, longTable := below(size), make([]uint32, size), make([]int64, size)
		bench(fmt.Sprint("Gather32/", size), func() { Gather32(dst, table, index) })
		bench(fmt.Sprint("Gather64/", size), func() { Gather64(longDst, longTable, index) })
	}
	for _, percent := range []int{1, 5, 50} {
		// Many masks in turn, or the branch predictor learns the only one.
		const masks = 512
		words, turn := maskOf(masks*n, func(int) bool { return random.IntN(100) < percent }), 0
		next := func() []uint64 { turn++; return words[turn%masks*n/64:][:n/64] }
		bench(fmt.Sprint("Positions/", percent), func() { Positions(dst, next()) })
		bench(fmt.Sprint("Compress32/", percent), func() { Compress32(dst, ids, next()) })
		bench(fmt.Sprint("Compress64/", percent), func() { Compress64(longDst, longs, next()) })
		bench(fmt.Sprint("Blend64/", percent), func() { Blend64(longDst, longs, next()) })
	}
	bench("Fill32", func() { Fill32(dst, 1) })
	bench("Fill64", func() { Fill64(longDst, 1) })
	bench("MulAdd", func() { MulAdd(dst, dst, 3, ids) })
	bench("MulAddConstant", func() { MulAddConstant(dst, ids, 3, 1) })
	bench("PrefixSum", func() { PrefixSum(dst, 1) })
	bench("Sum32", func() { Sum32(ids) })
	bench("SumDoubles", func() { SumDoubles(doubles) })
	bench("MinMax32", func() { MinMax32(ids) })
	bench("MinMaxLongs", func() { MinMaxLongs(longs) })
	bench("WidenLongs", func() { WidenLongs(longDst, ids, 1) })
	bench("WidenDecimals/1", func() { WidenDecimals(doubleDst, ids, 1, 1) })
	bench("WidenDecimals/100", func() { WidenDecimals(doubleDst, ids, 1, 100) })
	bench("LongsToDoubles", func() { LongsToDoubles(doubleDst, longs) })
	bench("AddDoubles", func() { AddDoubles(doubleDst, doubles, doubles) })
	bench("SubtractDoubles", func() { SubtractDoubles(doubleDst, doubles, doubles) })
	bench("MultiplyDoubles", func() { MultiplyDoubles(doubleDst, doubles, doubles) })
	bench("DivideDoubles", func() { DivideDoubles(doubleDst, doubles, doubles) })
}

func BenchmarkIndex(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	var text []byte
	for len(text) < 128<<20 {
		text = fmt.Appendf(text, "level=info msg=\"request served\" path=/api/orders/%d status=%d took=%dms\n",
			random.IntN(1e6), 200+random.IntN(5), random.IntN(900))
	}
	for name, needle := range map[string][]byte{
		"absent": []byte("connection refused"), "nearMiss": []byte("status=503 took"),
		"rare": []byte("/orders/12345"), "frequent": []byte("status=204"),
	} {
		measure(b, name, len(text), func() {
			for rest, at := text, 0; at >= 0; rest = rest[at+1:] {
				at = Index(rest, needle)
			}
		})
	}
}
