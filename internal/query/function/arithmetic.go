package function

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

type operator struct {
	// quickly ignores nulls, and reports whether every row is surely right. If not, exactly does them again.
	quickly func(dst, x, y []int64) (sure bool)
	exactly func(x, y int64) (int64, error)
	doubles func(dst, x, y []float64)
}

var operators = map[string]operator{
	"+": {kernel.AddLongs, add, kernel.AddDoubles},
	"-": {kernel.SubtractLongs, subtract, kernel.SubtractDoubles},
	"*": {kernel.MultiplyLongs, multiply, kernel.MultiplyDoubles},
	"/": {kernel.DivideLongs, divide, kernel.DivideDoubles},
	"%": {kernel.ModuloLongs, modulo, moduloDoubles},
}

// Arithmetic applies "+", "-", "*", "/" or "%". Two longs give a long, or an error if that overflows; any other
// numbers give a double. Text is read as a number.
func Arithmetic(_ *expr.Env, symbol string, a, b *expr.Expr) (*expr.Expr, error) {
	op, known := operators[symbol]
	if !known {
		return nil, errs.Invalid("unknown operator [%s]", symbol)
	}
	return Lift([]*expr.Expr{a, b}, func(args []*expr.Expr) (_ *expr.Expr, err error) {
		for i := range args {
			if args[i], err = Numeric(args[i]); err != nil {
				return nil, fmt.Errorf("operator %s: %w", symbol, err)
			}
		}
		if args[0].Type != types.Long || args[1].Type != types.Long {
			return expr.Call(symbol, types.Double, pairwise(op.doubles), convert(nil, args[0], types.Double), convert(nil, args[1], types.Double)), nil
		}
		factor, _ := args[1].Value.(int64)
		rises := symbol == "+" || symbol == "-" || symbol != "%" && args[1].IsLiteral() && factor > 0
		return expr.Call(symbol, types.Long, &expr.Kernel{Run: op.runLongs, Monotonic: rises}, args...), nil
	})
}

// NativeArithmetic is Arithmetic in native expressions, where adding two strings joins them.
func NativeArithmetic(symbol string, a, b *expr.Expr) (*expr.Expr, error) {
	return Lift([]*expr.Expr{a, b}, func(args []*expr.Expr) (*expr.Expr, error) {
		isText := func(e *expr.Expr) bool { return e.Type == types.String && !isOpenJSONValue(e) }
		if symbol == "+" && isText(args[0]) && isText(args[1]) {
			return concat(args), nil
		}
		return Arithmetic(nil, symbol, args[0], args[1])
	})
}

// Negate changes a number's sign.
func Negate(e *expr.Expr) (*expr.Expr, error) {
	negated, err := Arithmetic(nil, "*", e, expr.Long(-1))
	if err == nil && e.Type == types.Float {
		negated = expr.Retype(negated, types.Float)
	}
	return negated, err
}

// pairwise adapts a function of two whole slices, which also sees the arbitrary values of null rows.
func pairwise[T any](f func(dst, x, y []T)) *expr.Kernel {
	return &expr.Kernel{Run: func(_ *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		f(valuesOf[T](out), valuesOf[T](args[0]), valuesOf[T](args[1]))
		return nil
	}}
}

func (op operator) runLongs(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	x, y := args[0].Longs, args[1].Longs
	if op.quickly(out.Longs, x, y) {
		return nil
	}
	return fillRows(a, out, func(row int) (int64, error) { return op.exactly(x[row], y[row]) })
}

func moduloDoubles(dst, x, y []float64) {
	for i := range dst {
		// One fused multiplication gives the exact remainder when the quotient is right; math.Mod takes a loop.
		times := math.Trunc(x[i] / y[i])
		rest := math.FMA(-times, y[i], x[i])
		if math.Abs(times) < exactLongs && math.Abs(rest) < math.Abs(y[i]) && (rest == 0 || rest < 0 == (x[i] < 0)) {
			dst[i] = math.Copysign(rest, x[i])
		} else {
			dst[i] = math.Mod(x[i], y[i])
		}
	}
}

var errDivisionByZero = errs.Invalid("division by zero; SAFE_DIVIDE gives null instead")

func overflow(x int64, symbol string, y int64) error {
	return errs.Invalid("BIGINT overflow in %d %s %d; cast to DOUBLE for a larger range", x, symbol, y)
}

func add(x, y int64) (int64, error) {
	if sum := x + y; (x^sum)&(y^sum) >= 0 {
		return sum, nil
	}
	return 0, overflow(x, "+", y)
}

func subtract(x, y int64) (int64, error) {
	if difference := x - y; (x^y)&(x^difference) >= 0 {
		return difference, nil
	}
	return 0, overflow(x, "-", y)
}

func multiply(x, y int64) (int64, error) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	if product := int64(low); int64(high)-x>>63&y-y>>63&x == product>>63 {
		return product, nil
	}
	return 0, overflow(x, "*", y)
}

func divide(x, y int64) (int64, error) {
	switch {
	case y == 0:
		return 0, errDivisionByZero
	case y == -1 && x == math.MinInt64:
		return 0, overflow(x, "/", y)
	}
	return x / y, nil
}

func modulo(x, y int64) (int64, error) {
	if y == 0 {
		return 0, errDivisionByZero
	}
	return x % y, nil
}
