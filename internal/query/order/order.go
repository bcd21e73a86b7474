// Package order sorts and compares rows by their keys.
//
// Sorting goes a key at a time: each is reduced to a word that orders as it does, the words are radix sorted,
// and only runs of equal words look at the next key, or at the next few bytes of a string.
package order

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/radix"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Direction says which way one key sorts.
type Direction struct {
	Descending, NullsLast bool
}

// Order is the direction of each key. The keys that its methods take are flat.
type Order []Direction

// Compare orders row i of some keys against row j of others.
func (o Order) Compare(left []*vector.Vector, i int, right []*vector.Vector, j int) int {
	for key, direction := range o {
		if order := direction.compare(left[key], i, right[key], j); order != 0 {
			return order
		}
	}
	return 0
}

func (d Direction) compare(left *vector.Vector, i int, right *vector.Vector, j int) (order int) {
	if leftNull, rightNull := left.IsNull(i), right.IsNull(j); leftNull || rightNull {
		if d.NullsLast {
			return int(types.FromBool(leftNull) - types.FromBool(rightNull))
		}
		return int(types.FromBool(rightNull) - types.FromBool(leftNull))
	}
	switch left.Type.Layout() {
	case types.Longs:
		order = cmp.Compare(left.Longs[i], right.Longs[j])
	case types.Doubles:
		order = types.CompareDoubles(left.Doubles[i], right.Doubles[j])
	case types.Strings:
		order = strings.Compare(left.Strings[i], right.Strings[j])
	default:
		order = types.Compare(left.Value(i), right.Value(j))
	}
	if d.Descending {
		return -order
	}
	return order
}

// BytesPerRow is the working memory that Sort takes.
const BytesPerRow = 28

// Sort returns the numbers of the rows in order; equal rows keep theirs. It gives up, with the rows in no
// order, once stop returns true.
func (o Order) Sort(rows int, keys []*vector.Vector, stop func() bool) []uint32 {
	s := sorter{order: o, keys: keys, stop: stop, spare: memory.Table[radix.Item](rows, rows)}
	items := memory.Table[radix.Item](rows, rows)
	for row := range items {
		items[row].Ref = uint32(row)
	}
	s.sort(items, 0)
	sorted := make([]uint32, rows)
	for i, item := range items {
		sorted[i] = item.Ref
	}
	return sorted
}

// sorter works on items that refer to rows.
type sorter struct {
	order   Order
	keys    []*vector.Vector
	stop    func() bool
	spare   []radix.Item
	fetched [64]string
}

// fewRows is the most that are sorted by comparing their text.
const fewRows = 12

// sort orders rows that are equal on the keys before this one.
func (s *sorter) sort(rows []radix.Item, key int) {
	if key == len(s.order) || len(rows) < 2 {
		return
	}
	v := s.keys[key]
	if layout := v.Type.Layout(); len(rows) <= fewRows && layout == types.Strings || layout == types.Lists || layout == types.Objects {
		order, keys := s.order[key:], s.keys[key:]
		slices.SortStableFunc(rows, func(i, j radix.Item) int { return order.Compare(keys, int(i.Ref), keys, int(j.Ref)) })
		return
	}
	if v.Nulls != nil {
		nullsLast := s.order[key].NullsLast
		first := s.partition(rows, func(row uint32) bool { return v.Nulls.Has(int(row)) != nullsLast })
		nulls := rows[:first]
		if nullsLast {
			rows, nulls = rows[:first], rows[first:]
		} else {
			rows = rows[first:]
		}
		s.sort(nulls, key+1)
	}
	s.sortValues(rows, key, 0)
}

// partition moves the rows that pass to the front, keeping their order, and returns how many they are.
func (s *sorter) partition(rows []radix.Item, passes func(uint32) bool) int {
	front, back := rows[:0], s.spare[:0]
	for _, row := range rows {
		if passes(row.Ref) {
			front = append(front, row)
		} else {
			back = append(back, row)
		}
	}
	copy(rows[len(front):], back)
	return len(front)
}

// textStep is how many bytes of a string one word holds; its last byte says how many there were.
const textStep = 7

// sortValues orders rows whose key is not null and, if it is text, agrees on the first depth bytes.
func (s *sorter) sortValues(rows []radix.Item, key, depth int) {
	if len(rows) > vector.BatchRows && s.stop() {
		return
	}
	v, flip := s.keys[key], uint64(-types.FromBool(s.order[key].Descending))
	switch v.Type.Layout() {
	case types.Longs:
		for i := range rows {
			rows[i].SetSigned(v.Longs[rows[i].Ref] ^ int64(flip))
		}
	case types.Doubles:
		for i := range rows {
			rows[i].SetSigned(types.SortKey(v.Doubles[rows[i].Ref]) ^ int64(flip))
		}
	default:
		s.setTextKeys(rows, v.Strings, depth, flip)
	}
	radix.Sort(rows, s.spare)
	isText := v.Type.Layout() == types.Strings
	for from, to := 0, 1; from < len(rows) && (isText || key+1 < len(s.order)); from, to = to, to+1 {
		word := rows[from].Key()
		for to < len(rows) && rows[to].Key() == word {
			to++
		}
		switch goesOn := isText && byte(word^flip) > textStep; {
		case to-from == 1:
		case !goesOn:
			s.sort(rows[from:to], key+1)
		case to-from <= fewRows:
			s.sort(rows[from:to], key)
		default:
			s.sortValues(rows[from:to], key, depth+textStep)
		}
	}
}

// setTextKeys fetches a few texts at a time, so that the waits for memory overlap.
func (s *sorter) setTextKeys(rows []radix.Item, texts []string, depth int, flip uint64) {
	for rows := range slices.Chunk(rows, len(s.fetched)) {
		fetched := s.fetched[:len(rows)]
		for i, row := range rows {
			fetched[i] = texts[row.Ref][depth:]
		}
		kernel.Prefetch(fetched)
		for i, text := range fetched {
			rows[i].SetKey(textWord(text) ^ flip)
		}
	}
}

func textWord(text string) (word uint64) {
	if len(text) > textStep {
		return uint64(text[0])<<56 | uint64(text[1])<<48 | uint64(text[2])<<40 | uint64(text[3])<<32 |
			uint64(text[4])<<24 | uint64(text[5])<<16 | uint64(text[6])<<8 | textStep + 1
	}
	for i := range len(text) {
		word |= uint64(text[i]) << (56 - 8*i)
	}
	return word | uint64(len(text))
}
