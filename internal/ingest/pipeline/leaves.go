package pipeline

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

func rowsOf(a *vector.Arena, leaf segment.Leaf) []uint32 {
	if leaf.Rows == nil {
		return a.Sequence(0, leaf.Values.Len)
	}
	return leaf.Rows
}

// emptyLeaf makes sure that a column exists.
func emptyLeaf(a *vector.Arena, name string, t types.Type) segment.Leaf {
	values := a.Flat(t, 0)
	if t.IsList() {
		values = vector.Of(t)
	}
	return segment.Leaf{Path: []string{name}, Rows: []uint32{}, Values: values}
}

// keeping returns the part of a leaf for which keep holds, given each value's place in it and its row.
func keeping(a *vector.Arena, leaf segment.Leaf, keep func(i int, row uint32) bool) segment.Leaf {
	places, rows := a.Codes(leaf.Values.Len)[:0], a.Codes(leaf.Values.Len)[:0]
	for i, row := range rowsOf(a, leaf) {
		if keep(i, row) {
			places, rows = append(places, uint32(i)), append(rows, row)
		}
	}
	if len(rows) < leaf.Values.Len {
		leaf.Values = leaf.Values.Take(a, places)
	}
	leaf.Rows = rows
	return leaf
}

// onlyRows returns what some leaves hold at a set of rows.
func onlyRows(a *vector.Arena, leaves []segment.Leaf, rows vector.Mask) (kept []segment.Leaf) {
	for _, leaf := range leaves {
		if leaf = keeping(a, leaf, func(_ int, row uint32) bool { return rows.Has(int(row)) }); leaf.Values.Len > 0 {
			kept = append(kept, leaf)
		}
	}
	return kept
}

// withoutRows closes the gaps that some rows leave. It reuses the batch's list of leaves.
func withoutRows(a *vector.Arena, batch segment.Batch, dropped vector.Mask) segment.Batch {
	// Past the last row that is kept, each of these has room for one that is not.
	times, keptRows, newRows, count := a.Longs(len(batch.Times)+1), a.Codes(len(batch.Times)+1), a.Codes(len(batch.Times)), 0
	isKept := func(row uint32) int { return int(^dropped[row>>6] >> (row & 63) & 1) }
	for row, millis := range batch.Times {
		times[count], keptRows[count], newRows[row] = millis, uint32(row), uint32(count)
		count += isKept(uint32(row))
	}
	times, keptRows = times[:count], keptRows[:count]
	leaves := batch.Leaves[:0]
	for _, leaf := range batch.Leaves {
		kept, places := leaf, keptRows
		if kept.Rows = nil; leaf.Values.Len < len(batch.Times) || count == 0 {
			n := 0
			places, kept.Rows = a.Codes(leaf.Values.Len+1), a.Codes(leaf.Values.Len+1)
			for i, row := range rowsOf(a, leaf) {
				places[n], kept.Rows[n] = uint32(i), newRows[row]
				n += isKept(row)
			}
			places, kept.Rows = places[:n], kept.Rows[:n]
		}
		if len(places) < leaf.Values.Len {
			kept.Values = leaf.Values.Take(a, places)
		}
		// A field that only dropped rows had must leave no column behind.
		if kept.Values.Len > 0 || leaf.Values.Len == 0 {
			leaves = append(leaves, kept)
		}
	}
	return segment.Batch{Times: times, Leaves: leaves}
}

// appendValues adds a vector of any form to a column's leaves, as the values of some rows, or of all if those are nil.
func appendValues(a *vector.Arena, leaves []segment.Leaf, name string, rows []uint32, values *vector.Vector) []segment.Leaf {
	values = values.Flatten(a)
	leaf := segment.Leaf{Path: []string{name}, Rows: rows, Values: values}
	if values.Nulls != nil || values.Type.Layout() == types.Objects {
		leaf = keeping(a, leaf, func(i int, _ uint32) bool {
			return !values.IsNull(i) && (values.Objects == nil || values.Objects[i] != nil)
		})
	}
	if leaf.Values.Len == 0 {
		return leaves
	}
	return append(leaves, leaf)
}

// spread returns a leaf's values as a vector of n rows, null where it has none.
func spread(a *vector.Arena, leaf segment.Leaf, n int) *vector.Vector {
	values := leaf.Values
	if values.Len == n {
		return values
	}
	if !values.Type.IsList() {
		return interleave(a, []segment.Leaf{leaf}, n)
	}
	lists := a.Flat(values.Type, n)
	lists.Elements, lists.Nulls = values.Elements, a.FullMask(n)
	for row, i := 0, 0; row < n; row++ {
		if i < values.Len && int(leaf.Rows[i]) == row {
			lists.Nulls.Clear(row)
			i++
		}
		lists.Offsets[row+1] = values.Offsets[i]
	}
	return lists
}

// interleave joins leaves of one scalar type into a vector of n rows.
func interleave(a *vector.Arena, leaves []segment.Leaf, n int) *vector.Vector {
	joined := a.Flat(leaves[0].Values.Type, n)
	joined.Nulls = a.FullMask(n)
	for _, leaf := range leaves {
		rows := rowsOf(a, leaf)
		scatter(joined.Longs, rows, leaf.Values.Longs)
		scatter(joined.Doubles, rows, leaf.Values.Doubles)
		scatter(joined.Strings, rows, leaf.Values.Strings)
		scatter(joined.Objects, rows, leaf.Values.Objects)
		for _, row := range rows {
			joined.Nulls.Clear(int(row))
		}
	}
	return joined
}

func scatter[T any](dst []T, rows []uint32, values []T) {
	for i, value := range values {
		dst[rows[i]] = value
	}
}

// valueAt boxes a value of a flat vector as JSON has it, in memory of its own.
func valueAt(values *vector.Vector, i int) any {
	switch {
	case values.IsNull(i):
		return nil
	case values.Type == types.Boolean:
		return values.Longs[i] != 0
	case values.Type == types.String:
		return strings.Clone(values.Strings[i])
	case values.Type.IsList():
		from, to := values.Span(i)
		elements := values.Elements.Slice(nil, from, to).Flatten(nil)
		list := make([]any, elements.Len)
		for k := range list {
			list[k] = valueAt(elements, k)
		}
		return list
	}
	return values.Value(i)
}

// excerpt shows a value in a message.
func excerpt(value any) string {
	const maxBytes = 100
	text := string(types.AppendJSON(nil, value))
	if len(text) > maxBytes {
		return strings.ToValidUTF8(text[:maxBytes], "") + "…"
	}
	return text
}

func isNested(leaf segment.Leaf) bool { return len(leaf.Path) > 1 }

func holdsObjects(leaves []segment.Leaf) bool {
	return slices.ContainsFunc(leaves, func(leaf segment.Leaf) bool {
		return isNested(leaf) || slices.ContainsFunc(leaf.Values.Objects, func(value any) bool { return types.Of(value).Element() == types.JSON })
	})
}

// whole returns a column's leaves with its objects put back together, and without those that are empty.
func (s *shaper) whole(leaves []segment.Leaf) []segment.Leaf {
	if !slices.ContainsFunc(leaves, func(leaf segment.Leaf) bool { return isNested(leaf) || leaf.Values.Len == 0 }) {
		return leaves
	}
	var top []segment.Leaf
	objects := s.arena.Flat(types.JSON, s.rows)
	clear(objects.Objects)
	for _, leaf := range leaves {
		if !isNested(leaf) {
			top = appendValues(s.arena, top, leaf.Path[0], leaf.Rows, leaf.Values)
			continue
		}
		for i, row := range rowsOf(s.arena, leaf) {
			objects.Objects[row] = withMember(objects.Objects[row], leaf.Path[1:], valueAt(leaf.Values, i))
		}
	}
	return appendValues(s.arena, top, leaves[0].Path[0], nil, objects)
}

func withMember(holder any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	object, isObject := holder.(map[string]any)
	if !isObject {
		object = map[string]any{}
	}
	object[path[0]] = withMember(object[path[0]], path[1:], value)
	return object
}

// sorter collects boxed values into a leaf for each type.
type sorter struct {
	types    []types.Type
	rows     [][]uint32
	builders []*vector.Builder
}

// add takes rows in rising order. The value must fit the type.
func (s *sorter) add(row uint32, t types.Type, value any) {
	at := slices.Index(s.types, t)
	if at < 0 {
		at = len(s.types)
		s.types, s.rows, s.builders = append(s.types, t), append(s.rows, nil), append(s.builders, vector.NewBuilder(t))
	}
	s.rows[at] = append(s.rows[at], row)
	s.builders[at].AppendValue(value)
}

func (s *sorter) appendLeaves(leaves []segment.Leaf, path []string) []segment.Leaf {
	for at, builder := range s.builders {
		leaves = append(leaves, segment.Leaf{Path: path, Rows: s.rows[at], Values: builder.Vector()})
	}
	return leaves
}
