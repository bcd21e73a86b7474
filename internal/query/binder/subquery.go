package binder

import (
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// subquery joins a query to the scope's rows, and returns its value for each.
func (s *scope) subquery(e *sql.Subquery) *expr.Expr {
	var left []*expr.Expr
	if e.Left != nil {
		left = s.exprs(rowValues(e.Left))
	}
	right := s.query(e.Query, s.inside())
	switch e.Kind {
	case sql.Scalar:
		columns := right.Columns()
		if len(columns) != 1 {
			fail(e, "a subquery that is used as a value must have one column, but this has %d", len(columns))
		}
		s.steps = append(s.steps, &plan.Join{Kind: plan.SingleJoin, Right: right})
		return columns[0]
	case sql.Exists:
		return s.mark(&plan.Join{Right: right})
	case sql.All:
		return expr.Not(s.anyRow(e, opposites[e.Op], left, right))
	}
	return s.anyRow(e, comparisons[e.Op], left, right)
}

var opposites = map[string]expr.Op{
	sql.OpEqual: expr.OpNotEqual, sql.OpNotEqual: expr.OpEqual,
	sql.OpLess: expr.OpGreaterOrEqual, sql.OpLessEqual: expr.OpGreater,
	sql.OpGreater: expr.OpLessOrEqual, sql.OpGreaterEqual: expr.OpLess,
}

func (s *scope) mark(join *plan.Join) *expr.Column {
	join.Kind, join.Mark = plan.MarkJoin, expr.NewColumn(numbered("mark", len(s.steps)), types.Boolean)
	s.steps = append(s.steps, join)
	return join.Mark
}

// anyRow returns the three-valued OR of a comparison with each row of a relation.
func (s *scope) anyRow(e *sql.Subquery, op expr.Op, left []*expr.Expr, right plan.Node) *expr.Expr {
	columns := right.Columns()
	checkWidths(e, len(left), len(columns))
	if op == expr.OpEqual && len(left) == 1 && left[0].Type != types.MultiString && columns[0].Type != types.MultiString {
		a, b, err := function.Comparable(s.Env, left[0], columns[0])
		check(e, err)
		if function.RoundsLongs(left[0], columns[0]) {
			a, b = function.NumberKey(left[0]), function.NumberKey(columns[0])
		}
		return s.mark(&plan.Join{Right: right, Member: new(plan.KeyOf(a, b))})
	}
	holds := s.mark(&plan.Join{Right: right, Condition: s.compareRows(e, op, left, columns)})
	again := s.query(e.Query, s.inside())
	unknown := s.mark(&plan.Join{Right: again, Condition: expr.IsNull(s.compareRows(e, op, left, again.Columns()))})
	return expr.Or(holds, expr.And(unknown, expr.Null(types.Boolean)))
}
