package aggregate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// OrderKey is one level of the order in which an aggregate takes its rows.
type OrderKey struct {
	Value      *expr.Expr
	Descending bool
	NullsLast  bool // wherever Descending puts the other values
}

// Ordered returns an aggregate that keeps its rows, and gives them to call in order.
// Rows that tie are ordered by the call's arguments, so that the result does not depend on how they came.
func Ordered(call *Call, keys []OrderKey) *Call {
	if len(keys) == 0 || call.Scalar {
		return call
	}
	name, args, own := call.Name+" ORDER BY", slices.Clone(call.Args), len(call.Args)
	for _, key := range keys {
		name, args = fmt.Sprintf("%s (descending %t, nulls last %t)", name, key.Descending, key.NullsLast), append(args, key.Value)
	}
	ordered := buffered(name, args, call.Type, func(a *vector.Arena, lists []*vector.Vector) (*vector.Vector, error) {
		owners, columns := elementsOf(a, lists)
		rows := sortedRows(a, lists[0], slices.Concat(columns[own:], columns[:own]), keys)
		inner := call.New()
		inner.Grow(lists[0].Len)
		scratch := vector.NewArena()
		defer scratch.Release()
		for chunk := range slices.Chunk(rows, vector.BatchRows) {
			scratch.Reset()
			taken := vector.Batch{Len: len(rows), Columns: columns[:own]}.Take(scratch, chunk)
			if err := inner.Update(scratch, Groups{Len: len(chunk), IDs: owners[:len(chunk)]}, taken.Columns); err != nil {
				return nil, err
			}
			owners = owners[len(chunk):]
		}
		return inner.Finish(a, a.Sequence(0, lists[0].Len))
	})
	ordered.KeepsNulls = call.KeepsNulls
	return ordered
}

// sortedRows returns the positions of the lists' elements, sorted within each list by some flat columns.
// Columns past the keys ascend.
func sortedRows(a *vector.Arena, lists *vector.Vector, columns []*vector.Vector, keys []OrderKey) []uint32 {
	orders := make([]func(x, y uint32) int, len(columns))
	for i, column := range columns {
		var key OrderKey
		if i < len(keys) {
			key = keys[i]
		}
		orders[i] = rowOrder(a, column, key)
	}
	rows := a.Sequence(0, lists.Elements.Len)
	for list := range lists.Len {
		from, to := lists.Span(list)
		slices.SortFunc(rows[from:to], func(x, y uint32) int {
			for _, order := range orders {
				if result := order(x, y); result != 0 {
					return result
				}
			}
			return 0
		})
	}
	return rows
}

func rowOrder(a *vector.Arena, column *vector.Vector, key OrderKey) func(x, y uint32) int {
	var order func(x, y uint32) int
	switch column.Type.Layout() {
	case types.Longs, types.Doubles:
		keys := column.SortKeys(a)
		order = func(x, y uint32) int { return cmp.Compare(keys[x], keys[y]) }
	case types.Strings:
		order = func(x, y uint32) int { return strings.Compare(column.Strings[x], column.Strings[y]) }
	default:
		values := boxedValues(a, column)
		order = func(x, y uint32) int { return types.Compare(values[x], values[y]) }
	}
	if column.Nulls == nil && !key.Descending {
		return order
	}
	return func(x, y uint32) int {
		xNull, yNull := column.IsNull(int(x)), column.IsNull(int(y))
		switch {
		case xNull && yNull:
			return 0
		case xNull != yNull && xNull == key.NullsLast:
			return 1
		case xNull != yNull:
			return -1
		case key.Descending:
			return order(y, x)
		}
		return order(x, y)
	}
}

func boxedValues(a *vector.Arena, v *vector.Vector) []any {
	values := a.Objects(v.Len)
	for row := range values {
		values[row] = v.Value(row)
	}
	return values
}
