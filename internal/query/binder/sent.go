package binder

import (
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// asSent binds the argument of AS_SENT or TYPEOF. A column or a path is read past the type that it shows.
func (s *scope) asSent(e sql.Expr) *expr.Expr {
	if !isPath(e) || s.groups != nil && s.groups.match(e) >= 0 {
		return s.expr(e)
	}
	t := s.trail(e)
	t.whole = true
	value := s.follow(e, t)
	_, isStored := s.origins[value]
	if !isStored || value.Op != expr.OpColumn || value.Type == types.JSON || value.Type == types.MultiString || value.Type.IsTime() {
		return value
	}
	if !s.makes(value) {
		refuse(e, "%s belongs to an outer query; take AS_SENT or TYPEOF of it there, in a subquery in FROM", sql.Format(e))
	}
	s.readsAsSent = true
	return function.AsSent(value)
}

// rowAsSent binds AS_SENT(*).
func (s *scope) rowAsSent(call *sql.Call) *expr.Expr {
	var times []*field
	for i := range s.fields {
		if f := &s.fields[i]; f.stored != nil && f.column.Name == types.TimeColumn {
			times = append(times, f)
		}
	}
	if len(times) != 1 || s.groups != nil {
		fail(call, "AS_SENT(*) needs the ungrouped rows of exactly one stored table; select it in a subquery of that table")
	}
	row := function.RowAsSent(times[0].column)
	s.readsAsSent, s.origins[row] = true, origin{table: times[0].stored}
	return row
}

// readAsSent has scans give the values that the plan wants as they were sent.
func (b *binder) readAsSent(node plan.Node) plan.Node {
	node = plan.MapInputs(node, b.readAsSent)
	node = plan.MapExprs(node, func(e *expr.Expr) *expr.Expr { return expr.Rewrite(e, b.withoutText) })
	return plan.ReadInScans(node, func(e *expr.Expr) *plan.Derivation {
		if e.Op != expr.OpCall || e.Name != function.AsSentName && e.Name != function.RowAsSentName {
			return nil
		}
		return &plan.Derivation{Source: e.Args[0], From: func(f plan.Field) (plan.Field, bool) {
			if e.Name == function.RowAsSentName {
				f.Path = []string{types.OverflowColumn}
			}
			return plan.Field{Path: f.Path, AsSent: true}, true
		}}
	})
}

// withoutText returns a quicker form of a use of a text column that holds numbers, which needs none printed, or nil.
func (b *binder) withoutText(e *expr.Expr) *expr.Expr {
	isCast := e.Op == expr.OpCall && e.Name == "CAST" && (e.Type == types.Long || e.Type == types.Double)
	if !isCast && e.Op != expr.OpIsNull || e.Args[0].Op != expr.OpColumn || e.Args[0].Type != types.String {
		return nil
	}
	o := b.origins[e.Args[0]]
	switch forms := o.forms(o.path); {
	case !forms.Has(types.FormLong) && !forms.Has(types.FormDouble):
		return nil
	case isCast:
		return function.NumberOfMixed(e.Args[0], e.Type)
	}
	return function.IsNullMixed(e.Args[0])
}
