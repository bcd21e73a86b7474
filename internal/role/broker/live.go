package broker

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/scatter"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/rowset"
)

// liveRows is the rows, or the rejects, of one fixed cut.
type liveRows struct {
	item     scatter.Item
	holders  []string
	parts    []serving.LivePart // may be none in a keyed table
	replaced map[metadata.SegmentID]*rowset.Set
}

// task numbers the parts in their own order.
func (l liveRows) task() scatter.Task {
	task := scatter.Task{Item: &l.item, Servers: l.holders, Warm: len(l.holders)}
	for i, part := range l.parts {
		task.Numbers, task.Rows = append(task.Numbers, i), task.Rows+part.Rows
	}
	return task
}

// addLive fixes the cut of each of a table's groups of partitions.
func (s *snapshot) addLive(table *storedTable, known *metadata.Table) error {
	if len(known.Streams) == 0 || known.Name == s.publishedOnly {
		return nil
	}
	groups := serving.ReadGroups(s.commit, known)
	cuts, holders := make([]scatter.Live, len(groups)), make([][]string, len(groups))
	var asking errgroup.Group
	for i, group := range groups {
		holders[i] = s.broker.holdersOf(group)
		ask := func() (err error) {
			cuts[i], err = s.broker.config.Scatter.Live(s.ctx, s.broker.config.Shown.Require(known, group.Cut), holders[i])
			return err
		}
		if len(groups) > 1 {
			asking.Go(ask)
		} else if err := ask(); err != nil {
			return err
		}
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	for i := range cuts {
		s.broker.config.Shown.Note(known, cuts[i].Cut)
		table.addCut(&cuts[i], holders[i], s.broker.config.Scatter.Self)
	}
	table.discountReplaced()
	return nil
}

// replacedIn returns the rows of a segment that live ones replace.
func (t *storedTable) replacedIn(s *metadata.Segment) (sets []*rowset.Set) {
	for _, live := range t.live {
		if rows := live.replaced[s.ID]; rows != nil {
			sets = append(sets, rows)
		}
	}
	return sets
}

// discountReplaced has the table's segments count only the rows that live ones leave.
func (t *storedTable) discountReplaced() {
	if !slices.ContainsFunc(t.live, func(l liveRows) bool { return len(l.replaced) > 0 }) {
		return
	}
	t.segments = slices.Clone(t.segments)
	for i, s := range t.segments {
		for _, rows := range t.replacedIn(s) {
			rest := *t.segments[i]
			rest.Rows = max(rest.Rows-rows.Count(), 0)
			t.segments[i] = &rest
		}
	}
}

// holdersOf spreads queries over a group's replicas, unless this process is one.
func (b *Broker) holdersOf(group serving.LiveGroup) (addresses []string) {
	running, _ := b.config.MiddleManagers.All() // with none, the cut finds no server
	for _, holder := range serving.Holders(group, running) {
		addresses = append(addresses, holder.Address)
	}
	if len(addresses) > 1 {
		first := slices.Index(addresses, b.config.Scatter.Self)
		if first < 0 {
			first = rand.IntN(len(addresses)) //nolint:gosec // it only spreads load
		}
		addresses[0], addresses[first] = addresses[first], addresses[0]
	}
	return addresses
}

func (t *storedTable) addCut(live *scatter.Live, holders []string, self string) {
	if live.Held != nil {
		holders = []string{self}
	}
	if len(live.Rows) > 0 || live.Cut.Changed != 0 { // a keyed table's events may count without being rows
		t.live = append(t.live, liveRows{scatter.Item{Cut: &live.Cut, Held: live.Held}, holders, live.Rows, live.Replaced})
	}
	if len(live.Rejects) > 0 {
		t.liveRejects = append(t.liveRejects, liveRows{scatter.Item{Cut: &live.Cut, Rejects: true, Held: live.Held}, holders, live.Rejects, nil})
	}
	t.liveIngestion = cmp.Or(live.Ingestion, t.liveIngestion)
	for _, part := range live.Rows {
		if !slices.Equal(t.Schema, part.Schema) {
			t.Schema = t.Schema.Widen(part.Schema)
		}
	}
}

// describeLive presents a table's sets of live rows as Druid presents real-time segments.
func (s *snapshot) describeLive(table *storedTable) (described []*metadata.Segment) {
	for _, live := range table.live {
		for _, part := range live.parts {
			file := metadata.File{Chunk: part.Times, Summary: segment.Summary{Schema: part.Schema}, Ingestion: table.liveIngestion}
			described = append(described, &metadata.Segment{
				File: file, Rows: part.Rows, AddedMillis: s.broker.config.Cluster.Started.UnixMilli(), Number: len(described),
			})
		}
	}
	return described
}
