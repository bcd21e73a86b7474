package encoding

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/vector"
)

func TestArraysTakeTheEncodingThatSuitsThem(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name  string
		tag   byte
		value func(i, spread uint32) uint32
	}{
		{"constant", tagPacked, func(_, spread uint32) uint32 { return spread }},
		{"noise", tagPacked, func(_, spread uint32) uint32 { return ^r.Uint32N(spread) }},
		{"rising", tagDelta, func(i, _ uint32) uint32 { return i*100 + r.Uint32N(9) }},
		{"runs", tagRuns, func(i, _ uint32) uint32 { return i / 9 * 2654435761 }},
		{"outliers", tagPatched, func(i, _ uint32) uint32 { return 1<<31 + r.Uint32()>>(28*min(i%1000, 1)) }},
	} {
		for width := 1; width < 32; width++ {
			for _, n := range []int{1 + r.IntN(64), 1 + r.IntN(vector.BatchRows), vector.BatchRows} {
				values := make([]uint32, n)
				for i := range values {
					values[i] = c.value(uint32(i), 1<<width)
				}
				data := AppendArray(nil, nil, values)
				if n == vector.BatchRows && data[0] != c.tag {
					t.Errorf("%s has tag %d", c.name, data[0])
				}
				for _, padding := range []int{0, kernel.PackPadding} {
					cursor := NewCursor(append(data, make([]byte, padding)...))
					if !slices.Equal(ReadArray(nil, &cursor, n), values) || len(cursor.Rest()) != padding {
						t.Fatalf("%d values of %s, width %d, do not read back", n, c.name, width)
					}
				}
			}
		}
	}
}
