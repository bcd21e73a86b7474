package segment

import (
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// maxCensusPaths leaves a builder room to know paths inside arrays and spills, beside all that have parts.
const maxCensusPaths = types.MaxColumns + 2*MaxPaths

// arrivals is what a builder has been given at each path. An object counts once for each leaf in it.
type arrivals struct {
	sync.Mutex
	types.Census
}

// Forms returns the forms that a builder's rows have at a path, or none if it does not know. Rows that came after
// the snapshot may add to them. A file leaves this to its Summary.
func (c Contents) Forms(path string) types.Forms {
	known := c.view.arrivals
	if known == nil {
		return 0
	}
	known.Lock()
	defer known.Unlock()
	return known.Forms(path)
}

// AllForms returns what Forms does, for every path.
func (c Contents) AllForms() map[string]types.Forms {
	known := c.view.arrivals
	if known == nil {
		return nil
	}
	known.Lock()
	defer known.Unlock()
	return known.AllForms()
}

func (s *sealing) shapes() []types.Shape {
	var all types.Census
	for _, taken := range s.snapshots {
		taken.arrivals.Lock()
		shapes := taken.arrivals.Shapes()
		if taken.arrivals.Unlock(); len(s.snapshots) == 1 {
			return shapes
		}
		for _, shape := range shapes {
			all.At(shape.Path).Add(shape.Form, shape.Tally)
		}
	}
	return all.Shapes()
}

// note counts a batch's values, and returns the growth in bytes.
func (r *arrivals) note(a *vector.Arena, pending []pendingValues) int {
	if len(pending) == 0 {
		return 0
	}
	r.Lock()
	defer r.Unlock()
	before, times := r.SizeBytes(), timesOf(pending[0].values.Longs)
	for _, p := range pending {
		if len(p.part.path) == 1 && p.part.path[0] == OrderColumn {
			continue
		}
		if p.part.places == nil {
			p.part.places = placesAlong(&r.Census, nil, p.part.path)
		}
		tally, last := times.tally(p.rows, p.values.Len), len(p.part.places)-1
		for _, around := range p.part.places[:last] {
			around.Add(types.FormObject, tally)
		}
		if p.part.role == roleSpill {
			p.part.places[last].Add(types.FormObject, tally)
		}
		countValues(a, &r.Census, p.part.places[last], p.part.kind, p.rows, p.values, times, tally)
	}
	return r.SizeBytes() - before
}

// placesAlong appends the place of the whole row, and then that of each name of a path.
func placesAlong(census *types.Census, places []*types.Place, path []string) []*types.Place {
	places = append(places, census.At(""))
	for _, name := range path {
		places = append(places, census.Key(places[len(places)-1], name))
	}
	return places
}

// hasInsides reports whether counting the kind's values takes reading them.
func (k kind) hasInsides() bool {
	return k.readType() == types.JSON && k.role != roleNulls || k.typ.Kind() == types.KindArray
}

// countValues counts the values that some rows have of one kind, and what is in them. Of a spill it counts only the latter.
func countValues(a *vector.Arena, census *types.Census, place *types.Place, k kind, rows []uint32, values *vector.Vector, times rowTimes, all types.Tally) {
	switch {
	case !k.hasInsides():
		place.Add(k.typ.Form(), all)
	case k.hasLengths():
		place.Add(types.FormArray, all)
		countElements(a, census.Elements(place), k.typ.Element(), rows, values, times)
	default:
		count := census.AddValue
		if k.role == roleSpill {
			count = census.AddInside
		}
		for i := range values.Len {
			count(place, values.JSONValue(i), times.millis[rowAt(rows, i)])
		}
	}
}

func countElements(a *vector.Arena, place *types.Place, of types.Type, rows []uint32, lists *vector.Vector, times rowTimes) {
	var present, absent types.Tally
	nulls := lists.Elements.NullMask(a)
	for i := range lists.Len {
		from, to := lists.Span(i)
		millis, missing := times.millis[rowAt(rows, i)], 0
		for element := from; nulls != nil && element < to; element++ {
			missing += int(types.FromBool(nulls.Has(element)))
		}
		present.Add(types.Tally{Count: int64(to - from - missing), FirstMillis: millis, LastMillis: millis})
		if missing > 0 {
			absent.Add(types.Tally{Count: int64(missing), FirstMillis: millis, LastMillis: millis})
		}
	}
	place.Add(of.Form(), present)
	place.Add(types.FormNull, absent)
}

// rowTimes is the times of one or more rows.
type rowTimes struct {
	millis []int64
	all    types.Tally
}

func timesOf(millis []int64) rowTimes {
	return rowTimes{millis, types.Tally{Count: int64(len(millis)), FirstMillis: slices.Min(millis), LastMillis: slices.Max(millis)}}
}

// tally counts some of the rows, which are the first if they are nil.
func (t rowTimes) tally(rows []uint32, count int) types.Tally {
	if count == len(t.millis) {
		return t.all
	}
	first, last := t.all.LastMillis, t.all.FirstMillis
	for i := range count {
		millis := t.millis[rowAt(rows, i)]
		first, last = min(first, millis), max(last, millis)
	}
	return types.Tally{Count: int64(count), FirstMillis: first, LastMillis: last}
}
