package binder

import (
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/wide"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// followWideNumbers has a failure to ask about a field end the binding.
func followWideNumbers(ask func(wide.Field) (bool, error)) *wide.Values {
	if ask == nil {
		return nil
	}
	return wide.Follow(func(field wide.Field) bool {
		only, err := ask(field)
		if err != nil {
			panic(failure{err})
		}
		return only
	})
}

func isExtreme(call *sql.Call) bool { return call.Name == "MIN" || call.Name == "MAX" }

// extremeNumber binds MIN or MAX of text that is numbers.
func (b *binder) extremeNumber(call *sql.Call, value *expr.Expr) *aggregate.Call {
	ofKeys, err := aggregate.Find(call.Name).Bind(b.Env, function.NumberOrder(value))
	check(call, err)
	key := expr.NewColumn("key", types.String)
	b.wide.PassOn(ofKeys.Args[0], value)
	return aggregate.Then(ofKeys, key, function.TextOfNumberOrder(key))
}
