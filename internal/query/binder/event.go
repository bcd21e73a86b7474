package binder

import (
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/sql"
)

// BindOnEvent binds an expression of one event's fields, given the value of each name. It must have no subquery.
func BindOnEvent(env *expr.Env, e sql.Expr, names []string, values []*expr.Expr, isCondition bool) (bound *expr.Expr, err error) {
	fields := make([]field, len(names))
	for i, name := range names {
		fields[i] = field{name: name, column: values[i]}
	}
	s := newBinder(Options{Env: env}).newScope(fields, enclosure{}, "a rule")
	err = attempt(func() {
		if isCondition {
			bound = s.condition(e)
		} else {
			bound = s.expr(e)
		}
	})
	return bound, err
}
