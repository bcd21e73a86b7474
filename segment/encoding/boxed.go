package encoding

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/sketch"
	"github.com/ogham-db/ogham/internal/types"
)

// The tags that begin a boxed value. Unlike JSON text, this form keeps NaN, sketches and bytes that are not UTF-8.
const (
	boxedNull = iota
	boxedFalse
	boxedTrue
	boxedLong
	boxedDouble
	boxedString
	boxedArray
	boxedObject
	boxedSketch
)

// maxBoxedDepth is above the nesting that any JSON parser here accepts.
const maxBoxedDepth = 1 << 14

// AppendBoxed appends any boxed value.
func AppendBoxed(dst []byte, value any) (_ []byte, err error) {
	switch value := value.(type) {
	case bool:
		return append(dst, boxedFalse+byte(types.FromBool(value))), nil
	case int64:
		return binary.AppendVarint(append(dst, boxedLong), value), nil
	case float64:
		return binary.LittleEndian.AppendUint64(append(dst, boxedDouble), math.Float64bits(value)), nil
	case string:
		return AppendText(append(dst, boxedString), value), nil
	case []any:
		dst = AppendInt(append(dst, boxedArray), len(value))
		for _, item := range value {
			if dst, err = AppendBoxed(dst, item); err != nil {
				return nil, err
			}
		}
		return dst, nil
	case map[string]any:
		dst = AppendInt(append(dst, boxedObject), len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if dst, err = AppendBoxed(AppendText(dst, key), value[key]); err != nil {
				return nil, err
			}
		}
		return dst, nil
	case types.Sketch:
		data, err := value.AppendBinary(nil)
		dst = AppendInt(AppendText(append(dst, boxedSketch), value.Name()), len(data))
		return append(dst, data...), err
	}
	return append(dst, boxedNull), nil
}

// ReadBoxed reads what AppendBoxed wrote. The value shares nothing with the cursor's bytes.
func ReadBoxed(c *Cursor) any { return readBoxed(c, 0) }

func readBoxed(c *Cursor, depth int) any {
	c.Require(depth < maxBoxedDepth)
	switch tag := c.Int(boxedSketch); tag {
	case boxedFalse, boxedTrue:
		return tag == boxedTrue
	case boxedLong:
		return c.Varint()
	case boxedDouble:
		var word [8]byte
		copy(word[:], c.Bytes(8))
		return math.Float64frombits(binary.LittleEndian.Uint64(word[:]))
	case boxedString:
		return c.Text()
	case boxedArray:
		count := c.Count()
		list := make([]any, 0, min(count, 64))
		for ; count > 0 && !c.Failed(); count-- {
			list = append(list, readBoxed(c, depth+1))
		}
		return list
	case boxedObject:
		object := map[string]any{}
		for count := c.Count(); count > 0 && !c.Failed(); count-- {
			key := c.Text()
			object[key] = readBoxed(c, depth+1)
		}
		return object
	case boxedSketch:
		if value, err := sketch.Decode(c.Text(), slices.Clone(c.Bytes(c.Count()))); c.Require(err == nil) {
			return value
		}
	}
	return nil
}
