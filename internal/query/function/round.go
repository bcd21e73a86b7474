package function

import (
	"bytes"
	"math"
	"strconv"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

func init() {
	Math.define("FLOOR", "floor", "x each, [unit text]", "Rounds a number down, or a time as in FLOOR(time TO DAY).", bindToWhole(floorDoubles, floorTime))
	Math.define("CEIL CEILING", "ceil", "x each, [unit text]", "Rounds a number up, or a time as in CEIL(time TO DAY).", bindToWhole(ceilDoubles, ceilTime))
	Math.define("ROUND", "round", "x number, [places integer]", "Rounds to some decimal places; a tie goes away from zero.", bindToPlaces(roundLong, roundDouble))
	Math.define("TRUNCATE TRUNC", "", "x number, [places integer]", "Rounds toward zero to some decimal places.", bindToPlaces(truncateLong, truncateDouble))
}

func bindToWhole(doubles func(dst, src []float64), times timeRounding) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		if len(c.args) == 2 {
			if err := c.coerce(0, kinds["time"]); err != nil {
				return nil, err
			}
			return c.roundToUnit(times, c.args[0], 1)
		}
		if c.args[0].Type == types.Long && !c.native {
			return c.args[0], nil
		}
		if err := c.coerce(0, kinds["double"]); err != nil {
			return nil, err
		}
		return c.apply(types.Double, monotonic(whole(doubles)))
	}
}

func floorDoubles(dst, src []float64) {
	for i, x := range src {
		dst[i] = math.Floor(x)
	}
}

func ceilDoubles(dst, src []float64) {
	for i, x := range src {
		dst[i] = math.Ceil(x)
	}
}

func bindToPlaces(longs func(x, places int64) (int64, error), doubles func(x float64, places int64) float64) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		c.defaultTo(1, expr.Long(0))
		if c.args[0].Type != types.Long {
			return c.apply(types.Double, binary(doubles))
		}
		if places, isLiteral := c.args[1].Value.(int64); isLiteral && places >= 0 {
			return c.args[0], nil
		}
		return c.apply(types.Long, monotonic(checked2(longs)))
	}
}

// longDigits is the most decimal digits that any long can hold.
const longDigits = 18

func truncateLong(x, places int64) (int64, error) {
	if places < -longDigits {
		return 0, nil
	}
	return x - x%int64(math.Pow10(int(max(-places, 0)))), nil
}

func roundLong(x, places int64) (int64, error) {
	truncated, _ := truncateLong(x, places)
	rest, half := max(x-truncated, truncated-x), 5*math.Pow10(int(-max(places, -2*longDigits)-1))
	switch {
	case places >= 0 || rest >= 0 && (half > math.MaxInt64 || rest < int64(half)):
		return truncated, nil
	case places < -longDigits:
		return 0, errs.Invalid("BIGINT overflow in ROUND(%d, %d)", x, places)
	case x < 0:
		return subtract(truncated, 2*int64(half))
	}
	return add(truncated, 2*int64(half))
}

// mostPlaces is past the digits of every double.
const mostPlaces = 400

// truncateDouble gives 0 for NaN, as roundDouble does.
func truncateDouble(x float64, places int64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	if places < 0 {
		scale := min(math.Pow10(int(-max(places, -mostPlaces))), math.MaxFloat64)
		return math.Trunc(x/scale)*scale + 0
	}
	scale := math.Pow10(int(min(places, mostPlaces)))
	if !(math.Abs(x*scale) < exactLongs) {
		return x
	}
	return math.Trunc(x*scale)/scale + 0 // adding zero turns -0 into 0
}

// roundDouble judges ties by the number's shortest decimal text, so that 1.005 gives 1.01.
// As in Druid, NaN gives 0 and an infinity the largest double.
func roundDouble(x float64, places int64) float64 {
	const exactPowers, smallEnough, nearTie = 22, 1 << 40, 0.499
	if places >= 0 && places <= exactPowers {
		scale := math.Pow10(int(places))
		scaled := x * scale
		if nearest := math.RoundToEven(scaled); math.Abs(scaled) < smallEnough {
			if math.Abs(scaled-nearest) < nearTie {
				return nearest/scale + 0
			}
			// A double whose shortest text is the tie is the one nearest to it.
			below := math.Floor(math.Abs(scaled))
			if math.Abs(x) >= (below+0.5)/scale {
				below++
			}
			return math.Copysign(below, x)/scale + 0
		}
	}
	switch {
	case math.IsNaN(x):
		return 0
	case math.IsInf(x, 0):
		return math.Copysign(math.MaxFloat64, x)
	}
	d := decimalOf(x)
	return math.Copysign(d.rounded(d.point+int(max(min(places, mostPlaces), -mostPlaces))).value(), x) + 0
}

// decimal is a magnitude: 0.digits times ten to the power point.
type decimal struct {
	digits []byte
	point  int
}

// decimalOf returns the shortest decimal that reads as the magnitude of a finite number.
func decimalOf(x float64) decimal {
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(make([]byte, 0, 32), math.Abs(x), 'e', -1, 64), []byte("e"))
	power, _ := strconv.Atoi(string(exponent))
	return decimal{append(mantissa[:1], mantissa[min(2, len(mantissa)):]...), power + 1}
}

// rounded keeps some digits, and rounds half up. It overwrites d's.
func (d decimal) rounded(keep int) decimal {
	switch {
	case keep >= len(d.digits):
		return d
	case keep < 0 || d.digits[keep] < '5':
		return decimal{d.digits[:max(keep, 0)], d.point}
	}
	digits := bytes.TrimRight(d.digits[:keep], "9")
	if len(digits) == 0 {
		return decimal{[]byte("1"), d.point + 1}
	}
	digits[len(digits)-1]++
	return decimal{digits, d.point}
}

func (d decimal) value() float64 {
	value, _ := strconv.ParseFloat("0."+string(d.digits)+"e"+strconv.Itoa(d.point), 64) // out of range gives infinity
	return value
}

// appendFixed writes the number with the given places after the point, to which it has been rounded.
func (d decimal) appendFixed(dst []byte, places int) []byte {
	for i := min(0, d.point-1); i < d.point+places; i++ {
		if i == d.point {
			dst = append(dst, '.')
		}
		if i >= 0 && i < len(d.digits) {
			dst = append(dst, d.digits[i])
		} else {
			dst = append(dst, '0')
		}
	}
	return dst
}

// appendFixed writes a finite number's magnitude with some decimal places, rounded as ROUND does.
func appendFixed(dst []byte, x float64, places int) []byte {
	const fewPlaces, smallEnough = 6, 1e6
	if x = math.Abs(x); places <= fewPlaces && x < smallEnough {
		// The rounded number is a whole count of its last place, which prints far faster than a double.
		var buffer [16]byte
		digits := strconv.AppendInt(buffer[:0], int64(roundDouble(x, int64(places))*math.Pow10(places)+0.5), 10)
		return decimal{digits, len(digits) - places}.appendFixed(dst, places)
	}
	d := decimalOf(x)
	return d.rounded(d.point+places).appendFixed(dst, places)
}
