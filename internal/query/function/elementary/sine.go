package elementary

import "math"

const (
	piHigh   = 0x1.921fb54442d18p1
	piMiddle = 0x1.1a62633145c07p-53
	piLow    = math.Pi - piHigh - piMiddle

	quarterTurn = steps / 2
	wholeTurn   = 2 * steps
	mostAngle   = 1 << 30
)

var sines [wholeTurn]wide // of i * π / steps

func init() {
	for i := 1; i <= quarterTurn; i++ {
		sine := series(wide{piHigh, piMiddle}.times(wide{high: float64(i) / steps}), [4]float64{0, 1, 0, -1})
		sines[i], sines[steps-i], sines[steps+i], sines[wholeTurn-i] = sine, sine, sine.negated(), sine.negated()
	}
}

// Sin sets dst[i] to the sine of src[i].
func Sin(dst, src []float64) { shiftedSines(dst, src, 0, math.Sin) }

// Cos sets dst[i] to the cosine of src[i].
func Cos(dst, src []float64) { shiftedSines(dst, src, quarterTurn, math.Cos) }

// shiftedSines takes each angle as n * π / steps + r, and adds phase to n.
func shiftedSines(dst, src []float64, phase uint64, unusual func(float64) float64) {
	for i, x := range src {
		if !(math.Abs(x) < mostAngle) || x == 0 {
			dst[i] = unusual(x)
			continue
		}
		n, bits := nearest(x * (steps / math.Pi))
		middle := product(n, -piMiddle/steps)
		rest := sum(math.FMA(n, -piHigh/steps, x), middle.high)
		r, rLow := rest.high, rest.low+middle.low-n*(piLow/steps)
		sine, cosine, r2 := &sines[(bits+phase)%wholeTurn], &sines[(bits+phase+quarterTurn)%wholeTurn], r*r
		sineRest := r * r2 * (-1.0/6 + r2*(1.0/120-r2*(1.0/5040)))
		cosineRest := r2 * (-1.0/2 + r2*(1.0/24-r2*(1.0/720)))
		high := math.FMA(cosine.high, r, sine.high)
		low := math.FMA(cosine.high, r, sine.high-high) + sine.low + cosine.low*r
		dst[i] = high + (low + cosine.high*(rLow+sineRest) + sine.high*cosineRest)
	}
}
