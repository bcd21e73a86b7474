package index

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/ogham-db/ogham/internal/vector"
)

func TestBlocksNameEveryBlockOfAKeyAndFewOthers(t *testing.T) {
	r, keys := rand.New(rand.NewPCG(1, 2)), make([][]int64, 100)
	for block := range keys {
		keys[block] = []int64{0, 0, r.Int64N(100) - 50, int64(r.Uint64()), []int64{math.MinInt64, math.MaxInt64}[block%2]}[:r.IntN(6)]
	}
	x := BuildBlocks(nil, len(keys), func(_ *vector.Arena, block int) []int64 { return keys[block] })
	for _, low := range slices.Concat(keys...) {
		high, finder, blocks := max(low, low+r.Int64N(3)), x.Find(), 0
		if !finder.Add(low, high) {
			t.Fatalf("gave up on %d to %d", low, high)
		}
		for block := range keys {
			if slices.ContainsFunc(keys[block], func(key int64) bool { return low <= key && key <= high }) {
				if blocks++; !finder.Found().Has(block) {
					t.Fatalf("%d to %d lacks block %d", low, high, block)
				}
			}
		}
		if low == high && finder.Found().Count() > blocks+2*groupEntries {
			t.Errorf("%d is in %d blocks, but %d were named", low, blocks, finder.Found().Count())
		}
	}
}

// An index of folded text can only serve a search of LOWER(text) if this holds.
func TestLoweringChangesNoFold(t *testing.T) {
	lower := cases.Lower(language.Und)
	for r := range rune(unicode.MaxRune) {
		if r > unicode.MaxLatin1 && unicode.ToLower(r) == r {
			continue
		}
		text := "Aa@[`{Zz" + string(r)
		if got, want := AppendFolded(nil, lower.String(text)), AppendFolded(nil, text); !slices.Equal(got, want) || string(got[:8]) != "aa@[`{zz" {
			t.Errorf("%q folds to %q, but to %q once lowered", text, want, got)
		}
	}
}
