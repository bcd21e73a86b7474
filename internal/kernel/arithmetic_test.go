package kernel

import (
	"math"
	"slices"
	"testing"
)

func TestIntegerArithmetic(t *testing.T) {
	eachTrial(t, func(c trial) {
		a, b, x, y := c.below(1<<32), c.below(1<<32), c.Uint32(), c.Uint32()
		dst := dirty[uint32](c, c.n)
		Fill32(dst, x)
		expect(c, "Fill32", dst, slices.Repeat([]uint32{x}, c.n))
		MulAddConstant(dst, a, x, y)
		expect(c, "MulAddConstant", dst, generate(c.n, func(i int) uint32 { return a[i]*x + y }))

		want := generate(c.n, func(i int) uint32 { return a[i]*x + b[i] })
		MulAdd(a, a, x, b)
		expect(c, "MulAdd", a, want)

		sum := x
		want = generate(c.n, func(i int) uint32 { sum += b[i]; return sum })
		PrefixSum(b, x)
		expect(c, "PrefixSum", b, want)
	})
}

func TestConversions(t *testing.T) {
	eachTrial(t, func(c trial) {
		codes, longs, doubles := c.below(1<<32), c.longs(), dirty[float64](c, c.n)
		LongsToDoubles(doubles, longs)
		expect(c, "LongsToDoubles", doubles, generate(c.n, func(i int) float64 { return float64(longs[i]) }))
		for _, base := range []int64{0, -math.MaxUint32, -12345, 1 - 1<<53, 1<<53 - 1<<32} {
			WidenLongs(longs, codes, base)
			expect(c, "WidenLongs", longs, generate(c.n, func(i int) int64 { return base + int64(codes[i]) }))
			for _, divisor := range []float64{1, 100, 1e15} {
				WidenDecimals(doubles, codes, base, divisor)
				expect(c, "WidenDecimals", doubles, generate(c.n, func(i int) float64 { return float64(longs[i]) / divisor }))
			}
		}
	})
}

func TestDoubleArithmetic(t *testing.T) {
	eachTrial(t, func(c trial) {
		a, b, dst := c.doubles(), c.doubles(), dirty[float64](c, c.n)
		Fill64(dst, -1.5)
		expect(c, "Fill64", dst, slices.Repeat([]float64{-1.5}, c.n))
		AddDoubles(dst, a, b)
		expect(c, "AddDoubles", dst, generate(c.n, func(i int) float64 { return a[i] + b[i] }))
		SubtractDoubles(dst, a, b)
		expect(c, "SubtractDoubles", dst, generate(c.n, func(i int) float64 { return a[i] - b[i] }))
		MultiplyDoubles(dst, a, b)
		expect(c, "MultiplyDoubles", dst, generate(c.n, func(i int) float64 { return a[i] * b[i] }))
		SquareRoots(dst, a)
		expect(c, "SquareRoots", dst, generate(c.n, func(i int) float64 { return math.Sqrt(a[i]) }))
		DivideDoubles(dst, a, b)
		expect(c, "DivideDoubles", dst, generate(c.n, func(i int) float64 { return a[i] / b[i] }))
	})
}
