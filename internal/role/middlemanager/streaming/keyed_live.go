package streaming

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/role/middlemanager/keys"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/rowset"
)

// resolvePause is how long events wait to be resolved if no query asks for them.
const resolvePause = time.Second

// reading is one stream's part of a keyed table's cut.
type reading struct {
	consumer *consumer
	cut      serving.Cut
	pieces   []piece
}

// readKeyed is ReadLive for a keyed table, whose streams are read as one.
func (m *Manager) readKeyed(ctx context.Context, cut serving.Cut) (serving.Live, error) {
	t, fixed := m.keys.Of(cut.Table), cut.To != nil
	if live, found := t.Recall(cut); found {
		return live, nil
	}
	var readings []reading
	for _, own := range cut.Streams() {
		r := reading{consumer: m.consumerOf(consumerKey{own.Table, own.Stream}), cut: own}
		if r.consumer == nil {
			return serving.Live{}, serving.ErrNotHeld
		}
		var err error
		if fixed {
			r.pieces, r.cut, err = r.consumer.collect(ctx, own)
		} else {
			err = r.consumer.awaitCut(ctx, own)
		}
		if err != nil {
			return serving.Live{}, err
		}
		readings = append(readings, r)
	}
	// An open cut is fixed in its turn, so that it is never behind the resolver.
	if err := t.Resolving.Take(ctx); err != nil {
		return serving.Live{}, err
	}
	defer t.Resolving.Release()
	if !fixed {
		if err := fix(ctx, readings); err != nil {
			return serving.Live{}, err
		}
	}
	live, err := m.answer(ctx, t, cut, readings)
	if err == nil && m.config.Clustered {
		t.Remember(live, retirementTime)
	}
	return live, err
}

// fix ends open cuts where their lanes are. It waits only briefly, as a lane may be waiting for a publication,
// and that for the caller's turn.
func fix(ctx context.Context, readings []reading) (err error) {
	brief, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	for i := 0; i < len(readings) && err == nil; i++ {
		r := &readings[i]
		r.pieces, r.cut, err = r.consumer.collect(brief, r.cut)
	}
	if err != nil && brief.Err() != nil && ctx.Err() == nil {
		return serving.ErrNotHeld
	}
	return err
}

// answer works out the rows of a cut from its pieces. The caller has the turn to resolve.
func (m *Manager) answer(ctx context.Context, t *keys.Table, asked serving.Cut, readings []reading) (live serving.Live, err error) {
	var all []piece
	for i, r := range readings {
		own := assemble(r.cut, r.pieces, asked.To != nil)
		if asked.To != nil && own.Cut.Recipe != r.cut.Recipe {
			return live, serving.ErrNotHeld
		}
		if i == 0 {
			live.Cut = own.Cut
		} else {
			own.Cut.Sequence = 0
			live.Cut.With = append(live.Cut.With, own.Cut)
		}
		live.Rejects, live.Ingestion, all = append(live.Rejects, own.Rejects...), cmp.Or(own.Ingestion, live.Ingestion), append(all, r.pieces...)
	}
	if !slices.ContainsFunc(all, func(p piece) bool { return p.rows.Rows > 0 }) {
		return live, nil
	}
	table := m.site.Catalog.Snapshot().TableByID(asked.Table)
	if table.Changed != asked.Changed || !table.Keyed() {
		return live, serving.ErrStale
	}
	sources, err := sourcesOf(table, all)
	if err != nil {
		return live, err
	}
	_, view, err := t.Resolve(ctx, table, sources)
	if err != nil {
		return live, err
	}
	show := func(reader segment.Reader, hidden *rowset.Set) {
		if hidden.Count() < int64(reader.Rows()) {
			live.Rows, live.Hidden = append(live.Rows, reader), append(live.Hidden, hidden)
		}
	}
	for i, source := range sources {
		for part, reader := range source.Parts {
			show(reader, view.Hidden[i][part])
		}
	}
	show(view.Patched, view.Superseded)
	live.Replaced = keys.RowsOf(table.Segments, view.Replaced)
	return live, nil
}

// sourcesOf returns the events of some pieces, which are in order within each partition.
func sourcesOf(table *metadata.Table, pieces []piece) ([]keyed.Source, error) {
	type laneName struct {
		stream    string
		partition stream.Partition
	}
	var lanes []laneName
	for _, name := range slices.Sorted(maps.Keys(table.Streams)) {
		for _, partition := range slices.Sorted(maps.Keys(table.Streams[name])) {
			lanes = append(lanes, laneName{name, partition})
		}
	}
	sources := make([]keyed.Source, len(pieces))
	for i, p := range pieces {
		if keys.DefinedSince(p.stretch.settings.definition) != keys.DefinedSince(table.Definition) {
			return nil, serving.ErrStale // the lanes are about to start again
		}
		sources[i] = keyed.Source{ID: p.stretch, Lane: slices.Index(lanes, laneName{p.stream, p.partition}), Log: p.rows.Log()}
		for _, part := range p.rows.Parts() {
			sources[i].Parts = append(sources[i].Parts, part.Reader)
		}
	}
	return sources, nil
}

// keepResolving keeps up with a keyed table's events, so that a query has only the last moment's to wait for.
func (c *consumer) keepResolving(ctx context.Context) {
	for seen := int64(0); ctx.Err() == nil; {
		snapshot := c.manager.site.Catalog.Snapshot()
		table, changed, paused := snapshot.TableByID(c.table.ID), snapshot.Replaced(), (<-chan time.Time)(nil)
		if table.Keyed() {
			if progress := c.progress() + int64(table.Changed); progress != seen {
				seen = progress
				for _, group := range serving.ReadGroups(snapshot, table) {
					_, _ = c.manager.readKeyed(ctx, group.Cut) // a query or a publication would report the failure
				}
			}
			changed, paused = nil, time.After(resolvePause)
		}
		select {
		case <-changed:
		case <-paused:
		case <-ctx.Done():
		}
	}
}

// progress returns a number that changes when a lane reads on.
func (c *consumer) progress() (sum int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.lanes {
		sum += int64(l.reached.Offset)
	}
	return sum
}
