package kernel

import "math/bits"

// MatchPacked marks which of n packed values lie in [low, high].
func MatchPacked(mask []uint64, src []byte, n, width int, low, high uint32) {
	mask = mask[:maskWords(n)]
	high = min(high, widthMask(width))
	if low > high {
		clear(mask)
		return
	}
	row := 0
	if width > 0 {
		src = src[:PackedSize(n, width)+PackPadding]
		row = matchPackedVectors(mask, src, n, width, low, high-low, &layouts[width])
	}
	if row < n {
		unpackAndMatch(mask[row/64:], src[row/8*width:], n-row, width, low, high)
	}
}

func unpackAndMatch(mask []uint64, src []byte, n, width int, low, high uint32) {
	var buffer [256]uint32
	for row := 0; row < n; row += len(buffer) {
		values := buffer[:min(len(buffer), n-row)]
		Unpack(values, src[row/8*width:], width, 0)
		MatchRange(mask[row/64:], values, low, high)
	}
}

// MatchRange marks the values in [low, high].
func MatchRange(mask []uint64, values []uint32, low, high uint32) {
	mask = mask[:maskWords(len(values))]
	if low > high {
		clear(mask)
		return
	}
	done := matchRangeVectors(mask, values, low, high-low)
	matchSpan(mask[done/64:], values[done:], low, uint64(high-low))
}

// MatchLongs marks the values in [low, high].
func MatchLongs(mask []uint64, values []int64, low, high int64) {
	mask = mask[:maskWords(len(values))]
	if low > high {
		clear(mask)
		return
	}
	done := matchLongsVectors(mask, values, low, high-low)
	matchSpan(mask[done/64:], values[done:], low, uint64(high-low))
}

// matchSpan marks the values at most span above low. One unsigned comparison tests both
// ends, and its borrow is shifted into the word, last row first.
func matchSpan[T uint32 | int64](mask []uint64, values []T, low T, span uint64) {
	for w := range mask {
		rows := values[w*64 : min(w*64+64, len(values))]
		misses := ^uint64(0)
		i := len(rows)
		for ; i >= 8; i -= 8 {
			v := (*[8]T)(rows[i-8 : i])
			misses = pushAbove(misses, uint64(v[7]-low), span)
			misses = pushAbove(misses, uint64(v[6]-low), span)
			misses = pushAbove(misses, uint64(v[5]-low), span)
			misses = pushAbove(misses, uint64(v[4]-low), span)
			misses = pushAbove(misses, uint64(v[3]-low), span)
			misses = pushAbove(misses, uint64(v[2]-low), span)
			misses = pushAbove(misses, uint64(v[1]-low), span)
			misses = pushAbove(misses, uint64(v[0]-low), span)
		}
		for ; i > 0; i-- {
			misses = pushAbove(misses, uint64(rows[i-1]-low), span)
		}
		mask[w] = ^misses
	}
}

func pushAbove(word, value, limit uint64) uint64 {
	_, above := bits.Sub64(limit, value, 0)
	word, _ = bits.Add64(word, word, above)
	return word
}

// MatchDoubles marks the values in [low, high]. NaN never matches.
func MatchDoubles(mask []uint64, values []float64, low, high float64) {
	mask = mask[:maskWords(len(values))]
	for w := matchDoublesVectors(mask, values, low, high) / 64; w < len(mask); w++ {
		rows := values[w*64 : min(w*64+64, len(values))]
		var word uint64
		for i := len(rows) - 1; i >= 0; i-- {
			word = word*2 + bit(rows[i] >= low)&bit(rows[i] <= high)
		}
		mask[w] = word
	}
}

// MatchSet marks the values whose bit is set in set, which must cover them all.
func MatchSet(mask []uint64, values []uint32, set []uint64) {
	mask = mask[:maskWords(len(values))]
	for w := matchSetVectors(mask, values, set) / 64; w < len(mask); w++ {
		rows := values[w*64 : min(w*64+64, len(values))]
		var word uint64
		for i := len(rows) - 1; i >= 0; i-- {
			word = word*2 + bit(set[rows[i]/64]&(1<<(rows[i]%64)) != 0)
		}
		mask[w] = word
	}
}

// bit compiles to a flag read, not a branch.
func bit(condition bool) uint64 {
	if condition {
		return 1
	}
	return 0
}
