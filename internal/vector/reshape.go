package vector

import (
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
)

// Flatten returns the same rows as a flat vector: v itself if it is one. The elements of a list keep their form.
func (v *Vector) Flatten(a *Arena) *Vector {
	switch {
	case v.Domain != nil && v.Low > 0:
		if linear, ok := v.Domain.(*Linear); ok {
			return linear.decodeValues(a, v.Codes)
		}
		fallthrough
	case v.Domain != nil:
		return v.Domain.Decode(a, v.Codes)
	case !v.Constant:
		return v
	}
	flat := a.Flat(v.Type, v.Len)
	flat.Nulls = v.NullMask(a)
	switch v.Type.Layout() {
	case types.Longs:
		kernel.Fill64(flat.Longs, v.Longs[0])
	case types.Doubles:
		kernel.Fill64(flat.Doubles, v.Doubles[0])
	default:
		rows := a.Codes(v.Len)
		clear(rows)
		v.gather(a, flat, rows)
	}
	return flat
}

// Take returns the given rows, in any order and with repeats, in the same form as v.
func (v *Vector) Take(a *Arena, rows []uint32) *Vector {
	switch {
	case v.Constant:
		return v.Repeat(a, 0, len(rows))
	case v.Domain != nil:
		codes := a.Codes(len(rows))
		kernel.Gather32(codes, v.Codes, rows)
		return v.withCodes(a, codes)
	}
	taken := a.Flat(v.Type, len(rows))
	taken.Nulls = v.Nulls.take(a, rows)
	v.gather(a, taken, rows)
	return taken
}

func (v *Vector) gather(a *Arena, dst *Vector, rows []uint32) {
	switch v.Type.Layout() {
	case types.Longs:
		kernel.Gather64(dst.Longs, v.Longs, rows)
	case types.Doubles:
		kernel.Gather64(dst.Doubles, v.Doubles, rows)
	case types.Strings:
		gather(dst.Strings, v.Strings, rows)
	case types.Objects:
		gather(dst.Objects, v.Objects, rows)
	case types.Lists:
		total := 0
		for i, row := range rows {
			total += int(v.Offsets[row+1] - v.Offsets[row])
			dst.Offsets[i+1] = uint32(total)
		}
		v.checkRepeats(total)
		elements := a.Codes(total)[:0]
		for _, row := range rows {
			for element := v.Offsets[row]; element < v.Offsets[row+1]; element++ {
				elements = append(elements, element)
			}
		}
		dst.Elements = v.Elements.Take(a, elements)
	}
}

func gather[T any](dst, table []T, rows []uint32) {
	for i, row := range rows {
		dst[i] = table[row]
	}
}

func (v *Vector) withCodes(a *Arena, codes []uint32) *Vector {
	coded := a.Copy(v)
	coded.Len, coded.Codes = len(codes), codes
	if len(codes) < v.Len {
		coded.Expected = v.Expected * len(codes) / v.Len
	}
	return coded
}

// Selection is the rows of a batch that passed a filter, in whichever form suits each column.
type Selection struct {
	Mask  Mask
	Count int // of rows in the mask
	rows  []uint32
}

// Select returns the selection of the rows in mask.
func Select(mask Mask) Selection { return Selection{Mask: mask, Count: mask.Count()} }

// Rows lists the selected rows in rising order.
func (s *Selection) Rows(a *Arena) []uint32 {
	if s.rows == nil {
		s.rows = s.Mask.rows(a, s.Count)
	}
	return s.rows
}

// Sparse reports whether so few rows are selected that fetching them one by one beats sweeping all.
func (s *Selection) Sparse() bool { return s.Count <= 4*len(s.Mask) }

// Codes returns the selected ones among some codes.
func (s *Selection) Codes(a *Arena, codes []uint32) []uint32 {
	if s.Sparse() {
		kept := a.Codes(s.Count)
		kernel.Gather32(kept, codes, s.Rows(a))
		return kept
	}
	kept := a.Codes(len(codes))
	return kept[:kernel.Compress32(kept, codes, s.Mask)]
}

// Filter returns the selected rows, in the same form as v.
func (v *Vector) Filter(a *Arena, s *Selection) *Vector {
	switch {
	case s.Count == v.Len:
		return v
	case v.Constant:
		return v.Repeat(a, 0, s.Count)
	case v.Domain != nil:
		return v.withCodes(a, s.Codes(a, v.Codes))
	case s.Sparse():
	case v.Nulls == nil && v.Type.Layout() == types.Longs:
		kept := a.Flat(v.Type, v.Len)
		kept.Len, kept.Longs = s.Count, kept.Longs[:kernel.Compress64(kept.Longs, v.Longs, s.Mask)]
		return kept
	case v.Nulls == nil && v.Type.Layout() == types.Doubles:
		kept := a.Flat(v.Type, v.Len)
		kept.Len, kept.Doubles = s.Count, kept.Doubles[:kernel.Compress64(kept.Doubles, v.Doubles, s.Mask)]
		return kept
	}
	return v.Take(a, s.Rows(a))
}

// Slice returns the rows from from up to, but not including, to, sharing v's memory where it can.
func (v *Vector) Slice(a *Arena, from, to int) *Vector {
	switch {
	case to-from == v.Len:
		return v
	case v.Constant:
		return v.Repeat(a, 0, to-from)
	case v.Domain != nil:
		sliced := v.withCodes(a, v.Codes[from:to])
		sliced.Expected = v.Expected
		return sliced
	}
	sliced := a.Blank(v.Type, to-from)
	sliced.Nulls = v.Nulls.slice(a, from, to)
	switch v.Type.Layout() {
	case types.Longs:
		sliced.Longs = v.Longs[from:to]
	case types.Doubles:
		sliced.Doubles = v.Doubles[from:to]
	case types.Strings:
		sliced.Strings = v.Strings[from:to]
	case types.Objects:
		sliced.Objects = v.Objects[from:to]
	case types.Lists:
		sliced.Offsets = a.Codes(to - from + 1)
		kernel.MulAddConstant(sliced.Offsets, v.Offsets[from:to+1], 1, -v.Offsets[from])
		sliced.Elements = v.Elements.Slice(a, int(v.Offsets[from]), int(v.Offsets[to]))
	}
	return sliced
}

// Owners returns, for each element of a flat list, the row that it belongs to.
func (v *Vector) Owners(a *Arena) []uint32 {
	owners := a.Codes(v.Elements.Len)
	for row := range v.Len {
		for element := v.Offsets[row]; element < v.Offsets[row+1]; element++ {
			owners[element] = uint32(row)
		}
	}
	return owners
}

// Take returns the given rows of every column.
func (b Batch) Take(a *Arena, rows []uint32) Batch {
	return b.each(a, len(rows), func(v *Vector) *Vector { return v.Take(a, rows) })
}

// Filter returns the selected rows of every column.
func (b Batch) Filter(a *Arena, s *Selection) Batch {
	return b.each(a, s.Count, func(v *Vector) *Vector { return v.Filter(a, s) })
}

// Slice returns a run of rows of every column.
func (b Batch) Slice(a *Arena, from, to int) Batch {
	return b.each(a, to-from, func(v *Vector) *Vector { return v.Slice(a, from, to) })
}

// Flatten returns the batch with every column flat.
func (b Batch) Flatten(a *Arena) Batch {
	return b.each(a, b.Len, func(v *Vector) *Vector { return v.Flatten(a) })
}

func (b Batch) each(a *Arena, n int, reshape func(*Vector) *Vector) Batch {
	columns := a.Vectors(len(b.Columns))
	for i, column := range b.Columns {
		columns[i] = reshape(column)
	}
	return Batch{Len: n, Columns: columns}
}

// Clone returns a flat copy of v on the heap. Unlike a Builder, it shares text and boxed values.
func (v *Vector) Clone() *Vector {
	if !v.IsFlat() && !v.Type.IsList() {
		return v.Flatten(nil)
	}
	return Concat(nil, v.Type, []*Vector{v})
}

// CloneCoded is Clone, but leaves a coded vector so, which takes less time and memory.
func (v *Vector) CloneCoded() *Vector {
	if v.Domain == nil {
		return v.Clone()
	}
	coded := *v
	coded.Codes = append([]uint32(nil), v.Codes...)
	return &coded
}

// Concat returns the rows of several vectors of any form as one flat vector that shares only text and boxed values.
func Concat(a *Arena, t types.Type, pieces []*Vector) *Vector {
	rows := 0
	for _, piece := range pieces {
		rows += piece.Len
	}
	joined, at := a.Flat(t, rows), 0
	var elements []*Vector
	for _, piece := range pieces {
		piece = piece.Flatten(a)
		if piece.Nulls.Any() {
			if joined.Nulls == nil {
				joined.Nulls = a.Mask(rows)
			}
			joined.Nulls.orAt(piece.Nulls, at)
		}
		switch t.Layout() {
		case types.Longs:
			copy(joined.Longs[at:], piece.Longs)
		case types.Doubles:
			copy(joined.Doubles[at:], piece.Doubles)
		case types.Strings:
			copy(joined.Strings[at:], piece.Strings)
		case types.Objects:
			copy(joined.Objects[at:], piece.Objects)
		case types.Lists:
			kernel.MulAddConstant(joined.Offsets[at:at+piece.Len+1], piece.Offsets, 1, joined.Offsets[at])
			elements = append(elements, piece.Elements)
		}
		at += piece.Len
	}
	if t.IsList() {
		joined.Elements = Concat(a, t.Element(), elements)
	}
	return joined
}
