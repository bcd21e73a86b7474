package segment

import (
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/radix"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/dictionary"
)

// sortRows returns the place of each source row in the given order, or nil if they are in it already.
// It sorts stably by each column in turn, the last first.
func (s *sealing) sortRows(sortBy []string) ([]uint32, error) {
	items, spare := memory.Table[radix.Item](s.rows, s.rows), memory.Table[radix.Item](s.rows, s.rows)
	for row := range items {
		items[row].Ref = uint32(row)
	}
	for _, name := range slices.Backward(sortBy) {
		keys := spare // by source row, until the sort needs the room
		nulls, err := s.sortKeys(name, keys)
		if err != nil {
			return nil, err
		}
		for i := range items {
			items[i].SetKey(keys[items[i].Ref].Key())
		}
		if radix.Sort(items, spare); nulls.Any() {
			for i := range items {
				items[i].SetKey(uint64(types.FromBool(!nulls.Has(int(items[i].Ref)))))
			}
			radix.Sort(items, spare)
		}
	}
	places, moved := make([]uint32, s.rows), uint32(0)
	for place, item := range items {
		places[item.Ref] = uint32(place)
		moved |= item.Ref ^ uint32(place)
	}
	if moved == 0 {
		return nil, nil
	}
	return places, nil
}

// sortKeys gives each source row a key that orders as its value in a column does. Rows that it returns as null
// have equal keys, but not the lowest.
func (s *sealing) sortKeys(name string, keys []radix.Item) (nulls vector.Mask, err error) {
	columns := make([]Column, len(s.snapshots))
	common, agree := types.Null, true
	for i, taken := range s.snapshots {
		if columns[i], err = taken.Column(name); err != nil {
			return nil, err
		}
		if columns[i] != nil {
			agree, common = agree && (common == types.Null || common == columns[i].Type()), columns[i].Type()
		}
	}
	clear(keys)
	switch layout := common.Layout(); {
	case agree && layout == types.Strings:
		s.textKeys(columns, keys)
	case agree && (layout == types.Longs || layout == types.Doubles):
		return s.numberKeys(columns, keys), nil
	default:
		s.boxedKeys(columns, keys)
	}
	return nil, nil
}

// eachBlock reads a column of each snapshot, skipping those that are nil.
func (s *sealing) eachBlock(columns []Column, visit func(a *vector.Arena, snapshot, firstRow int, v *vector.Vector)) {
	a := vector.NewArena()
	defer a.Release()
	firstRow := 0
	for i, column := range columns {
		for row := 0; column != nil && row < s.snapshots[i].rows; row += vector.BatchRows {
			a.Reset()
			visit(a, i, firstRow+row, column.Read(a, row/vector.BatchRows, nil))
		}
		firstRow += s.snapshots[i].rows
	}
}

func (s *sealing) numberKeys(columns []Column, keys []radix.Item) vector.Mask {
	nulls := make(vector.Mask, vector.MaskWords(s.rows))
	s.eachBlock(columns, func(_ *vector.Arena, _, firstRow int, v *vector.Vector) {
		for row, value := range v.Longs {
			keys[firstRow+row].SetKey(uint64(value ^ math.MinInt64))
		}
		for row, value := range v.Doubles {
			keys[firstRow+row].SetKey(uint64(types.SortKey(value) ^ math.MinInt64))
		}
		nulls.SetRange(firstRow, firstRow+v.Len)
		for row := range v.Nulls.All() {
			keys[firstRow+row].SetKey(0)
			nulls.Clear(firstRow + row)
		}
	})
	nulls.Invert(s.rows)
	return nulls
}

func (s *sealing) textKeys(columns []Column, keys []radix.Item) {
	dictionaries := make([]*dictionary.Snapshot, len(columns))
	for i, column := range columns {
		if dictionaries[i] = dictionary.NewGrowing().Snapshot(1); column != nil {
			dictionaries[i] = column.(Coded).Domain().(*dictionary.Snapshot)
		}
	}
	ranks := dictionary.Merge(dictionaries, true).Codes
	s.eachBlock(columns, func(_ *vector.Arena, snapshot, firstRow int, v *vector.Vector) {
		for row, code := range v.Codes {
			keys[firstRow+row].SetKey(uint64(ranks[snapshot][code]))
		}
	})
}

func (s *sealing) boxedKeys(columns []Column, keys []radix.Item) {
	values := make([]any, s.rows)
	s.eachBlock(columns, func(a *vector.Arena, _, firstRow int, v *vector.Vector) {
		v = flattenAll(a, v)
		for row := range v.Len {
			values[firstRow+row] = v.JSONValue(row)
		}
	})
	order := (*vector.Arena)(nil).Sequence(0, s.rows)
	slices.SortFunc(order, func(a, b uint32) int { return types.Compare(values[a], values[b]) })
	rank := uint64(0)
	for i, row := range order {
		if i > 0 && types.Compare(values[order[i-1]], values[row]) != 0 {
			rank++
		}
		keys[row].SetKey(rank)
	}
}
