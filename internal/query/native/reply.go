package native

import (
	"context"
	"io"
	"strconv"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// flushBytes is how much of a reply is gathered before any of it is sent.
const flushBytes = 64 << 10

// reply writes a JSON array without white space, which some clients cannot skip.
type reply struct {
	w            io.Writer
	runner       Runner
	text         []byte
	lastSent     byte
	timesAsLongs bool
}

func (out *reply) put(text string) { out.text = append(out.text, text...) }

// item starts an item of whichever array is open.
func (out *reply) item(start string) {
	last := out.lastSent
	if len(out.text) > 0 {
		last = out.text[len(out.text)-1]
	}
	if last != '[' {
		out.put(",")
	}
	out.put(start)
}

func (out *reply) add(value any) {
	out.item("")
	out.text = types.AppendJSON(out.text, value)
}

func (out *reply) time(millis int64, zone *chrono.Zone) {
	if out.timesAsLongs {
		out.text = strconv.AppendInt(out.text, millis, 10)
	} else {
		out.text = append(chrono.AppendISO(append(out.text, '"'), millis, zone), '"')
	}
}

// result starts an item that has a timestamp and a result.
func (out *reply) result(millis int64, zone *chrono.Zone) {
	out.item(`{"timestamp":`)
	out.time(millis, zone)
	out.put(`,"result":`)
}

func (out *reply) flush() error {
	_, err := out.w.Write(out.text)
	out.lastSent, out.text = out.text[len(out.text)-1], out.text[:0]
	return err
}

func (out *reply) flushIfFull() error {
	if len(out.text) < flushBytes {
		return nil
	}
	return out.flush()
}

// eachRow runs a plan, and calls write for each row with the flat columns that hold it.
func (out *reply) eachRow(ctx context.Context, node plan.Node, write func(columns []*vector.Vector, row int)) error {
	return out.runner.Run(ctx, node, func(a *vector.Arena, batch vector.Batch) error {
		columns := a.Vectors(len(batch.Columns))
		for i, column := range batch.Columns {
			columns[i] = flattenedDeeply(a, column)
		}
		for row := range batch.Len {
			write(columns, row)
			if err := out.flushIfFull(); err != nil {
				return err
			}
		}
		return nil
	})
}

func flattenedDeeply(a *vector.Arena, v *vector.Vector) *vector.Vector {
	if v = v.Flatten(a); v.Elements != nil {
		v = a.Copy(v)
		v.Elements = flattenedDeeply(a, v.Elements)
	}
	return v
}

// rowFormat prints rows as objects or as arrays.
type rowFormat struct {
	brackets string
	keys     []string // what comes before each value
	types    []types.Type
}

func formatOf(columns []named, asObjects bool) rowFormat {
	f := rowFormat{brackets: "[]"}
	if asObjects {
		f.brackets = "{}"
	}
	for i, column := range columns {
		key := []byte(",")[:min(i, 1)]
		if asObjects {
			key = append(types.AppendJSONString(key, column.name), ':')
		}
		f.keys, f.types = append(f.keys, string(key)), append(f.types, column.value.Type)
	}
	return f
}

func (out *reply) row(f rowFormat, columns []*vector.Vector, row int) {
	text := append(out.text, f.brackets[0])
	for i, key := range f.keys {
		text = appendValue(append(text, key...), f.types[i], columns[i], row)
	}
	out.text = append(text, f.brackets[1])
}

func appendValue(dst []byte, t types.Type, v *vector.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	switch t.Layout() {
	case types.Longs:
		return strconv.AppendInt(dst, v.Longs[row], 10)
	case types.Strings:
		return types.AppendJSONString(dst, v.Strings[row])
	case types.Objects:
		return types.AppendJSON(dst, v.Objects[row])
	case types.Doubles:
		if t == types.Float {
			return types.AppendJSONDouble(dst, v.Doubles[row], 32)
		}
		return types.AppendJSONDouble(dst, v.Doubles[row], 64)
	}
	from, to := v.Span(row)
	if t == types.MultiString && to-from == 1 {
		return appendValue(dst, types.String, v.Elements, from)
	}
	dst = append(dst, '[')
	for i := from; i < to; i++ {
		if i > from {
			dst = append(dst, ',')
		}
		dst = appendValue(dst, t.Element(), v.Elements, i)
	}
	return append(dst, ']')
}

// object is a JSON object whose keys keep their order.
type object []member

type member struct {
	key   string
	value any
}

// AppendJSON makes types.AppendJSON print the object.
func (o object) AppendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	for i, m := range o {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = types.AppendJSON(append(types.AppendJSONString(dst, m.key), ':'), m.value)
	}
	return append(dst, '}')
}
