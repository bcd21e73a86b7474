package kernel

// Sum32 returns the sum of values.
func Sum32(values []uint32) uint64 {
	var sum uint64
	for _, value := range values {
		sum += uint64(value)
	}
	return sum
}

// SumDoubles returns the sum of values.
func SumDoubles(values []float64) float64 {
	var sum float64
	for _, value := range values {
		sum += value
	}
	return sum
}

// MinMax32 returns the least and greatest of values, which must not be empty.
func MinMax32(values []uint32) (low, high uint32) {
	return minMax(values, values[0], values[0])
}

// MinMaxLongs returns the least and greatest of values, which must not be empty.
func MinMaxLongs(values []int64) (low, high int64) {
	return minMax(values, values[0], values[0])
}

func minMax[T uint32 | int64](values []T, low, high T) (T, T) {
	for _, value := range values {
		low, high = min(low, value), max(high, value)
	}
	return low, high
}
