package function

import (
	"math"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function/elementary"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	one := func(sql, native, doc string, f func(float64) float64) {
		Math.define(sql, native, "x double", doc, always(types.Double, unary(f)))
	}
	all := func(sql, native, doc string, f func(dst, src []float64)) {
		Math.define(sql, native, "x double", doc, always(types.Double, whole(f)))
	}
	all("SIN", "sin", "The sine of an angle in radians.", elementary.Sin)
	all("COS", "cos", "The cosine of an angle in radians.", elementary.Cos)
	one("TAN", "tan", "The tangent of an angle in radians.", math.Tan)
	one("COT", "cot", "The cotangent of an angle in radians.", func(x float64) float64 { return math.Cos(x) / math.Sin(x) })
	one("ASIN", "asin", "The arc sine, in radians.", math.Asin)
	one("ACOS", "acos", "The arc cosine, in radians.", math.Acos)
	one("ATAN", "atan", "The arc tangent, in radians.", math.Atan)
	one("SINH", "sinh", "The hyperbolic sine.", math.Sinh)
	one("COSH", "cosh", "The hyperbolic cosine.", math.Cosh)
	one("TANH", "tanh", "The hyperbolic tangent.", math.Tanh)
	one("DEGREES", "todegrees", "Radians as degrees.", func(x float64) float64 { return x * (180 / math.Pi) })
	one("RADIANS", "toradians", "Degrees as radians.", func(x float64) float64 { return x * (math.Pi / 180) })
	all("EXP", "exp", "The number e to a power.", elementary.Exp)
	all("LN", "log", "The natural logarithm.", elementary.Log)
	all("LOG10", "log10", "The logarithm to base 10.", elementary.Log10)
	one("LOG2", "", "The logarithm to base 2.", math.Log2)
	one("CBRT", "cbrt", "The cube root.", math.Cbrt)
	one("SIGN", "signum", "-1, 0 or 1, as the number is negative, zero or positive.", sign)
	one("", "expm1", "exp(x) - 1, exact near zero.", math.Expm1)
	one("", "log1p", "log(1 + x), exact near zero.", math.Log1p)
	one("", "rint", "The nearest whole number; a tie goes to the even one.", math.RoundToEven)
	one("", "nextUp", "The next larger double.", func(x float64) float64 { return math.Nextafter(x, math.Inf(1)) })
	one("", "ulp", "The gap to the next double that is further from zero.", ulp)
	all("SQRT", "sqrt", "The square root.", kernel.SquareRoots)

	two := func(sql, native, parameters, doc string, f func(x, y float64) float64) {
		Math.define(sql, native, parameters, doc, always(types.Double, binary(f)))
	}
	Math.define("POWER POW", "pow", "x double, y double", "The number x to the power y.", always(types.Double, pairwise(elementary.Pow)))
	two("ATAN2", "atan2", "y double, x double", "The angle of the point (x, y), in radians.", math.Atan2)
	two("", "hypot", "x double, y double", "The distance of the point (x, y) from the origin.", math.Hypot)
	two("", "copysign", "x double, sign double", "The first number with the sign of the second.", math.Copysign)
	two("", "nextafter", "x double, toward double", "The next double in a direction.", math.Nextafter)
	two("", "remainder", "x double, y double", "The IEEE 754 remainder, which is the nearest to zero.", math.Remainder)
	Math.define("", "scalb", "x double, exponent integer", "The number times a power of two.",
		always(types.Double, binary(func(x float64, n int64) float64 { return math.Ldexp(x, int(max(min(n, 1<<12), -1<<12))) })))
	Math.define("", "getExponent", "x double", "The binary exponent of a double.",
		always(types.Long, unary(func(x float64) int64 { return int64(math.Float64bits(x)>>52&0x7ff) - 1023 })))
	Math.define("PI", "pi", "", "The number π.", func(*call) (*expr.Expr, error) { return expr.Double(math.Pi), nil })

	Math.define("ABS", "abs", "x number", "The absolute value.", func(c *call) (*expr.Expr, error) {
		if c.args[0].Type == types.Long {
			return c.apply(types.Long, anyForm(absoluteLongs))
		}
		return c.apply(c.args[0].Type, whole(absoluteDoubles))
	})
	Math.define("MOD", "", "x number, y number", "The remainder of x / y, with the sign of x.",
		func(c *call) (*expr.Expr, error) { return Arithmetic(nil, "%", c.args[0], c.args[1]) })
	Math.define("DIV", "div", "x number, y number", "The whole part of x / y.", func(c *call) (*expr.Expr, error) {
		result, err := Arithmetic(nil, "/", c.args[0], c.args[1])
		if err != nil {
			return nil, err
		}
		return Cast(nil, result, types.Long)
	})
	Math.define("SAFE_DIVIDE", "safe_divide", "x number, y number", "The quotient x / y, or null if y is 0.", func(c *call) (*expr.Expr, error) {
		divisor, err := SQL("NULLIF").Bind(nil, c.args[1], expr.Long(0))
		if err != nil {
			return nil, err
		}
		return Arithmetic(nil, "/", c.args[0], divisor)
	})
}

func absoluteDoubles(dst, src []float64) {
	for i, x := range src {
		dst[i] = math.Abs(x)
	}
}

func absoluteLongs(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	for row, x := range args[0].Flatten(a).Longs {
		if out.Longs[row] = max(x, -x); x == math.MinInt64 && !out.IsNull(row) {
			return overflow(0, "-", x)
		}
	}
	return nil
}

func sign(x float64) float64 {
	if x == 0 || math.IsNaN(x) {
		return x
	}
	return math.Copysign(1, x)
}

func ulp(x float64) float64 {
	if x = math.Abs(x); math.IsInf(x, 0) {
		return x
	}
	x = min(x, math.Nextafter(math.MaxFloat64, 0))
	return math.Nextafter(x, math.Inf(1)) - x
}
