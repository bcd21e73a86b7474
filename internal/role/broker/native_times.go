package broker

import (
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

// Table implements native.Runner. A native reply shows the times of a table's first and last rows, and fills the
// buckets between, so those must be rows that are not deleted, and that pass any row filter.
func (r *runner) Table(schema, name string) (*plan.Table, error) {
	table, err := r.snapshot.Table(schema, name)
	if table == nil || table.PartCount == 0 || schema != plan.DataSchema {
		return table, err
	}
	if stored, err := r.stored(name); err != nil || table.Condition == nil && stored.showsEnds() {
		return table, err
	}
	if table.Times, err = r.ends(name); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.planned.Tables = slices.Clone(r.planned.Tables) // earlier recipes share it
	for i, seen := range r.planned.Tables {
		if seen.In == schema && seen.Called == name {
			r.planned.Tables[i].Times = table.Times
		}
	}
	return table, nil
}

// showsEnds reports whether both ends of the table's times are those of parts that hide no row.
func (t *storedTable) showsEnds() bool {
	has := func(test func(chrono.Interval) bool) bool {
		return slices.ContainsFunc(t.segments, func(s *metadata.Segment) bool { return !s.Partial() && test(s.Summary.Times) }) ||
			slices.ContainsFunc(t.live, func(l liveRows) bool {
				return slices.ContainsFunc(l.parts, func(p serving.LivePart) bool { return !p.Partial && test(p.Times) })
			})
	}
	return has(func(i chrono.Interval) bool { return i.Start == t.Times.Start }) && has(func(i chrono.Interval) bool { return i.End == t.Times.End })
}

// ends returns the least interval that holds the rows which the caller sees. A limited sort reads little to find each.
func (r *runner) ends(name string) (times chrono.Interval, _ error) {
	first, err := r.askRow(`SELECT %s FROM druid.%s ORDER BY 1 LIMIT 1`, types.TimeColumn, name)
	if err != nil || first == nil {
		return times, err
	}
	last, err := r.askRow(`SELECT %s FROM druid.%s ORDER BY 1 DESC LIMIT 1`, types.TimeColumn, name)
	if err != nil {
		return times, err
	}
	return chrono.Interval{Start: first[0].(int64), End: last[0].(int64) + 1}, nil
}
