package rewrite

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// simplifyAggregate leaves out constant and repeated keys and repeated measures, and turns CASE into filters.
func simplifyAggregate(node plan.Node) plan.Node {
	n, ok := node.(*plan.Aggregate)
	if !ok {
		return node
	}
	simple := simpleAggregate{&plan.Aggregate{Input: n.Input}}
	var output []plan.Assignment
	for _, key := range n.Keys {
		output = append(output, plan.Assignment{Column: key.Column, Value: simple.key(key)})
	}
	for _, m := range n.Measures {
		var value *expr.Expr
		if source, isShared := sharedSource(m, n.Measures); isShared {
			value = m.Call.Reading.Read(simple.measure(source))
		} else {
			value = simple.measure(m)
		}
		output = append(output, plan.Assignment{Column: m.Column, Value: value})
	}
	node = simple.Aggregate
	if len(n.Keys) > 0 && len(simple.Keys) == 0 {
		node = plan.Where(node, expr.Compare(expr.OpGreater, simple.count(nil), expr.Long(0)))
	}
	return withoutIdentity(&plan.Project{Input: node, Output: output})
}

// sharedSource returns the measure from which m can be read, if another needs it too, as quantiles of one column do.
func sharedSource(m plan.Measure, all []plan.Measure) (source plan.Measure, isShared bool) {
	sourceOf := func(m plan.Measure) plan.Measure {
		if reading := m.Call.Reading; reading != nil {
			m.Column, m.Call = expr.NewColumn("sketch", reading.Source.Type), reading.Source.WithArgs(m.Call.Args)
		}
		return m
	}
	source = sourceOf(m)
	return source, m.Call.Reading != nil && slices.ContainsFunc(all, func(other plan.Measure) bool {
		return !other.IsLike(m) && sourceOf(other).IsLike(source)
	})
}

// simpleAggregate gathers keys and measures. Its methods return what stands for the one that they are given.
type simpleAggregate struct{ *plan.Aggregate }

func (a simpleAggregate) key(key plan.Assignment) *expr.Expr {
	if key.Value.IsLiteral() {
		return key.Value
	}
	if i := slices.IndexFunc(a.Keys, func(known plan.Assignment) bool { return expr.Equal(known.Value, key.Value) }); i >= 0 {
		return a.Keys[i].Column
	}
	a.Keys = append(a.Keys, key)
	return key.Column
}

func (a simpleAggregate) measure(m plan.Measure) *expr.Expr {
	if m.Filter != nil {
		m.Filter = allOf(whenTrue(m.Filter))
	}
	isCount := m.Call.Name == "COUNT"
	if len(m.Call.Args) == 1 {
		arg := m.Call.Args[0]
		isChoice := arg.Op == expr.OpCase && len(arg.Args) == 3 && !canFail(arg)
		switch {
		case isCount && !m.Distinct && arg.IsLiteral() && arg.Value != nil:
			m.Call = aggregate.Count()
		case isChoice && arg.Args[2].IsNullLiteral() && (isCount || !m.Call.KeepsNulls):
			m.Call, m.Filter = m.Call.WithArgs(arg.Args[1:2]), expr.And(m.Filter, arg.Args[0])
			return a.measure(m)
		case isChoice && m.Call.Name == "SUM" && !m.Distinct && isNumber(arg.Args[2], 0):
			return a.sumOrZero(m, arg.Args[0], arg.Args[1], arg.Args[2])
		}
	}
	if i := slices.IndexFunc(a.Measures, m.IsLike); i >= 0 {
		return a.Measures[i].Column
	}
	a.Measures = append(a.Measures, m)
	return m.Column
}

func isNumber(e *expr.Expr, number int64) bool {
	return e.IsLiteral() && (e.Value == number || e.Value == float64(number))
}

func (a simpleAggregate) count(filter *expr.Expr) *expr.Expr {
	return a.measure(plan.Measure{Column: expr.NewColumn("rows", types.Long), Call: aggregate.Count(), Filter: filter})
}

// sumOrZero stands for SUM(CASE WHEN condition THEN value ELSE 0 END), which is only null if no row gives a number.
func (a simpleAggregate) sumOrZero(m plan.Measure, condition, value, zero *expr.Expr) *expr.Expr {
	chosen, null := expr.And(m.Filter, condition), expr.Null(zero.Type)
	if value.Type == types.Long && isNumber(value, 1) {
		if len(a.Keys) > 0 && m.Filter == nil {
			return a.count(chosen)
		}
		return expr.Case(expr.Compare(expr.OpGreater, a.count(m.Filter), zero), a.count(chosen), null)
	}
	sum := a.measure(plan.Measure{Column: renewed(m.Column), Call: m.Call.WithArgs([]*expr.Expr{value}), Filter: chosen})
	return orElse(sum, expr.Case(expr.Compare(expr.OpGreater, a.count(m.Filter), a.count(chosen)), zero, null))
}

// overNoRows returns what a measure gives for an empty group, such as 0 for COUNT.
func overNoRows(m plan.Measure) *expr.Expr {
	accumulator := m.Call.New()
	accumulator.Grow(1)
	result, err := accumulator.Finish(nil, []uint32{0})
	if err != nil {
		return expr.Null(m.Column.Type)
	}
	return expr.Literal(m.Column.Type, result.Value(0))
}
