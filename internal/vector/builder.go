package vector

import (
	"unsafe"

	"github.com/ogham-db/ogham/internal/types"
)

// Builder collects rows into a flat vector of any length that owns its memory.
type Builder struct {
	built      Vector
	elements   *Builder
	text       Arena
	boxedBytes int
}

// NewBuilder returns an empty builder.
func NewBuilder(t types.Type) *Builder {
	b := &Builder{built: Vector{Type: t}}
	if t.IsList() {
		b.built.Offsets, b.elements = []uint32{0}, NewBuilder(t.Element())
	}
	return b
}

// Len returns the number of rows so far.
func (b *Builder) Len() int { return b.built.Len }

// SizeBytes estimates the memory held.
func (b *Builder) SizeBytes() int {
	v := &b.built
	size := b.boxedBytes + 4*cap(v.Offsets) + 8*(cap(v.Longs)+cap(v.Doubles)+cap(v.Nulls)) + 16*(cap(v.Strings)+cap(v.Objects))
	if b.elements != nil {
		size += b.elements.SizeBytes()
	}
	return size
}

// Append copies in all rows of a vector of any form with the builder's layout. The arena is only scratch.
func (b *Builder) Append(a *Arena, source *Vector) {
	v := &b.built
	source = source.Flatten(a)
	for row := range source.Nulls.All() {
		b.markNull(v.Len + row)
	}
	switch v.Type.Layout() {
	case types.Longs:
		v.Longs = append(v.Longs, source.Longs...)
	case types.Doubles:
		v.Doubles = append(v.Doubles, source.Doubles...)
	case types.Strings:
		for row, text := range source.Strings {
			if source.IsNull(row) {
				text = ""
			}
			b.appendString(text)
		}
	case types.Objects:
		for row := range source.Len {
			b.appendObject(source.Value(row))
		}
	case types.Lists:
		for _, end := range source.Offsets[1:] {
			v.Offsets = append(v.Offsets, uint32(b.elements.Len())+end)
		}
		b.elements.Append(a, source.Elements)
	}
	v.Len += source.Len
}

// AppendValue adds one boxed value, which must be nil or fit the builder's type.
func (b *Builder) AppendValue(value any) {
	v := &b.built
	if value == nil {
		b.markNull(v.Len)
	}
	switch v.Type.Layout() {
	case types.Longs:
		long, _ := types.ToLong(value)
		v.Longs = append(v.Longs, long)
	case types.Doubles:
		double, _ := types.ToDouble(value)
		v.Doubles = append(v.Doubles, double)
	case types.Strings:
		text, _ := types.ToString(value)
		b.appendString(text)
	case types.Objects:
		b.appendObject(value)
	case types.Lists:
		list, _ := value.([]any)
		for _, element := range list {
			b.elements.AppendValue(element)
		}
		v.Offsets = append(v.Offsets, uint32(b.elements.Len()))
	}
	v.Len++
}

// appendString copies the text, so that a kept row does not pin the larger buffer that it came from.
// A builder of a few rows is not worth a chunk of the arena.
func (b *Builder) appendString(text string) {
	const fewRows = 64
	arena := &b.text
	if len(b.built.Strings) < fewRows {
		arena = nil
	}
	b.built.Strings = append(b.built.Strings, arena.Text(unsafe.Slice(unsafe.StringData(text), len(text))))
	b.boxedBytes += len(text)
}

func (b *Builder) appendObject(value any) {
	b.built.Objects = append(b.built.Objects, value)
	b.boxedBytes += types.SizeBytes(value)
}

func (b *Builder) markNull(row int) {
	b.built.Nulls = b.built.Nulls.Grown(row + 1)
	b.built.Nulls.Set(row)
}

// Vector returns the rows so far. It must not be read while more are appended.
func (b *Builder) Vector() *Vector {
	if b.built.Nulls != nil {
		b.built.Nulls = b.built.Nulls.Grown(b.built.Len)
	}
	v := b.built
	if b.elements != nil {
		v.Elements = b.elements.Vector()
	}
	return &v
}

// BatchBuilder collects batches into one of any length that owns its memory.
type BatchBuilder struct {
	rows    int
	columns []*Builder
}

// NewBatchBuilder returns an empty builder of columns with the given types.
func NewBatchBuilder(columns []types.Type) *BatchBuilder {
	b := &BatchBuilder{columns: make([]*Builder, len(columns))}
	for i, t := range columns {
		b.columns[i] = NewBuilder(t)
	}
	return b
}

// Append copies in a batch. The arena is only scratch.
func (b *BatchBuilder) Append(a *Arena, batch Batch) {
	for i, column := range b.columns {
		column.Append(a, batch.Columns[i])
	}
	b.rows += batch.Len
}

// AppendRow adds one row of boxed values.
func (b *BatchBuilder) AppendRow(values ...any) {
	for i, column := range b.columns {
		column.AppendValue(values[i])
	}
	b.rows++
}

// Len returns the number of rows so far.
func (b *BatchBuilder) Len() int { return b.rows }

// SizeBytes estimates the memory held.
func (b *BatchBuilder) SizeBytes() int {
	size := 0
	for _, column := range b.columns {
		size += column.SizeBytes()
	}
	return size
}

// Batch returns the rows so far. It must not be read while more are appended.
func (b *BatchBuilder) Batch() Batch {
	batch := Batch{Len: b.rows, Columns: make([]*Vector, len(b.columns))}
	for i, column := range b.columns {
		batch.Columns[i] = column.Vector()
	}
	return batch
}
