package function

import (
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Lift calls build with each multi-value string among args replaced by one of its values, and gathers the results:
// a condition holds if it does for any value, and anything else becomes a multi-value string.
// A row without values counts as one null. Several multi-value strings give every combination of their values.
func Lift(args []*expr.Expr, build func(args []*expr.Expr) (*expr.Expr, error)) (*expr.Expr, error) {
	return lift(args, everyArgument, build)
}

func everyArgument(int) bool { return true }

const liftedName = "MULTI_VALUE"

// lift is Lift for the arguments that takesScalar picks. Every function and operator passes here, so it also checks sizes.
func lift(args []*expr.Expr, takesScalar func(i int) bool, build func([]*expr.Expr) (*expr.Expr, error)) (*expr.Expr, error) {
	if partsLeft(args, maxParts) < 0 {
		return nil, errs.New(errs.ResourceLimit, "an expression has over %d parts, counting those that COALESCE, NULLIF and the like use twice", maxParts)
	}
	return mapValues(args, takesScalar, build)
}

func mapValues(args []*expr.Expr, takesScalar func(i int) bool, build func([]*expr.Expr) (*expr.Expr, error)) (*expr.Expr, error) {
	var lists []*expr.Expr
	var elements []*expr.Column
	elementOf := func(list *expr.Expr) *expr.Column {
		i := slices.IndexFunc(lists, func(other *expr.Expr) bool { return expr.Equal(list, other) })
		if i < 0 {
			i, lists, elements = len(lists), append(lists, list), append(elements, expr.NewColumn("value", list.Type.Element()))
		}
		return elements[i]
	}
	args = slices.Clone(args)
	for i, arg := range args {
		switch {
		case arg.Type != types.MultiString || !takesScalar(i):
		case arg.Op == expr.OpCall && arg.Name == liftedName && arg.Args[0].Op == expr.OpMap:
			// Going on from the same value keeps its type, and pairs it with itself in f(x, g(x)).
			list, element, body := arg.Args[0].Args[0], arg.Args[0].Args[1], arg.Args[0].Args[2]
			args[i] = expr.Substitute(body, map[*expr.Column]*expr.Expr{element: elementOf(list)})
		default:
			args[i] = elementOf(valuesOrNull(arg))
		}
	}
	body, err := build(args)
	if err != nil || lists == nil || body.IsLiteral() {
		return body, err
	}
	results := mapProduct(lists, elements, body)
	switch {
	case body.Type == types.Boolean:
		return anyOf(results), nil
	case body.Type.IsList():
		return expr.Call("FLATTEN", body.Type, flattenLists, results), nil
	}
	return expr.Call(liftedName, types.MultiString, reshaping(func(a *vector.Arena, args []*vector.Vector, _ types.Type) *vector.Vector {
		return convertVector(a, args[0], results.Type, types.MultiString, nil)
	}), results), nil
}

// maxParts limits an expression's size as a tree, which doubles with each function that uses its argument twice.
const maxParts = 1 << 18

func partsLeft(exprs []*expr.Expr, left int) int {
	for _, e := range exprs {
		if left < 0 {
			break
		}
		left = partsLeft(e.Args, left-1)
	}
	return left
}

// valuesOrNull returns a multi-value string as an array, in which a row without values holds one null.
func valuesOrNull(e *expr.Expr) *expr.Expr {
	return expr.Call("VALUES", types.ArrayOf(types.String), padEmptyLists, convert(nil, e, types.MultiString))
}

var padEmptyLists = reshaping(func(a *vector.Arena, args []*vector.Vector, result types.Type) *vector.Vector {
	lists := args[0].Flatten(a)
	if lists.Nulls == nil {
		return lists
	}
	out := a.Flat(result, lists.Len)
	buildLists(a, out, lists.Elements, lists.Len+lists.Elements.Len, func(positions []uint32, row int) []uint32 {
		if from, to := lists.Span(row); from < to {
			return appendSpan(positions, from, to)
		}
		return append(positions, nowhere)
	})
	return out
})

// liftOne is Lift for one argument and a build that cannot fail.
func liftOne(e *expr.Expr, build func(*expr.Expr) *expr.Expr) *expr.Expr {
	lifted, _ := mapValues([]*expr.Expr{e}, everyArgument, func(args []*expr.Expr) (*expr.Expr, error) { return build(args[0]), nil })
	return lifted
}
