package binder

import (
	"math"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

func (s *scope) expr(e sql.Expr) *expr.Expr {
	if s.groups != nil {
		if position := s.groups.match(e); position >= 0 {
			return s.groups.keys[position].Column
		}
	}
	before := s.terms
	var bound *expr.Expr
	switch e := e.(type) {
	case *sql.Literal:
		bound = s.literal(e)
	case *sql.Column:
		bound = s.follow(e, s.column(e))
	case *sql.Param:
		bound = s.parameter(e)
	case *sql.Call:
		bound = s.call(e)
	case *sql.Case:
		bound = s.caseExpr(e)
	case *sql.Cast:
		bound = s.cast(e)
	case *sql.Subquery:
		bound = s.subquery(e)
	default:
		fail(e, "* can only be a whole item of the select list")
	}
	s.countTerms(e, bound, before)
	return bound
}

func (s *scope) exprs(list []sql.Expr) []*expr.Expr {
	bound := make([]*expr.Expr, len(list))
	for i, e := range list {
		bound[i] = s.expr(e)
	}
	return bound
}

func (s *scope) condition(e sql.Expr) *expr.Expr {
	s.guess(e, types.Boolean)
	return function.Condition(s.expr(e))
}

// wholeNumber binds what must be a constant integer.
func (s *scope) wholeNumber(e sql.Expr, what string) int64 {
	s.guess(e, types.Long)
	value := s.expr(e)
	if value.IsNullLiteral() && s.guessed != nil {
		return 0
	}
	number, ok := types.ToLong(value.Value)
	if double, _ := types.ToDouble(value.Value); !value.IsLiteral() || !ok || double != math.Trunc(double) {
		fail(e, "%s must be a constant whole number", what)
	}
	return number
}

func (s *scope) literal(e *sql.Literal) *expr.Expr {
	switch e.Kind {
	case sql.Boolean:
		return expr.Bool(e.Bool)
	case sql.Integer, sql.IntervalMonths, sql.IntervalMillis:
		return expr.Long(e.Int)
	case sql.Decimal, sql.Double:
		return expr.Double(e.Float)
	case sql.String:
		return expr.Text(e.Text)
	case sql.Timestamp, sql.Date:
		millis, ok := chrono.TryParseISO(e.Text, s.Env.Zone)
		if !ok {
			fail(e, "'%s' is not a valid time; write TIMESTAMP '2000-01-02 03:04:05' or DATE '2000-01-02'", e.Text)
		}
		if e.Kind == sql.Date {
			return place{e}.must(function.Cast(s.Env, expr.Literal(types.Timestamp, millis), types.Date))
		}
		return expr.Literal(types.Timestamp, millis)
	}
	return expr.Null(types.Null)
}

func (s *scope) parameter(e *sql.Param) *expr.Expr {
	if s.guessed != nil {
		return expr.Null(types.Null)
	}
	if e.Index >= len(s.Parameters) || s.Parameters[e.Index] == nil {
		fail(e, "no value is bound for parameter %d; send one in \"parameters\" for each ?", e.Index+1)
	}
	return s.Parameters[e.Index]
}

// guess notes the type that e is expected to have, if it is a parameter without a value.
func (s *scope) guess(e sql.Expr, t types.Type) {
	if parameter, ok := e.(*sql.Param); ok && s.guessed != nil && t != types.Null {
		if t == types.MultiString {
			t = types.String
		}
		s.guessed[parameter.Index] = t
	}
}

// alike binds expressions that are expected to have one type.
func (s *scope) alike(list ...sql.Expr) []*expr.Expr {
	bound := s.exprs(list)
	if s.guessed != nil {
		common := function.CommonType(bound...)
		for _, e := range list {
			s.guess(e, common)
		}
	}
	return bound
}

func (s *scope) caseExpr(e *sql.Case) *expr.Expr {
	var operand []*expr.Expr
	if e.Operand != nil {
		operand = s.exprs(rowValues(e.Operand))
	}
	var args []*expr.Expr
	for _, when := range e.Whens {
		if operand != nil {
			args = append(args, s.compareRows(when.If, expr.OpEqual, operand, s.exprs(rowValues(when.If))), s.expr(when.Then))
		} else {
			args = append(args, s.condition(when.If), s.expr(when.Then))
		}
	}
	if e.Else != nil {
		args = append(args, s.expr(e.Else))
	}
	return place{e}.must(function.Case(s.Env, args...))
}

var typeNames = map[string]types.Type{
	"BOOLEAN": types.Boolean,
	"TINYINT": types.Long, "SMALLINT": types.Long, "INT": types.Long, "INTEGER": types.Long, "BIGINT": types.Long,
	"BOOL": types.Boolean, "INT2": types.Long, "INT4": types.Long, "INT8": types.Long, "FLOAT4": types.Float, "FLOAT8": types.Double,
	"FLOAT": types.Float, "REAL": types.Double, "DOUBLE": types.Double, "DECIMAL": types.Double, "DEC": types.Double, "NUMERIC": types.Double,
	"CHAR": types.String, "CHARACTER": types.String, "VARCHAR": types.String, "TEXT": types.String, "STRING": types.String,
	"TIMESTAMP": types.Timestamp, "DATE": types.Date, "JSON": types.JSON,
}

func (s *scope) cast(e *sql.Cast) *expr.Expr {
	if e.Type.Name == "TIME" && !e.Type.Native && e.Type.Arrays == 0 {
		s.guess(e.Expr, types.Timestamp)
		return place{e}.must(function.TimeOfDay(s.Env, s.expr(e.Expr)))
	}
	to := castType(e)
	s.guess(e.Expr, to)
	return place{e}.must(function.Cast(s.Env, s.expr(e.Expr), to))
}

const maxArrayDepth = 32

// castType ignores lengths and precisions, as Druid does.
func castType(e *sql.Cast) types.Type {
	t, known := typeNames[e.Type.Name]
	if e.Type.Native {
		var err error
		t, err = types.Parse(e.Type.Name)
		check(e, err)
	} else if e.Type.Name == "INTERVAL" {
		fail(e, "an interval is written INTERVAL '7 days', or n * INTERVAL '1' DAY")
	} else if !known {
		fail(e, "unknown type '%s'; use BIGINT, DOUBLE, FLOAT, VARCHAR, BOOLEAN, TIMESTAMP or DATE", e.Type.Name)
	}
	if e.Type.Arrays > maxArrayDepth {
		check(e, errs.New(errs.ResourceLimit, "arrays can be nested at most %d deep", maxArrayDepth))
	}
	for range e.Type.Arrays {
		t = types.ArrayOf(t)
	}
	return t
}

func (s *scope) call(call *sql.Call) *expr.Expr {
	switch {
	case call.Over != nil:
		return s.windowCall(call)
	case isAggregate(call) && s.groups == nil:
		hint := ""
		if s.clause == "WHERE" {
			hint = "; to filter groups, use HAVING"
		}
		fail(call, "the aggregate %s cannot be used in %s%s", call.Name, s.clause, hint)
	case call.Name == groupingFunction:
		return s.groupingBits(call)
	case isAggregate(call):
		return s.groups.measure(call)
	}
	if bound := s.operator(call); bound != nil {
		return bound
	}
	definition := function.SQL(call.Name)
	switch {
	case definition == nil && findWindowFunction(call.Name) != nil:
		fail(call, "%s needs a window; write %s OVER (ORDER BY ...)", call.Name, findWindowFunction(call.Name).Usage)
	case definition == nil:
		check(call, unknownFunction(call.Name))
	case call.Distinct || call.Filter != nil || call.OrderBy != nil || call.IgnoreNulls:
		fail(call, "%s is not an aggregate, so it cannot take DISTINCT, FILTER, ORDER BY or IGNORE NULLS", call.Name)
	case call.Name == function.AsSentName && len(call.Args) == 0:
		return s.rowAsSent(call)
	case (call.Name == function.AsSentName || call.Name == "TYPEOF") && len(call.Args) == 1:
		return s.invoke(call, call.Name, s.asSent(call.Args[0]))
	case call.Name == "SEARCH" && len(call.Args) == 1:
		return place{call}.must(function.Search(s.textColumns(call), s.expr(call.Args[0])))
	}
	args := s.exprs(call.Args)
	s.checkTimeDifferences(call, args)
	return place{call}.must(s.wide.Call(s.Env, definition, args...))
}

// textColumns returns the values of the scope's columns of text or, over groups, of those among their keys.
func (s *scope) textColumns(at sql.Node) (values []*expr.Expr) {
	for i := range s.fields {
		if f := &s.fields[i]; function.IsSearchable(f.column.Type) && (s.groups == nil || s.groups.keyOf(f.column) >= 0) {
			values = append(values, s.read(at, f))
		}
	}
	if values == nil {
		fail(at, "there is no text column for SEARCH to look in; name what to search, as in SEARCH(value, 'words')")
	}
	return values
}
