package kernel

import "math/bits"

// MurmurLongs sets low[i] and high[i] to the 128-bit MurmurHash3 of the eight bytes of values[i].
// It is the general hash with its loops worked out for that length.
func MurmurLongs(low, high []uint64, values []int64, seed uint64) {
	low, high = low[:len(values)], high[:len(values)]
	for i := murmurLongsVectors(low, high, values, seed); i < len(values); i++ {
		start := seed ^ 8
		first := (start ^ bits.RotateLeft64(uint64(values[i])*0x87c37b91114253d5, 31)*0x4cf5ad432745937f) + start
		first, second := avalanche(first), avalanche(first+start)
		low[i], high[i] = first+second, first+2*second
	}
}

func avalanche(h uint64) uint64 {
	h = (h ^ h>>33) * 0xff51afd7ed558ccd
	h = (h ^ h>>33) * 0xc4ceb9fe1a85ec53
	return h ^ h>>33
}
