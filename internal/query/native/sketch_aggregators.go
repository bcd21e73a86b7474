package native

import (
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/sketch/hll"
	"github.com/ogham-db/ogham/internal/sketch/hyperunique"
	"github.com/ogham-db/ogham/internal/sketch/kll"
	"github.com/ogham-db/ogham/internal/sketch/kmv"
	"github.com/ogham-db/ogham/internal/sketch/quantiles"
	"github.com/ogham-db/ogham/internal/sketch/theta"
	"github.com/ogham-db/ogham/internal/sketch/tuple"
	"github.com/ogham-db/ogham/internal/types"
)

func init() {
	aggregators.add("HLLSketchBuild", func(s spec, scope Scope) aggregation { return s.hllSketch(s.sketchInput(scope, hll.Name, false)) })
	aggregators.add("HLLSketchMerge", func(s spec, scope Scope) aggregation { return s.hllSketch(s.sketchInput(scope, hll.Name, true)) })
	aggregators.add(theta.Name, thetaSketch)
	aggregators.add(tuple.Name, tupleSketch)
	aggregators.add(hyperunique.Name, func(s spec, scope Scope) aggregation {
		input := s.sketchInput(scope, hyperunique.Name, s.get("isInputHyperUnique").flagOr(false))
		return s.hyperUnique(s.bound(aggregate.HyperUnique(input)))
	})
	aggregators.add("cardinality", func(s spec, scope Scope) aggregation {
		fields := each(s.get("fields", "fieldNames").some(), func(field spec) *expr.Expr { return field.dimension(scope).value })
		return s.hyperUnique(s.bound(aggregate.Cardinality(fields, s.get("byRow").flagOr(false))))
	})
	for name, defaultK := range map[string]int{quantiles.Name: quantiles.DefaultK, kll.DoublesName: kll.DefaultK, kll.FloatsName: kll.DefaultK} {
		aggregators.add(name, func(s spec, scope Scope) aggregation { return s.quantilesSketch(name, s.input(scope), defaultK) })
		// Druid reports these as the aggregators of a stored column; they read the column that they name.
		aggregators.add(name+"Merge", func(s spec, scope Scope) aggregation {
			return s.quantilesSketch(name, scope.value(s.get("fieldName", "name").text()), defaultK)
		})
	}
}

// sketchInput returns an aggregator's input. With encoded, text in it is base64 of sketches rather than values.
func (s spec) sketchInput(scope Scope, name string, encoded bool) *expr.Expr {
	if encoded {
		return s.built(function.AsSketch(name, s.input(scope)))
	}
	return s.input(scope)
}

// sizeOr reads the size of a sketch, whose range is checked where the sketch is made.
func (s spec) sizeOr(fallback int) int { return int(s.longOr(int64(fallback))) }

// callSQL applies a function that native expressions have no name for.
func (s spec) callSQL(name string, args ...*expr.Expr) *expr.Expr {
	return s.built(function.SQL(name).Bind(s.env, args...))
}

// finalizing returns finalize, unless the spec asks for the sketch itself.
func (s spec) finalizing(finalize func(*expr.Expr) *expr.Expr) func(*expr.Expr) *expr.Expr {
	if !s.get("shouldFinalize").flagOr(true) {
		return nil
	}
	return finalize
}

func (s spec) hllOptions() (lgK int, target hll.Target) {
	field := s.get("tgtHllType")
	target, err := hll.ParseTarget(field.textOr(hll.HLL4.String()))
	field.check(err)
	return s.get("lgK").sizeOr(hll.DefaultLgK), target
}

func (s spec) hllEstimate(sketch *expr.Expr) *expr.Expr {
	if s.get("round").flagOr(false) {
		return s.cast(s.callSQL("HLL_SKETCH_ESTIMATE", sketch, expr.Bool(true)), types.Long)
	}
	return s.callSQL("HLL_SKETCH_ESTIMATE", sketch)
}

func (s spec) hllSketch(input *expr.Expr) aggregation {
	lgK, target := s.hllOptions()
	utf8 := s.get("stringEncoding").choice("utf16le", "utf8") == "utf8"
	return aggregation{
		call: s.bound(aggregate.HLLSketch(input, lgK, target, utf8)), finalize: s.finalizing(s.hllEstimate),
		combining: s.combinedBy("HLLSketchMerge", "lgK", "tgtHllType", "stringEncoding", "shouldFinalize", "round"),
	}
}

func (s spec) thetaEstimate(sketch *expr.Expr) *expr.Expr {
	if deviations := s.get("errorBoundsStdDev"); deviations.present() {
		return s.callSQL("THETA_SKETCH_ESTIMATE_WITH_ERROR_BOUNDS", sketch, expr.Long(deviations.longOr(1)))
	}
	return s.callSQL("THETA_SKETCH_ESTIMATE", sketch)
}

func thetaSketch(s spec, scope Scope) aggregation {
	input := s.sketchInput(scope, theta.Name, s.get("isInputThetaSketch").flagOr(false))
	return aggregation{
		call: s.bound(aggregate.ThetaSketch(input, s.get("size").sizeOr(kmv.DefaultK))), finalize: s.finalizing(s.thetaEstimate),
		combining: s.combinedBy(theta.Name, "size", "shouldFinalize", "errorBoundsStdDev"),
	}
}

func tupleSketch(s spec, scope Scope) aggregation {
	values := each(s.get("metricColumns").list(), func(column spec) *expr.Expr { return scope.value(column.text()) })
	k, width := s.get("nominalEntries").sizeOr(kmv.DefaultK), s.get("numberOfValues").sizeOr(max(1, len(values)))
	how := aggregation{
		finalize:  func(sketch *expr.Expr) *expr.Expr { return s.callSQL("DS_TUPLE_DOUBLES_ESTIMATE", sketch) },
		combining: s.combinedBy(tuple.Name, "nominalEntries"),
	}
	how.combining["numberOfValues"] = int64(width)
	if len(values) == 0 {
		how.call = s.bound(aggregate.TupleSketchUnion(s.input(scope), k, width))
		return how
	}
	if width != len(values) {
		s.fail("has %d metricColumns, but numberOfValues is %d", len(values), width)
	}
	how.call = s.bound(aggregate.TupleSketch(s.input(scope), values, k))
	return how
}

func (s spec) hyperUniqueEstimate(sketch *expr.Expr) *expr.Expr {
	if s.get("round").flagOr(false) {
		return s.call("hyper_unique_round_estimate", sketch)
	}
	return s.call("hyper_unique_estimate", sketch)
}

func (s spec) hyperUnique(call *aggregate.Call) aggregation {
	return aggregation{call: call, finalize: s.hyperUniqueEstimate, combining: s.combinedBy(hyperunique.Name, "round")}
}

// quantilesSketch ignores maxStreamLength, which only sizes Druid's buffers.
func (s spec) quantilesSketch(name string, input *expr.Expr, defaultK int) aggregation {
	return aggregation{
		call:      s.bound(aggregate.QuantilesSketch(name, input, s.get("k").sizeOr(defaultK))),
		finalize:  s.finalizing(func(sketch *expr.Expr) *expr.Expr { return s.callSQL("DS_QUANTILE_COUNT", sketch) }),
		combining: s.combinedBy(name, "k", "shouldFinalize"),
	}
}
