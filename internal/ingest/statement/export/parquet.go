package export

import (
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// rowGroupBytes bounds the rows that are held before they are written.
const rowGroupBytes = 64 << 20

type parquetEncoder struct {
	writer    *parquet.GenericWriter[any]
	columns   types.Schema
	rows      []parquet.Row
	heldBytes int
}

// orderedGroup keeps the columns in the query's order, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	names []string
}

func (g orderedGroup) Fields() []parquet.Field {
	fields := g.Group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return slices.Index(g.names, a.Name()) - slices.Index(g.names, b.Name()) })
	return fields
}

func newParquet(w io.Writer, columns types.Schema) *parquetEncoder {
	group := orderedGroup{parquet.Group{}, columns.Names()}
	for _, field := range columns {
		node := parquet.Optional(parquetLeaf(field.Type))
		if isParquetList(field.Type) {
			node = parquet.Optional(parquet.List(parquet.Optional(parquetLeaf(field.Type.Element()))))
		}
		group.Group[field.Name] = node
	}
	return &parquetEncoder{writer: parquet.NewGenericWriter[any](w, parquet.NewSchema("rows", group), parquet.Compression(&parquet.Snappy)), columns: columns}
}

// isParquetList holds for lists of plain values. Deeper ones are written as JSON.
func isParquetList(t types.Type) bool { return t.IsList() && t.Element().Layout() <= types.Strings }

func parquetLeaf(t types.Type) parquet.Node {
	switch t.Kind() {
	case types.KindBoolean:
		return parquet.Leaf(parquet.BooleanType)
	case types.KindLong:
		return parquet.Int(64)
	case types.KindFloat:
		return parquet.Leaf(parquet.FloatType)
	case types.KindDouble:
		return parquet.Leaf(parquet.DoubleType)
	case types.KindTimestamp, types.KindDate:
		return parquet.Timestamp(parquet.Millisecond)
	case types.KindJSON, types.KindArray:
		return parquet.JSON()
	default:
		return parquet.String()
	}
}

func parquetValue(t types.Type, values *vector.Vector, row int) (parquet.Value, error) {
	switch t.Kind() {
	case types.KindBoolean:
		return parquet.BooleanValue(values.Longs[row] != 0), nil
	case types.KindLong, types.KindTimestamp, types.KindDate:
		return parquet.Int64Value(values.Longs[row]), nil
	case types.KindFloat:
		return parquet.FloatValue(float32(values.Doubles[row])), nil
	case types.KindDouble:
		return parquet.DoubleValue(values.Doubles[row]), nil
	case types.KindString:
		return parquet.ByteArrayValue([]byte(strings.ToValidUTF8(values.Strings[row], "\uFFFD"))), nil
	default:
		text, err := textOf(t, values.Value(row))
		return parquet.ByteArrayValue([]byte(text)), err
	}
}

func (p *parquetEncoder) write(a *vector.Arena, batch vector.Batch) error {
	p.rows = slices.Grow(p.rows[:0], batch.Len)[:batch.Len]
	for row := range p.rows {
		p.rows[row] = p.rows[row][:0]
	}
	for i, values := range batch.Columns {
		if err := p.addColumn(a, i, values); err != nil {
			return err
		}
		p.heldBytes += values.SizeBytes()
	}
	if _, err := p.writer.WriteRows(p.rows); err != nil || p.heldBytes < rowGroupBytes {
		return err
	}
	p.heldBytes = 0
	return p.writer.Flush()
}

func (p *parquetEncoder) addColumn(a *vector.Arena, column int, values *vector.Vector) error {
	// The definition levels of a list: it is there, it has an element, and that is not null.
	const hasList, hasElement = 1, 2
	t := p.columns[column].Type
	add := func(row int, of types.Type, from *vector.Vector, at, repetition, definition int) (err error) {
		var value parquet.Value
		if !from.IsNull(at) {
			value, err = parquetValue(of, from, at)
			definition++
		}
		p.rows[row] = append(p.rows[row], value.Level(repetition, definition, column))
		return err
	}
	var elements *vector.Vector
	if isParquetList(t) {
		elements = values.Elements.Flatten(a)
	}
	for row := range p.rows {
		if elements == nil || values.IsNull(row) {
			if err := add(row, t, values, row, 0, 0); err != nil {
				return err
			}
			continue
		}
		from, to := values.Span(row)
		if from == to {
			p.rows[row] = append(p.rows[row], parquet.NullValue().Level(0, hasList, column))
		}
		for at := from; at < to; at++ {
			if err := add(row, t.Element(), elements, at, min(at-from, 1), hasElement); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *parquetEncoder) finish() error { return p.writer.Close() }
