package function

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// In these searches a null element equals null.

func init() {
	defineArray("OFFSET_OF", "array array, value any", "The first place of a value, counted from 0, or null.", bindPlaceOf(0))
	defineArray("ORDINAL_OF", "array array, value any", "The first place of a value, counted from 1, or null.", bindPlaceOf(1))
	defineArray("CONTAINS", "array array, value any", "Whether it holds a value, or every element of an array.", bindSearch(true))
	defineArray("OVERLAP", "array array, other any", "Whether the two have an element in common.", bindSearch(false))
	Arrays.define("SCALAR_IN_ARRAY", "scalar_in_array", "value each, array array",
		"Whether a value is in an array. A null value gives null unless the array holds a null.", func(c *call) (*expr.Expr, error) {
			array, sought := alignElements(c.env, c.args[1], arrayOfOne(c.args[0]))
			found := search(array, sought, false)
			if elements, isLiteral := array.Value.([]any); isLiteral {
				found = isAmong(convert(c.env, c.args[0], array.Type.Element()), elements)
			}
			return expr.Or(found, expr.And(expr.IsNull(c.args[0]), expr.Null(types.Boolean))), nil
		})
}

// alignElements gives two arrays one type, in which no element changes its meaning.
func alignElements(env *expr.Env, a, b *expr.Expr) (_, _ *expr.Expr) {
	common := types.Widen(a.Type, b.Type)
	if isText := types.ArrayOf(types.String); a.Type.Element().IsNumeric() && b.Type == isText && b.IsLiteral() {
		numbers, _ := convert(env, b, types.ArrayOf(types.Double)).Value.([]any)
		if !slices.Contains(numbers, nil) {
			common = types.ArrayOf(types.Double)
		}
	}
	return convert(env, a, common), convert(env, b, common)
}

// isAmong is never null.
func isAmong(e *expr.Expr, values []any) *expr.Expr {
	known := slices.DeleteFunc(slices.Clone(values), func(value any) bool { return value == nil })
	if len(known) < len(values) {
		return expr.Or(expr.IsNull(e), expr.In(e, known))
	}
	return expr.And(expr.Not(expr.IsNull(e)), expr.In(e, known))
}

func bindSearch(needsAll bool) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		array, sought := c.args[0], c.args[1]
		if c.Family == MultiValue {
			array = valuesOrNull(array)
		}
		if sought.Type.IsList() && sought.Type != array.Type.Element() {
			sought = asArray(sought)
		} else {
			sought = arrayOfOne(sought)
		}
		array, sought = alignElements(c.env, array, sought)
		found := search(array, sought, needsAll)
		if c.Family == MultiValue && !needsAll && !isEmptyArray(sought) { // as with IN, a null value might be any
			holdsNull := search(array, expr.Literal(array.Type, []any{nil}), false)
			found = expr.Or(found, expr.And(holdsNull, expr.Null(types.Boolean)))
		}
		return found, nil
	}
}

func isEmptyArray(e *expr.Expr) bool {
	elements, isArray := e.Value.([]any)
	return e.IsLiteral() && isArray && len(elements) == 0
}

// search tests whether an array holds all, or else any, of the elements of another of the same type.
func search(array, sought *expr.Expr, needsAll bool) *expr.Expr {
	if values, isLiteral := sought.Value.([]any); isLiteral && !array.IsLiteral() && (!needsAll || len(values) == 1) {
		// As a condition on one element, this is worked out once for each value of a dictionary.
		element := expr.NewColumn("element", array.Type.Element())
		return anyOf(expr.Map(array, element, isAmong(element, values)))
	}
	name := "ARRAY_OVERLAP"
	if needsAll {
		name = "ARRAY_CONTAINS"
	}
	return expr.Call(name, types.Boolean, &expr.Kernel{Run: func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		placeOf := finder(a, args[0], args[1].Elements)
		for row := range out.Longs {
			result := needsAll
			for i, to := args[1].Span(row); i < to && result == needsAll; i++ {
				result = placeOf(row, i) >= 0
			}
			out.Longs[row] = types.FromBool(result)
		}
		return nil
	}}, array, sought)
}

func bindPlaceOf(base int) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		if c.args[1].Type.IsList() {
			return nil, c.wrongArgument(1, "a single value")
		}
		if c.args[0].Type.Element() == types.String && c.args[1].Type.IsNumeric() && !c.args[1].IsNullLiteral() {
			return expr.Null(types.Long), nil // here, unlike in its other searches, Druid finds no number among text
		}
		c.args[0], c.args[1] = alignElements(c.env, c.args[0], arrayOfOne(c.args[1]))
		return c.apply(types.Long, &expr.Kernel{Run: func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
			placeOf := finder(a, args[0], args[1].Elements)
			return fillRows(a, out, func(row int) (int64, error) {
				if place := placeOf(row, row); place >= 0 {
					return int64(base + place), nil
				}
				return 0, errNull
			})
		}})
	}
}

// finder returns a function that gives the first place of sought's value i in a row of lists, or -1.
func finder(a *vector.Arena, lists, sought *vector.Vector) func(row, i int) int {
	elements, sought := lists.Elements.Flatten(a), sought.Flatten(a)
	equal := func(x, y int) bool { return types.Compare(elements.Value(x), sought.Value(y)) == 0 }
	switch elements.Type.Layout() {
	case types.Longs:
		equal = func(x, y int) bool { return elements.Longs[x] == sought.Longs[y] }
	case types.Doubles:
		equal = func(x, y int) bool { return types.CompareDoubles(elements.Doubles[x], sought.Doubles[y]) == 0 }
	case types.Strings:
		equal = func(x, y int) bool { return elements.Strings[x] == sought.Strings[y] }
	}
	return func(row, i int) int {
		from, to := lists.Span(row)
		seeksNull := sought.IsNull(i)
		for at := from; at < to; at++ {
			if elements.IsNull(at) == seeksNull && (seeksNull || equal(at, i)) {
				return at - from
			}
		}
		return -1
	}
}
