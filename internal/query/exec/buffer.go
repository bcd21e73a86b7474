package exec

import (
	"cmp"
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// rowBuffer keeps batches beyond the call that gave them. Stored values stay coded, so that they are only ever decoded
// for the rows that are still wanted in the end.
type rowBuffer struct {
	chunks    []chunk
	rows      int
	sizeBytes int64
}

type chunk struct {
	vector.Batch
	position uint64
}

func (b *rowBuffer) add(batch vector.Batch, position uint64) {
	kept := vector.Batch{Len: batch.Len, Columns: make([]*vector.Vector, len(batch.Columns))}
	for i, v := range batch.Columns {
		switch v.Domain.(type) { // decoding will add to these
		case vector.Lasting:
			kept.Columns[i], b.sizeBytes = v.CloneCoded(), b.sizeBytes+16*int64(v.Len)
		case *vector.Linear:
			kept.Columns[i], b.sizeBytes = v.CloneCoded(), b.sizeBytes+4*int64(v.Len)
		default:
			kept.Columns[i] = v.Clone()
		}
		b.sizeBytes += int64(kept.Columns[i].SizeBytes())
	}
	b.borrow(kept, position)
}

// borrow is add without a copy, for a batch that lasts until the buffer is drained.
func (b *rowBuffer) borrow(batch vector.Batch, position uint64) {
	b.chunks, b.rows = append(b.chunks, chunk{batch, position}), b.rows+batch.Len
}

// absorb moves another buffer's rows to this one.
func (b *rowBuffer) absorb(other *rowBuffer) {
	b.chunks, b.rows, b.sizeBytes = append(b.chunks, other.chunks...), b.rows+other.rows, b.sizeBytes+other.sizeBytes
	*other = rowBuffer{}
}

// arrange puts the rows in the order in which one worker would have made them.
func (b *rowBuffer) arrange() {
	slices.SortStableFunc(b.chunks, func(x, y chunk) int { return cmp.Compare(x.position, y.position) })
}

// column returns all rows of one column as a flat vector.
func (b *rowBuffer) column(position int, t types.Type) *vector.Vector {
	pieces := make([]*vector.Vector, len(b.chunks))
	for i, c := range b.chunks {
		pieces[i] = c.Columns[position]
	}
	return vector.Concat(nil, t, pieces)
}

// takeColumn is column, but removes it, so that its rows are not there twice.
func (b *rowBuffer) takeColumn(position int, t types.Type) *vector.Vector {
	column := b.column(position, t)
	for _, c := range b.chunks {
		c.Columns[position] = nil
	}
	return column
}

// drain empties the buffer into one flat batch.
func (b *rowBuffer) drain(columns []types.Type) vector.Batch {
	all := vector.Batch{Len: b.rows, Columns: make([]*vector.Vector, len(columns))}
	for i, t := range columns {
		all.Columns[i] = b.takeColumn(i, t)
	}
	*b = rowBuffer{}
	return all
}

// keep drops all but the given rows.
func (b *rowBuffer) keep(a *vector.Arena, rows []uint32) {
	wanted := make(vector.Mask, vector.MaskWords(b.rows))
	for _, row := range rows {
		wanted.Set(int(row))
	}
	rows = wanted.Rows(nil)
	chunks, start := b.chunks, uint32(0)
	*b = rowBuffer{}
	for _, c := range chunks {
		count, _ := slices.BinarySearch(rows, start+uint32(c.Len))
		for i := range count {
			rows[i] -= start
		}
		if count > 0 {
			b.add(c.Take(a, rows[:count]), c.position)
		}
		rows, start = rows[count:], start+uint32(c.Len)
	}
}

// boundsOf returns the least and greatest value of a column of whole numbers. If it has none, the first is the greater.
func (b *rowBuffer) boundsOf(a *vector.Arena, position int) [2]int64 {
	bounds := [2]int64{math.MaxInt64, math.MinInt64}
	for _, c := range b.chunks {
		v := c.Columns[position]
		if v.Type.Layout() != types.Longs {
			break
		}
		a.Reset()
		present := a.FullMask(v.Len)
		present.AndNot(v.NullMask(a))
		if selected := vector.Select(present); selected.Count > 0 {
			low, high := kernel.MinMaxLongs(v.Filter(a, &selected).Flatten(a).Longs)
			bounds = [2]int64{min(bounds[0], low), max(bounds[1], high)}
		}
	}
	return bounds
}
