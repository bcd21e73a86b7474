package function

import (
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	join := func(c *call) (*expr.Expr, error) { return concat(c.args), nil }
	Text.define("CONCAT TEXTCAT", "concat", "[value text]...", "Joins text; null if any of it is null.", join)
}

// concat joins text, in one step however the joins are nested.
func concat(args []*expr.Expr) *expr.Expr {
	const name = "CONCAT"
	var parts []*expr.Expr
	for _, arg := range args {
		if arg.Op == expr.OpCall && arg.Name == name {
			parts = append(parts, arg.Args...)
		} else {
			parts = append(parts, arg)
		}
	}
	if len(parts) == 0 {
		return expr.Null(types.String)
	}
	return expr.Call(name, types.String, anyForm(runConcat), parts...)
}

func runConcat(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	parts := make([]operand[string], len(args))
	for i, arg := range args {
		parts[i] = operandOf[string](a, arg)
	}
	return writeRows(a, out, func(dst []byte, row int) ([]byte, error) {
		for _, part := range parts {
			if dst = append(dst, part.at(row)...); len(dst) > maxTextBytes {
				return nil, errTextTooLong
			}
		}
		return dst, nil
	})
}
