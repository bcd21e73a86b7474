package elementary

import "math"

const (
	mantissaBits = 52
	// ln2High is short, so that multiples of it are exact.
	ln2High = 0x1.62e42feep-1
	ln2Low  = math.Ln2 - ln2High
	// The table of logarithms starts at three quarters, so that 1 is well inside it.
	firstPointBits = 0x3fe8 << 48
	// mostExponent keeps results, and their last bits, among the normal doubles.
	mostExponent = 660
)

var (
	powersOfTwo [steps]wide // 2^(i/steps); low is relative to high
	logarithms  [steps]struct {
		inverse float64 // of a point
		wide            // minus the logarithm of that; high is as short as ln2High
	}
)

func init() {
	exponential := func(x wide) wide { return series(x, [4]float64{1, 1, 1, 1}) }
	for i := range steps {
		power := exponential(sum(ln2High, ln2Low).times(wide{high: float64(i) / steps}))
		powersOfTwo[i] = wide{power.high, power.low / power.high}

		inverse := 1 / math.Float64frombits(firstPointBits+uint64(i)<<(mantissaBits-stepBits))
		high := math.Round(-math.Log(inverse)*(1<<32)) / (1 << 32)
		miss := exponential(wide{high: high}).times(wide{high: inverse}).plus(wide{high: -1}).high
		logarithms[i].inverse, logarithms[i].wide = inverse, wide{high, miss*miss/2 - miss}
	}
}

func isPositiveNormal(x float64) bool { return x >= 0x1p-1022 && x <= math.MaxFloat64 }

// logarithm takes a positive normal number as 2^k * point * (1 + r). The parts of its result may overlap a little.
func logarithm(x float64) wide {
	const stepShift = mantissaBits - stepBits
	bits := math.Float64bits(x)
	rounded := bits + 1<<(stepShift-1) - firstPointBits
	k, point := int64(rounded)>>mantissaBits, &logarithms[rounded>>stepShift%steps]
	ratio := product(math.Float64frombits(bits-uint64(k)<<mantissaBits), point.inverse)
	r := ratio.high - 1
	square, r2 := product(r, -r/2), r*r
	linear := sum(float64(k)*ln2High+point.high, r)
	quadratic := sum(linear.high, square.high)
	rest := r * r2 * (1.0/3 - r/4 + r2*(1.0/5-r*(1.0/6)+r2*(1.0/7-r/8)))
	return wide{quadratic.high, float64(k)*ln2Low + point.low + ratio.low*(1-r+r2) + linear.low + square.low + quadratic.low + rest}
}

// exponential takes a number of at most mostExponent as n * ln 2 / steps + r.
func exponential(x wide) float64 {
	n, bits := nearest(x.high * (steps / math.Ln2))
	r := x.high - n*(ln2High/steps) - n*(ln2Low/steps) + x.low
	point, r2 := &powersOfTwo[bits%steps], r*r
	scale := math.Float64frombits(math.Float64bits(point.high) + bits>>stepBits<<mantissaBits)
	return scale + scale*(point.low+r+r2*(1.0/2+r*(1.0/6)+r2*(1.0/24+r*(1.0/120))))
}

// Log sets dst[i] to the natural logarithm of src[i].
func Log(dst, src []float64) {
	for i, x := range src {
		if isPositiveNormal(x) {
			parts := logarithm(x)
			dst[i] = parts.high + parts.low
		} else {
			dst[i] = math.Log(x)
		}
	}
}

// Log10 is Log to base 10. It is exact at powers of ten, which math.Log10 is not.
func Log10(dst, src []float64) {
	const factor = 0x1.bcb7b1526e50ep-2
	for i, x := range src {
		if isPositiveNormal(x) {
			dst[i] = logarithm(x).times(wide{factor, math.Log10E - factor}).high
		} else {
			dst[i] = math.Log10(x)
		}
	}
}

// Exp sets dst[i] to e to the power src[i].
func Exp(dst, src []float64) {
	for i, x := range src {
		if math.Abs(x) <= mostExponent {
			dst[i] = exponential(wide{high: x})
		} else {
			dst[i] = math.Exp(x)
		}
	}
}

// Pow sets dst[i] to x[i] to the power y[i].
func Pow(dst, x, y []float64) {
	// Two short loops let the processor overlap more rows than one long one does.
	var exponents [64]wide
	for len(dst) > 0 {
		n := min(len(dst), len(exponents))
		for i, base := range x[:n] {
			if exponents[i].high = math.Inf(1); isPositiveNormal(base) && y[i] != 2 && y[i] != 0.5 {
				exponents[i] = logarithm(base).times(wide{high: y[i]})
			}
		}
		for i, exponent := range exponents[:n] {
			switch {
			case math.Abs(exponent.high) <= mostExponent:
				dst[i] = exponential(exponent)
			case y[i] == 2:
				dst[i] = x[i] * x[i]
			default:
				dst[i] = unusualPower(x[i], y[i])
			}
		}
		dst, x, y = dst[n:], x[n:], y[n:]
	}
}

// unusualPower keeps whole powers of a negative number the same size as those of its magnitude.
func unusualPower(x, y float64) float64 {
	if !isPositiveNormal(-x) || y != math.Trunc(y) {
		return math.Pow(x, y)
	}
	exponent := logarithm(-x).times(wide{high: y})
	switch {
	case !(math.Abs(exponent.high) <= mostExponent):
		return math.Pow(x, y)
	case y/2 != math.Trunc(y/2):
		return -exponential(exponent)
	}
	return exponential(exponent)
}
