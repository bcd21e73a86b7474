package kernel

// Sum32 returns the sum of values.
func Sum32(values []uint32) uint64 {
	done, sum := sum32Vectors(values)
	for _, value := range values[done:] {
		sum += uint64(value)
	}
	return sum
}

// sumLanes is how many running sums SumDoubles keeps on every processor, so that the
// rounding does not depend on which server ran a query.
const sumLanes = 16

// SumDoubles returns the sum of values, added in a fixed order that is not left to right.
func SumDoubles(values []float64) float64 {
	var lanes [sumLanes]float64
	whole := len(values) &^ (sumLanes - 1)
	if sumDoublesVectors(values, &lanes) < whole {
		sumEightLanes(lanes[:8], values[:whole])
		sumEightLanes(lanes[8:], values[8:whole])
	}
	var sum float64
	for i := range 4 {
		sum += (lanes[i] + lanes[i+4]) + (lanes[i+8] + lanes[i+12])
	}
	for _, value := range values[whole:] {
		sum += value
	}
	return sum
}

// sumEightLanes does half of the lanes, as sixteen sums do not fit in amd64's registers.
func sumEightLanes(lanes, values []float64) {
	var a, b, c, d, e, f, g, h float64
	for i := 0; i < len(values); i += sumLanes {
		v := (*[8]float64)(values[i : i+8])
		a, b, c, d, e, f, g, h = a+v[0], b+v[1], c+v[2], d+v[3], e+v[4], f+v[5], g+v[6], h+v[7]
	}
	copy(lanes, []float64{a, b, c, d, e, f, g, h})
}

// MinMax32 returns the least and greatest of values, which must not be empty.
func MinMax32(values []uint32) (low, high uint32) {
	done, low, high := minMax32Vectors(values)
	return minMax(values, done, low, high)
}

// MinMaxLongs returns the least and greatest of values, which must not be empty.
func MinMaxLongs(values []int64) (low, high int64) {
	done, low, high := minMaxLongsVectors(values)
	return minMax(values, done, low, high)
}

// minMax widens low and high, which cover the first done values, to cover them all.
func minMax[T uint32 | int64](values []T, done int, low, high T) (T, T) {
	if done == 0 {
		low, high = values[0], values[0]
	}
	for _, value := range values[done:] {
		low, high = min(low, value), max(high, value)
	}
	return low, high
}
