package parquet

import (
	"math"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Schema gives the types of the top-level fields that are read. Lists, maps and groups are JSON.
func (f *File) Schema() (schema types.Schema) {
	const longDigits = 18
	for _, field := range f.fields {
		of := types.JSON
		if field.isFlat() {
			c := f.columns[field.first]
			if decimal, is := c.logical.(*format.DecimalType); is && decimal.Scale == 0 && decimal.Precision > longDigits {
				of = types.String // which keeps every digit
			} else {
				of = c.of
			}
		}
		schema = append(schema, types.Field{Name: field.name, Type: of})
	}
	return schema
}

// Bounds returns values between which all of a field's lie in one row group, nulls aside. They are nil unless the
// file records them, and reading the field as the given type keeps its values as they are.
func (f *File) Bounds(group int, wanted types.Field) (low, high any) {
	defer recoverDamage(new(error)) // damaged statistics say nothing
	for _, field := range f.fields {
		if field.name != wanted.Name || !field.isFlat() {
			continue
		}
		c := f.columns[field.first]
		chunk, isStored := f.groups[group].ColumnChunks()[c.Index()].(*parquet.FileColumnChunk)
		if !isStored || c.of != wanted.Type && (c.of != types.Timestamp || wanted.Type != types.Long) {
			break
		}
		if least, greatest, known := chunk.Bounds(); known {
			return c.bounds(least, greatest)
		}
	}
	return nil, nil
}

func (c *column) bounds(least, greatest parquet.Value) (low, high any) {
	integer, _ := c.logical.(*format.IntType)
	_, isString := c.logical.(*format.StringType)
	switch kind := c.Type().Kind(); {
	case kind == parquet.ByteArray && isString:
		return string(least.ByteArray()), string(greatest.ByteArray())
	case kind == parquet.Double: // statistics leave NaN out, and it is above all else
		return least.Double(), math.NaN()
	case kind == parquet.Float:
		return float64(least.Float()), math.NaN()
	case kind != parquet.Int32 && kind != parquet.Int64, integer != nil && !integer.IsSigned:
		return nil, nil
	case kind == parquet.Int32:
		least, greatest = parquet.Int64Value(int64(least.Int32())), parquet.Int64Value(int64(greatest.Int32()))
	}
	a := new(vector.Arena)
	ends := a.Blank(c.of, 2)
	ends.Longs = []int64{least.Int64(), greatest.Int64()}
	c.applyUnit(a, ends)
	return ends.Value(0), ends.Value(1)
}
