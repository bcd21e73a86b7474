// Package vector holds columns of values in batches: the form in which rows move through queries and ingestion.
//
// A Vector has one of three forms. A flat one holds a value for each row. A constant one holds one value for
// all rows. A coded one holds a small number for each row, which a Domain turns into a value; work on those is
// done once for each code rather than for each row. Flatten turns any form into the first.
//
// Vectors are not changed once they are handed on, and usually live in an Arena, so they last only until the
// next batch. To keep rows, append them to a Builder. Strings, boxed values and domains may always be kept.
package vector

import (
	"unsafe"

	"github.com/ogham-db/ogham/internal/types"
)

// BatchRows is the most rows that a batch holds while a query runs, and the size of a segment's blocks.
// The elements of lists, and vectors made by a Builder, may be longer.
const BatchRows = 2048

// Batch is some rows, as columns of the same length.
type Batch struct {
	Len     int
	Columns []*Vector
}

// Vector is one column of a batch.
type Vector struct {
	Type types.Type
	Len  int

	// A flat vector fills the slice that its type's layout names. What a null row holds there is arbitrary.
	Nulls   Mask // nil if no row is null
	Longs   []int64
	Doubles []float64
	Strings []string
	Objects []any
	// Row i of a list is Elements[Offsets[i]:Offsets[i+1]]. Offsets run from zero to Elements.Len, and a null
	// row spans no elements. Elements may have any form.
	Offsets  []uint32
	Elements *Vector

	// ASCII, if set, promises that all of Strings is, so that characters can be counted without being read.
	ASCII bool

	// Constant marks a vector whose flat fields hold a single row, which stands for all Len rows.
	Constant bool

	// A coded vector has a Domain and no flat fields.
	Domain Domain
	Codes  []uint32
	// No code is outside [Low, High].
	Low, High uint32
	// Expected estimates how many rows will come with this domain in all, and so whether work on the whole domain pays.
	Expected int
}

// IsFlat reports whether the vector holds a value for each row.
func (v *Vector) IsFlat() bool { return !v.Constant && v.Domain == nil }

// IsNull reports whether a row of a flat vector is null.
func (v *Vector) IsNull(row int) bool { return v.Nulls != nil && v.Nulls.Has(row) }

// SetNull makes a row null in a flat vector that is still being filled.
func (v *Vector) SetNull(a *Arena, row int) {
	if v.Nulls == nil {
		v.Nulls = a.Mask(v.Len)
	}
	v.Nulls.Set(row)
}

// Span returns where a row of a flat list lies in Elements.
func (v *Vector) Span(row int) (from, to int) { return int(v.Offsets[row]), int(v.Offsets[row+1]) }

// Value boxes one row of a vector of any form. It is too slow for every row of a scan.
func (v *Vector) Value(row int) any {
	switch {
	case v.Domain != nil:
		return v.Domain.Decode(nil, v.Codes[row:row+1]).Value(0)
	case v.Constant:
		row = 0
	}
	if v.IsNull(row) {
		return nil
	}
	switch v.Type.Layout() {
	case types.Longs:
		return v.Longs[row]
	case types.Doubles:
		return v.Doubles[row]
	case types.Strings:
		return v.Strings[row]
	case types.Objects:
		return v.Objects[row]
	}
	from, to := v.Span(row)
	list := make([]any, to-from)
	for i := range list {
		list[i] = v.Elements.Value(from + i)
	}
	return list
}

// Of returns a flat vector of boxed values, which must fit the type.
func Of(t types.Type, values ...any) *Vector {
	builder := NewBuilder(t)
	for _, value := range values {
		builder.AppendValue(value)
	}
	return builder.Vector()
}

// Repeat returns a constant vector of n copies of one row of v.
func (v *Vector) Repeat(a *Arena, row, n int) *Vector {
	if v.Constant {
		repeated := a.Copy(v)
		repeated.Len = n
		return repeated
	}
	rows := a.Codes(1)
	rows[0] = uint32(row)
	repeated := v.Take(a, rows).Flatten(a)
	repeated.Len, repeated.Constant = n, true
	return repeated
}

// Constant returns a vector of n copies of a boxed value, which must fit the type.
func Constant(t types.Type, value any, n int) *Vector {
	constant := Of(t, value)
	constant.Len, constant.Constant = n, true
	return constant
}

// NullMask returns the null rows of a vector of any form, or nil if it is sure that there are none.
func (v *Vector) NullMask(a *Arena) Mask {
	switch {
	case v.Constant && v.IsNull(0):
		return a.FullMask(v.Len)
	case v.Constant:
		return nil
	case v.Domain == nil:
		return v.Nulls
	case !v.Domain.Distinct():
		return v.Flatten(a).Nulls
	case v.Low > 0:
		return nil
	}
	return NullCodes(a, v.Codes)
}

// SortKeys returns the rows of a vector of numbers as longs that order, and are equal, as they are.
func (v *Vector) SortKeys(a *Arena) []int64 {
	if v = v.Flatten(a); v.Type.Layout() == types.Longs {
		return v.Longs
	}
	keys := a.Longs(v.Len)
	for i, double := range v.Doubles {
		keys[i] = types.SortKey(double)
	}
	return keys
}

// SizeBytes estimates the memory behind the vector, its domain aside.
func (v *Vector) SizeBytes() int {
	size := int(unsafe.Sizeof(*v)) + 4*(len(v.Codes)+len(v.Offsets)) + 8*(len(v.Longs)+len(v.Doubles)+len(v.Nulls))
	for _, text := range v.Strings {
		size += 16 + len(text)
	}
	for _, value := range v.Objects {
		size += 16 + types.SizeBytes(value)
	}
	if v.Elements != nil {
		size += v.Elements.SizeBytes()
	}
	return size
}
