package kernel

import (
	"fmt"
	"testing"
)

func TestSelectByMask(t *testing.T) {
	eachTrial(t, func(c trial) {
		for _, share := range []float64{0, 0.01, 0.25, 0.5, 0.99, 1} {
			mask := fenced(c, maskOf(c.n, func(int) bool { return c.Float64() < share }))
			var rows []uint32
			for i := range c.n {
				if isSet(mask, i) {
					rows = append(rows, uint32(i))
				}
			}
			for _, room := range []int{len(rows), c.n + 64} {
				dst := dirty[uint32](c, room)
				expect(c, "Positions", dst[:Positions(dst, mask)], rows)
			}

			if c.n%64 != 0 {
				mask[c.n/64] |= ^uint64(0) << (c.n % 64) // bits past the last row are ignored
			}
			checkCompress(c, Compress32, c.below(1<<32), mask, rows)
			checkCompress(c, Compress64, c.longs(), mask, rows)
			checkCompress(c, Compress64, c.doubles(), mask, rows)

			dst, src := c.doubles(), c.doubles()
			want := append([]float64(nil), dst...)
			for _, row := range rows {
				want[row] = src[row]
			}
			Blend64(dst, src, mask)
			expect(c, "Blend64", dst, want)
		}
	})
}

func picked[T any](table []T, index []uint32) []T {
	return generate(len(index), func(i int) T { return table[index[i]] })
}

func checkCompress[T element](c trial, compress func(dst, src []T, mask []uint64) int, src []T, mask []uint64, rows []uint32) {
	want, dst := picked(src, rows), dirty[T](c, c.n)
	expect(c, "Compress", dst[:compress(dst, src, mask)], want)
	expect(c, "Compress in place", src[:compress(src, src, mask)], want)
}

func TestGather(t *testing.T) {
	eachTrial(t, func(c trial) {
		for _, size := range []int{1, 7, 8, 9, 16, 17, 31, 32, 33, 64, 65, 128, 129, 255, 256, 257, 5000} {
			entries := trial{c.T, c.Rand, size}
			index, longs, dst := c.below(uint64(size)), entries.longs(), dirty[int64](c, c.n)
			Gather64(dst, longs, index)
			expect(c, fmt.Sprint("Gather64 from ", size), dst, picked(longs, index))

			table := entries.below(1 << 32)
			want := picked(table, index)
			Gather32(index, table, index)
			expect(c, fmt.Sprint("Gather32 from ", size), index, want)
		}
	})
}

func TestIndexPastALargeTablePanics(t *testing.T) {
	const size = 1000
	eachTrial(t, func(c trial) {
		if c.n == 0 {
			return
		}
		index := c.below(size)
		index[c.IntN(c.n)] = 64 * size
		for name, call := range map[string]func(){
			"Gather32": func() { Gather32(make([]uint32, c.n), make([]uint32, size), index) },
			"Gather64": func() { Gather64(make([]int64, c.n), make([]int64, size), index) },
			"MatchSet": func() { MatchSet(make([]uint64, maskWords(c.n)), index, make([]uint64, size)) },
		} {
			func() {
				defer func() {
					if recover() == nil {
						c.Errorf("%s read past its table", name)
					}
				}()
				call()
			}()
		}
	})
}
