package kernel

import (
	"fmt"
	"math"
	"testing"
)

func TestPackedValues(t *testing.T) {
	eachTrial(t, func(c trial) {
		dst, mask, rows := dirty[uint32](c, c.n), dirty[uint64](c, maskWords(c.n)), c.below(uint64(c.n))
		for width := range 33 {
			what := fmt.Sprint("width ", width)
			codes, base := c.below(1<<width), c.Uint32()
			values := generate(c.n, func(i int) uint32 { return codes[i] + base })

			want := make([]byte, PackedSize(c.n, width))
			for bit := range c.n * width {
				want[bit/8] |= byte(codes[bit/width]>>(bit%width)&1) << (bit % 8)
			}
			expect(c, "Pack, "+what, Pack(dirty[byte](c, 1+len(want))[:1], values, width, base), append([]byte{0x5a}, want...))
			expect(c, "Pack to nil, "+what, Pack(nil, values, width, base), want)

			src := fenced(c, append(want, generate(PackPadding, func(int) byte { return 0xff })...))
			Unpack(dst, src, width, base)
			expect(c, "Unpack, "+what, dst, values)
			UnpackAt(dst, src, width, base, rows)
			expect(c, "UnpackAt, "+what, dst, generate(c.n, func(i int) uint32 { return values[rows[i]] }))

			top := widthMask(width)
			x, y := c.Uint32()&top, c.Uint32()&top
			for _, r := range [][2]uint32{{x, y}, {y, x}, {0, 0}, {0, x}, {x, top}, {top, top}, {0, top}, {x, math.MaxUint32}, {top + 1, math.MaxUint32}} {
				MatchPacked(mask, src, c.n, width, r[0], r[1])
				expect(c, fmt.Sprint("MatchPacked, ", what, r), mask, maskInRange(codes, r[0], r[1]))
			}
		}
	})
}
