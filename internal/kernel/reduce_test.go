package kernel

import (
	"slices"
	"testing"
)

func TestSums(t *testing.T) {
	eachTrial(t, func(c trial) {
		values := c.below(1 << 32)
		var want uint64
		for _, value := range values {
			want += uint64(value)
		}
		expect(c, "Sum32", []uint64{Sum32(values)}, []uint64{want})
		whole := fenced(c, generate(c.n, func(i int) float64 { return float64(values[i]) }))
		expect(c, "SumDoubles", []float64{SumDoubles(whole)}, []float64{float64(want)})

		inexact := generate(c.n, func(int) float64 { return c.NormFloat64() })
		got := SumDoubles(inexact)
		defer UseAssembly(false)()
		expect(c, "rounding of SumDoubles", []float64{got}, []float64{SumDoubles(inexact)})
	})
}

func checkMinMax[T uint32 | int64](c trial, minMax func([]T) (T, T), random func(int) T) {
	for range 20 {
		values := fenced(c, generate(max(c.n, 1), random))
		low, high := minMax(values)
		expect(c, "MinMax", []T{low, high}, []T{slices.Min(values), slices.Max(values)})
	}
}

func TestMinMax(t *testing.T) {
	eachTrial(t, func(c trial) {
		checkMinMax(c, MinMax32, func(int) uint32 { return c.Uint32() })
		checkMinMax(c, MinMaxLongs, func(int) int64 { return int64(c.Uint64()) })
		checkMinMax(c, MinMaxLongs, func(int) int64 { return c.Int64() })
		checkMinMax(c, MinMaxLongs, func(int) int64 { return -c.Int64() })
	})
}
