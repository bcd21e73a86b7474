package aggregate

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	for end, which := range map[string]string{"MIN": "least", "MAX": "greatest"} {
		name := end + "_BY"
		register(&Definition{
			Names: []string{name, "ARG_" + end}, Usage: name + "(expr, key)", MinArgs: 2, MaxArgs: 2,
			Doc: "The value, which may be null, in the row with the " + which + " key, a number or a time; of several, the " + which + ".",
			bind: func(_ *expr.Env, args []*expr.Expr) (*Call, error) {
				value, key := args[0], args[1]
				switch key.Type.Layout() {
				case types.Longs:
				case types.Doubles:
					key = expr.Call("SORT_KEY", types.Long, &expr.Kernel{Run: sortKeys}, key)
				default:
					return nil, errs.Invalid("%s orders by a number or a time, not by %s; cast it, or take the first of ARRAY_AGG(expr ORDER BY key)", name, key.Type.SQL())
				}
				return picking(name, pickRule{of: value.Type, timed: true, flip: types.FromBool(end == "MAX") - 1}, value, key), nil
			},
		})
	}
}

func sortKeys(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	copy(out.Longs, args[0].SortKeys(a))
	return nil
}
