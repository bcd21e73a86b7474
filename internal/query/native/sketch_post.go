package native

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/sketch"
	"github.com/ogham-db/ogham/internal/sketch/kll"
	"github.com/ogham-db/ogham/internal/sketch/kmv"
	"github.com/ogham-db/ogham/internal/sketch/quantiles"
	"github.com/ogham-db/ogham/internal/sketch/theta"
	"github.com/ogham-db/ogham/internal/sketch/tuple"
	"github.com/ogham-db/ogham/internal/types"
)

const defaultHistogramBins = 10

func init() {
	postAggregators.add("hyperUniqueCardinality", func(s spec, g grouped) *expr.Expr {
		value := g.final(g.field(s.get("fieldName")))
		if value.Type.IsNumeric() {
			return value
		}
		return s.hyperUniqueEstimate(value)
	})

	postAggregators.add("HLLSketchEstimate", func(s spec, g grouped) *expr.Expr {
		return s.cast(s.hllEstimate(s.sketchField(g)), types.Double) // unlike the aggregator's, even when rounded
	})
	addSketchFunction("HLLSketchEstimateWithBounds", "HLL_SKETCH_ESTIMATE_WITH_ERROR_BOUNDS", longOption("numStdDev", 1))
	addSketchFunction("HLLSketchToString", "HLL_SKETCH_TO_STRING")
	postAggregators.add("HLLSketchUnion", func(s spec, g grouped) *expr.Expr {
		lgK, target := s.hllOptions()
		return s.callSQL("HLL_SKETCH_UNION", slices.Insert(s.sketchFields(g), 0, expr.Long(int64(lgK)), expr.Text(target.String()))...)
	})

	postAggregators.add("thetaSketchEstimate", func(s spec, g grouped) *expr.Expr { return s.thetaEstimate(s.sketchField(g)) })
	addSketchFunction("thetaSketchToString", "THETA_SKETCH_TO_STRING")
	postAggregators.add("thetaSketchSetOp", func(s spec, g grouped) *expr.Expr {
		size := expr.Long(s.get("size").longOr(kmv.DefaultK))
		return s.callSQL("THETA_SKETCH_"+s.get("func").setOperation(), slices.Insert(s.sketchFields(g), 0, size)...)
	})

	for _, name := range []string{theta.Name, tuple.Name} {
		postAggregators.add(name+"Constant", func(s spec, _ grouped) *expr.Expr {
			constant, err := sketch.DecodeBase64(name, s.get("value").text())
			return s.get("value").built(expr.Literal(types.SketchOf(name), constant), err)
		})
	}
	for _, name := range []string{quantiles.Name, kll.DoublesName, kll.FloatsName} {
		addQuantilePostAggregators(name)
	}
	addTuplePostAggregators()
}

func addQuantilePostAggregators(name string) {
	addSketchFunction(name+"ToQuantile", "DS_GET_QUANTILE", doublesOption("fraction"))
	addSketchFunction(name+"ToQuantiles", "DS_GET_QUANTILES", doublesOption("fractions"))
	addSketchFunction(name+"ToRank", "DS_RANK", doublesOption("value"))
	addSketchFunction(name+"ToCDF", "DS_CDF", doublesOption("splitPoints"))
	addSketchFunction(name+"ToString", "DS_QUANTILE_SUMMARY")
	split := sketchFunction("DS_HISTOGRAM", doublesOption("splitPoints"))
	even := sketchFunction("DS_EVEN_HISTOGRAM", longOption("numBins", defaultHistogramBins))
	postAggregators.add(name+"ToHistogram", func(s spec, g grouped) *expr.Expr {
		if !s.get("splitPoints").present() {
			return even(s, g)
		}
		if s.get("numBins").present() {
			s.fail("cannot have both splitPoints and numBins")
		}
		return split(s, g)
	})
}

func addTuplePostAggregators() {
	const name, prefix = tuple.Name, "DS_TUPLE_DOUBLES_"
	addSketchFunction(name+"ToEstimate", prefix+"ESTIMATE")
	addSketchFunction(name+"ToEstimateAndBounds", prefix+"ESTIMATE_WITH_ERROR_BOUNDS", longOption("numStdDevs", 1))
	addSketchFunction(name+"ToNumEntries", prefix+"ENTRIES")
	addSketchFunction(name+"ToMeans", prefix+"MEANS")
	addSketchFunction(name+"ToVariances", prefix+"VARIANCES")
	addSketchFunction(name+"ToMetricsSumEstimate", prefix+"METRICS_SUM_ESTIMATE")
	addSketchFunction(name+"ToQuantilesSketch", prefix+"TO_QUANTILES_SKETCH", longOption("column", 1), longOption("k", quantiles.DefaultK))
	addSketchFunction(name+"ToString", prefix+"TO_STRING")
	addSketchFunction(name+"ToBase64String", prefix+"TO_BASE64")
	postAggregators.add(name+"TTest", func(s spec, g grouped) *expr.Expr { return s.callSQL(prefix+"T_TEST", s.sketchFields(g)...) })
	// The sketches know their own numberOfValues.
	postAggregators.add(name+"SetOp", func(s spec, g grouped) *expr.Expr {
		size := expr.Long(s.get("nominalEntries").longOr(kmv.DefaultK))
		return s.callSQL(prefix+s.get("operation").setOperation(), append(s.sketchFields(g), size)...)
	})
}

func (s spec) sketchField(g grouped) *expr.Expr { return s.get("field").postAggregator(g) }

func (s spec) sketchFields(g grouped) []*expr.Expr {
	return each(s.get("fields").some(), func(field spec) *expr.Expr { return field.postAggregator(g) })
}

func (s spec) setOperation() string { return s.required().choice("UNION", "INTERSECT", "NOT") }

// sketchOption reads a field of a post-aggregator as arguments of a function.
type sketchOption func(spec) []*expr.Expr

func longOption(key string, fallback int64) sketchOption {
	return func(s spec) []*expr.Expr { return []*expr.Expr{expr.Long(s.get(key).longOr(fallback))} }
}

func doublesOption(key string) sketchOption {
	return func(s spec) []*expr.Expr {
		return each(s.get(key).required().some(), func(item spec) *expr.Expr { return expr.Double(item.double()) })
	}
}

// sketchFunction returns the reader of a post-aggregator that is a SQL function of its field and options.
func sketchFunction(name string, options ...sketchOption) func(spec, grouped) *expr.Expr {
	return func(s spec, g grouped) *expr.Expr {
		args := []*expr.Expr{s.sketchField(g)}
		for _, option := range options {
			args = append(args, option(s)...)
		}
		return s.callSQL(name, args...)
	}
}

func addSketchFunction(postAggregator, name string, options ...sketchOption) {
	postAggregators.add(postAggregator, sketchFunction(name, options...))
}
