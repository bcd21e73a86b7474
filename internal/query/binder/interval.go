package binder

import (
	"cmp"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// interval is a length of time. No column has such a type, so it exists only until it is added to a time;
// anywhere else an interval is its number of months or milliseconds, as in Druid. Either part may be nil.
type interval struct{ months, millis *expr.Expr }

// isInterval reports whether e is an interval literal, or arithmetic on some that gives an interval.
func isInterval(e sql.Expr) bool {
	switch e := e.(type) {
	case *sql.Literal:
		return e.Kind == sql.IntervalMonths || e.Kind == sql.IntervalMillis
	case *sql.Call:
		switch e.Name {
		case sql.OpNegate:
			return isInterval(e.Args[0])
		case sql.OpAdd, sql.OpSubtract:
			return isInterval(e.Args[1]) && isInterval(e.Args[0])
		case sql.OpMultiply:
			return isInterval(e.Args[0]) != isInterval(e.Args[1])
		case sql.OpDivide:
			return !isInterval(e.Args[1]) && isInterval(e.Args[0])
		}
	}
	return false
}

// interval binds an expression of which isInterval is true.
func (s *scope) interval(e sql.Expr) interval {
	if literal, ok := e.(*sql.Literal); ok && literal.Kind == sql.IntervalMonths {
		return interval{months: expr.Long(literal.Int)}
	} else if ok {
		return interval{millis: expr.Long(literal.Int)}
	}
	call, at := e.(*sql.Call), place{e}
	switch call.Name {
	case sql.OpNegate:
		return s.interval(call.Args[0]).negated(e)
	case sql.OpAdd, sql.OpSubtract:
		a, b := s.interval(call.Args[0]), s.interval(call.Args[1])
		if call.Name == sql.OpSubtract {
			b = b.negated(e)
		}
		add := func(a, b *expr.Expr) *expr.Expr {
			if a == nil || b == nil {
				return cmp.Or(a, b)
			}
			return at.must(function.Arithmetic(s.Env, sql.OpAdd, a, b))
		}
		return interval{add(a.months, b.months), add(a.millis, b.millis)}
	}
	length, factor := call.Args[0], call.Args[1]
	if !isInterval(length) {
		length, factor = factor, length
	}
	s.guess(factor, types.Long)
	by := s.expr(factor)
	return s.interval(length).each(func(part *expr.Expr) *expr.Expr {
		return at.must(function.Cast(s.Env, at.must(function.Arithmetic(s.Env, call.Name, part, by)), types.Long))
	})
}

func (i interval) negated(at sql.Node) interval {
	return i.each(func(part *expr.Expr) *expr.Expr { return place{at}.must(function.Negate(part)) })
}

func (i interval) each(change func(*expr.Expr) *expr.Expr) interval {
	if i.months != nil {
		i.months = change(i.months)
	}
	if i.millis != nil {
		i.millis = change(i.millis)
	}
	return i
}
