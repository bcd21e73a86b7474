package vector

import (
	"encoding/binary"
	"unsafe"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/sketch"
	"github.com/ogham-db/ogham/internal/types"
)

// AppendBinary appends the batch in the form in which batches go to disk and between servers:
// the number of rows, then for each column its nulls and values. Types are not written.
func (b Batch) AppendBinary(a *Arena, dst []byte) ([]byte, error) {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(b.Len))
	var err error
	for _, column := range b.Columns {
		if dst, err = appendColumn(a, dst, column); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// bytesOf views numbers as bytes. Every platform that Ogham runs on is little-endian.
func bytesOf[T uint32 | uint64 | int64 | float64](numbers []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(numbers))), len(numbers)*int(unsafe.Sizeof(T(0))))
}

func appendColumn(a *Arena, dst []byte, v *Vector) (_ []byte, err error) {
	v = v.Flatten(a)
	dst = append(dst, byte(types.FromBool(v.Nulls != nil)))
	dst = append(dst, bytesOf(v.Nulls)...)
	switch v.Type.Layout() {
	case types.Longs:
		return append(dst, bytesOf(v.Longs)...), nil
	case types.Doubles:
		return append(dst, bytesOf(v.Doubles)...), nil
	case types.Lists:
		return appendColumn(a, append(dst, bytesOf(v.Offsets)...), v.Elements)
	}
	ends, endsAt := a.Codes(v.Len+1), len(dst)
	dst = append(dst, bytesOf(ends)...)
	textAt := len(dst)
	for row := range v.Len {
		ends[row] = uint32(len(dst) - textAt)
		switch {
		case v.IsNull(row):
		case v.Type.Layout() == types.Strings:
			dst = append(dst, v.Strings[row]...)
		case v.Type.Kind() == types.KindSketch:
			if dst, err = v.Objects[row].(types.Sketch).AppendBinary(dst); err != nil {
				return nil, err
			}
		default:
			dst = types.AppendJSON(dst, v.Objects[row])
		}
	}
	ends[v.Len] = uint32(len(dst) - textAt)
	copy(dst[endsAt:], bytesOf(ends))
	return dst, nil
}

// DecodeBatch reads what AppendBinary wrote, as flat vectors that do not refer to data.
func DecodeBatch(a *Arena, data []byte, columns []types.Type) (Batch, error) {
	d := decoder{arena: a, rest: data}
	rows := d.take(4)
	if d.err != nil {
		return Batch{}, d.err
	}
	batch := Batch{Len: int(binary.LittleEndian.Uint32(rows)), Columns: a.Vectors(len(columns))}
	for i, t := range columns {
		batch.Columns[i] = d.column(t, batch.Len)
	}
	return batch, d.err
}

type decoder struct {
	arena *Arena
	rest  []byte
	err   error
}

func (d *decoder) check(ok bool) bool {
	if !ok && d.err == nil {
		d.err = errs.New(errs.Corrupt, "a batch of rows is damaged")
	}
	return d.err == nil
}

func (d *decoder) take(n int) []byte {
	if !d.check(n <= len(d.rest)) {
		return nil
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) offsets(dst []uint32) (last int) {
	copy(bytesOf(dst), d.take(4*len(dst)))
	for i := 1; i < len(dst) && d.check(dst[0] == 0 && dst[i-1] <= dst[i]); i++ {
		last = int(dst[i])
	}
	return last
}

func (d *decoder) column(t types.Type, rows int) *Vector {
	if !d.check(rows <= len(d.rest)/4) { // no row takes less
		return nil
	}
	v := d.arena.Flat(t, rows)
	if flag := d.take(1); d.err == nil && flag[0] != 0 {
		v.Nulls = d.arena.FullMask(rows)
		written := d.arena.Mask(rows)
		copy(bytesOf(written), d.take(8*len(written)))
		v.Nulls.And(written)
	}
	switch t.Layout() {
	case types.Longs:
		copy(bytesOf(v.Longs), d.take(8*rows))
	case types.Doubles:
		copy(bytesOf(v.Doubles), d.take(8*rows))
	case types.Lists:
		v.Elements = d.column(t.Element(), d.offsets(v.Offsets))
	default:
		d.texts(v)
	}
	return v
}

func (d *decoder) texts(v *Vector) {
	ends := d.arena.Codes(v.Len + 1)
	all := string(d.take(d.offsets(ends)))
	for row := 0; row < v.Len && d.err == nil; row++ {
		switch text := all[ends[row]:ends[row+1]]; {
		case v.Type.Layout() == types.Strings:
			v.Strings[row] = text
		case v.IsNull(row):
			v.Objects[row] = nil
		case v.Type.Kind() == types.KindSketch:
			v.Objects[row], d.err = sketch.Decode(v.Type.SketchName(), []byte(text))
		default:
			v.Objects[row], d.err = types.ParseJSON(text)
		}
	}
}
