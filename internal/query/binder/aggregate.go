package binder

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// aggregateCall binds an aggregate of this scope's rows. The measure has no column yet.
func (s *scope) aggregateCall(call *sql.Call) plan.Measure {
	definition, args, orderBy := aggregate.Find(call.Name), call.Args, call.OrderBy
	m := plan.Measure{Distinct: call.Distinct && !isExtreme(call)}
	if call.Name == "COUNT" && len(args) == 1 {
		args = rowValues(args[0])
	}
	if call.Name == "MODE" && call.WithinGroup && len(args) == 0 && len(orderBy) == 1 {
		if orderBy[0].Descending {
			refuse(call, "MODE gives the least of equally common values, so it cannot take DESC")
		}
		args, orderBy = []sql.Expr{orderBy[0].Expr}, nil
	}
	values := s.exprs(args)
	switch {
	case m.Distinct && len(values) == 0:
		fail(call, "DISTINCT needs a column or expression")
	case m.Distinct && (definition.Timed || definition.Names[0] == "COUNT_IF"):
		fail(call, "%s cannot take DISTINCT", call.Name)
	case m.Distinct && call.Name == "COUNT" && len(values) == 1 && (s.ApproximateCountDistinct || values[0].Type.Kind() == types.KindSketch):
		definition, m.Distinct = aggregate.Find("APPROX_COUNT_DISTINCT"), false
	case call.WithinGroup && strings.HasPrefix(call.Name, "PERCENTILE_"):
		m.Call, orderBy = s.percentile(call, values), nil
	case isExtreme(call) && len(values) == 1 && s.wide.AreNumbers(values[0]):
		m.Call = s.extremeNumber(call, values[0])
	case definition.Timed:
		values = append(values, s.time(call))
	}
	if m.Call == nil {
		var err error
		m.Call, err = definition.Bind(s.Env, values...)
		check(call, err)
	}
	if call.IgnoreNulls && len(values) > 0 {
		m.Filter = expr.Not(expr.IsNull(values[0]))
	}
	if call.Filter != nil {
		m.Filter = expr.And(m.Filter, s.condition(call.Filter))
	}
	if len(orderBy) > 0 {
		keys := make([]aggregate.OrderKey, len(orderBy))
		for i, written := range orderBy {
			keys[i] = s.orderKey(written)
			if m.Distinct && !slices.ContainsFunc(values, func(value *expr.Expr) bool { return expr.Equal(value, keys[i].Value) }) {
				fail(written.Expr, "an aggregate with DISTINCT can only be ordered by its arguments")
			} else if !m.Distinct {
				keys[i].Value = s.wide.InOrder(keys[i].Value)
			}
		}
		m.Call = aggregate.Ordered(m.Call, keys)
	} else if m.Distinct {
		s.collectAsSet(call, &m)
	}
	return m
}

// collectAsSet makes an aggregate that collects distinct values sort them, as Druid's do.
func (s *scope) collectAsSet(call *sql.Call, m *plan.Measure) {
	switch call.Name {
	case "ARRAY_AGG", "STRING_AGG", "LISTAGG":
		m.Call = aggregate.Ordered(m.Call, []aggregate.OrderKey{{Value: m.Call.Args[0]}})
	case "ARRAY_CONCAT_AGG": // where it is the elements that are distinct
		all := expr.NewColumn("all", m.Call.Type)
		m.Call, m.Distinct = aggregate.Then(m.Call, all, s.distinctElements(call, all)), false
	}
}

// countValues counts the distinct values of a multi-value string where rows cannot be repeated for each of them.
func (s *scope) countValues(call *sql.Call, args []*expr.Expr) *aggregate.Call {
	if len(args) > 1 {
		refuse(call, "over a window, COUNT(DISTINCT ...) takes a multi-value string only by itself; use UNNEST first")
	}
	collect, err := aggregate.Find("ARRAY_AGG").Bind(s.Env, args...)
	check(call, err)
	all, value := expr.NewColumn("all", collect.Type), expr.NewColumn("value", types.String)
	values := function.FilterList(s.distinctElements(call, all), value, expr.Not(expr.IsNull(value)))
	return aggregate.Then(collect, all, s.invoke(call, "COALESCE", s.invoke(call, "ARRAY_LENGTH", values), expr.Long(0)))
}

func (s *scope) distinctElements(at sql.Node, array *expr.Expr) *expr.Expr {
	return expr.Retype(place{at}.must(function.Native("array_set_add_all").Bind(s.Env, array, array)), array.Type)
}

func (s *scope) orderKey(written sql.Order) aggregate.OrderKey {
	return aggregate.OrderKey(sortKey(written, s.expr(written.Expr)))
}

// percentile binds the WITHIN GROUP form.
func (s *scope) percentile(call *sql.Call, args []*expr.Expr) *aggregate.Call {
	if len(call.OrderBy) != 1 || len(args) != 1 {
		fail(call, "write %s(fraction) WITHIN GROUP (ORDER BY expr)", call.Name)
	}
	bound, err := aggregate.Percentile(s.orderKey(call.OrderBy[0]), args[0], call.Name == "PERCENTILE_DISC")
	check(call, err)
	return bound
}

// time returns the time of the scope's rows: in a join, that of the first table.
func (s *scope) time(call *sql.Call) *expr.Expr {
	i := slices.IndexFunc(s.fields, func(f field) bool { return f.name == types.TimeColumn })
	if i < 0 {
		fail(call, "%s needs a %s column, which these rows lack; select it in the subquery, or use %[1]s_BY(expr, time)", call.Name, types.TimeColumn)
	}
	return s.read(call, &s.fields[i])
}
