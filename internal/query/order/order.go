// Package order sorts and compares rows by their keys.
//
// Sorting goes a key at a time: each is reduced to a word that orders as it does, the words are radix sorted,
// and only runs of equal words look at the next key, or at the next few bytes of a string.
package order

import (
	"cmp"
	"slices"
	"strings"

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
const BytesPerRow = 24

// Sort returns the numbers of the rows in order; equal rows keep theirs. It gives up, with the rows in no
// order, once stop returns true.
func (o Order) Sort(rows int, keys []*vector.Vector, stop func() bool) []uint32 {
	s := sorter{order: o, keys: keys, stop: stop, spareWords: make([]uint64, rows), spareRows: make([]uint32, rows)}
	sorted := (*vector.Arena)(nil).Sequence(0, rows)
	s.sort(sorted, make([]uint64, rows), 0)
	return sorted
}

type sorter struct {
	order      Order
	keys       []*vector.Vector
	stop       func() bool
	spareWords []uint64
	spareRows  []uint32
}

// fewRows is the most that are sorted by comparing their text.
const fewRows = 12

// sort orders rows that are equal on the keys before this one.
func (s *sorter) sort(rows []uint32, words []uint64, key int) {
	if key == len(s.order) || len(rows) < 2 {
		return
	}
	v := s.keys[key]
	if layout := v.Type.Layout(); len(rows) <= fewRows && layout == types.Strings || layout == types.Lists || layout == types.Objects {
		order, keys := s.order[key:], s.keys[key:]
		slices.SortStableFunc(rows, func(i, j uint32) int { return order.Compare(keys, int(i), keys, int(j)) })
		return
	}
	if v.Nulls != nil {
		nullsLast := s.order[key].NullsLast
		first := s.partition(rows, func(row uint32) bool { return v.Nulls.Has(int(row)) != nullsLast })
		if nullsLast {
			s.sort(rows[first:], words[first:], key+1)
			rows, words = rows[:first], words[:first]
		} else {
			s.sort(rows[:first], words[:first], key+1)
			rows, words = rows[first:], words[first:]
		}
	}
	s.sortValues(rows, words, key, 0)
}

// partition moves the rows that pass to the front, keeping their order, and returns how many they are.
func (s *sorter) partition(rows []uint32, passes func(uint32) bool) int {
	front, back := rows[:0], s.spareRows[:0]
	for _, row := range rows {
		if passes(row) {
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
func (s *sorter) sortValues(rows []uint32, words []uint64, key, depth int) {
	if len(rows) > vector.BatchRows && s.stop() {
		return
	}
	v, flip := s.keys[key], uint64(-types.FromBool(s.order[key].Descending))
	switch v.Type.Layout() {
	case types.Longs:
		for i, row := range rows {
			words[i] = uint64(v.Longs[row]) ^ 1<<63 ^ flip
		}
	case types.Doubles:
		for i, row := range rows {
			words[i] = uint64(types.SortKey(v.Doubles[row])) ^ 1<<63 ^ flip
		}
	default:
		for i, row := range rows {
			words[i] = textWord(v.Strings[row][depth:]) ^ flip
		}
	}
	s.sortWords(rows, words)
	isText := v.Type.Layout() == types.Strings
	for from, to := 0, 1; from < len(rows) && (isText || key+1 < len(s.order)); from, to = to, to+1 {
		for to < len(rows) && words[to] == words[from] {
			to++
		}
		switch goesOn := isText && byte(words[from]^flip) > textStep; {
		case to-from == 1:
		case !goesOn:
			s.sort(rows[from:to], words[from:to], key+1)
		case to-from <= fewRows:
			s.sort(rows[from:to], words[from:to], key)
		default:
			s.sortValues(rows[from:to], words[from:to], key, depth+textStep)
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
