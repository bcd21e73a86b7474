package rewrite

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

type columnSet map[*expr.Column]bool

func setOf(columns []*expr.Column) columnSet {
	set := make(columnSet, len(columns))
	for _, column := range columns {
		set[column] = true
	}
	return set
}

// addUsed adds the columns that expressions use.
func (s columnSet) addUsed(exprs ...*expr.Expr) {
	for _, e := range exprs {
		if e != nil && e.Op == expr.OpColumn {
			s[e] = true
		} else if e != nil {
			s.addUsed(e.Args...)
		}
	}
}

// touches reports whether e uses any column of the set.
func (s columnSet) touches(e *expr.Expr) bool {
	if e.Op == expr.OpColumn {
		return s[e]
	}
	return slices.ContainsFunc(e.Args, s.touches)
}

// covers reports whether e uses only columns of the set.
func (s columnSet) covers(e *expr.Expr) bool {
	return !slices.ContainsFunc(expr.Columns(e), func(column *expr.Column) bool { return !s[column] })
}

// substitution gives the values that stand for some columns.
type substitution map[*expr.Column]*expr.Expr

func substitutionOf(assignments []plan.Assignment) substitution {
	values := substitution{}
	for _, a := range assignments {
		if a.Column != a.Value {
			values[a.Column] = a.Value
		}
	}
	return values
}

func (s substitution) in(e *expr.Expr) *expr.Expr {
	if len(s) == 0 {
		return e
	}
	return expr.Substitute(e, s)
}

// maxGrowth is how many terms one substitution may copy, which keeps a chain of them from being exponential.
const maxGrowth = 256

// isCheap reports whether substituting copies little. The first uses of each column, up to a number, are free.
func (s substitution) isCheap(freeUses int, exprs ...*expr.Expr) bool {
	uses, growth := map[*expr.Column]int{}, 0
	var visit func(e *expr.Expr) bool
	visit = func(e *expr.Expr) bool {
		if value := s[e]; value != nil && len(value.Args) > 0 {
			if uses[e]++; uses[e] > freeUses {
				growth += terms(value)
			}
		}
		return growth > maxGrowth || slices.ContainsFunc(e.Args, visit)
	}
	return !slices.ContainsFunc(exprs, visit)
}

func terms(e *expr.Expr) int {
	count := 1
	for _, arg := range e.Args {
		count += terms(arg)
	}
	return count
}

func nameSet(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

// The calls that give a result for every row: some always, and some once their later arguments are constant.
var (
	neverFail = nameSet(`CAST CONCAT LOWER UPPER LENGTH CHAR_LENGTH STRLEN SUBSTRING SUBSTR STRPOS POSITION BTRIM LTRIM RTRIM REVERSE
		GREATEST LEAST SAFE_DIVIDE ARRAY VALUES ANY MULTI_VALUE ARRAY_LENGTH ARRAY_CONTAINS ARRAY_OVERLAP ARRAY_OFFSET ARRAY_ORDINAL
		MV_LENGTH MV_CONTAINS MV_OVERLAP SCALAR_IN_ARRAY TRY_PARSE_JSON JSON_LEAF`)
	neverFailIfConstant = nameSet(`LIKE STARTS_WITH REGEXP_LIKE REGEXP_EXTRACT CONTAINS_STRING ICONTAINS_STRING SEARCH LOOKUP JSON_VALUE JSON_QUERY
		TIME_FLOOR TIME_CEIL TIME_EXTRACT TIME_FORMAT TIME_PARSE IPV4_MATCH IPV6_MATCH`)
	neverFailOnDoubles = nameSet(`+ - * / % ABS FLOOR CEIL ROUND SQRT LN LOG10 EXP POWER`)
)

// canFail reports whether e may raise an error for some row. A call that is not known to be safe may.
func canFail(e *expr.Expr) bool {
	if e.Op == expr.OpCall {
		name := strings.ToUpper(e.Name)
		isConstant := len(e.Args) > 0 && !slices.ContainsFunc(e.Args[1:], func(arg *expr.Expr) bool { return !arg.IsLiteral() })
		switch {
		case isConstant && e.Args[0].IsLiteral(): // it would have been folded, had it not failed
			return true
		case neverFail[name], neverFailIfConstant[name] && isConstant, neverFailOnDoubles[name] && e.Type.Layout() == types.Doubles:
		default:
			return true
		}
	}
	return slices.ContainsFunc(e.Args, canFail)
}

func indexOf(exprs []*expr.Expr, e *expr.Expr) int {
	return slices.IndexFunc(exprs, func(other *expr.Expr) bool { return expr.Equal(e, other) })
}

// orElse returns a value, or another where it is null.
func orElse(value, otherwise *expr.Expr) *expr.Expr {
	if otherwise.IsNullLiteral() {
		return value
	}
	return expr.Case(expr.IsNull(value), otherwise, value)
}
