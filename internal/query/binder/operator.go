package binder

import (
	"math"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

var comparisons = map[string]expr.Op{
	sql.OpEqual: expr.OpEqual, sql.OpNotEqual: expr.OpNotEqual,
	sql.OpLess: expr.OpLess, sql.OpLessEqual: expr.OpLessOrEqual,
	sql.OpGreater: expr.OpGreater, sql.OpGreaterEqual: expr.OpGreaterOrEqual,
}

// operator binds a call if it is an operator that the function registry lacks, and otherwise returns nil.
func (s *scope) operator(call *sql.Call) *expr.Expr {
	at, args := place{call}, call.Args
	if op, ok := comparisons[call.Name]; ok {
		rows := s.rows(call, args)
		return s.compareRows(call, op, rows[0], rows[1])
	}
	switch call.Name {
	case sql.OpAnd:
		return expr.And(s.conditions(args)...)
	case sql.OpOr:
		return expr.Or(s.conditions(args)...)
	case sql.OpNot:
		return expr.Not(s.condition(args[0]))
	case sql.OpIsNull:
		return function.IsNull(s.expr(args[0]))
	case sql.OpIsTrue:
		return function.IsTrue(s.condition(args[0]))
	case sql.OpIsFalse:
		return function.IsTrue(expr.Not(s.condition(args[0])))
	case sql.OpIsDistinct:
		rows := s.rows(call, args)
		differences := make([]*expr.Expr, len(rows[0]))
		for i := range differences {
			differences[i] = at.must(function.IsDistinctFrom(s.Env, rows[0][i], rows[1][i]))
		}
		return expr.Or(differences...)
	case sql.OpBetween:
		rows := s.rows(call, args)
		return expr.And(s.compareRows(call, expr.OpGreaterOrEqual, rows[0], rows[1]), s.compareRows(call, expr.OpLessOrEqual, rows[0], rows[2]))
	case sql.OpIn:
		return s.in(call)
	case sql.OpLike, sql.OpILike:
		return s.like(call)
	case sql.OpAdd, sql.OpSubtract, sql.OpMultiply, sql.OpDivide:
		return s.arithmetic(call)
	case sql.OpNegate:
		return at.must(function.Negate(s.expr(args[0])))
	case sql.OpConcat:
		return s.invoke(call, "CONCAT", s.exprs(args)...)
	case sql.OpItem, sql.OpField:
		return s.follow(call, s.trail(call))
	case sql.OpSimilar:
		return s.invoke(call, "SIMILAR", s.exprs(args)...)
	case sql.OpRow:
		fail(call, "a row of values can only be compared with another row; to make one value, use ARRAY[...]")
	}
	return nil
}

// invoke calls a function of the registry.
func (s *scope) invoke(at sql.Node, name string, args ...*expr.Expr) *expr.Expr {
	return place{at}.must(function.SQL(name).Bind(s.Env, args...))
}

func (s *scope) conditions(list []sql.Expr) []*expr.Expr {
	bound := make([]*expr.Expr, len(list))
	for i, e := range list {
		bound[i] = s.condition(e)
	}
	return bound
}

// rowValues returns the values of a row constructor, or else e as a row of one.
func rowValues(e sql.Expr) []sql.Expr {
	if call, ok := e.(*sql.Call); ok && call.Name == sql.OpRow && len(call.Args) > 0 {
		return call.Args
	}
	return []sql.Expr{e}
}

// rows binds operands that are all single values, or all rows of one length.
func (s *scope) rows(at sql.Node, operands []sql.Expr) [][]*expr.Expr {
	width := len(rowValues(operands[0]))
	rows := make([][]*expr.Expr, len(operands))
	column := make([]sql.Expr, len(operands))
	for i := range width {
		for j, operand := range operands {
			values := rowValues(operand)
			checkWidths(at, width, len(values))
			column[j] = values[i]
		}
		values := s.alike(column...)
		checkLongIDs(column, values)
		checkUnquotedDates(column, values)
		for j, value := range values {
			rows[j] = append(rows[j], value)
		}
	}
	return rows
}

// checkLongIDs refuses to compare text with digits that no long holds: as a double, they would match other ids too.
func checkLongIDs(written []sql.Expr, values []*expr.Expr) {
	if !slices.ContainsFunc(values, func(value *expr.Expr) bool { return value.Type == types.String }) {
		return
	}
	for _, e := range written {
		if number, ok := e.(*sql.Literal); ok && number.Kind == sql.Decimal && math.Abs(number.Float) >= math.MaxInt64 && !strings.Contains(number.Text, ".") {
			fail(e, "%s is too large for a BIGINT, and would be rounded; to find that text, write '%[1]s', and for a range %[1]s.0", number.Text)
		}
	}
}

func checkWidths(at sql.Node, left, right int) {
	if left != right {
		fail(at, "cannot compare %d values with %d; both sides must have the same number", left, right)
	}
}

// compareRows compares rows as words are compared, by the first values that differ.
func (s *scope) compareRows(at sql.Node, op expr.Op, left, right []*expr.Expr) *expr.Expr {
	checkWidths(at, len(left), len(right))
	compare := func(op expr.Op, i int) *expr.Expr {
		return place{at}.must(s.wide.Compare(s.Env, op, left[i], right[i]))
	}
	last := len(left) - 1
	result := compare(op, last)
	for i := last - 1; i >= 0; i-- {
		switch op {
		case expr.OpEqual:
			result = expr.And(compare(op, i), result)
		case expr.OpNotEqual:
			result = expr.Or(compare(op, i), result)
		case expr.OpLess, expr.OpLessOrEqual:
			result = expr.Or(compare(expr.OpLess, i), expr.And(compare(expr.OpEqual, i), result))
		default:
			result = expr.Or(compare(expr.OpGreater, i), expr.And(compare(expr.OpEqual, i), result))
		}
	}
	return result
}

func (s *scope) in(call *sql.Call) *expr.Expr {
	rows := s.rows(call, call.Args)
	list := make([]*expr.Expr, len(rows)-1)
	if len(rows[0]) == 1 {
		for i, row := range rows[1:] {
			list[i] = row[0]
		}
		return place{call}.must(function.In(s.Env, rows[0][0], list...))
	}
	for i, row := range rows[1:] {
		list[i] = s.compareRows(call, expr.OpEqual, rows[0], row)
	}
	return expr.Or(list...)
}

func (s *scope) like(call *sql.Call) *expr.Expr {
	args := append(s.exprs(call.Args), nil)
	if call.Name == sql.OpILike {
		for i := range call.Args {
			args[i] = s.invoke(call, "LOWER", args[i])
		}
	}
	return place{call}.must(function.Like(args[0], args[1], args[2]))
}

func (s *scope) arithmetic(call *sql.Call) *expr.Expr {
	moved, by := call.Args[0], call.Args[1]
	if call.Name == sql.OpAdd && isInterval(moved) {
		moved, by = by, moved
	}
	if (call.Name == sql.OpAdd || call.Name == sql.OpSubtract) && isInterval(by) && !isInterval(moved) {
		s.guess(moved, types.Timestamp)
		t, length := s.expr(moved), s.interval(by)
		if call.Name == sql.OpSubtract {
			length = length.negated(call)
		}
		return place{call}.must(function.AddInterval(s.Env, t, length.months, length.millis))
	}
	args := s.alike(call.Args...)
	if call.Name == sql.OpAdd || call.Name == sql.OpSubtract {
		checkTerms(call, args)
	}
	result := place{call}.must(function.Arithmetic(s.Env, call.Name, args[0], args[1]))
	if call.Name == sql.OpSubtract && args[0].Type.IsTime() && args[1].Type.IsTime() {
		s.timeDifferences = append(s.timeDifferences, result)
	}
	return result
}
