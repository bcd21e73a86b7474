package native

import (
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
)

// maxWidenings is how often the type of a fold's total may widen, as from null to long to double to text.
const maxWidenings = 4

func init() { aggregators.add("expression", expressionAggregator) }

func expressionAggregator(s spec, scope Scope) aggregation {
	if s.get("compare").present() {
		s.get("compare").refuse("is not supported; order by a post-aggregator instead")
	}
	fields := each(s.get("fields").list(), spec.text)
	if len(fields) == 0 {
		fields = []string{s.get("name").text()}
	}
	var (
		fold    aggregate.Fold
		args    []*expr.Expr
		anyNull = expr.False
		names   = map[string]*expr.Expr{}
	)
	for _, field := range fields {
		arg := function.AsNative(scope.value(s.get("fieldName").textOr(field))) // only the combining form has a fieldName
		names[field] = expr.NewColumn(field, arg.Type)
		args, fold.Inputs, anyNull = append(args, arg), append(fold.Inputs, names[field]), expr.Or(anyNull, expr.IsNull(arg))
	}
	combine, other := s.get("combine"), s.get("name").textOr("")
	if !combine.present() && len(fields) == 1 {
		combine, other = s.get("fold"), fields[0]
	}
	initial := s.get("initialValue").constant()
	accumulator := s.get("accumulatorIdentifier").textOr("__acc")
	of := function.AsNative(initial).Type
	for widenings := 0; widenings <= maxWidenings && (fold.Total == nil || fold.Total.Type != of); widenings++ {
		fold.Total, fold.Other = expr.NewColumn(accumulator, of), expr.NewColumn(other, of)
		names[accumulator] = fold.Total
		fold.Step = s.get("fold").expression(Scope(noNames).with(names))
		fold.Combine = combine.expression(Scope(noNames).with(map[string]*expr.Expr{accumulator: fold.Total, other: fold.Other}))
		of = function.CommonType(fold.Total, function.AsNative(fold.Step), function.AsNative(fold.Combine))
	}
	if fold.Total.Type != of {
		s.get("fold").fail("gives a value of another type each time")
	}
	fold.Step, fold.Combine, fold.Initial = s.cast(fold.Step, of), s.cast(fold.Combine, of), types.Convert(initial.Value, of)
	if !s.get("shouldCombineAggregateNullInputs").flagOr(true) {
		fold.Combine = expr.Case(expr.IsNull(fold.Other), fold.Total, fold.Combine)
	}
	if !s.get("isNullUnlessAggregated").flagOr(true) {
		fold.Empty = fold.Initial
	}
	how := aggregation{call: fold.Call(args), combining: s.combinedBy("expression", "accumulatorIdentifier", "isNullUnlessAggregated", "finalize")}
	how.combining["fields"], how.combining["fold"], how.combining["shouldAggregateNullInputs"] = []any{other}, combine.value, false
	how.combining["initialValue"] = s.get("initialCombineValue", "initialValue").value
	if !s.get("shouldAggregateNullInputs").flagOr(true) {
		how.filter = expr.Not(anyNull)
	}
	if finalize := s.get("finalize"); finalize.present() {
		how.finalize = func(total *expr.Expr) *expr.Expr {
			return function.AsNative(finalize.expression(Scope(noNames).with(map[string]*expr.Expr{"o": total})))
		}
	}
	return how
}

// constant reads an expression that names no column.
func (s spec) constant() *expr.Expr {
	scope, asked := Scope(noNames).recording()
	value := s.expression(scope)
	if !value.IsLiteral() || len(asked()) > 0 {
		s.mustBe("a constant expression")
	}
	return value
}
