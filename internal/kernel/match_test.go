package kernel

import (
	"fmt"
	"math"
	"testing"
)

func maskInRange[T element](values []T, low, high T) []uint64 {
	return maskOf(len(values), func(i int) bool { return low <= values[i] && values[i] <= high })
}

func checkRanges[T element](c trial, values []T, match func([]uint64, []T, T, T), bounds ...T) {
	mask := dirty[uint64](c, maskWords(c.n))
	bounds = append(bounds, values[:min(c.n, 4)]...)
	for _, low := range bounds {
		for _, high := range bounds {
			match(mask, values, low, high)
			expect(c, fmt.Sprintf("%T from %v to %v", low, low, high), mask, maskInRange(values, low, high))
		}
	}
}

func TestMatchRanges(t *testing.T) {
	eachTrial(t, func(c trial) {
		checkRanges(c, c.below(1<<32), MatchRange, 0, 1, 1<<31, math.MaxUint32)
		checkRanges(c, c.longs(), MatchLongs, math.MinInt64, -1, 0, math.MaxInt64)
		checkRanges(c, c.doubles(), MatchDoubles, math.Inf(-1), 0, 0.5, math.Inf(1), math.NaN())
	})
}

func TestMatchSet(t *testing.T) {
	eachTrial(t, func(c trial) {
		mask := dirty[uint64](c, maskWords(c.n))
		for _, words := range []int{1, 3, 4, 5, 15, 16, 17, 63, 64, 65, 127, 128, 129, 2000} {
			set := fenced(c, generate(words, func(int) uint64 { return c.Uint64() }))
			values := c.below(uint64(64 * words))
			MatchSet(mask, values, set)
			expect(c, fmt.Sprint(words, " words"), mask, maskOf(c.n, func(i int) bool { return isSet(set, int(values[i])) }))
		}
	})
}
