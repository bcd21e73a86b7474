package segment

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/ogham-db/ogham/internal/sketch"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
)

// boxedColumn reads values that are stored one by one: sketches, JSON, and arrays of those or of arrays.
type boxedColumn struct{ *stored }

func (c *boxedColumn) Read(a *vector.Arena, block int, selected *vector.Selection) *vector.Vector {
	defer runtime.KeepAlive(c)
	encoded := c.domain.Decode(a, c.codes.Read(a, block, selected))
	values := a.Objects(encoded.Len)
	for row, text := range encoded.Strings {
		if values[row] = nil; !encoded.IsNull(row) {
			values[row], _ = decodeBoxed(c.Type(), text) // past the checksum, only a crafted file fails
		}
	}
	return fromBoxed(a, c.Type(), values)
}

func appendBoxed(dst []byte, t types.Type, value any) ([]byte, error) {
	if summary, ok := value.(types.Sketch); ok && t.Kind() == types.KindSketch {
		return summary.AppendBinary(dst)
	}
	return encoding.AppendBoxed(dst, value)
}

func decodeBoxed(t types.Type, text string) (value any, ok bool) {
	data := unsafe.Slice(unsafe.StringData(text), len(text))
	if t.Kind() == types.KindSketch {
		summary, err := sketch.Decode(t.SketchName(), slices.Clone(data))
		if err != nil {
			return nil, false
		}
		return summary, true
	}
	c := encoding.NewCursor(data)
	if value = encoding.ReadBoxed(&c); c.Failed() {
		return nil, false
	}
	return types.Convert(value, t), true
}

// fromBoxed returns a flat vector of boxed values, which it may keep.
func fromBoxed(a *vector.Arena, t types.Type, values []any) *vector.Vector {
	if t.Layout() != types.Objects {
		return vector.Of(t, values...)
	}
	v := a.Blank(t, len(values))
	v.Objects = values
	for row, value := range values {
		if value == nil {
			v.SetNull(a, row)
		}
	}
	return v
}

// convert returns the values of v as another type. Those that do not fit become null.
func convert(a *vector.Arena, v *vector.Vector, to types.Type) *vector.Vector {
	v = v.Flatten(a)
	values := a.Objects(v.Len)
	for row := range values {
		values[row] = types.Convert(v.JSONValue(row), to)
	}
	return fromBoxed(a, to, values)
}

// flattenAll is Flatten, for the elements of lists too.
func flattenAll(a *vector.Arena, v *vector.Vector) *vector.Vector {
	if v = v.Flatten(a); v.Elements != nil {
		v = a.Copy(v)
		v.Elements = flattenAll(a, v.Elements)
	}
	return v
}
