package arrival

import (
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/vector"
)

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
	wasted int // rows that have passed it in vain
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
		if guard, crowd := x.narrow(guard); crowd < least {
			e.guard, e.chosen, least = guard, at, crowd
		}
	}
	x.interests[interest.ID] = e
	x.file(e, 1)
}

func (x *guardIndex) narrow(guard Guard) (narrowed Guard, crowd int) {
	narrowed = slices.Clone(guard)
	for i := range narrowed {
		crowd += x.fields[narrowed[i].Field].narrow(&narrowed[i])
	}
	return narrowed, crowd
}

// noteWaste moves an entry on to its next guard now and then, so that it spends most time under the one that lets
// the fewest rows through.
func (x *guardIndex) noteWaste(e *entry, rows int) {
	const mostWastedRows = 4096
	if e.wasted += rows; e.wasted > mostWastedRows && len(e.Guards) > 1 {
		x.file(e, -1)
		e.chosen, e.wasted = (e.chosen+1)%len(e.Guards), 0
		e.guard, _ = x.narrow(e.Guards[e.chosen])
		x.file(e, 1)
	}
}

func (x *guardIndex) remove(id uint64) {
	if e := x.interests[id]; e != nil {
		delete(x.interests, id)
		x.file(e, -1)
	}
}

// file adds an entry for a change of 1, and takes it out for -1.
func (x *guardIndex) file(e *entry, change int) {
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
		if f.file(e.ID, test, change); f.tests == 0 {
			delete(x.fields, test.Field)
		}
	}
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
		confirmed, err := x.interests[id].confirm(slices.Compact(rows), column, &scratch)
		if err != nil {
			return nil, err
		}
		x.noteWaste(x.interests[id], len(rows)-len(confirmed))
		if passed[id] = confirmed; len(confirmed) == 0 {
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
