package arrival

import (
	"cmp"
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/index"
)

// fieldIndex holds the tests of one field.
type fieldIndex struct {
	texts   map[string][]uint64
	numbers map[int64][]uint64
	// Needles are looked up by grams: runs of their bytes. Short ones are apart, so as not to slow the others.
	short, long gramIndex
	ranges      []numberRange
	tests       int
}

type numberRange struct {
	low, high int64
	id        uint64
}

func (f *fieldIndex) file(id uint64, test Test, change int) {
	switch f.tests += change; {
	case test.Kind == Contains:
		f.gramsFor(test.Text).file(test.Text, id, change)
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
	needle, size := test.Text, min(len(test.Text), longestGram)
	crowd = math.MaxInt
	for end := len(needle); end >= size && crowd > 0; end-- { // from the end, where names and numbers differ most
		if others := len(f.gramsFor(needle).ids[gramOf(needle[end-size:end])]); others < crowd {
			test.Text, crowd = needle[end-size:end], others
		}
	}
	return crowd
}

func (f *fieldIndex) gramsFor(needle []byte) *gramIndex {
	if len(needle) < longGram {
		return &f.short
	}
	return &f.long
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
	hull := f.ranges[0]
	for _, r := range f.ranges {
		hull.low, hull.high = min(hull.low, r.low), max(hull.high, r.high)
	}
	sorted := slices.DeleteFunc(a.Sequence(0, v.Len), func(i uint32) bool { return keys[i] < hull.low || keys[i] > hull.high || v.IsNull(int(i)) })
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
	searched := len(f.short.ids)+len(f.long.ids) > 0
	var folded []byte
	for i, text := range v.Strings {
		if v.IsNull(i) {
			continue
		}
		if passed.add(f.texts[text], rows[i]); !searched {
			continue
		}
		folded = index.AppendFolded(folded[:0], text)
		f.short.match(folded, shortestGram, rows[i], passed)
		f.long.match(folded, longGram, rows[i], passed)
	}
}
