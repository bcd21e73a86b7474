package segment

import (
	"runtime"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
	"github.com/ogham-db/ogham/segment/index"
)

// stored is a part opened for reading: the same streams, whether they lie in a builder or in a file.
// Whatever reads them keeps it alive until done, since its owner holds a file's mapping.
type stored struct {
	kind
	rows int

	lengths encoding.Codes // of lists, plus one
	starts  []uint32       // for each block of lengths, the number of elements before it

	// The values, or the elements of lists, are numbers, or else codes in a domain. Marks have no domain.
	numbers encoding.Numbers
	codes   encoding.Codes
	domain  vector.Domain

	bitmaps func() (*index.Bitmaps, error) // nil if there is no index
	locator index.Lazy[*index.Blocks]
	damaged func() error
	owner   any

	column Column // nil for marks
}

// withColumn completes s.
func (s *stored) withColumn() *stored {
	switch {
	case s.storage() == storeMarks:
	case s.storage() == storeBoxed:
		s.column = &boxedColumn{s}
	case s.hasLengths():
		s.column = &listColumn{s}
	case s.domain == nil:
		s.column = &numberColumn{s}
	case s.bitmaps == nil:
		s.column = &codedColumn{s}
	default:
		s.column = &indexedColumn{codedColumn{s}}
	}
	return s
}

// Type implements Column.
func (s *stored) Type() types.Type { return s.readType() }

func (s *stored) isNumbers() bool { return s.storage() == storeNumbers && s.domain == nil }

// rowStream returns the stream that has a value for each row that is not null.
func (s *stored) rowStream() *encoding.Stream {
	switch {
	case s.hasLengths():
		return &s.lengths.Stream
	case s.isNumbers():
		return &s.numbers.Stream
	}
	return &s.codes.Stream
}

// present returns the rows of a block that are not null, or nil if there are none.
func (s *stored) present(a *vector.Arena, block int) vector.Mask {
	defer runtime.KeepAlive(s)
	switch {
	case s.hasLengths():
		return s.lengths.Present(a, block)
	case s.isNumbers():
		return s.numbers.Present(a, block)
	}
	return s.codes.Present(a, block)
}

func selectedRows(rows, block int, selected *vector.Selection) int {
	if selected != nil {
		return selected.Count
	}
	return min(vector.BatchRows, rows-block*vector.BatchRows)
}

type codedColumn struct{ *stored }

func (c *codedColumn) Domain() vector.Domain { return c.domain }

func (c *codedColumn) CodeRange(block int) (low, high uint32) { return c.codes.Range(block) }

func (c *codedColumn) Match(a *vector.Arena, dst vector.Mask, block int, low, high uint32) {
	c.codes.Match(a, dst, block, low, high)
	runtime.KeepAlive(c)
}

// Read returns codes even for a constant block, so that a consumer stays on one path through the whole column.
func (c *codedColumn) Read(a *vector.Arena, block int, selected *vector.Selection) *vector.Vector {
	v := a.Coded(c.domain, c.codes.Read(a, block, selected))
	v.Low, v.High = c.codes.Range(block)
	v.Expected = c.rows * v.Len / c.codes.BlockRows(block)
	return v
}

type indexedColumn struct{ codedColumn }

func (c *indexedColumn) RowsWith(low, high uint32) (vector.Mask, error) {
	defer runtime.KeepAlive(c)
	bitmaps, err := c.bitmaps()
	if err != nil {
		return nil, err
	}
	rows, ok := bitmaps.RowsWith(low, high)
	if !ok {
		return nil, c.damaged()
	}
	return rows, nil
}

type numberColumn struct{ *stored }

func (c *numberColumn) Range(block int) (low, high int64, hasNulls bool) {
	return c.numbers.Range(block)
}

func (c *numberColumn) Read(a *vector.Arena, block int, selected *vector.Selection) *vector.Vector {
	defer runtime.KeepAlive(c)
	return c.numbers.Read(a, block, selected)
}
