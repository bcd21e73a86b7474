package function

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	Arrays.define("ARRAY", "array", "[value any]...", "An array of the values, written ARRAY[a, b] in SQL.", func(c *call) (*expr.Expr, error) {
		return Lift(c.args, func(args []*expr.Expr) (*expr.Expr, error) {
			values, err := Unify(c.env, args...)
			if err != nil {
				return nil, err
			}
			return newArray(CommonType(values...), values), nil
		})
	})
	defineArray("LENGTH", "array array", "The number of elements.", always(types.Long, &expr.Kernel{Run: listLengths}))
	defineArray("OFFSET", "array array, index integer", "The element at a place counted from 0, or null.", bindElement(0))
	defineArray("ORDINAL", "array array, index integer", "The element at a place counted from 1, or null.", bindElement(1))
	defineArray("SLICE", "array array, start integer, [end integer]",
		"The elements from start up to, but not including, end, counted from 0; null if start is out of range.",
		func(c *call) (*expr.Expr, error) { return c.apply(c.args[0].Type, &expr.Kernel{Run: sliceLists}) })
	defineArray("CONCAT", "array array, other array", "The elements of both arrays.",
		func(c *call) (*expr.Expr, error) { return joinArrays(c.env, c.args[0], c.args[0], c.args[1]), nil })
	defineArray("APPEND", "array array, value any", "The array with a value added at the end.",
		func(c *call) (*expr.Expr, error) {
			return joinArrays(c.env, c.args[0], c.args[0], arrayOfOne(c.args[1])), nil
		})
	defineArray("PREPEND", "value any, array array", "The array with a value added at the start.",
		func(c *call) (*expr.Expr, error) {
			return joinArrays(c.env, c.args[1], arrayOfOne(c.args[0]), c.args[1]), nil
		})
	Arrays.define("", "array_set_add", "array array, value any", "The distinct elements and the value, in order.",
		func(c *call) (*expr.Expr, error) {
			return sortedSet(joinArrays(c.env, c.args[0], c.args[0], arrayOfOne(c.args[1]))), nil
		})
	Arrays.define("", "array_set_add_all", "array array, other array", "The distinct elements of both arrays, in order.",
		func(c *call) (*expr.Expr, error) {
			return sortedSet(joinArrays(c.env, c.args[0], c.args[0], c.args[1])), nil
		})
	defineArray("TO_STRING", "array array, separator text", "The elements joined as text.", func(c *call) (*expr.Expr, error) {
		c.args[0] = asTexts(c.args[0])
		return c.apply(types.String, anyForm(joinTexts))
	})
}

func asTexts(array *expr.Expr) *expr.Expr {
	return convert(nil, asLongs(array), types.ArrayOf(types.String))
}

// asLongs shows an array's booleans or times as the longs that Druid's arrays hold.
func asLongs(e *expr.Expr) *expr.Expr {
	if element := e.Type.Element(); e.Type.IsList() && (element == types.Boolean || element.IsTime()) {
		return expr.Retype(e, types.ArrayOf(types.Long))
	}
	return e
}

func newArray(element types.Type, values []*expr.Expr) *expr.Expr {
	return expr.Call("ARRAY", types.ArrayOf(element), interleave, values...)
}

func arrayOfOne(value *expr.Expr) *expr.Expr {
	return liftOne(value, func(value *expr.Expr) *expr.Expr { return newArray(value.Type, []*expr.Expr{value}) })
}

var interleave = keepingNulls(anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	if len(args)*out.Len > batchElementLimit() {
		return listTooLong()
	}
	buildLists(a, out, vector.Concat(a, out.Type.Element(), args), len(args)*out.Len, func(positions []uint32, row int) []uint32 {
		for i := range args {
			positions = append(positions, uint32(i*out.Len+row))
		}
		return positions
	})
	return nil
}))

func listLengths(_ *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	for row := range out.Longs {
		out.Longs[row] = int64(args[0].Offsets[row+1] - args[0].Offsets[row])
	}
	return nil
}

func bindElement(base int64) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		return c.apply(c.args[0].Type.Element(), &expr.Kernel{Run: func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
			*out = *pickElements(a, args[0], func(row, from, to int) uint32 {
				if index := uint64(args[1].Longs[row] - base); index < uint64(to-from) && !out.IsNull(row) {
					return uint32(from) + uint32(index)
				}
				return nowhere
			})
			return nil
		}})
	}
}

// sliceLists pads with nulls where the end is past the last element, as Druid does.
func sliceLists(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	bounds := func(row int) (start, end, length int64) {
		from, to := args[0].Span(row)
		if start, end, length = args[1].Longs[row], int64(to-from), int64(to-from); len(args) > 2 {
			end = args[2].Longs[row]
		}
		return start, end, length
	}
	room, most := int64(0), int64(batchElementLimit())
	for row := range out.Len {
		if start, end, length := bounds(row); out.IsNull(row) || start < 0 || start > min(end, length) {
			out.SetNull(a, row)
		} else if room += min(end-start, most+1); room > most {
			return listTooLong()
		}
	}
	buildLists(a, out, args[0].Elements, int(room), func(positions []uint32, row int) []uint32 {
		start, end, length := bounds(row)
		from := int(args[0].Offsets[row])
		positions = appendSpan(positions, from+int(start), from+int(min(end, length)))
		for range end - length {
			positions = append(positions, nowhere)
		}
		return positions
	})
	return nil
}

// joinArrays returns first and then second, with elements of the type that main, which is one of them, has.
// Numbers widen instead, so that none is cut short.
func joinArrays(env *expr.Env, main, first, second *expr.Expr) *expr.Expr {
	t := main.Type
	if widened := types.Widen(first.Type, second.Type); t.Element() == types.Null || widened.Element().IsNumeric() {
		t = widened
	}
	return expr.Call("ARRAY_CONCAT", t, &expr.Kernel{Run: concatLists}, convert(env, first, t), convert(env, second, t))
}

func concatLists(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	first, second := args[0].Elements, args[1].Elements
	if first.Len+second.Len > batchElementLimit() {
		return listTooLong()
	}
	elements := vector.Concat(a, out.Type.Element(), []*vector.Vector{first, second})
	buildLists(a, out, elements, elements.Len, func(positions []uint32, row int) []uint32 {
		from, to := args[0].Span(row)
		positions = appendSpan(positions, from, to)
		from, to = args[1].Span(row)
		return appendSpan(positions, first.Len+from, first.Len+to)
	})
	return nil
}

func sortedSet(array *expr.Expr) *expr.Expr {
	return expr.Call("SORTED_SET", array.Type, boxed(func(args []any) (any, error) {
		elements := slices.SortedFunc(slices.Values(args[0].([]any)), types.Compare)
		return append([]any{}, slices.CompactFunc(elements, func(x, y any) bool { return types.Compare(x, y) == 0 })...), nil
	}), array)
}

func joinTexts(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	lists, separator := args[0].Flatten(a), operandOf[string](a, args[1])
	elements := lists.Elements.Flatten(a)
	return writeRows(a, out, func(dst []byte, row int) ([]byte, error) {
		from, to := lists.Span(row)
		if to-from == 1 && elements.IsNull(from) {
			return nil, errNull
		}
		for i := from; i < to && len(dst) <= maxTextBytes; i++ {
			if i > from {
				dst = append(dst, separator.at(row)...)
			}
			if elements.IsNull(i) {
				dst = append(dst, "null"...)
			} else {
				dst = append(dst, elements.Strings[i]...)
			}
		}
		return dst, nil
	})
}
