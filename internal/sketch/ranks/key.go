package ranks

import (
	"math"
	"math/bits"
	"slices"
	"sync"
)

// key is a number recoded so that integer order is numeric order.
type key uint64

func keyOf(v float64) key {
	b := math.Float64bits(v)
	return key(b ^ (uint64(int64(b)>>63) | 1<<63))
}

func (k key) value() float64 {
	return math.Float64frombits(uint64(k) ^ (uint64(int64(^k)>>63) | 1<<63))
}

const radixSortMinimum = 96

var scratchKeys = sync.Pool{New: func() any { return new([]key) }}

// sortKeys sorts by radix on the 24 leading bits of the keys' range, which nearly always tell them
// apart, and then sorts any runs that those bits leave tied.
func sortKeys(keys []key) {
	if len(keys) < radixSortMinimum {
		slices.Sort(keys)
		return
	}
	low, high := keys[0], keys[0]
	for _, k := range keys {
		low, high = min(low, k), max(high, k)
	}
	if low == high {
		return
	}
	shift := uint(max(0, bits.Len64(uint64(high-low))-24)) & 63
	var counts [3][256]uint32
	for _, k := range keys {
		prefix := (k - low) >> shift
		counts[0][uint8(prefix)]++
		counts[1][uint8(prefix>>8)]++
		counts[2][uint8(prefix>>16)]++
	}
	scratch := scratchKeys.Get().(*[]key)
	*scratch = append((*scratch)[:0], keys...)
	scatter(keys, *scratch, &counts[0], low, shift)
	scatter(*scratch, keys, &counts[1], low, shift+8)
	scatter(keys, *scratch, &counts[2], low, shift+16)
	scratchKeys.Put(scratch)

	for i := 1; i < len(keys); i++ {
		if keys[i] >= keys[i-1] {
			continue
		}
		prefix, start := (keys[i]-low)>>shift, i-1
		for start > 0 && (keys[start-1]-low)>>shift == prefix {
			start--
		}
		for i+1 < len(keys) && (keys[i+1]-low)>>shift == prefix {
			i++
		}
		sortKeys(keys[start : i+1])
	}
}

func scatter(dst, src []key, counts *[256]uint32, low key, shift uint) {
	var offset uint32
	for digit, count := range counts {
		counts[digit] = offset
		offset += count
	}
	for _, k := range src {
		next := &counts[uint8((k-low)>>(shift&63))]
		dst[*next] = k
		*next++
	}
}
