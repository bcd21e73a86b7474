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

	// A shared key has a lasting dictionary, of whose ids only some have been added.
	shared  *Key
	added   vector.Mask
	mayGrow func(*Key) bool
}

// A table with a place for each id pays while there are at most so many ids for each row, or few in all.
const idsWorthARow, fewIDs = 64, 1 << 20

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
	if low > -mostSpanBase && high < mostSpanBase && high >= low && high-low < int64(min(max(idsWorthARow*rows, fewIDs), 8*rows+16*fewIDs, mostSpanIDs)) {
		l.keys[key].dictionary.setSpan(span{base: low - 1, count: uint32(high - low + 1)})
	}
}

// Share offers, before anything is added, a lasting dictionary to which one key's stored values are mapped on both sides,
// so that they need no hashing. Finding maps more of them for as long as mayGrow allows.
func (l *Lookup) Share(key int, shared *Key, rows int, mayGrow func(*Key) bool) {
	if k := l.keys[key]; shared.dictionary.Size() <= max(idsWorthARow*rows, fewIDs) && mayGrow(shared) {
		k.dictionary, k.shared, k.mayGrow = shared.dictionary, shared, mayGrow
	}
}

func (k *lookupKey) add(a *vector.Arena, v *vector.Vector, ids []uint32) {
	if k.shared == nil {
		k.dictionary.intern(a, v.Flatten(a), ids)
	} else {
		copy(ids, k.shared.encode(a, v).Each(a))
		k.added = k.added.Grown(k.dictionary.Size())
		k.added.SetAll(a, ids)
	}
}

func (k *lookupKey) find(a *vector.Arena, v *vector.Vector, ids []uint32) {
	s, domain := *k.dictionary.span.Load(), spannable(v)
	switch {
	case k.shared != nil:
		k.findShared(a, v, ids)
	case s.count > 0 && domain != nil && k.dictionary.Hashed() == 0:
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

func (k *lookupKey) findShared(a *vector.Arena, v *vector.Vector, ids []uint32) {
	known := ids
	if _, isStored := v.Domain.(vector.Lasting); isStored && k.mayGrow(k.shared) {
		known = k.shared.encode(a, v).Each(a)
	} else {
		k.lookUp(a, v.Flatten(a), ids)
	}
	added := k.added
	for row, id := range known {
		var isAdded uint32
		if word := int(id >> 6); word < len(added) {
			isAdded = uint32(added[word]>>(id&63)) & 1
		}
		ids[row] = id * isAdded
	}
}

func (k *lookupKey) lookUp(a *vector.Arena, v *vector.Vector, ids []uint32) {
	k.dictionary.lookUp(a, v, ids, false)
}

// numberNulls makes room for null as id 1 where it can match, so that zero always means no match.
func (k *lookupKey) numberNulls(a *vector.Arena, v *vector.Vector, ids []uint32) {
	if !k.nullsEqual {
		return
	}
	for row, id := range ids {
		ids[row] += min(id, 1)
	}
	for row := range v.NullMask(a).All() {
		ids[row] = 1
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
			key.add(a, keys.Columns[i], ids)
		} else {
			key.find(a, keys.Columns[i], ids)
		}
		if key.numberNulls(a, keys.Columns[i], ids); i == 0 {
			numbers = ids
		} else {
			numberPairs(a, l.pairs[i-1], numbers, ids, add)
		}
	}
	return numbers
}

// numberPairs replaces each row's number with that of it and the row's id together. Only rows that have both are hashed.
func numberPairs(a *vector.Arena, pairs *longSet, numbers, ids []uint32, add bool) {
	words, rows, count := a.Longs(len(ids)), a.Codes(len(ids)), 0
	for row, id := range ids {
		words[count], rows[count] = int64(numbers[row])<<32|int64(id), uint32(row)
		count += int(min(numbers[row], id, 1))
	}
	paired := a.Codes(count)
	if add {
		pairs.add(paired, words[:count])
	} else {
		pairs.find(paired, words[:count])
	}
	clear(numbers)
	scatter(numbers, rows, paired)
}
