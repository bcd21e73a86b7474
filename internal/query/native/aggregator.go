package native

import (
	"encoding/json"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// Aggregator is a native aggregator, as queries and rollup use it.
type Aggregator struct {
	Name string
	// Measure gives the value in the form that can be merged again, which is what rollup stores.
	Measure plan.Measure
	// Final is what a query shows, in terms of Measure.Column.
	Final *expr.Expr
	// Combining is the aggregator that merges stored values, which it reads from the column Name.
	// It is nil if they cannot be merged.
	Combining json.RawMessage
	// Fields lists the names that the aggregator reads.
	Fields []string
}

// ReadAggregator reads one aggregator. Errors start with place.
func ReadAggregator(env *expr.Env, place string, text []byte, scope Scope) (*Aggregator, error) {
	s := readSpec(env, place, text)
	aggregator := s.aggregator(scope)
	return aggregator, s.err
}

// Combine returns the measure that merges values which this aggregator has given.
func (a *Aggregator) Combine(env *expr.Env, stored *expr.Expr) (plan.Measure, error) {
	if a.Combining == nil {
		return plan.Measure{}, errs.New(errs.Unsupported, "the values of aggregator [%s] cannot be merged, so it is only for queries", a.Name)
	}
	combining, err := ReadAggregator(env, a.Name, a.Combining, Scope(noNames).with(map[string]*expr.Expr{a.Name: stored}))
	return combining.Measure, err
}

// aggregation is what the reader of one type of aggregator gives.
type aggregation struct {
	call *aggregate.Call
	// filter, unless nil, picks the rows that the call takes.
	filter *expr.Expr
	// finalize turns the call's result into what a query shows. Nil leaves it as it is.
	finalize func(result *expr.Expr) *expr.Expr
	// combining is the aggregator that merges results, less its name and fieldName. Nil means that none can.
	combining map[string]any
}

var aggregators = family[func(spec, Scope) aggregation]{what: "aggregator", instead: map[string]string{
	"histogram": "quantilesDoublesSketch", "approxHistogram": "quantilesDoublesSketch", "approxHistogramFold": "quantilesDoublesSketch",
	"fixedBucketsHistogram": "quantilesDoublesSketch", "momentSketch": "quantilesDoublesSketch", "momentSketchMerge": "quantilesDoublesSketch",
	"tDigestSketch": "KllDoublesSketch", "ddSketch": "KllDoublesSketch", "spectatorHistogram": "KllDoublesSketch",
	"spectatorHistogramTimer": "KllDoublesSketch", "spectatorHistogramDistribution": "KllDoublesSketch",
	"bloom": "thetaSketch", "distinctCount": sqlDistinct, "Bitmap64ExactCountBuild": sqlDistinct, "Bitmap64ExactCountMerge": sqlDistinct,
	"timeMin": "longMin", "timeMax": "longMax",
	"compressedBigDecimalSum": "doubleSum", "compressedBigDecimalMin": "doubleMin", "compressedBigDecimalMax": "doubleMax",
	"grouping": "filtered, since grouping works only directly in a groupBy query",
}}

const sqlDistinct = "SQL's COUNT(DISTINCT), which is exact"

var numberTypes = map[string]types.Type{"long": types.Long, "float": types.Float, "double": types.Double}

func init() {
	aggregators.add("count", func(s spec, _ Scope) aggregation {
		return aggregation{call: aggregate.Count(), combining: s.combinedBy("longSum")}
	})
	aggregators.add("doubleMean", func(s spec, scope Scope) aggregation {
		return aggregation{call: s.aggregate("AVG", s.cast(s.input(scope), types.Double))}
	})
	for prefix, of := range numberTypes {
		for _, operation := range []string{"Sum", "Min", "Max"} {
			aggregators.add(prefix+operation, func(s spec, scope Scope) aggregation {
				return aggregation{call: s.reduction(operation, of, s.input(scope)), combining: s.combinedBy(prefix + operation)}
			})
		}
	}
}

func (s spec) aggregator(scope Scope) *Aggregator {
	scope, asked := scope.recording()
	var filter *expr.Expr
	name := s.get("name")
	for s.get("type").value == "filtered" {
		filter = expr.And(filter, s.get("filter").filter(scope))
		if s = s.get("aggregator"); name.textOr("") == "" {
			name = s.get("name")
		}
	}
	how := aggregation{call: aggregate.Count()}
	if read, found := aggregators.of(s); found {
		how = read(s, scope)
	}
	if filter = expr.And(filter, how.filter); filter.Is(true) {
		filter = nil
	}
	a := &Aggregator{Name: name.text(), Fields: asked()}
	a.Measure = plan.Measure{Column: expr.NewColumn(a.Name, how.call.Type), Call: how.call, Filter: filter}
	if a.Final = a.Measure.Column; how.finalize != nil {
		a.Final = how.finalize(a.Final)
	}
	if how.combining != nil {
		how.combining["name"], how.combining["fieldName"] = a.Name, a.Name
		a.Combining = types.AppendJSON(nil, how.combining)
	}
	return a
}

// combinedBy describes a combining aggregator of some type that keeps some of this one's options.
func (s spec) combinedBy(kind string, options ...string) map[string]any {
	combining := map[string]any{"type": kind}
	for _, option := range options {
		if value := s.get(option); value.present() {
			combining[option] = value.value
		}
	}
	return combining
}

// input returns what an aggregator's fieldName or expression stands for.
func (s spec) input(scope Scope) *expr.Expr {
	field, expression := s.get("fieldName"), s.get("expression")
	if !expression.present() {
		return scope.value(field.text())
	}
	if field.present() {
		s.fail("cannot have both a fieldName and an expression")
	}
	return expression.expression(scope)
}

// aggregate binds the aggregate that SQL knows by a name.
func (s spec) aggregate(name string, args ...*expr.Expr) *aggregate.Call {
	return s.bound(aggregate.Find(name).Bind(s.env, args...))
}

// bound takes the result of binding an aggregate, and notes a failure at the spec's place.
func (s spec) bound(call *aggregate.Call, err error) *aggregate.Call {
	if !s.check(err) {
		return aggregate.Count()
	}
	return call
}

// reduction is the Sum, Min or Max of numbers of a type. Every value of a multi-value string counts.
func (s spec) reduction(operation string, of types.Type, input *expr.Expr) *aggregate.Call {
	if input.Type == types.MultiString {
		element, total := expr.NewColumn("value", types.String), expr.NewColumn("total", of)
		next := s.cast(element, of)
		if pick := map[string]string{"Min": "least", "Max": "greatest"}[operation]; pick != "" {
			next = s.call(pick, total, next)
		} else {
			next = s.coalesce(s.operate("+", total, next), total, next)
		}
		input = expr.Fold(input, expr.Null(of), element, total, s.cast(next, of))
	}
	call := s.aggregate(strings.ToUpper(operation), s.cast(input, of))
	if call.Type == of {
		return call
	}
	result := expr.NewColumn("result", call.Type)
	return aggregate.Then(call, result, s.cast(result, of))
}
