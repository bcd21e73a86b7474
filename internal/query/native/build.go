package native

import (
	"crypto/sha256"
	"fmt"
	"math/big"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// unknown is the value of a missing column, and of whatever could not be built.
var unknown = expr.Null(types.Null)

// built takes the result of building an expression, and notes a failure at the spec's place.
func (s spec) built(value *expr.Expr, err error) *expr.Expr {
	if !s.check(err) {
		return unknown
	}
	return value
}

// call applies a function of the native expression language.
func (s spec) call(name string, args ...*expr.Expr) *expr.Expr {
	definition := function.Native(name)
	if definition == nil {
		return s.built(nil, function.Unknown(name, function.NativeNames()))
	}
	return s.built(s.wide.Call(s.env, definition, args...))
}

// cast converts a value, taking conditions and times as the longs that they are natively, and a stored pair as its value.
func (s spec) cast(value *expr.Expr, to types.Type) *expr.Expr {
	if value.Type != to {
		value = pairValue(value)
	}
	converted, err := function.Cast(nil, function.AsNative(value), to)
	if !s.check(err) {
		return expr.Null(to)
	}
	return converted
}

// number reads a number as a constant long if it is one, or else as a double.
func (s spec) number() *expr.Expr {
	if long, isLong := number(s.value).(int64); isLong {
		return expr.Long(long)
	}
	return expr.Double(s.double())
}

func (s spec) asText(value *expr.Expr) *expr.Expr { return s.cast(value, types.String) }

func (s spec) compare(op expr.Op, a, b *expr.Expr) *expr.Expr {
	return function.Condition(s.built(function.Compare(s.env, op, a, b)))
}

func (s spec) coalesce(values ...*expr.Expr) *expr.Expr {
	return s.built(function.Coalesce(s.env, values...))
}

// eachValue applies build to a value or, as function.Lift does, to each value of a multi-value string.
func (s spec) eachValue(value *expr.Expr, build func(*expr.Expr) *expr.Expr) *expr.Expr {
	return s.built(function.Lift([]*expr.Expr{value}, func(args []*expr.Expr) (*expr.Expr, error) { return build(args[0]), nil }))
}

// bounded refuses an expression that names others so often that writing it out would take too long.
func (s spec) bounded(value *expr.Expr) *expr.Expr {
	parts := 0
	expr.Rewrite(value, func(part *expr.Expr) *expr.Expr {
		if parts++; parts > maxExpressionParts {
			return part
		}
		return nil
	})
	if parts > maxExpressionParts {
		return s.built(nil, errs.New(errs.ResourceLimit, "has more than %d parts, counting those of the columns that it names", maxExpressionParts))
	}
	return value
}

// callName names a call whose kernel was made from this spec, so that only equal specs give equal calls.
func (s spec) callName(what string) string {
	digest := sha256.Sum256(types.AppendJSON(nil, s.value))
	return fmt.Sprintf("%s#%x", what, digest[:12])
}

// textKernel adapts a function that appends the text for a row of its one argument.
func textKernel(write func(dst []byte, arg *vector.Vector, row int) []byte) *expr.Kernel {
	return &expr.Kernel{Run: func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		var buffer []byte
		for row := range out.Strings {
			if !out.IsNull(row) {
				buffer = write(buffer[:0], args[0], row)
				out.Strings[row] = a.Text(buffer)
			}
		}
		return nil
	}}
}

var longPower = &expr.Kernel{Run: func(_ *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	const longBits = 64
	var base, exponent, power big.Int
	for row := range out.Longs {
		if out.IsNull(row) {
			continue
		}
		x, y := args[0].Longs[row], args[1].Longs[row]
		// Past 64, only 0, 1 and -1 have powers that fit, and those depend on no more than whether y is odd.
		power.Exp(base.SetInt64(x), exponent.SetInt64(min(y, longBits+y&1)), nil)
		if y < 0 || !power.IsInt64() {
			return errs.Invalid("%d ^ %d is not a long; use pow for a double", x, y)
		}
		out.Longs[row] = power.Int64()
	}
	return nil
}}
