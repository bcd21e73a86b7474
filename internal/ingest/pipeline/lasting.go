package pipeline

import (
	"strings"
	"unsafe"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// lasting returns a vector whose text is its own. A format reader's points into the input, which the next block
// overwrites, whereas a query's joins, sorts and aggregates keep the text that they are given.
func lasting(a *vector.Arena, v *vector.Vector) *vector.Vector {
	if layout := v.Type.Layout(); layout == types.Longs || layout == types.Doubles {
		return v
	}
	v = v.Flatten(a)
	own := a.Flat(v.Type, v.Len)
	if own.Nulls = v.Nulls; v.Type.IsList() {
		own.Offsets, own.Elements = v.Offsets, lasting(a, v.Elements)
	}
	for row := range own.Strings {
		if own.Strings[row] = ""; !v.IsNull(row) {
			own.Strings[row] = a.Text(unsafe.Slice(unsafe.StringData(v.Strings[row]), len(v.Strings[row])))
		}
	}
	for row := range own.Objects {
		own.Objects[row] = lastingValue(v.Value(row))
	}
	return own
}

func lastingValue(value any) any {
	switch value := value.(type) {
	case string:
		return strings.Clone(value)
	case []any:
		list := make([]any, len(value))
		for i, element := range value {
			list[i] = lastingValue(element)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(value))
		for key, element := range value {
			object[strings.Clone(key)] = lastingValue(element)
		}
		return object
	}
	return value
}
