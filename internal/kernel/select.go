package kernel

import "math/bits"

// Positions writes the row numbers of the set bits to dst, which must have room for them,
// and returns their count. The rest of dst may be overwritten.
func Positions(dst []uint32, mask []uint64) int {
	done, count := positionsVectors(dst, mask)
	for w := done / 64; w < len(mask); w++ {
		for word := mask[w]; word != 0; word &= word - 1 {
			dst[count] = uint32(w*64 + bits.TrailingZeros64(word))
			count++
		}
	}
	return count
}

// Compress32 copies the marked rows of src to the front of dst and returns their count.
// dst is at least as long as src, and may be src; dst[count:len(src)] may be overwritten.
func Compress32(dst, src []uint32, mask []uint64) int {
	dst, mask = dst[:len(src)], mask[:maskWords(len(src))]
	done, count := compress32Vectors(dst, src, mask)
	return count + compress(dst[count:], src[done:], mask[done/64:])
}

// Compress64 is Compress32 for longs and doubles.
func Compress64[T int64 | float64](dst, src []T, mask []uint64) int {
	dst, mask = dst[:len(src)], mask[:maskWords(len(src))]
	done, count := compress64Vectors(asWords(dst), asWords(src), mask)
	return count + compress(dst[count:], src[done:], mask[done/64:])
}

func compress[T uint32 | int64 | float64](dst, src []T, mask []uint64) int {
	count := 0
	for w, word := range mask {
		rows := src[w*64:]
		if word = firstBits(word, len(rows)); word == ^uint64(0) {
			count += copy(dst[count:], rows[:64])
			continue
		}
		for ; word != 0; word &= word - 1 {
			dst[count] = rows[bits.TrailingZeros64(word)]
			count++
		}
	}
	return count
}

// Blend64 copies the marked rows of src over the same rows of dst.
func Blend64[T int64 | float64](dst, src []T, mask []uint64) {
	src, mask = src[:len(dst)], mask[:maskWords(len(dst))]
	for w := blend64Vectors(asWords(dst), asWords(src), mask) / 64; w < len(mask); w++ {
		for word := firstBits(mask[w], len(dst)-w*64); word != 0; word &= word - 1 {
			row := w*64 + bits.TrailingZeros64(word)
			dst[row] = src[row]
		}
	}
}

// firstBits clears all but the lowest n bits of word; n may exceed 64.
func firstBits(word uint64, n int) uint64 { return word & (1<<uint(n) - 1) }

// Gather32 sets dst[i] to table[index[i]] for each index, which must be in range.
// dst may be index.
func Gather32(dst, table, index []uint32) {
	PrefetchAt(table, index)
	done := gather32Vectors(dst[:len(index)], table, index)
	gather(dst[done:len(index)], table, index[done:])
}

// Gather64 is Gather32 for longs and doubles.
func Gather64[T int64 | float64](dst, table []T, index []uint32) {
	PrefetchAt(table, index)
	done := gather64Vectors(asWords(dst[:len(index)]), asWords(table), index)
	gather(dst[done:len(index)], table, index[done:])
}

func gather[T uint32 | int64 | float64](dst, table []T, index []uint32) {
	dst = dst[:len(index)]
	for i, at := range index {
		dst[i] = table[at]
	}
}
