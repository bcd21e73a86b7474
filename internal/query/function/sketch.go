package function

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/sketch"
	"github.com/ogham-db/ogham/internal/types"
)

var doublesType = types.ArrayOf(types.Double)

func init() {
	Sketches.define("DECODE_BASE64_COMPLEX COMPLEX_DECODE_BASE64", "decode_base64_complex complex_decode_base64", "type text, base64 any",
		"Reads a sketch of the named type, such as 'thetaSketch', from base64 text; with 'json', reads JSON text.",
		func(c *call) (*expr.Expr, error) {
			written, isText := c.args[0].Value.(string)
			if !isText || !c.args[0].IsLiteral() {
				return nil, c.wrongArgument(0, "the name of a type, in quotes")
			}
			if written == "json" || strings.EqualFold(written, types.JSON.Native()) {
				text, err := SQL("DECODE_BASE64_UTF8").Bind(c.env, c.args[1])
				if err != nil {
					return nil, err
				}
				return SQL("PARSE_JSON").Bind(c.env, text)
			}
			name, err := sketch.CanonicalName(written)
			if err != nil {
				return nil, err
			}
			return c.sketchArgument(1, name)
		})
}

// AsSketch reads e as a sketch of the named type: it must be one already, or base64 text of one.
func AsSketch(name string, e *expr.Expr) (*expr.Expr, error) {
	t := types.SketchOf(name)
	switch e.Type {
	case t:
		return e, nil
	case types.Null:
		return expr.Null(t), nil
	case types.String, types.MultiString, types.JSON:
		return expr.Call("DECODE_BASE64_COMPLEX", t, checked1(func(value any) (any, error) {
			return decodeSketch(name, value)
		}), convert(nil, e, types.JSON)), nil
	}
	return nil, errs.Invalid("expected a %s or its base64 text, but found %s", name, describe(e))
}

func decodeSketch(name string, value any) (any, error) {
	switch value := value.(type) {
	case string:
		if value == "" { // how a CSV file leaves one out
			return nil, errNull
		}
		return sketch.DecodeBase64(name, value)
	case types.Sketch:
		if value.Name() == name {
			return value, nil
		}
	case []any:
		if len(value) == 1 {
			return decodeSketch(name, value[0])
		}
	}
	return nil, errs.Invalid("expected a %s or its base64 text, but found a value of type %s", name, types.Of(value).Native())
}

// sketchArgument returns argument i as a sketch of one of the named types. Text is read as the first.
func (c *call) sketchArgument(i int, names ...string) (*expr.Expr, error) {
	if t := c.args[i].Type; t.Kind() == types.KindSketch && slices.Contains(names, t.SketchName()) {
		return c.args[i], nil
	}
	arg, err := AsSketch(names[0], c.args[i])
	if err != nil {
		return nil, c.wrongArgument(i, "a "+names[0])
	}
	return arg, nil
}

// sketchKernel is boxed for functions whose errors should name them.
func (c *call) sketchKernel(f func(args []any) (any, error)) *expr.Kernel {
	return boxed(func(args []any) (any, error) {
		result, err := f(args)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
		return result, nil
	})
}

// ofSketch returns the bind function of a function of one sketch, of any of the named types, and some options.
func ofSketch[S any](result types.Type, f func(s S, options []any) (any, error), names ...string) func(*call) (*expr.Expr, error) {
	return func(c *call) (_ *expr.Expr, err error) {
		if c.args[0], err = c.sketchArgument(0, names...); err != nil {
			return nil, err
		}
		return c.apply(result, c.sketchKernel(func(args []any) (any, error) { return f(args[0].(S), args[1:]) }))
	}
}

func summarise(s fmt.Stringer, _ []any) (any, error) { return s.String(), nil }

func boxDoubles(values ...float64) []any {
	list := make([]any, len(values))
	for i, value := range values {
		list[i] = value
	}
	return list
}
