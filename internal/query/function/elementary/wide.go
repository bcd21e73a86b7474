// Package elementary computes logarithms, powers and sines several times faster than package math.
//
// Each function looks up a nearby point in a small table and corrects for the rest with a short series, carrying
// extra bits so that the result is nearly always the nearest double, and never a whole unit in the last place off.
// Nothing branches on an ordinary argument; zeros, infinities and extremes are left to package math.
package elementary

import "math"

// wide is a number of about 100 bits: a double, and what rounding to it left out.
type wide struct{ high, low float64 }

// sum adds without loss. The first term has no bit below the last place of the second, as when it is the larger.
func sum(larger, smaller float64) wide {
	high := larger + smaller
	return wide{high, larger - high + smaller}
}

// product multiplies without loss.
func product(x, y float64) wide {
	high := float64(x * y) // the conversion keeps the compiler from fusing it with a later addition
	return wide{high, math.FMA(x, y, -high)}
}

func (w wide) negated() wide { return wide{-w.high, -w.low} }

func (w wide) plus(v wide) wide {
	if math.Abs(w.high) < math.Abs(v.high) {
		w, v = v, w
	}
	highs := sum(w.high, v.high)
	return sum(highs.high, highs.low+w.low+v.low)
}

func (w wide) times(v wide) wide {
	highs := product(w.high, v.high)
	return sum(highs.high, highs.low+w.high*v.low+w.low*v.high)
}

func (w wide) over(divisor float64) wide {
	high := w.high / divisor
	return sum(high, (math.FMA(-high, divisor, w.high)+w.low)/divisor)
}

// series returns the sum of weights[n%4] * x^n / n!, which the tables are made from. The argument is below 2.
func series(x wide, weights [4]float64) (total wide) {
	const terms = 36
	term := wide{high: 1}
	for n := range terms {
		total = total.plus(term.times(wide{high: weights[n%4]}))
		term = term.times(x).over(float64(n + 1))
	}
	return total
}

// Tables have this many steps for each doubling, or for half a turn.
const (
	stepBits = 7
	steps    = 1 << stepBits
)

// nearest rounds a number far below 2^51, whose fraction an addition pushes out of the double.
func nearest(x float64) (whole float64, bits uint64) {
	const shift = 3 << 51
	shifted := x + shift
	return shifted - shift, math.Float64bits(shifted)
}
