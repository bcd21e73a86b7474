package elementary

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

const precision = 256

func exactly(x float64) *big.Float { return big.NewFloat(x).SetPrec(precision) }

// rotate returns e^(re + i im), by a series for a tiny part of the argument that is then squared.
func rotate(re, im *big.Float) (x, y *big.Float) {
	const halvings = 48
	multiply := func(a, b, c, d *big.Float) (_, _ *big.Float) {
		times := func(p, q *big.Float) *big.Float { return exactly(0).Mul(p, q) }
		return exactly(0).Sub(times(a, c), times(b, d)), exactly(0).Add(times(a, d), times(b, c))
	}
	x, y = exactly(1), exactly(0)
	for n := 10.0; n > 0; n-- {
		divisor := exactly(n * (1 << halvings))
		x, y = multiply(x, y, exactly(0).Quo(re, divisor), exactly(0).Quo(im, divisor))
		x.Add(x, exactly(1))
	}
	for range halvings {
		x, y = multiply(x, y, x, y)
	}
	return x, y
}

func exactExp(x *big.Float) *big.Float {
	result, _ := rotate(x, exactly(0))
	return result
}

// exactLog improves on math.Log by Newton's method.
func exactLog(x float64) *big.Float {
	y := exactly(math.Log(x))
	for range 2 {
		y.Add(y, exactly(0).Sub(exactly(0).Quo(exactly(x), exactExp(y)), exactly(1)))
	}
	return y
}

func one(f func(dst, src []float64), x float64) float64 {
	values := []float64{x}
	f(values, values)
	return values[0]
}

func pow(x, y float64) float64 {
	return one(func(dst, src []float64) { Pow(dst, src, []float64{y}) }, x)
}

func TestResultsAreNearlyTheNearestDouble(t *testing.T) {
	check := func(name string, x, got float64, want *big.Float) {
		miss, _ := exactly(0).Sub(exactly(got), want).Float64()
		if ulps := math.Abs(miss) / (math.Nextafter(math.Abs(got), math.Inf(1)) - math.Abs(got)); !(ulps < 0.56) {
			t.Errorf("%s(%v) = %v, which is %.2f units in the last place off", name, x, got, ulps)
		}
	}
	random, ln10 := rand.New(rand.NewPCG(1, 2)), exactLog(10)
	for i := range 450 {
		spread := math.Ldexp(2*random.Float64()-1, random.IntN(20)-10)
		check("Exp", spread, one(Exp, spread), exactExp(exactly(spread)))

		x := math.Exp(spread)
		log, y := exactLog(x), (2*random.Float64()-1)*[]float64{1, 600 / spread}[i%2]
		check("Log", x, one(Log, x), log)
		check("Log10", x, one(Log10, x), exactly(0).Quo(log, ln10))
		check("Pow", x, pow(x, y), exactExp(exactly(0).Mul(log, exactly(y))))

		angle := []float64{spread, spread * 1e6, float64(i) * math.Pi / 2}[i%3]
		cosine, sine := rotate(exactly(0), exactly(angle))
		check("Sin", angle, one(Sin, angle), sine)
		check("Cos", angle, one(Cos, angle), cosine)
	}
}

func TestExactResults(t *testing.T) {
	for n := -300; n <= 300; n++ {
		if got := one(Log10, math.Pow10(n)); got != float64(n) {
			t.Errorf("Log10(1e%d) = %v", n, got)
		}
	}
	for base := -99.0; base < 100; base++ {
		for n, want := 0.0, 1.0; n < 60 && math.Abs(want) < 1<<53; n, want = n+1, want*base {
			if got := pow(base, n); got != want {
				t.Errorf("Pow(%v, %v) = %v, want %v", base, n, got, want)
			}
		}
	}
}

func TestUnusualArgumentsGiveWhatMathGives(t *testing.T) {
	unusual := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 5e-324, math.MaxFloat64, -math.MaxFloat64}
	check := func(name string, x, got, want float64) {
		if math.Float64bits(got) != math.Float64bits(want) && !(math.IsNaN(got) && math.IsNaN(want)) {
			t.Errorf("%s(%v) = %v, want %v", name, x, got, want)
		}
	}
	for _, x := range unusual {
		check("Log", x, one(Log, x), math.Log(x))
		check("Exp", x, one(Exp, x), math.Exp(x))
		check("Sin", x, one(Sin, x), math.Sin(x))
		check("Cos", x, one(Cos, x), math.Cos(x))
		for _, y := range append(unusual, 1, -1, 2, 0.5, -3) {
			check("Pow", x, pow(x, y), math.Pow(x, y))
			check("Pow to", x, pow(y, x), math.Pow(y, x))
		}
	}
}
