package schema

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// History is how a table's paths and their types have changed, oldest first.
type History struct {
	Table   string   `json:"table"`
	Changes []Change `json:"changes"`
}

// Change is a type that appeared at a path, or went from it.
type Change struct {
	// At is when the catalog recorded it. It is nil for what only live rows have so far.
	At     *Time  `json:"at"`
	Change string `json:"change"`
	Path   string `json:"path"`
	Type   string `json:"type"`
	// FirstSeen is the time of the earliest row that had it, for a first appearance.
	FirstSeen *Time `json:"firstSeen,omitempty"`
}

var turnNames = [2]string{"appeared", "went"}

// History returns that of a table. Whoever may see only some of its rows learns only of what those hold.
func (d Describer) History(ctx context.Context, who access.Principal, name string) (History, error) {
	filter, err := who.RowFilter(name)
	if err != nil {
		return History{}, err
	}
	history, snapshot := History{Table: name, Changes: []Change{}}, d.Catalog.Current(ctx)
	recorded, present := map[string]types.Forms{}, map[string]types.Forms{}
	if table := snapshot.Table(who.Tenant, name); table != nil && filter == "" {
		for _, e := range snapshot.PathHistory(table).Entries {
			for turn, millis := range e.Turns {
				change := Change{At: new(Time(millis)), Change: turnNames[turn%2], Path: e.Path, Type: typeName(e.Path, e.Form)}
				if turn == 0 {
					change.FirstSeen, recorded[e.Path] = new(Time(e.FirstMillis)), recorded[e.Path].With(e.Form)
				}
				history.Changes = append(history.Changes, change)
			}
			if e.Present() {
				present[e.Path] = present[e.Path].With(e.Form)
			}
		}
	}
	_, shapes, err := d.count(ctx, who, name)
	if err != nil && (len(history.Changes) == 0 || errs.KindOf(err) != errs.NotFound) {
		return History{}, err
	}
	for _, shape := range shapes {
		if !present[shape.Path].Has(shape.Form) && shape.Path != types.OtherPaths {
			change := Change{Change: turnNames[0], Path: shape.Path, Type: typeName(shape.Path, shape.Form)}
			if !recorded[shape.Path].Has(shape.Form) {
				change.FirstSeen = new(Time(shape.FirstMillis))
			}
			history.Changes = append(history.Changes, change)
		}
	}
	slices.SortStableFunc(history.Changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(orLast(a.At), orLast(b.At)), cmp.Compare(orLast(a.FirstSeen), orLast(b.FirstSeen)), cmp.Compare(a.Path, b.Path))
	})
	return history, nil
}

func orLast(t *Time) Time { return *cmp.Or(t, new(Time(math.MaxInt64))) }
