package kmv

import (
	"fmt"
	"math"
	"sort"

	"gonum.org/v1/gonum/mathext"
)

// Above this many hashes the normal curve stands in for the binomial, as it does in DataSketches.
const exactBoundsLimit = 120

// Bounds returns the confidence interval of the set's size at 1, 2 or 3 standard deviations.
func (s *Sample) Bounds(deviations int) (lower, upper float64) {
	kept, p, z := float64(len(s.Hashes)), s.Fraction(), float64(deviations)
	switch {
	case p == 1:
		return kept, kept
	case kept > exactBoundsLimit:
		lower, upper = scoreBound(kept-0.5, p, -z)-0.5, scoreBound(kept+0.5, p, z)+0.5
	default:
		tail := math.Erfc(z/math.Sqrt2) / 2
		upper = sizeThatYields(kept+1, p, 1-tail)
		if kept > 0 {
			lower = sizeThatYields(kept, p, tail) - 1
		}
	}
	return min(s.Estimate(), max(kept, lower)), max(s.Estimate(), upper)
}

// scoreBound solves kept = size×p − z×√(size×p×(1−p)) for size.
func scoreBound(kept, p, z float64) float64 {
	b := z * math.Sqrt((1-p)/p)
	return kept/p + b*(b+math.Sqrt(b*b+4*kept/p))/2
}

// sizeThatYields returns the smallest set that, sampled at rate p, gives at least kept members with the given chance.
func sizeThatYields(kept, p, chance float64) float64 {
	limit := min((2*kept+20)/p, 1<<62)
	return kept + float64(sort.Search(int(limit), func(dropped int) bool {
		return mathext.RegIncBeta(kept, float64(dropped)+1, p) >= chance
	}))
}

// Summary describes the sample for a person, under the given title.
func (s *Sample) Summary(title string) string {
	lower, upper := s.Bounds(2)
	return fmt.Sprintf("### %s SUMMARY: \n   Estimate                : %v\n   Upper Bound, 95%% conf   : %v\n"+
		"   Lower Bound, 95%% conf   : %v\n   Theta (double)          : %v\n   Empty?                  : %t\n"+
		"   Retained Entries        : %d\n### END SKETCH SUMMARY\n",
		title, s.Estimate(), upper, lower, s.Fraction(), s.IsEmpty(), len(s.Hashes))
}
