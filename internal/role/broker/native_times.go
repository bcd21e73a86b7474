package broker

import (
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

// nativeRunner gives native queries the exact ends of a table, since they fill empty buckets between those.
type nativeRunner struct{ *runner }

// Table implements native.Runner.
func (r nativeRunner) Table(schema, name string) (*plan.Table, error) {
	if schema == plan.DataSchema {
		table, err := r.stored(name)
		if err == nil {
			err = r.findEnds(table)
		}
		if err != nil {
			return nil, err
		}
	}
	return r.snapshot.Table(schema, name)
}

func (r nativeRunner) findEnds(table *storedTable) error {
	if table.PartCount == 0 || table.showsEnds() {
		return nil
	}
	first, _, err := r.firstTime(table, "ASC")
	if err != nil {
		return err
	}
	last, found, err := r.firstTime(table, "DESC")
	if table.Times = (chrono.Interval{}); found {
		table.Times = chrono.Interval{Start: first, End: last + 1}
	}
	return err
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

// firstTime asks in SQL, and apart from the query's own plans, so that other servers can plan alike.
func (r nativeRunner) firstTime(table *storedTable, direction string) (millis int64, found bool, err error) {
	text := "SELECT " + types.TimeColumn + " FROM " + sql.QuoteName(table.Name) + " ORDER BY 1 " + direction + " LIMIT 1"
	apart := &runner{
		snapshot: &snapshot{ctx: r.ctx, broker: r.broker, tenant: r.tenant, commit: r.commit, tables: map[string]*storedTable{table.Name: table}},
		options:  Options{Zone: chrono.UTC, outerLimit: plan.NoLimit, useResultCache: true, populateResultCache: true},
		text:     fragment.Recipe{Language: fragment.SQL, Text: []byte(text)},
	}
	parsed, err := fragment.SQL.Parse(text)
	if err != nil {
		return 0, false, err
	}
	node, err := binder.Bind(parsed, apart.binding(apart.options))
	if err != nil {
		return 0, false, err
	}
	err = apart.Run(r.ctx, node, func(a *vector.Arena, batch vector.Batch) error {
		millis, found = batch.Columns[0].Flatten(a).Longs[0], true
		return nil
	})
	return millis, found, err
}
