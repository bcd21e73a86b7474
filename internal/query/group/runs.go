package group

import (
	"math/bits"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/vector"
)

// inRuns returns the distinct keys and writes each row's position among them, if there are few and they come in
// long runs, as time buckets do. Comparing all rows with each is then far quicker than hashing. If not, it returns nil.
func inRuns(a *vector.Arena, positions []uint32, keys []int64) (distinct []int64) {
	const mostKeys, shortestRun = 12, 32
	if n := len(keys); n < 4*shortestRun || keys[n/4] != keys[n/4+shortestRun/2] && keys[n/2] != keys[n/2+shortestRun/2] {
		return nil
	}
	distinct = a.Longs(mostKeys)[:0]
	left, same := a.FullMask(len(keys)), a.Mask(len(keys))
	for word := 0; word < len(left); {
		if left[word] == 0 {
			word++
			continue
		}
		if len(distinct) == mostKeys || len(distinct) > 2+2*mostKeys*word/len(left) { // they will not last to the end
			return nil
		}
		key := keys[64*word+bits.TrailingZeros64(left[word])]
		kernel.MatchLongs(same[word:], keys[64*word:], key, key)
		fillWhere(positions[64*word:], same[word:], uint32(len(distinct)))
		left[word:].AndNot(same[word:])
		distinct = append(distinct, key)
	}
	return distinct
}

// fillWhere is quickest for long runs of rows.
func fillWhere(dst []uint32, rows vector.Mask, value uint32) {
	for i := 0; i < len(rows); i++ {
		from := i
		for i < len(rows) && rows[i] == ^uint64(0) {
			i++
		}
		if i > from {
			kernel.Fill32(dst[64*from:64*i], value)
		}
		if i < len(rows) {
			for word := rows[i]; word != 0; word &= word - 1 {
				dst[64*i+bits.TrailingZeros64(word)] = value
			}
		}
	}
}
