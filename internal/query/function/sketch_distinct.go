package function

import (
	"math"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/sketch/hll"
	"github.com/ogham-db/ogham/internal/sketch/hyperunique"
	"github.com/ogham-db/ogham/internal/sketch/theta"
	"github.com/ogham-db/ogham/internal/sketch/tuple"
	"github.com/ogham-db/ogham/internal/types"
)

type estimator interface{ Estimate() float64 }

type boundedEstimator interface {
	estimator
	Bounds(deviations int) (lower, upper float64)
}

func init() {
	Sketches.define("HLL_SKETCH_ESTIMATE", "hll_sketch_estimate", "sketch any, [round integer]",
		"The distinct count that an HLL sketch estimates, rounded if asked; 0 for a null sketch.",
		zeroWhenNull(expr.Double(0), ofSketch(types.Double, estimateCount, hll.Name)))
	Sketches.define("HLL_SKETCH_ESTIMATE_WITH_ERROR_BOUNDS", "hll_sketch_estimate_with_error_bounds", "sketch any, [deviations integer]",
		"An HLL sketch's estimate, lower bound and upper bound, at 1 (the default), 2 or 3 standard deviations.",
		zeroWhenNull(expr.Literal(doublesType, boxDoubles(0, 0, 0)), ofSketch(doublesType, estimateWithBounds, hll.Name)))
	Sketches.define("HLL_SKETCH_TO_STRING", "", "sketch any",
		"Describes an HLL sketch.", ofSketch(types.String, summarise, hll.Name))

	Sketches.define("THETA_SKETCH_ESTIMATE", "theta_sketch_estimate", "sketch any",
		"The distinct count that a theta sketch estimates.", ofSketch(types.Double, estimateCount, theta.Name))
	Sketches.define("THETA_SKETCH_ESTIMATE_WITH_ERROR_BOUNDS", "theta_sketch_estimate_with_error_bounds", "sketch any, deviations integer",
		"A theta sketch's estimate, lowBound and highBound at 1, 2 or 3 standard deviations, as JSON.",
		ofSketch(types.JSON, func(s boundedEstimator, options []any) (any, error) {
			result, err := estimateWithBounds(s, options)
			if err != nil {
				return nil, err
			}
			figures := result.([]any)
			return map[string]any{"estimate": figures[0], "lowBound": figures[1], "highBound": figures[2], "numStdDev": options[0]}, nil
		}, theta.Name))
	Sketches.define("THETA_SKETCH_TO_STRING", "", "sketch any",
		"Describes a theta sketch.", ofSketch(types.String, summarise, theta.Name))

	Sketches.define("HYPER_UNIQUE_ESTIMATE", "hyper_unique_estimate", "sketch any",
		"The distinct count that a hyperUnique sketch estimates.", ofSketch(types.Double, estimateCount, hyperunique.Name))
	Sketches.define("", "hyper_unique_round_estimate", "sketch any",
		"The distinct count that a hyperUnique sketch estimates, as a whole number.",
		ofSketch(types.Long, func(s estimator, _ []any) (any, error) { return math.Round(s.Estimate()), nil }, hyperunique.Name))

	Sketches.define("DS_TUPLE_DOUBLES_ESTIMATE", "", "sketch any",
		"The number of distinct keys that a tuple sketch estimates.", ofSketch(types.Double, estimateCount, tuple.Name))
	Sketches.define("DS_TUPLE_DOUBLES_ESTIMATE_WITH_ERROR_BOUNDS", "", "sketch any, [deviations integer]",
		"A tuple sketch's estimate, lower bound and upper bound, at 1 (the default), 2 or 3 standard deviations.",
		ofSketch(doublesType, estimateWithBounds, tuple.Name))
}

func estimateCount(s estimator, options []any) (any, error) {
	if len(options) > 0 && types.IsTrue(options[0]) {
		return math.Round(s.Estimate()), nil
	}
	return s.Estimate(), nil
}

func estimateWithBounds(s boundedEstimator, options []any) (any, error) {
	deviations := int64(1)
	if len(options) > 0 {
		deviations = options[0].(int64)
	}
	if deviations < 1 || deviations > 3 {
		return nil, errs.Invalid("the number of standard deviations must be 1, 2 or 3, not [%d]", deviations)
	}
	lower, upper := s.Bounds(int(deviations))
	return boxDoubles(s.Estimate(), lower, upper), nil
}

// zeroWhenNull gives a function a result for a null sketch.
func zeroWhenNull(zero *expr.Expr, bind func(*call) (*expr.Expr, error)) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		result, err := bind(c)
		if err != nil {
			return nil, err
		}
		return expr.Case(expr.IsNull(c.args[0]), zero, result), nil
	}
}
