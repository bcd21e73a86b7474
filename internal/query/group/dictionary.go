package group

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/dictionary"
)

// Dictionary gives each distinct value of a key a small id; null is zero. The workers of a query share it, so
// their groups merge by id. It is safe for concurrent use.
type Dictionary struct {
	of types.Type
	// identity, in a dictionary that outlives queries, names the maps to it that stored domains keep.
	identity any

	mutex sync.RWMutex
	span  atomic.Pointer[span]
	longs *longSet            // other numbers, as sort keys
	texts *dictionary.Growing // strings, and all else as JSON
	boxed []any               // by id, for all else

	size, hashed, sizeBytes atomic.Int64
	mostlyNew               atomic.Bool
	shelf                   memory.Shelf

	// CachedBytes is how much of it the cache has been told of.
	CachedBytes atomic.Int64
}

type dictionaryID int64

var lastDictionaryID atomic.Int64

// NewDictionary returns an empty dictionary for one query.
func NewDictionary(of types.Type) *Dictionary {
	d := &Dictionary{of: of, boxed: []any{nil}}
	if layout := of.Layout(); layout == types.Longs || layout == types.Doubles {
		d.longs = newLongSet()
	} else {
		d.texts = dictionary.NewGrowing()
	}
	d.setSpan(span{})
	return d
}

// NewLastingDictionary returns an empty dictionary for many queries: each stored domain is mapped to it only once.
func NewLastingDictionary(of types.Type) *Dictionary {
	d := NewDictionary(of)
	d.identity = dictionaryID(lastDictionaryID.Add(1))
	return d
}

// Lasting reports whether the dictionary is for many queries.
func (d *Dictionary) Lasting() bool { return d.identity != nil }

// dense reports whether nearly every id is in use in the query at hand.
func (d *Dictionary) dense() bool { return !d.Lasting() && d.span.Load().count == 0 }

// Size returns one more than the highest id.
func (d *Dictionary) Size() int { return int(d.size.Load()) }

// Hashed returns how many values have had to be hashed.
func (d *Dictionary) Hashed() int { return int(d.hashed.Load()) }

// SizeBytes estimates the memory held.
func (d *Dictionary) SizeBytes() int64 { return d.sizeBytes.Load() }

// intern writes the id of each row of a flat vector, adding the values that are new.
func (d *Dictionary) intern(a *vector.Arena, v *vector.Vector, ids []uint32) {
	d.lookUp(a, v, ids, true)
}

// lookUp is intern, except that unless told to add it gives new values zero. It must then not run beside one that
// adds, unless the dictionary is lasting.
func (d *Dictionary) lookUp(a *vector.Arena, v *vector.Vector, ids []uint32, add bool) {
	if v.Nulls != nil {
		present := a.CopyMask(v.Nulls, v.Len)
		present.Invert(v.Len)
		selected := vector.Select(present)
		found := a.Codes(selected.Count)
		withoutNulls := a.Copy(v)
		withoutNulls.Nulls = nil
		d.lookUp(a, withoutNulls.Filter(a, &selected), found, add)
		clear(ids)
		for i, row := range selected.Rows(a) {
			ids[row] = found[i]
		}
		return
	}
	if d.longs != nil {
		keys := v.SortKeys(a)
		if distinct := inRuns(a, ids, keys); distinct != nil {
			found := a.Codes(len(distinct))
			d.lookUpLongs(a, distinct, found, add)
			kernel.Gather32(ids, found, ids)
		} else {
			d.lookUpLongs(a, keys, ids, add)
		}
		return
	}
	texts, work := textsOf(a, v), interners.Get().(*dictionary.Interner)
	defer interners.Put(work)
	find := func() bool {
		d.texts.Find(work, ids, texts)
		return !slices.Contains(ids, 0)
	}
	d.findOrAdd(add, v.Len, find, func() {
		d.texts.Intern(work, ids, texts)
		if d.of.Layout() == types.Strings {
			return
		}
		known := len(d.boxed)
		d.boxed = append(d.boxed, make([]any, d.texts.Size()-known)...)
		for row, id := range ids {
			if int(id) >= known && d.boxed[id] == nil {
				d.boxed[id] = v.Value(row)
			}
		}
	})
}

var interners = sync.Pool{New: func() any { return new(dictionary.Interner) }}

func (d *Dictionary) lookUpLongs(a *vector.Arena, keys []int64, ids []uint32, add bool) {
	d.findOrAdd(add, len(keys), func() bool { return d.span.Load().number(a, ids, keys, d.longs.find) }, func() {
		d.span.Load().number(a, ids, keys, func(ids []uint32, keys []int64) bool { d.longs.add(ids, keys); return true })
	})
}

// textsOf returns, for each row, a string that is the same only for equal values.
func textsOf(a *vector.Arena, v *vector.Vector) []string {
	if v.Type.Layout() == types.Strings {
		return v.Strings
	}
	if v.Type.IsList() {
		v = a.Copy(v)
		v.Elements = v.Elements.Flatten(a)
	}
	texts := a.Strings(v.Len)
	var printed []byte
	for row := range texts {
		printed = types.AppendKey(printed[:0], v.Value(row))
		texts[row] = a.Text(printed)
	}
	return texts
}

// findOrAdd tries find beside other readers, and only if that leaves values without an id runs add alone.
func (d *Dictionary) findOrAdd(mayAdd bool, rows int, find func() bool, add func()) {
	if !mayAdd && !d.Lasting() {
		find()
		return
	}
	if !mayAdd || !d.mostlyNew.Load() {
		d.mutex.RLock()
		all := find()
		d.mutex.RUnlock()
		if all || !mayAdd {
			return
		}
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	add()
	var size, sizeBytes int
	if d.longs != nil {
		size, sizeBytes = d.longs.size(), d.longs.sizeBytes()
	} else {
		const boxedFactor = 4 // a boxed value is about three times the size of its text
		size, sizeBytes = d.texts.Size(), d.texts.SizeBytes()
		if len(d.boxed) > 1 {
			sizeBytes *= boxedFactor
		}
	}
	d.mostlyNew.Store(size-1-d.Hashed() > rows/64)
	d.hashed.Store(int64(size - 1))
	d.size.Store(int64(size) + int64(d.span.Load().count))
	d.sizeBytes.Store(int64(sizeBytes))
}

// snapshot is a dictionary's values at one moment, as a vector.Lasting domain.
type snapshot struct {
	owner *Dictionary
	size  int
	span  span
	longs []int64
	texts *dictionary.Snapshot
	boxed []any
}

func (d *Dictionary) snapshot() *snapshot {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	s := &snapshot{owner: d, size: d.Size(), boxed: d.boxed}
	if d.longs != nil {
		s.span, s.longs = *d.span.Load(), d.longs.values
	} else {
		s.texts = d.texts.Snapshot(s.size)
	}
	return s
}

// domain returns the snapshot in the form that others can do most with.
func (s *snapshot) domain() vector.Domain {
	if s.span.count > 0 && len(s.longs) == 1 {
		return &vector.Linear{Of: s.owner.of, Base: s.span.base, Divisor: 1, Codes: s.size}
	}
	return s
}

func (s *snapshot) Type() types.Type     { return s.owner.of }
func (s *snapshot) Size() int            { return s.size }
func (s *snapshot) Distinct() bool       { return true }
func (s *snapshot) Shelf() *memory.Shelf { return &s.owner.shelf }

func (s *snapshot) Decode(a *vector.Arena, codes []uint32) *vector.Vector {
	if s.Type().Layout() == types.Strings {
		v := s.texts.Decode(a, codes)
		v.Type = s.Type()
		return v
	}
	v := a.Flat(s.Type(), len(codes))
	v.Nulls = vector.NullCodes(a, codes)
	switch v.Type.Layout() {
	case types.Longs:
		s.span.decode(v.Longs, codes, s.longs)
	case types.Doubles:
		for i, code := range codes {
			v.Doubles[i] = types.FromSortKey(s.longs[code])
		}
	default:
		values := a.Objects(len(codes))
		for i, code := range codes {
			values[i] = s.boxed[code]
		}
		return vector.Of(v.Type, values...)
	}
	return v
}
