package native

import (
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
)

// grouped is what post-aggregators can name: dimensions, aggregators, and the post-aggregators before them.
type grouped struct {
	values map[string]*expr.Expr
	// finals holds the Final of each aggregator, by its column.
	finals map[*expr.Column]*expr.Expr
}

// final returns a value as a query shows it.
func (g grouped) final(value *expr.Expr) *expr.Expr {
	if final := g.finals[value]; final != nil {
		return final
	}
	return value
}

// finalScope is the Scope of finalized values.
func (g grouped) finalScope(name string) *expr.Expr { return g.final(g.values[name]) }

// field returns the value, not finalized, that a spec names.
func (g grouped) field(name spec) *expr.Expr {
	value := g.values[name.text()]
	if value == nil {
		name.fail("there is no dimension, aggregator or post-aggregator named [%s]", name.text())
		return unknown
	}
	return value
}

var postAggregators = family[func(spec, grouped) *expr.Expr]{what: "post-aggregator", instead: map[string]string{
	"zscore2sample": "expression", "pvalue2tailedZtest": "expression", "bitmap64ExactCount": sqlDistinct,
}}

func init() {
	for instead, names := range map[string][]string{
		"quantilesDoublesSketchToHistogram": {"buckets", "customBuckets", "equalBuckets", "countSpectatorHistogram"},
		"quantilesDoublesSketchToQuantile": {
			"min", "max", "quantile", "momentSketchMin", "momentSketchMax", "quantileFromTDigestSketch", "quantileFromDDSketch",
			"percentileSpectatorHistogram",
		},
		"quantilesDoublesSketchToQuantiles": {
			"quantiles", "momentSketchSolveQuantiles", "quantilesFromTDigestSketch", "quantilesFromDDSketch", "percentilesSpectatorHistogram",
		},
	} {
		for _, name := range names {
			postAggregators.instead[name] = instead
		}
	}
	postAggregators.add("fieldAccess", func(s spec, g grouped) *expr.Expr { return g.field(s.get("fieldName")) })
	postAggregators.add("finalizingFieldAccess", func(s spec, g grouped) *expr.Expr { return g.final(g.field(s.get("fieldName"))) })
	postAggregators.add("arithmetic", arithmetic)
	postAggregators.add("constant", func(s spec, _ grouped) *expr.Expr { return s.get("value").number() })
	postAggregators.add("expression", func(s spec, g grouped) *expr.Expr {
		text := s.get("expression")
		value := text.expression(func(name string) *expr.Expr {
			field := text
			field.value = name
			return g.final(g.field(field))
		})
		return s.cast(value, s.get("outputType").typeOr(function.AsNative(value).Type))
	})
	for _, prefix := range []string{"long", "double"} {
		for _, pick := range []string{"Greatest", "Least"} {
			postAggregators.add(prefix+pick, func(s spec, g grouped) *expr.Expr {
				return s.call(pick, s.numberFields(g, numberTypes[prefix])...)
			})
		}
	}
}

func (s spec) postAggregator(g grouped) *expr.Expr {
	read, found := postAggregators.of(s)
	if !found {
		return unknown
	}
	return read(s, g)
}

// numberFields returns a post-aggregator's fields, finalized and as numbers of a type.
func (s spec) numberFields(g grouped, of types.Type) []*expr.Expr {
	return each(s.get("fields").some(), func(field spec) *expr.Expr { return field.cast(g.final(field.postAggregator(g)), of) })
}

func arithmetic(s spec, g grouped) *expr.Expr {
	symbol := s.get("fn").required().choice("+", "-", "*", "/", "quotient", "pow")
	fields := s.numberFields(g, types.Double)
	if len(fields) < 2 {
		s.get("fields").fail("must list at least two post-aggregators")
	}
	result := fields[0]
	for _, next := range fields[1:] {
		switch symbol {
		case "/": // dividing a number by zero gives zero
			byZero := expr.And(expr.Compare(expr.OpEqual, next, expr.Double(0)), expr.Not(expr.IsNull(result)))
			result = expr.Case(byZero, expr.Double(0), s.operate("/", result, next))
		case "quotient":
			result = s.operate("/", result, next)
		case "pow":
			result = s.call("pow", result, next)
		default:
			result = s.operate(symbol, result, next)
		}
		result = s.bounded(s.cast(result, types.Double))
	}
	return result
}
