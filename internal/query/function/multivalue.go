package function

import (
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

// defineArray adds an ARRAY_ function, and its MV_ twin, which gives a multi-value string in place of an array.
func defineArray(name, parameters, doc string, bind func(*call) (*expr.Expr, error)) {
	Arrays.define("ARRAY_"+name, "array_"+strings.ToLower(name), parameters, doc, bind)
	MultiValue.define("MV_"+name, "", strings.ReplaceAll(parameters, "array array", "values array"), doc, asMultiValue(bind))
}

func asMultiValue(bind func(*call) (*expr.Expr, error)) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		for i, arg := range c.args {
			c.args[i] = asLongs(arg)
		}
		result, err := bind(c)
		if err != nil || !result.Type.IsList() {
			return result, err
		}
		return convert(nil, asTexts(result), types.MultiString), nil
	}
}

func init() {
	texts := func(c *call) (*expr.Expr, error) { return asTexts(c.args[0]), nil }
	MultiValue.define("MV_TO_ARRAY", "mv_to_array", "values array", "The values as an array of text.", texts)
	MultiValue.define("ARRAY_TO_MV", "array_to_mv", "array array", "An array as a multi-value string.", asMultiValue(texts))
	MultiValue.define("", "mv_harmonize_nulls", "values array", "The values as an array, with one null if there are none.",
		func(c *call) (*expr.Expr, error) { return valuesOrNull(c.args[0]), nil })
	MultiValue.define("MV_FILTER_ONLY", "", "values any, kept array", "The values that are in an array.", bindValueFilter(isListed))
	MultiValue.define("MV_FILTER_NONE", "", "values any, dropped array", "The values that are not in an array.",
		bindValueFilter(func(value, list *expr.Expr) (*expr.Expr, error) {
			listed, err := isListed(value, list)
			if err != nil {
				return nil, err
			}
			return expr.Not(listed), nil
		}))
	MultiValue.define("MV_FILTER_REGEX", "", "values any, pattern text", "The values that a regular expression matches.",
		bindValueFilter(func(value, pattern *expr.Expr) (*expr.Expr, error) {
			return SQL("REGEXP_LIKE").Bind(nil, value, pattern)
		}))
	MultiValue.define("MV_FILTER_PREFIX", "", "values any, prefix text", "The values that start with some text.",
		bindValueFilter(func(value, prefix *expr.Expr) (*expr.Expr, error) {
			return SQL("STARTS_WITH").Bind(nil, value, prefix)
		}))
}

func isListed(value, list *expr.Expr) (*expr.Expr, error) {
	listed, err := SQL("SCALAR_IN_ARRAY").Bind(nil, value, asTexts(list))
	if err != nil {
		return nil, err
	}
	return IsTrue(listed), nil
}

func bindValueFilter(keeps func(value, argument *expr.Expr) (*expr.Expr, error)) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		if c.args[0].Type.Kind() == types.KindArray {
			return nil, c.wrongArgument(0, "text or a multi-value string")
		}
		value := expr.NewColumn("value", types.String)
		condition, err := keeps(value, c.args[1])
		if err != nil {
			return nil, err
		}
		return FilterList(convert(c.env, c.args[0], types.MultiString), value, condition), nil
	}
}
