package order

import "math/bits"

// sortWords sorts rows by their words, keeping the order of equal ones. It splits on the highest bits that
// differ, so that the parts soon fit in the processor's cache.
func (s *sorter) sortWords(rows []uint32, words []uint64) {
	const mostInserted, digitBits = 40, 8
	if len(rows) <= mostInserted {
		insertionSort(rows, words)
		return
	}
	low, high, sorted := words[0], words[0], true
	for _, word := range words[1:] {
		sorted = sorted && word >= high
		low, high = min(low, word), max(high, word)
	}
	if sorted {
		return
	}
	shift := max(bits.Len64(high-low)-digitBits, 0)
	var ends [1 << digitBits]uint32
	for _, word := range words {
		ends[byte((word-low)>>shift)]++
	}
	total := uint32(0)
	for digit, count := range ends {
		ends[digit], total = total, total+count
	}
	for i, word := range words {
		end := &ends[byte((word-low)>>shift)]
		s.spareWords[*end], s.spareRows[*end] = word, rows[i]
		*end++
	}
	copy(words, s.spareWords)
	copy(rows, s.spareRows)
	if shift == 0 {
		return
	}
	from := uint32(0)
	for _, to := range ends {
		if to-from > 1 {
			s.sortWords(rows[from:to], words[from:to])
		}
		from = to
	}
}

func insertionSort(rows []uint32, words []uint64) {
	for i := 1; i < len(words); i++ {
		word, row, at := words[i], rows[i], i
		for ; at > 0 && words[at-1] > word; at-- {
			words[at], rows[at] = words[at-1], rows[at-1]
		}
		words[at], rows[at] = word, row
	}
}
