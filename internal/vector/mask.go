package vector

import (
	"iter"
	"math/bits"

	"github.com/ogham-db/ogham/internal/kernel"
)

// Mask is a set of rows: bit i%64 of word i/64 stands for row i. Bits past the last row are zero.
// Masks that are combined have the same length.
type Mask []uint64

// MaskWords returns the length of a mask over n rows.
func MaskWords(n int) int { return (n + 63) / 64 }

// Has reports whether the row is in the set.
func (m Mask) Has(row int) bool { return m[row>>6]&(1<<(row&63)) != 0 }

// Set adds a row.
func (m Mask) Set(row int) { m[row>>6] |= 1 << (row & 63) }

// Clear removes a row.
func (m Mask) Clear(row int) { m[row>>6] &^= 1 << (row & 63) }

// SetRange adds the rows from from up to, but not including, to.
func (m Mask) SetRange(from, to int) {
	for from < to {
		count := min(to-from, 64-from&63)
		m[from>>6] |= ^uint64(0) >> (64 - count) << (from & 63)
		from += count
	}
}

// Count returns the number of rows in the set.
func (m Mask) Count() int {
	count := 0
	for _, word := range m {
		count += bits.OnesCount64(word)
	}
	return count
}

// Any reports whether the set has a row.
func (m Mask) Any() bool {
	for _, word := range m {
		if word != 0 {
			return true
		}
	}
	return false
}

// And keeps only the rows that are in other too.
func (m Mask) And(other Mask) {
	for i, word := range other {
		m[i] &= word
	}
}

// Or adds the rows of other, which may be nil.
func (m Mask) Or(other Mask) {
	for i, word := range other {
		m[i] |= word
	}
}

// orAt adds the rows of another set, counting them from the given row.
func (m Mask) orAt(other Mask, at int) {
	m, shift := m[at>>6:], uint(at&63)
	for i, word := range other {
		if word<<shift != 0 {
			m[i] |= word << shift
		}
		if word>>(64-shift) != 0 {
			m[i+1] |= word >> (64 - shift)
		}
	}
}

// AndNot removes the rows of other, which may be nil.
func (m Mask) AndNot(other Mask) {
	for i, word := range other {
		m[i] &^= word
	}
}

// Invert turns a mask over n rows into its complement.
func (m Mask) Invert(n int) {
	for i := range m {
		m[i] = ^m[i]
	}
	if n&63 != 0 {
		m[len(m)-1] &= 1<<(n&63) - 1
	}
}

// All yields the rows in rising order.
func (m Mask) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range m {
			for ; word != 0; word &= word - 1 {
				if !yield(i<<6 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// Rows lists the rows in rising order.
func (m Mask) Rows(a *Arena) []uint32 {
	return m.rows(a, m.Count())
}

func (m Mask) rows(a *Arena, count int) []uint32 {
	const slack = 64 // lets the kernel write whole vectors to the end
	rows := a.Codes(count + slack)
	return rows[:kernel.Positions(rows, m):count]
}

// take returns the mask whose row i is m's row rows[i], or nil if that is empty.
func (m Mask) take(a *Arena, rows []uint32) Mask {
	if m == nil {
		return nil
	}
	taken := a.Mask(len(rows))
	kernel.MatchSet(taken, rows, m)
	return taken.orNil()
}

// slice returns the mask of a run of rows, or nil if that is empty.
func (m Mask) slice(a *Arena, from, to int) Mask {
	if m == nil {
		return nil
	}
	sliced, rest, shift := a.FullMask(to-from), m[from/64:], from%64
	for i := range sliced {
		word := rest[i] >> shift
		if i+1 < len(rest) {
			word |= rest[i+1] << (64 - shift)
		}
		sliced[i] &= word
	}
	return sliced.orNil()
}

func (m Mask) orNil() Mask {
	if !m.Any() {
		return nil
	}
	return m
}

// NullCodes returns the rows whose code is zero, or nil if there are none.
func NullCodes(a *Arena, codes []uint32) Mask {
	nulls := a.Mask(len(codes))
	kernel.MatchRange(nulls, codes, 0, 0)
	return nulls.orNil()
}

// SetAll adds the given rows, and is quickest when most are there already.
func (m Mask) SetAll(a *Arena, rows []uint32) {
	missing := a.Mask(len(rows))
	kernel.MatchSet(missing, rows, m)
	missing.Invert(len(rows))
	if selected := Select(missing); selected.Count > 0 {
		for _, row := range selected.Codes(a, rows) {
			m[row>>6] |= 1 << (row & 63)
		}
	}
}

// Grown returns the mask lengthened, if need be, to cover n rows.
func (m Mask) Grown(n int) Mask {
	return append(m, make(Mask, max(0, MaskWords(n)-len(m)))...)
}
