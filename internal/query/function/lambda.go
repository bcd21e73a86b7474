package function

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

// Lambda returns a lambda's body, given a column for each parameter. It should fail if it declares another number
// of them. It may be called again with other types.
type Lambda func(parameters []*expr.Column) (*expr.Expr, error)

func init() {
	const one, several = "lambda, array array", "lambda, array array..."
	Lambdas.define("", "map", one, "The lambda's result for each element.", bindMap)
	Lambdas.define("", "cartesian_map", several, "The lambda's result for each combination of the arrays' elements.", bindMap)
	Lambdas.define("", "fold", "lambda, array array, initial any",
		"Applies (element, total) -> total to each element in turn.", bindFold)
	Lambdas.define("", "cartesian_fold", "lambda, array array, more any...",
		"Folds over each combination of the arrays' elements; the last argument is the initial value.", bindFold)
	Lambdas.define("", "filter", one, "The elements for which the lambda is true.", withCondition(FilterList))
	Lambdas.define("", "any", one, "Whether the lambda is true for some element.",
		withCondition(func(array *expr.Expr, element *expr.Column, condition *expr.Expr) *expr.Expr {
			return anyOf(expr.Map(array, element, IsTrue(condition)))
		}))
	Lambdas.define("", "all", one, "Whether the lambda is true for every element.",
		withCondition(func(array *expr.Expr, element *expr.Column, condition *expr.Expr) *expr.Expr {
			return expr.Not(anyOf(expr.Map(array, element, expr.Not(IsTrue(condition)))))
		}))
}

func elementsOf(arrays []*expr.Expr) []*expr.Column {
	elements := make([]*expr.Column, len(arrays))
	for i, array := range arrays {
		elements[i] = expr.NewColumn("element", array.Type.Element())
	}
	return elements
}

// withCondition returns the bind function of a function whose lambda is a condition.
func withCondition(build func(array *expr.Expr, element *expr.Column, condition *expr.Expr) *expr.Expr) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		elements := elementsOf(c.args)
		body, err := c.lambda(elements)
		if err != nil {
			return nil, err
		}
		return build(c.args[0], elements[0], Condition(body)), nil
	}
}

func bindMap(c *call) (*expr.Expr, error) {
	elements := elementsOf(c.args)
	body, err := c.lambda(elements)
	if err != nil {
		return nil, err
	}
	if body.Type == types.MultiString {
		body = asArray(body)
	}
	return mapProduct(c.args, elements, AsNative(body)), nil
}

func bindFold(c *call) (*expr.Expr, error) {
	arrays, initial := c.args[:len(c.args)-1], c.args[len(c.args)-1]
	for i, array := range arrays {
		arrays[i] = asArray(array)
	}
	elements := elementsOf(arrays)
	// The total takes the narrowest type that holds both the initial value and the lambda's results.
	const mostWidenings = 4
	for range mostWidenings {
		total := expr.NewColumn("total", initial.Type)
		body, err := c.lambda(append(slices.Clip(elements), total))
		if err != nil {
			return nil, err
		}
		widened := types.Widen(total.Type, body.Type)
		if initial = convert(nil, initial, widened); widened == total.Type {
			arrays[0] = checkedProduct(arrays)
			return foldProduct(arrays, initial, elements, total, convert(nil, body, widened)), nil
		}
	}
	return nil, c.invalid("the lambda's result must have the type of the total that it is given")
}

func foldProduct(arrays []*expr.Expr, initial *expr.Expr, elements []*expr.Column, total *expr.Column, body *expr.Expr) *expr.Expr {
	if len(arrays) > 1 {
		outer := expr.NewColumn(total.Name, total.Type)
		total, body = outer, foldProduct(arrays[1:], outer, elements[1:], total, body)
	}
	return expr.Fold(arrays[0], initial, elements[0], total, body)
}
