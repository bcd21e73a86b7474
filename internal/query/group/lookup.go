package group

import (
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Lookup numbers the distinct keys of one side of a join from 1, and finds those of the other side among them.
// One goroutine adds; afterwards any number may find.
type Lookup struct {
	keys  []*lookupKey
	pairs []*longSet // for each key after the first: the number so far beside that key's id
}

type lookupKey struct {
	dictionary *Dictionary
	nullsEqual bool
	found      *vector.Tabulator[uint32]
}

// NewLookup returns an empty lookup. A row with a null key has no number, unless that key's nulls are equal.
func NewLookup(of []types.Type, nullsEqual []bool) *Lookup {
	l := &Lookup{}
	for i, t := range of {
		key := &lookupKey{dictionary: NewDictionary(t), nullsEqual: nullsEqual[i]}
		key.found = vector.NewTabulator(nil, key.lookUp)
		if l.keys = append(l.keys, key); i > 0 {
			l.pairs = append(l.pairs, newLongSet())
		}
	}
	return l
}

// Expect says, before anything is added, that one key is a whole number with these bounds in so many rows.
func (l *Lookup) Expect(key int, low, high int64, rows int) {
	const idsWorthARow, fewIDs = 64, 1 << 20
	if low > -mostSpanBase && high < mostSpanBase && high >= low && high-low < int64(min(max(idsWorthARow*rows, fewIDs), 8*rows+16*fewIDs, mostSpanIDs)) {
		l.keys[key].dictionary.setSpan(span{base: low - 1, count: uint32(high - low + 1)})
	}
}

func (k *lookupKey) find(a *vector.Arena, v *vector.Vector, ids []uint32) {
	s, domain := *k.dictionary.span.Load(), spannable(v)
	switch {
	case s.count > 0 && domain != nil && !k.nullsEqual && k.dictionary.Hashed() == 0:
		if !s.encode(a, v, ids) {
			for row, code := range v.Codes {
				ids[row] = s.idOf(domain.Base+int64(code)) * min(code, 1)
			}
		}
	default:
		if table := k.found.Table(v); table != nil {
			kernel.Gather32(ids, table, v.Codes)
		} else {
			k.lookUp(a, v.Flatten(a), ids)
		}
	}
}

func (k *lookupKey) lookUp(a *vector.Arena, v *vector.Vector, ids []uint32) {
	k.dictionary.lookUp(a, v, ids, false)
	k.numberNulls(v, ids)
}

// numberNulls makes room for null as id 1 where it can match, so that zero always means no match.
func (k *lookupKey) numberNulls(v *vector.Vector, ids []uint32) {
	if !k.nullsEqual {
		return
	}
	for row, id := range ids {
		if id != 0 || v.IsNull(row) {
			ids[row]++
		}
	}
}

// Size returns one more than the highest number.
func (l *Lookup) Size() int {
	switch len(l.keys) {
	case 0:
		return 2
	case 1:
		return l.keys[0].dictionary.Size() + 1
	}
	return l.pairs[len(l.pairs)-1].size()
}

// Add returns each row's number, giving one to keys that are new.
func (l *Lookup) Add(a *vector.Arena, keys vector.Batch) []uint32 {
	return l.number(a, keys, true)
}

// Find returns each row's number, or zero where it has none.
func (l *Lookup) Find(a *vector.Arena, keys vector.Batch) []uint32 {
	return l.number(a, keys, false)
}

func (l *Lookup) number(a *vector.Arena, keys vector.Batch, add bool) []uint32 {
	numbers := a.Codes(keys.Len)
	kernel.Fill32(numbers, 1)
	for i, key := range l.keys {
		ids := a.Codes(keys.Len)
		if add {
			v := keys.Columns[i].Flatten(a)
			key.dictionary.intern(a, v, ids)
			key.numberNulls(v, ids)
		} else {
			key.find(a, keys.Columns[i], ids)
		}
		if i == 0 {
			numbers = ids
			continue
		}
		words, paired := a.Longs(keys.Len), a.Codes(keys.Len)
		for row, id := range ids {
			words[row] = int64(numbers[row])<<32 | int64(id)
		}
		if add {
			l.pairs[i-1].add(paired, words)
		} else {
			l.pairs[i-1].find(paired, words)
		}
		for row, id := range ids {
			if id == 0 || numbers[row] == 0 {
				paired[row] = 0
			}
		}
		numbers = paired
	}
	return numbers
}
