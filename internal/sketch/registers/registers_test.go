package registers

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMergeOfAnySizesEqualsDirectBuild(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		coupons := make([]uint32, random.IntN(1<<random.IntN(12)))
		for i := range coupons {
			coupons[i] = Coupon(random.Uint64(), random.IntN(MaxValue+1))
		}
		merged, other, cut := New(4+random.IntN(9)), New(4+random.IntN(9)), random.IntN(len(coupons)+1)
		merged.AddCoupons(coupons[:cut])
		other.AddCoupons(coupons[cut:])
		merged.Merge(&other)
		direct := []Array{New(merged.LgK())}
		AddGrouped(direct, make([]uint32, len(coupons)), coupons)
		if !slices.Equal(merged.Values(), direct[0].Values()) || !slices.Equal(merged.Coupons(), direct[0].Coupons()) {
			t.Fatalf("%d coupons cut at %d differ", len(coupons), cut)
		}
	}
}
