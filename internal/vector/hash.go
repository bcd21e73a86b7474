package vector

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/ogham-db/ogham/internal/types"
)

// HashLong spreads a long's bits over the whole result.
func HashLong(value int64) uint64 {
	high, low := bits.Mul64(uint64(value)^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
	return high ^ low
}

// HashRows returns a hash of each row's values, the same whatever form the columns have. Another seed gives
// unrelated hashes.
func HashRows(a *Arena, rows int, columns []*Vector, seed int64) []int64 {
	const nullHash = 0x6e756c6c
	hashes := a.Longs(rows)
	for row := range hashes {
		hashes[row] = seed
	}
	var text []byte
	for _, v := range columns {
		v = v.Flatten(a)
		layout := v.Type.Layout()
		for row := range hashes {
			var word int64
			switch {
			case v.IsNull(row):
				word = nullHash
			case layout == types.Longs:
				word = v.Longs[row]
			case layout == types.Doubles:
				word = types.SortKey(v.Doubles[row])
			case layout == types.Strings:
				word = int64(xxh3.HashString(v.Strings[row]))
			default:
				text = types.AppendKey(text[:0], v.Value(row))
				word = int64(xxh3.Hash(text))
			}
			hashes[row] = int64(HashLong(int64(HashLong(hashes[row])) ^ word))
		}
	}
	return hashes
}
