package kernel

import "math/bits"

// The arithmetic kernels here report whether every result is surely right. If not, what dst holds is arbitrary,
// and the caller must look at the rows one by one; it cannot do that if dst was one of the inputs.

// AddLongs sets dst[i] to a[i] + b[i].
func AddLongs(dst, a, b []int64) (sure bool) {
	dst, a, b = afterVectors(addLongsVectors, dst, a, b)
	var overflow int64
	for i := range dst {
		sum := a[i] + b[i]
		overflow |= (a[i] ^ sum) & (b[i] ^ sum)
		dst[i] = sum
	}
	return overflow >= 0
}

// afterVectors runs a routine, and returns the rows that it leaves.
func afterVectors(routine func(dst, a, b []int64) int, dst, a, b []int64) (_, _, _ []int64) {
	done := routine(dst, a[:len(dst)], b[:len(dst)])
	return dst[done:], a[done:len(dst)], b[done:len(dst)]
}

// SubtractLongs sets dst[i] to a[i] - b[i].
func SubtractLongs(dst, a, b []int64) (sure bool) {
	dst, a, b = afterVectors(subtractLongsVectors, dst, a, b)
	var overflow int64
	for i := range dst {
		difference := a[i] - b[i]
		overflow |= (a[i] ^ b[i]) & (a[i] ^ difference)
		dst[i] = difference
	}
	return overflow >= 0
}

// MultiplyLongs sets dst[i] to a[i] * b[i].
func MultiplyLongs(dst, a, b []int64) (sure bool) {
	dst, a, b = afterVectors(multiplyLongsVectors, dst, a, b)
	var aBits, bBits int64
	for i := range dst {
		left, right := a[i], b[i]
		aBits |= left ^ left>>63
		bBits |= right ^ right>>63
		dst[i] = left * right
	}
	return bits.Len64(uint64(aBits))+bits.Len64(uint64(bBits)) < 63
}

// quotient divides by a positive number. Many processors divide 32-bit numbers several times faster.
func quotient(x, y int64) int64 {
	if uint64(x|y)>>32 == 0 {
		return int64(uint32(x) / uint32(y))
	}
	return x / y
}

// DivideLongs sets dst[i] to a[i] / b[i]. It is only sure of positive divisors.
func DivideLongs(dst, a, b []int64) (sure bool) {
	dst, a, b = afterVectors(divideLongsVectors, dst, a, b)
	for i := range dst {
		if b[i] <= 0 {
			return false
		}
		dst[i] = quotient(a[i], b[i])
	}
	return true
}

// ModuloLongs sets dst[i] to a[i] % b[i]. It is only sure of positive divisors.
func ModuloLongs(dst, a, b []int64) (sure bool) {
	dst, a, b = afterVectors(moduloLongsVectors, dst, a, b)
	for i := range dst {
		if b[i] <= 0 {
			return false
		}
		dst[i] = a[i] - quotient(a[i], b[i])*b[i]
	}
	return true
}

// AndLongs sets dst[i] to a[i] & b[i].
func AndLongs(dst, a, b []int64) {
	dst, a, b = afterVectors(andLongsVectors, dst, a, b)
	for i := range dst {
		dst[i] = a[i] & b[i]
	}
}

// OrLongs sets dst[i] to a[i] | b[i].
func OrLongs(dst, a, b []int64) {
	dst, a, b = afterVectors(orLongsVectors, dst, a, b)
	for i := range dst {
		dst[i] = a[i] | b[i]
	}
}

// XorLongs sets dst[i] to a[i] ^ b[i].
func XorLongs(dst, a, b []int64) {
	dst, a, b = afterVectors(xorLongsVectors, dst, a, b)
	for i := range dst {
		dst[i] = a[i] ^ b[i]
	}
}

// JoinHalves sets dst[i] to base plus the number that has the given halves, shifted left by less than 64.
func JoinHalves(dst []int64, low, high []uint32, base int64, shift int) {
	done := joinHalvesVectors(dst, low[:len(dst)], high[:len(dst)], base, uint64(shift&63))
	dst, low, high = dst[done:], low[done:len(dst)], high[done:len(dst)]
	for i := range dst {
		dst[i] = base + (int64(high[i])<<32|int64(low[i]))<<(shift&63)
	}
}
