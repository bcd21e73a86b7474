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

func TestSomeCodesAreReadAndMatchedAsAllAre(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for trial := range 600 {
		n, rare := 1+r.IntN(vector.BatchRows), 1+r.IntN(200)
		codes, wanted := make([]uint32, n), make(vector.Mask, vector.MaskWords(n))
		for i := range codes {
			if codes[i] = r.Uint32N(1 + 7*uint32(trial%2)); r.IntN(rare) == 0 || i == n/2 {
				codes[i] = 1 + r.Uint32N(1<<20)
			}
			if trial%3 == 0 && codes[i] != 0 || trial%3 != 0 && r.IntN(1+trial%50) == 0 {
				wanted.Set(i)
			}
		}
		stream := Codes{Stream{Rows: n}}
		stream.Add(CodeCodec{}.Encode(new(Scratch), 0, n, nil, slices.Clone(codes)))
		selected, matched := vector.Select(wanted), make(vector.Mask, len(wanted))
		if !slices.Equal(stream.Read(nil, 0, &selected), selected.Codes(nil, codes)) {
			t.Fatalf("trial %d: wrong codes", trial)
		}
		low, high := r.Uint32N(1+uint32(1)<<(trial%21)), r.Uint32N(1<<21)
		stream.Match(nil, matched, 0, low, high)
		for i, code := range codes {
			if matched.Has(i) != (low <= code && code <= high) {
				t.Fatalf("trial %d: code %d is wrongly matched with [%d, %d]", trial, code, low, high)
			}
		}
	}
}
