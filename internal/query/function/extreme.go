package function

import (
	"cmp"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	Conditional.define("GREATEST", "greatest", "[value each]...", "The largest value that is not null.", bindExtreme(1, true))
	Conditional.define("LEAST", "least", "[value each]...", "The smallest value that is not null.", bindExtreme(-1, true))
	Math.define("", "max", "x number, y number", "The larger number; null if either is.", bindExtreme(1, false))
	Math.define("", "min", "x number, y number", "The smaller number; null if either is.", bindExtreme(-1, false))
}

// bindExtreme picks the value that compares with the others in the given order.
func bindExtreme(order int, skipsNulls bool) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		for i, arg := range c.args {
			if arg.Type.IsList() || arg.Type.Kind() == types.KindSketch {
				return nil, c.wrongArgument(i, "a number, text or a time")
			}
		}
		c.defaultTo(0, expr.Null(types.Null))
		values, err := Unify(c.env, c.args...)
		if err != nil {
			return nil, err
		}
		run := map[types.Layout]run{
			types.Longs:   extreme(order, cmp.Compare[int64]),
			types.Doubles: extreme(order, types.CompareDoubles),
			types.Strings: extreme(order, strings.Compare),
			types.Objects: extreme(order, types.Compare),
		}[values[0].Type.Layout()]
		return expr.Call(c.name, values[0].Type, &expr.Kernel{Run: run, KeepsNulls: skipsNulls}, values...), nil
	}
}

func extreme[T any](order int, compare func(x, y T) int) run {
	return func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		best, unset := valuesOf[T](out), a.CopyMask(args[0].Nulls, out.Len)
		copy(best, valuesOf[T](args[0]))
		for _, arg := range args[1:] {
			for row, x := range valuesOf[T](arg) {
				if !arg.IsNull(row) && (unset.Has(row) || compare(x, best[row]) == order) {
					best[row] = x
				}
			}
			if arg.Nulls == nil {
				clear(unset)
			}
			unset.And(arg.Nulls)
		}
		for row := range unset.All() {
			out.SetNull(a, row)
		}
		return nil
	}
}
