package ranks

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRankErrorStaysWithinResolution(t *testing.T) {
	const resolution, trials = 256, 24
	random := rand.New(rand.NewPCG(1, 2))
	var squares float64
	for trial := range trials {
		count := 1000 + random.IntN(400_000)
		values, groups := make([]float64, count), make([]uint32, count)
		for i := range values {
			values[i], groups[i] = float64([]int{i, count - 1 - i, i * 1000003 % count}[trial%3]), uint32(i%(1+trial%4))
		}
		parts := slices.Repeat([]Summary{New(resolution)}, 4)
		AddGrouped(parts, groups[:count/2], values[:count/2])
		parts[0].AddAll(append(values[count/2:], math.NaN()))
		whole := New(resolution)
		for i := range parts {
			if err := whole.Merge(&parts[i]); err != nil {
				t.Fatal(err)
			}
		}
		view := whole.View()
		if whole.Count() != uint64(count) || view.Quantile(0) != 0 || view.Quantile(1) != float64(count-1) || view.Rank(1e9) != 1 {
			t.Fatalf("trial %d: %d values gave %s", trial, count, view.Summary("", 0))
		}
		squares += math.Pow(view.Quantile(0.5)/float64(count)-0.5, 2)
	}
	if deviation := math.Sqrt(squares / trials); deviation > 1.0/resolution {
		t.Errorf("the median's rank deviates by %v", deviation)
	}
}

func TestWeightedValuesKeepTheirRanksInAnyLayout(t *testing.T) {
	s := New(256)
	s.AddWeighted(-1.5, 1024)
	s.AddWeighted(7, 3000)
	s.AddWeighted(math.NaN(), 5)
	for _, sizes := range [][]int{{4024}, {24, 0, 1000}, {184, 128, 128, 128, 128}} {
		read, err := FromLayout(s.LayoutWithSizes(sizes), 256, 256)
		if err != nil {
			t.Fatal(err)
		}
		if got := read.View().Histogram([]float64{0}); math.Abs(got[0]-1024) > 16 || math.Abs(got[1]-3000) > 16 {
			t.Errorf("sizes %v: got %v", sizes, got)
		}
	}
}

func TestSortKeys(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, draw := range []func() float64{
		random.NormFloat64,
		func() float64 { return float64(random.IntN(5)) },
		func() float64 { return []float64{1 + random.Float64()/1e9, math.Inf(-1), 1e300}[random.IntN(3)] },
	} {
		keys := make([]key, 1500)
		for i := range keys {
			keys[i] = keyOf(draw())
		}
		want := slices.Sorted(slices.Values(keys))
		sortKeys(keys)
		if !slices.Equal(keys, want) || keys[0].value() >= keys[len(keys)-1].value() {
			t.Error("keys are out of order")
		}
	}
}
