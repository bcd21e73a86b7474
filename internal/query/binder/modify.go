package binder

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// PlaceColumns is how many columns come first in the plan of a DELETE or an UPDATE: a row's segment, and its number
// there. The new values follow.
const PlaceColumns = 2

// Set is a column that an UPDATE changes.
type Set struct {
	types.Field // with the type of its new values
	// Reads names the table's columns that the value is made from, other than in subqueries.
	Reads []string
	// Null, Zero and Scales hold for NULL, for 0, and for the old value times a factor that does not depend on it.
	Null, Zero, Scales bool
}

// modify returns the rows that a DELETE or an UPDATE applies to, and what it does to them.
func (b *binder) modify(m *sql.Modify) (plan.Node, Change) {
	change := Change{Verb: Delete, Table: targetName(m.Table)}
	from := b.source(m.Table, enclosure{}, nil)
	segment, row := expr.NewColumn("segment", types.String), expr.NewColumn("row", types.Long)
	stored := false
	plan.Walk(from.node, func(node plan.Node) bool {
		if scan, is := node.(*plan.Scan); is { // which was made for this use of the table
			scan.Fields, stored = append(scan.Fields, plan.Field{Column: segment, Path: plan.SegmentPath}, plan.Field{Column: row, Path: plan.RowPath}), true
		}
		return true
	})
	if !stored {
		refuse(m.Table, "the rows of '%s' are not stored here, so they cannot be changed", change.Table)
	}
	s := b.newScope(from.fields, enclosure{}, "")
	s.filter("WHERE", m.Where)
	s.clause = "SET"
	output := plan.Pass([]*expr.Column{segment, row})
	for _, written := range m.Sets {
		set, value := s.set(written)
		if slices.ContainsFunc(change.Sets, func(other Set) bool { return other.Name == set.Name }) {
			fail(written.Column, "column '%s' is set twice", set.Name)
		}
		change.Verb, change.Sets, output = Update, append(change.Sets, set), append(output, plan.Assign(set.Name, value))
	}
	node := s.apply(from.node)
	plan.Walk(node, func(node plan.Node) bool {
		change.Reads = append(change.Reads, s.namesIn(plan.Exprs(node)...)...)
		return true
	})
	return &plan.Project{Input: node, Output: output}, change
}

// namesIn lists the scope's own columns that some expressions read.
func (s *scope) namesIn(exprs ...*expr.Expr) (names []string) {
	read := expr.Columns(exprs...)
	for _, f := range s.fields {
		if slices.Contains(read, f.column) {
			names = append(names, f.name)
		}
	}
	return names
}

func (s *scope) set(written sql.Set) (Set, *expr.Expr) {
	name := written.Column
	target := s.find(name)
	if target == nil && len(name.Path) > 1 && s.find(&sql.Column{At: name.At, Path: name.Path[:1]}) != nil {
		refuse(name, "SET changes whole columns; for a field of '%s', set the column to JSON_MERGE(%s, JSON_OBJECT(...))", name.Path[0], sql.QuoteName(name.Path[0]))
	} else if target == nil {
		check(name, s.unknownColumn(name))
	}
	given := s.expr(written.Value)
	value := s.assignable(written.Value, given, target)
	return Set{
		Field: types.Field{Name: target.name, Type: value.Type}, Reads: s.namesIn(value), Null: value.IsNullLiteral(),
		Zero: given.IsLiteral() && (given.Value == int64(0) || given.Value == 0.0), Scales: scales(given, target.column),
	}, value
}

// assignable converts a value for a column. It never rounds a number, nor turns a column of numbers into text.
func (s *scope) assignable(at sql.Node, value *expr.Expr, target *field) *expr.Expr {
	to, from := target.column.Type, value.Type
	isText := func(t types.Type) bool { return t == types.String || t == types.MultiString }
	isNumber := from.IsNumeric() || from == types.Boolean || from.IsTime()
	switch {
	case value.IsNullLiteral() && target.name == types.TimeColumn:
		fail(at, "__time cannot be NULL")
	case value.IsNullLiteral():
		return expr.Null(to)
	case from == to, isText(to) && isText(from), from == types.JSON && target.name != types.TimeColumn:
		return value
	case to == types.JSON, to == types.Long && isNumber:
		if from.IsTime() {
			return function.AsNative(value)
		}
		return value
	case to.IsTime() && from == types.Long:
		return expr.Retype(value, to)
	case isText(to) && isNumber:
		return place{at}.must(function.Cast(s.Env, value, types.String))
	case to.IsTime() && (from.IsTime() || from == types.String), to.IsNumeric() && isNumber,
		to.Kind() == types.KindArray && from.IsList() && (to.Element() == from.Element() || to.Element().IsNumeric() && to.Element() != types.Long && from.Element().IsNumeric()):
		return place{at}.must(function.Cast(s.Env, value, to))
	}
	fail(at, "column '%s' is %s, but its new value is %s; convert it with CAST", target.name, to.SQL(), from.SQL())
	return nil
}

// scales reports whether e is a column times something else, so that it makes no difference whether sums come first.
func scales(e *expr.Expr, column *expr.Column) bool {
	reads := func(e *expr.Expr) bool { return slices.Contains(expr.Columns(e), column) }
	switch e = e.Untyped(); {
	case e.Op != expr.OpCall:
		return e == column
	case e.Name == "CAST":
		return e.Type.Layout() == types.Doubles && scales(e.Args[0], column)
	case e.Name == sql.OpMultiply && scales(e.Args[1], column):
		return !reads(e.Args[0])
	case e.Name == sql.OpMultiply, e.Name == sql.OpDivide && e.Type != types.Long:
		return scales(e.Args[0], column) && !reads(e.Args[1])
	}
	return false
}
