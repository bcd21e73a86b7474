package arrival

import (
	"math/bits"

	"github.com/ogham-db/ogham/internal/vector"
)

// The lengths of grams, in bytes.
const shortestGram, longGram, longestGram = 2, 4, 8

// gramIndex finds all of its grams in one pass over a text.
type gramIndex struct {
	ids   map[uint64][]uint64 // by gramOf
	sizes [longestGram + 1]int
	// filter has the hashes of the grams, and of the last few bytes of each. It is nil after a change.
	filter vector.Mask
}

// gramOf packs a gram into a word, with a mark above it where there is room.
func gramOf(text []byte) uint64 {
	gram := uint64(1)
	for _, b := range text {
		gram = gram<<8 | uint64(b)
	}
	return gram
}

// lastOf returns gramOf the last bytes in a word.
func lastOf(word uint64, size int) uint64 {
	mark := uint64(1) << (8 * size)
	return word&(mark-1) | mark
}

func (g *gramIndex) file(gram []byte, id uint64, change int) {
	g.sizes[len(gram)] += change
	g.filter = nil
	fileUnder(&g.ids, gramOf(gram), id, change)
}

// match adds a row for each gram in its text. No gram is shorter than least.
func (g *gramIndex) match(text []byte, least int, row uint32, passed candidates) {
	const mixer, spareBits = 0x9E3779B97F4A7C15, 7 // under one word in a hundred gets past the filter in vain
	if len(g.ids) == 0 {
		return
	}
	shift := uint(64-spareBits-bits.Len(uint(len(g.ids)))) & 63
	if g.filter == nil {
		g.filter = make(vector.Mask, vector.MaskWords(1<<(64-shift)))
		for gram := range g.ids {
			g.filter.Set(int(gram * mixer >> shift))
			g.filter.Set(int(lastOf(gram, least) * mixer >> shift))
		}
	}
	filter, mark, word := g.filter, uint64(1)<<(8*least), uint64(0)
	for _, b := range text {
		if word = word<<8 | uint64(b); !filter.Has(int((word&(mark-1) | mark) * mixer >> shift)) {
			continue
		}
		for size := least; size <= longestGram; size++ {
			if gram := lastOf(word, size); g.sizes[size] > 0 && filter.Has(int(gram*mixer>>shift)) {
				passed.add(g.ids[gram], row)
			}
		}
	}
}
