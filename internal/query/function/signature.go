package function

import (
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

// kind is what a parameter accepts.
type kind struct {
	expected string
	// scalar means that a multi-value string is passed one value at a time.
	scalar bool
	// coerce returns nil for an argument that does not fit.
	coerce func(env *expr.Env, e *expr.Expr) *expr.Expr
}

var kinds = map[string]kind{
	"text":    scalarKind("text", types.String),
	"integer": scalarKind("a whole number", types.Long),
	"double":  scalarKind("a number", types.Double),
	"time":    scalarKind("a timestamp", types.Timestamp),
	"number": {"a number", true, func(_ *expr.Env, e *expr.Expr) *expr.Expr {
		number, _ := Numeric(e)
		return number
	}},
	"array": {"an array", false, func(_ *expr.Env, e *expr.Expr) *expr.Expr { return asArray(e) }},
	"json":  {"JSON", false, func(_ *expr.Env, e *expr.Expr) *expr.Expr { return convert(nil, AsNative(e), types.JSON) }},
	"each":  {"", true, func(_ *expr.Env, e *expr.Expr) *expr.Expr { return e }},
	"any":   {"", false, func(_ *expr.Env, e *expr.Expr) *expr.Expr { return e }},
}

func scalarKind(expected string, t types.Type) kind {
	return kind{expected, true, func(env *expr.Env, e *expr.Expr) *expr.Expr {
		if e.Type.IsList() || e.Type.Kind() == types.KindSketch {
			return nil
		}
		return convert(env, e, t)
	}}
}

type parameter struct {
	name string
	kind kind
}

type signature struct {
	parameters []parameter
	required   int
	variadic   bool // the last parameter repeats
	lambda     bool // a lambda comes before the parameters
}

// parseSignature reads parameters such as "value text, length integer, [padding text]", in which each name is
// followed by one of kinds. Brackets mark a parameter as optional, and "..." lets the last one repeat.
func parseSignature(text string) (s signature) {
	text, s.lambda = strings.CutPrefix(text, "lambda, ")
	text, s.variadic = strings.CutSuffix(text, "...")
	if text == "" {
		return s
	}
	for item := range strings.SplitSeq(text, ", ") {
		if !strings.HasPrefix(item, "[") {
			s.required++
		}
		name, kindName, _ := strings.Cut(strings.Trim(item, "[]"), " ")
		k, known := kinds[kindName]
		if !known {
			panic("unknown kind of parameter in " + text)
		}
		s.parameters = append(s.parameters, parameter{name, k})
	}
	return s
}

func (s signature) accepts(count int) bool {
	return count >= s.required && (s.variadic || count <= len(s.parameters))
}

func (s signature) at(i int) parameter { return s.parameters[min(i, len(s.parameters)-1)] }

func (s signature) String() string {
	var text strings.Builder
	if s.lambda {
		text.WriteString("lambda, ")
	}
	for i, p := range s.parameters {
		if i >= s.required {
			text.WriteString("[")
		}
		if i > 0 {
			text.WriteString(", ")
		}
		text.WriteString(p.name)
	}
	if s.variadic {
		text.WriteString(", ...")
	}
	return text.String() + strings.Repeat("]", len(s.parameters)-s.required)
}

func (c *call) coerceArguments() error {
	for i, arg := range c.args {
		if c.native {
			arg = AsNative(arg)
		}
		c.args[i] = arg
		if err := c.coerce(i, c.signature.at(i).kind); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) coerce(i int, k kind) error {
	coerced := k.coerce(c.env, c.args[i])
	if coerced == nil {
		return c.wrongArgument(i, k.expected)
	}
	c.args[i] = coerced
	return nil
}

// AsNative gives booleans and times the type that they have in native expressions, which is long.
func AsNative(e *expr.Expr) *expr.Expr {
	if e.Type == types.Boolean || e.Type.IsTime() {
		return expr.Retype(e, types.Long)
	}
	return e
}
