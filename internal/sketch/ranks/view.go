package ranks

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// View answers questions about a summary. A value's rank is the share of the stream at or below it.
// An empty view answers NaN.
type View struct {
	count      float64
	min, max   float64
	values     []float64 // ascending
	cumulative []uint64  // the weight up to and including each value
}

// Sketch is a summary in one of its formats.
type Sketch interface {
	types.Sketch
	fmt.Stringer
	Ranks() *Summary
	View() *View
}

// View sorts the summary's items.
func (s *Summary) View() *View {
	layout := s.Clone().layout()
	v := &View{count: float64(layout.Count), min: layout.Min, max: layout.Max}
	items := 0
	for _, level := range layout.Levels {
		items += len(level)
	}
	v.values, v.cumulative = make([]float64, 0, items), make([]uint64, 0, items)
	for h, level := range layout.Levels {
		v.mergeIn(level, 1<<h)
	}
	for i := 1; i < len(v.cumulative); i++ {
		v.cumulative[i] += v.cumulative[i-1]
	}
	return v
}

// mergeIn merges sorted items of one weight, from the back. Weights are not yet cumulative.
func (v *View) mergeIn(items []float64, weight uint64) {
	i := len(v.values) - 1
	v.values = append(v.values, items...)
	v.cumulative = v.cumulative[:len(v.values)]
	for j := len(items) - 1; j >= 0; {
		if at := i + j + 1; i >= 0 && v.values[i] > items[j] {
			v.values[at], v.cumulative[at] = v.values[i], v.cumulative[i]
			i--
		} else {
			v.values[at], v.cumulative[at] = items[j], weight
			j--
		}
	}
}

// RoundToFloats rounds every value to 32 bits, and returns v.
func (v *View) RoundToFloats() *View {
	v.min, v.max = float64(float32(v.min)), float64(float32(v.max))
	for i, value := range v.values {
		v.values[i] = float64(float32(value))
	}
	return v
}

// CheckFraction refuses a rank outside [0, 1].
func CheckFraction(fraction float64) error {
	if !(fraction >= 0 && fraction <= 1) {
		return errs.Invalid("a quantile's fraction must be from 0 to 1, not [%v]", fraction)
	}
	return nil
}

// CheckSplitPoints refuses points that do not rise.
func CheckSplitPoints(points []float64) error {
	for i, point := range points {
		if math.IsNaN(point) || i > 0 && point <= points[i-1] {
			return errs.Invalid("split points must be distinct numbers in rising order, not %v", points)
		}
	}
	return nil
}

// Quantile returns the smallest value whose rank is at least fraction.
func (v *View) Quantile(fraction float64) float64 {
	// Without the rounding, 0.07 of 100 values would be a little more than 7.
	weight := math.Ceil(math.Round(fraction*v.count*1e7) / 1e7)
	switch {
	case v.count == 0:
		return math.NaN()
	case !(weight > 1):
		return v.min
	case weight >= v.count:
		return v.max
	}
	i, _ := slices.BinarySearch(v.cumulative, uint64(weight))
	return v.values[i]
}

// Rank returns the share of the stream at or below value.
func (v *View) Rank(value float64) float64 {
	var weight uint64
	if i := sort.Search(len(v.values), func(i int) bool { return v.values[i] > value }); i > 0 {
		weight = v.cumulative[i-1]
	}
	return float64(weight) / v.count
}

// CDF returns the rank of each split point, and then 1.
func (v *View) CDF(points []float64) []float64 {
	shares := make([]float64, 0, len(points)+1)
	for _, point := range points {
		shares = append(shares, v.Rank(point))
	}
	return append(shares, v.Rank(math.Inf(1)))
}

// Histogram returns the number of values in each of the bins that the split points divide.
func (v *View) Histogram(points []float64) []float64 {
	bins, below := v.CDF(points), 0.0
	for i, share := range bins {
		bins[i], below = (share-below)*v.count, share
	}
	return bins
}

// EvenHistogram is Histogram for bins of equal width that span the stream's range.
func (v *View) EvenHistogram(bins int) []float64 {
	points := make([]float64, bins-1)
	for i := range points {
		points[i] = v.min + (v.max-v.min)/float64(bins)*float64(i+1)
	}
	return v.Histogram(points)
}

// Summary describes the view for a person, as that of a sketch with the given title and size.
func (v *View) Summary(title string, k int) string {
	return fmt.Sprintf("### %s SUMMARY: \n   K              : %d\n   N              : %.0f\n   Retained Items : %d\n"+
		"   Min Item       : %v\n   Max Item       : %v\n### END SKETCH SUMMARY\n",
		title, k, v.count, len(v.values), v.Quantile(0), v.Quantile(1))
}
