package function

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/sketch/kll"
	"github.com/ogham-db/ogham/internal/sketch/quantiles"
	"github.com/ogham-db/ogham/internal/sketch/ranks"
	"github.com/ogham-db/ogham/internal/types"
)

const maxHistogramBins = 100_000

var quantileSketches = []string{quantiles.Name, kll.DoublesName, kll.FloatsName}

func init() {
	Sketches.define("DS_GET_QUANTILE", "", "sketch any, fraction double",
		"The value at a fraction, from 0 to 1, of a quantiles or KLL sketch; NaN if it is empty.",
		ofRanks(types.Double, func(v *ranks.View, fraction []float64) (any, error) {
			return v.Quantile(fraction[0]), ranks.CheckFraction(fraction[0])
		}))
	Sketches.define("DS_GET_QUANTILES", "", "sketch any, fraction double...",
		"The values at several fractions of a quantiles or KLL sketch.",
		ofRanks(doublesType, func(v *ranks.View, fractions []float64) (any, error) {
			values := make([]any, len(fractions))
			for i, fraction := range fractions {
				if err := ranks.CheckFraction(fraction); err != nil {
					return nil, err
				}
				values[i] = v.Quantile(fraction)
			}
			return values, nil
		}))
	Sketches.define("DS_RANK", "", "sketch any, value double",
		"The share of a quantiles or KLL sketch's values that are at or below a value.",
		ofRanks(types.Double, func(v *ranks.View, value []float64) (any, error) { return v.Rank(value[0]), nil }))
	Sketches.define("DS_CDF", "", "sketch any, splitPoint double...",
		"The rank of each split point in a quantiles or KLL sketch, followed by 1.",
		ofRanks(doublesType, func(v *ranks.View, points []float64) (any, error) {
			return boxDoubles(v.CDF(points)...), ranks.CheckSplitPoints(points)
		}))
	Sketches.define("DS_HISTOGRAM", "", "sketch any, splitPoint double...",
		"The number of a quantiles or KLL sketch's values in each bin; a split point belongs to the bin below it.",
		ofRanks(doublesType, func(v *ranks.View, points []float64) (any, error) {
			return boxDoubles(v.Histogram(points)...), ranks.CheckSplitPoints(points)
		}))
	Sketches.define("DS_EVEN_HISTOGRAM", "", "sketch any, bins integer",
		"The number of a quantiles or KLL sketch's values in each of some bins of equal width.",
		ofRanks(doublesType, func(v *ranks.View, bins []float64) (any, error) {
			if bins[0] < 2 || bins[0] > maxHistogramBins {
				return nil, errs.Invalid("a histogram must have from 2 to %d bins, not [%.0f]", maxHistogramBins, bins[0])
			}
			return boxDoubles(v.EvenHistogram(int(bins[0]))...), nil
		}))
	Sketches.define("DS_QUANTILE_COUNT", "", "sketch any",
		"The number of values that a quantiles or KLL sketch has seen.",
		ofSketch(types.Long, func(s ranks.Sketch, _ []any) (any, error) { return int64(s.Ranks().Count()), nil }, quantileSketches...))
	Sketches.define("DS_QUANTILE_SUMMARY", "", "sketch any",
		"Describes a quantiles or KLL sketch.", ofSketch(types.String, summarise, quantileSketches...))
}

func ofRanks(result types.Type, f func(v *ranks.View, numbers []float64) (any, error)) func(*call) (*expr.Expr, error) {
	return ofSketch(result, func(s ranks.Sketch, options []any) (any, error) {
		numbers := make([]float64, len(options))
		for i, option := range options {
			numbers[i], _ = types.ToDouble(option)
		}
		return f(s.View(), numbers)
	}, quantileSketches...)
}
