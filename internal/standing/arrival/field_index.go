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
