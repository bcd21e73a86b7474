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
