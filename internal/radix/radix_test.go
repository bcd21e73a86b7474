package radix

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortIsStable(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		items := make([]Item, r.IntN(1<<r.IntN(15)))
		mask, slope := r.Uint64()&r.Uint64()>>r.IntN(64), uint64(r.IntN(3))
		for i := range items {
			items[i].Ref = uint32(i)
			items[i].SetKey(r.Uint64()&mask>>r.IntN(20) + slope*uint64(i))
		}
		want := slices.SortedStableFunc(slices.Values(items), func(a, b Item) int { return cmp.Compare(a.Key(), b.Key()) })
		if Sort(items, make([]Item, len(items))); !slices.Equal(items, want) {
			t.Fatalf("%d keys under mask %x are out of order", len(items), mask)
		}
	}
}
