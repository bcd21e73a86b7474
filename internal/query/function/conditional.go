package function

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

// Case takes conditions and results in turn, and optionally a last result for when no condition is true.
func Case(env *expr.Env, args ...*expr.Expr) (*expr.Expr, error) {
	if args = slices.Clone(args); len(args)%2 == 0 {
		args = append(args, expr.Null(types.Null))
	}
	last := len(args) - 1
	var results []*expr.Expr
	for i := 1; i < last; i += 2 {
		results = append(results, args[i])
	}
	results, err := Unify(env, append(results, args[last])...)
	if err != nil {
		return nil, err
	}
	for i := 1; i < last; i += 2 {
		args[i-1], args[i] = Condition(args[i-1]), results[i/2]
	}
	args[last] = results[last/2]
	return expr.Case(args...), nil
}

// Coalesce returns the first of one or more values that is not null.
func Coalesce(env *expr.Env, args ...*expr.Expr) (*expr.Expr, error) {
	return Lift(args, func(args []*expr.Expr) (*expr.Expr, error) {
		values, err := Unify(env, args...)
		if err != nil {
			return nil, err
		}
		var branches []*expr.Expr
		for _, value := range values[:len(values)-1] {
			branches = append(branches, expr.Not(expr.IsNull(value)), value)
		}
		return expr.Case(append(branches, values[len(values)-1])...), nil
	})
}

func init() {
	coalesce := func(c *call) (*expr.Expr, error) { return Coalesce(c.env, c.args...) }
	searched := func(c *call) (*expr.Expr, error) { return Case(c.env, c.args...) }
	Conditional.define("COALESCE", "coalesce", "value each...", "The first value that is not null.", coalesce)
	Conditional.define("NVL IFNULL", "nvl", "value each, otherwise each", "The value, or the other one if it is null.", coalesce)
	Conditional.define("IF IIF", "if", "condition any, then each, otherwise each", "One value if the condition is true, and the other if not.", searched)
	Conditional.define("", "case_searched", "condition any, result any...",
		"The result after the first true condition; a last argument with no condition is the default.", searched)
	Conditional.define("", "case_simple", "value each, match each, result each...",
		"The result after the first match that equals the value; a last argument with no match is the default.",
		func(c *call) (e *expr.Expr, err error) {
			branches := c.args[1:]
			for i := 0; i+1 < len(branches); i += 2 {
				if branches[i], err = Compare(c.env, expr.OpEqual, c.args[0], branches[i]); err != nil {
					return nil, err
				}
			}
			return Case(c.env, branches...)
		})
	Conditional.define("NULLIF", "", "value each, other each", "Null if the two are equal, and otherwise the first.",
		func(c *call) (*expr.Expr, error) {
			equal, err := Compare(c.env, expr.OpEqual, c.args[0], c.args[1])
			if err != nil {
				return nil, err
			}
			return expr.Case(equal, expr.Null(c.args[0].Type), c.args[0]), nil
		})
	Conditional.define("", "isnull", "value each", "Whether the value is null.",
		func(c *call) (*expr.Expr, error) { return expr.IsNull(c.args[0]), nil })
	Conditional.define("", "notnull", "value each", "Whether the value is not null.",
		func(c *call) (*expr.Expr, error) { return expr.Not(expr.IsNull(c.args[0])), nil })
}
