package arrival

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/index"
)

// gramSizes are the lengths of the runs of bytes by which needles are looked up.
var gramSizes = [...]int{2, 4, 8}

// guardIndex finds the interests whose guards a row passes, in a time that barely depends on how many there are.
type guardIndex struct {
	fields    map[Field]*fieldIndex
	interests map[uint64]*entry
	unguarded map[Field]int // how many of the interests without a guard read each field
	open      int           // how many of those there are
	tests     int
}

// entry is an interest, as it is filed.
type entry struct {
	*Interest
	guard  Guard // the one that was chosen, with its needles cut down to grams
	chosen int
}

// fieldIndex holds the tests of one field.
type fieldIndex struct {
	texts   map[string][]uint64
	numbers map[int64][]uint64
	grams   [len(gramSizes)]gramIndex
	ranges  []numberRange
	tests   int
}

type numberRange struct {
	low, high int64
	id        uint64
}

type gramIndex struct {
	ids    map[uint64][]uint64
	filter vector.Mask // of the grams' hashes; nil after a change
}

func newGuardIndex() *guardIndex {
	return &guardIndex{fields: map[Field]*fieldIndex{}, interests: map[uint64]*entry{}, unguarded: map[Field]int{}}
}

// sizeBytes estimates the memory held.
func (x *guardIndex) sizeBytes() int64 {
	const interestBytes, testBytes = 1 << 10, 256
	return int64(len(x.interests)*interestBytes + x.tests*testBytes)
}

// add files an interest under whichever of its guards it has to share with the fewest others.
func (x *guardIndex) add(interest *Interest) {
	x.remove(interest.ID)
	e, least := &entry{Interest: interest}, math.MaxInt
	for at, guard := range interest.Guards {
		guard, crowd := slices.Clone(guard), 0
		for i := range guard {
			crowd += x.fields[guard[i].Field].narrow(&guard[i])
		}
		if crowd < least {
			e.guard, e.chosen, least = guard, at, crowd
		}
	}
	x.interests[interest.ID] = e
	x.file(interest.ID, e, 1)
}

func (x *guardIndex) remove(id uint64) {
	if e := x.interests[id]; e != nil {
		delete(x.interests, id)
		x.file(id, e, -1)
	}
}

// file adds an entry for a change of 1, and takes it out for -1.
func (x *guardIndex) file(id uint64, e *entry, change int) {
	if x.tests += change * len(e.guard); e.guard == nil {
		x.open += change
		for _, field := range e.Fields {
			if x.unguarded[field] += change; x.unguarded[field] == 0 {
				delete(x.unguarded, field)
			}
		}
	}
	for _, test := range e.guard {
		f := x.fields[test.Field]
		if f == nil {
			f = new(fieldIndex)
			x.fields[test.Field] = f
		}
		if f.file(id, test, change); f.tests == 0 {
			delete(x.fields, test.Field)
		}
	}
}

func (f *fieldIndex) file(id uint64, test Test, change int) {
	switch f.tests += change; {
	case test.Kind == Contains:
		grams := &f.grams[slices.Index(gramSizes[:], len(test.Text))]
		grams.filter = nil
		fileUnder(&grams.ids, gramOf(test.Text), id, change)
	case test.Kind == Between && change > 0:
		f.ranges = append(f.ranges, numberRange{test.Low, test.High, id})
	case test.Kind == Between:
		f.ranges = slices.DeleteFunc(f.ranges, func(r numberRange) bool { return r.id == id })
	case test.Field.Type.Element().Layout() == types.Strings:
		fileUnder(&f.texts, string(test.Text), id, change)
	default:
		fileUnder(&f.numbers, test.Low, id, change)
	}
}

func fileUnder[Key comparable](ids *map[Key][]uint64, key Key, id uint64, change int) {
	if *ids == nil {
		*ids = map[Key][]uint64{}
	}
	if change > 0 {
		(*ids)[key] = append((*ids)[key], id)
	} else if (*ids)[key] = slices.DeleteFunc((*ids)[key], func(other uint64) bool { return other == id }); len((*ids)[key]) == 0 {
		delete(*ids, key)
	}
}

// narrow cuts a needle down to its rarest gram, and returns how many others a test would be filed with.
// The index may be nil.
func (f *fieldIndex) narrow(test *Test) (crowd int) {
	if f == nil {
		f = new(fieldIndex)
	}
	switch test.Kind {
	case Equals:
		return len(f.texts[string(test.Text)]) + len(f.numbers[test.Low])
	case Between:
		return len(f.ranges) + 1
	}
	at, exact := slices.BinarySearch(gramSizes[:], len(test.Text))
	if !exact {
		at--
	}
	needle, size := test.Text, gramSizes[at]
	crowd = math.MaxInt
	for end := len(needle); end >= size && crowd > 0; end-- { // from the end, where names and numbers differ most
		if others := len(f.grams[at].ids[gramOf(needle[end-size:end])]); others < crowd {
			test.Text, crowd = needle[end-size:end], others
		}
	}
	return crowd
}

func gramOf(text []byte) (gram uint64) {
	for _, b := range text {
		gram = gram<<8 | uint64(b)
	}
	return gram
}

// candidates gathers rows by interest.
type candidates map[uint64][]uint32

func (p candidates) add(ids []uint64, row uint32) {
	for _, id := range ids {
		if rows := p[id]; len(rows) == 0 || rows[len(rows)-1] != row {
			p[id] = append(rows, row)
		}
	}
}

// find returns the rows that pass each interest's guards, in order. Column gives a field's values, as a flat vector.
func (x *guardIndex) find(a *vector.Arena, column func(Field) (*vector.Vector, error)) (candidates, error) {
	passed := candidates{}
	for field, tests := range x.fields {
		values, err := column(field)
		if err != nil {
			return nil, err
		}
		tests.match(a, values, passed)
	}
	var scratch []byte
	for id, rows := range passed {
		slices.Sort(rows)
		rows, err := x.interests[id].confirm(slices.Compact(rows), column, &scratch)
		if err != nil {
			return nil, err
		}
		if passed[id] = rows; len(rows) == 0 {
			delete(passed, id)
		}
	}
	return passed, nil
}

// confirm drops the rows that fail any short guard, since a row that is sent in vain costs far more than a test.
func (e *entry) confirm(rows []uint32, column func(Field) (*vector.Vector, error), scratch *[]byte) ([]uint32, error) {
	const mostTests = 16
	for at, guard := range e.Guards {
		if len(rows) == 0 || len(guard) > mostTests || at == e.chosen && !slices.ContainsFunc(guard, func(t Test) bool { return t.Kind == Contains }) {
			continue
		}
		var values [mostTests]*vector.Vector
		for i, test := range guard {
			var err error
			if values[i], err = column(test.Field); err != nil {
				return nil, err
			}
		}
		rows = slices.DeleteFunc(rows, func(row uint32) bool {
			for i := range guard {
				if guard[i].passes(values[i], int(row), scratch) {
					return false
				}
			}
			return true
		})
	}
	return rows, nil
}

// match adds the rows of a flat vector that pass each of the field's tests.
func (f *fieldIndex) match(a *vector.Arena, v *vector.Vector, passed candidates) {
	rows := a.Sequence(0, v.Len)
	if v.Type.IsList() {
		rows, v = v.Owners(a), v.Elements.Flatten(a)
	}
	if v.Type.Layout() == types.Strings {
		f.matchTexts(v, rows, passed)
		return
	}
	keys := v.SortKeys(a)
	for i := 0; i < len(keys) && len(f.numbers) > 0; i++ {
		if ids := f.numbers[keys[i]]; ids != nil && !v.IsNull(i) {
			passed.add(ids, rows[i])
		}
	}
	if len(f.ranges) == 0 {
		return
	}
	sorted := slices.DeleteFunc(a.Sequence(0, v.Len), func(i uint32) bool { return v.IsNull(int(i)) })
	if slices.SortFunc(sorted, func(i, j uint32) int { return cmp.Compare(keys[i], keys[j]) }); len(sorted) == 0 {
		return
	}
	lowest, highest := keys[sorted[0]], keys[sorted[len(sorted)-1]]
	for _, r := range f.ranges {
		if r.low > highest || r.high < lowest {
			continue
		}
		at, _ := slices.BinarySearchFunc(sorted, r.low, func(i uint32, low int64) int { return cmp.Compare(keys[i], low) })
		for ; at < len(sorted) && keys[sorted[at]] <= r.high; at++ {
			passed[r.id] = append(passed[r.id], rows[sorted[at]])
		}
	}
}

func (f *fieldIndex) matchTexts(v *vector.Vector, rows []uint32, passed candidates) {
	searched := slices.ContainsFunc(f.grams[:], func(g gramIndex) bool { return len(g.ids) > 0 })
	var folded []byte
	for i, text := range v.Strings {
		if v.IsNull(i) {
			continue
		}
		if passed.add(f.texts[text], rows[i]); !searched {
			continue
		}
		folded = index.AppendFolded(folded[:0], text)
		for at := range f.grams {
			if g := &f.grams[at]; len(g.ids) > 0 && len(folded) >= gramSizes[at] {
				g.match(folded, gramSizes[at], rows[i], passed)
			}
		}
	}
}

const gramMixer = 0x9E3779B97F4A7C15

func (g *gramIndex) match(folded []byte, size int, row uint32, passed candidates) {
	const spareBits = 6 // so that about one gram in a hundred gets past the filter in vain
	shift := uint(64-spareBits-bits.Len(uint(len(g.ids)))) & 63
	if g.filter == nil {
		g.filter = make(vector.Mask, vector.MaskWords(1<<(64-shift)))
		for gram := range g.ids {
			g.filter.Set(int(gram * gramMixer >> shift))
		}
	}
	filter, width, gram := g.filter, ^uint64(0)>>(64-8*size), gramOf(folded[:size-1])
	for _, b := range folded[size-1:] {
		if gram = (gram<<8 | uint64(b)) & width; filter.Has(int(gram * gramMixer >> shift)) {
			passed.add(g.ids[gram], row)
		}
	}
}
