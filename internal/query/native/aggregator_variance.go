package native

import (
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/sketch/variance"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	for _, name := range []string{"variance", "varianceFold"} {
		aggregators.add(name, func(s spec, scope Scope) aggregation {
			return aggregation{
				call: s.bound(aggregate.Moments(s.input(scope))), finalize: s.variance, combining: s.combinedBy("varianceFold", "estimator"),
			}
		})
	}
	postAggregators.add("stddev", func(s spec, g grouped) *expr.Expr {
		return s.call("sqrt", s.variance(g.field(s.get("fieldName"))))
	})
}

// variance returns the variance in some moments, by the spec's estimator.
func (s spec) variance(moments *expr.Expr) *expr.Expr {
	if moments.Type != types.SketchOf(variance.Name) {
		s.fail("needs a variance, not %s", moments.Type.Native())
		return unknown
	}
	population := s.get("estimator").textOr("") == "population"
	return expr.Call("VARIANCE_OF", types.Double, &expr.Kernel{Run: func(_ *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		for row, object := range args[0].Objects {
			if !out.IsNull(row) {
				out.Doubles[row] = object.(*variance.Moments).Variance(population)
			}
		}
		return nil
	}}, moments, expr.Bool(population))
}
