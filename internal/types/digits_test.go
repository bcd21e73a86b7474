package types

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestAppendLongAgreesWithStrconv(t *testing.T) {
	random, values := rand.New(rand.NewPCG(1, 2)), []int64{math.MinInt64, math.MaxInt64}
	for power := int64(1); power <= math.MaxInt64/10; power *= 10 {
		values = append(values, power-1, power, -power, 10*power)
	}
	for range 2000 {
		values = append(values, int64(random.Uint64())>>random.IntN(64))
	}
	for _, value := range values {
		if got := string(AppendLong([]byte("x"), value)); got != "x"+strconv.FormatInt(value, 10) {
			t.Errorf("%d gives %s", value, got)
		}
	}
}

func TestShortDecimalsPrintInTheirShortestForm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		value := float64(1000+random.Int64N(1e13-1000)>>random.IntN(40)) / 1e6
		value = math.Copysign(math.Round(value*1e4)/1e4, random.NormFloat64())
		for _, value := range []float64{value, math.Ceil(math.Abs(value) / 2), math.Nextafter(value, 2*value)} {
			want := strconv.FormatFloat(value, 'f', -1, 64)
			if value == math.Trunc(value) {
				want += ".0"
			}
			if got := string(AppendDouble(nil, value, 64)); got != want {
				t.Errorf("%s prints as %s", want, got)
			}
		}
	}
}
