package kernel

import "math"

// Fill32 sets every element of dst to value.
func Fill32(dst []uint32, value uint32) {
	fill(dst[fill32Vectors(dst, value):], value)
}

// Fill64 sets every element of dst to value.
func Fill64[T int64 | float64](dst []T, value T) {
	fill(dst[fill64Vectors(asWords(dst), asWords([]T{value})[0]):], value)
}

// fill writes a few elements and then doubles them with copy, which is vectorised everywhere.
func fill[T uint32 | int64 | float64](dst []T, value T) {
	done := min(len(dst), 16)
	for i := range dst[:done] {
		dst[i] = value
	}
	for done < len(dst) {
		done += copy(dst[done:], dst[:done])
	}
}

// MulAdd sets dst[i] to a[i]*factor + b[i].
func MulAdd(dst, a []uint32, factor uint32, b []uint32) {
	done := mulAddVectors(dst, a[:len(dst)], factor, b[:len(dst)])
	dst, a, b = dst[done:], a[done:len(dst)], b[done:len(dst)]
	for i := range dst {
		dst[i] = a[i]*factor + b[i]
	}
}

// MulAddConstant sets dst[i] to a[i]*factor + addend.
func MulAddConstant(dst, a []uint32, factor, addend uint32) {
	done := mulAddConstantVectors(dst, a[:len(dst)], factor, addend)
	dst, a = dst[done:], a[done:len(dst)]
	for i := range dst {
		dst[i] = a[i]*factor + addend
	}
}

// PrefixSum replaces each value with start plus the sum of the values up to and including it.
func PrefixSum(values []uint32, start uint32) {
	if done := prefixSumVectors(values, start); done > 0 {
		start, values = values[done-1], values[done:]
	}
	for i, value := range values {
		start += value
		values[i] = start
	}
}

// WidenLongs sets dst[i] to base + codes[i].
func WidenLongs(dst []int64, codes []uint32, base int64) {
	done := widenLongsVectors(dst, codes[:len(dst)], base)
	dst, codes = dst[done:], codes[done:len(dst)]
	for i := range dst {
		dst[i] = base + int64(codes[i])
	}
}

// WidenDecimals sets dst[i] to float64(base+codes[i]) / divisor. Each sum must be below
// 2^53 in magnitude.
func WidenDecimals(dst []float64, codes []uint32, base int64, divisor float64) {
	done := widenDecimalsVectors(dst, codes[:len(dst)], base, divisor)
	dst, codes = dst[done:], codes[done:len(dst)]
	if divisor == 1 {
		for i := range dst {
			dst[i] = float64(base + int64(codes[i]))
		}
		return
	}
	for i := range dst {
		dst[i] = float64(base+int64(codes[i])) / divisor
	}
}

// LongsToDoubles sets dst[i] to float64(values[i]).
func LongsToDoubles(dst []float64, values []int64) {
	done := longsToDoublesVectors(dst, values[:len(dst)])
	dst, values = dst[done:], values[done:len(dst)]
	for i := range dst {
		dst[i] = float64(values[i])
	}
}

// AddDoubles sets dst[i] to a[i] + b[i].
func AddDoubles(dst, a, b []float64) {
	done := addDoublesVectors(dst, a[:len(dst)], b[:len(dst)])
	dst, a, b = dst[done:], a[done:len(dst)], b[done:len(dst)]
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

// SubtractDoubles sets dst[i] to a[i] - b[i].
func SubtractDoubles(dst, a, b []float64) {
	done := subtractDoublesVectors(dst, a[:len(dst)], b[:len(dst)])
	dst, a, b = dst[done:], a[done:len(dst)], b[done:len(dst)]
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

// MultiplyDoubles sets dst[i] to a[i] * b[i].
func MultiplyDoubles(dst, a, b []float64) {
	done := multiplyDoublesVectors(dst, a[:len(dst)], b[:len(dst)])
	dst, a, b = dst[done:], a[done:len(dst)], b[done:len(dst)]
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

// DivideDoubles sets dst[i] to a[i] / b[i].
func DivideDoubles(dst, a, b []float64) {
	done := divideDoublesVectors(dst, a[:len(dst)], b[:len(dst)])
	dst, a, b = dst[done:], a[done:len(dst)], b[done:len(dst)]
	for i := range dst {
		dst[i] = a[i] / b[i]
	}
}

// SquareRoots sets dst[i] to the square root of values[i].
func SquareRoots(dst, values []float64) {
	done := squareRootsVectors(dst, values[:len(dst)])
	dst, values = dst[done:], values[done:len(dst)]
	for i := range dst {
		dst[i] = math.Sqrt(values[i])
	}
}
