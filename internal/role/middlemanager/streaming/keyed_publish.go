package streaming

import (
	"context"
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/role/middlemanager/keys"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/metadata"
)

// consumersOf returns those of a table's streams that this server reads, in the order of their names.
func (m *Manager) consumersOf(table *metadata.Table) (all []*consumer) {
	for _, name := range slices.Sorted(maps.Keys(table.Streams)) {
		if c := m.consumerOf(consumerKey{table.ID, name}); c != nil {
			all = append(all, c)
		}
	}
	return all
}

// awaitAllFresh keeps a keyed table's stream from being published ahead of earlier events in another.
func (m *Manager) awaitAllFresh(ctx context.Context, id metadata.TableID) error {
	table := m.site.Catalog.Snapshot().TableByID(id)
	if !table.Keyed() {
		return nil
	}
	for _, c := range m.consumersOf(table) {
		if err := c.awaitFresh(ctx, slices.Collect(maps.Keys(table.Streams[c.stream]))); err != nil {
			return err
		}
	}
	return nil
}

// publishKeyed publishes all of a keyed table's streams in one commit: events that stayed live would count as later
// than those that did not. The first attempt closes what is open.
func (c *consumer) publishKeyed(ctx context.Context, first bool) error {
	m := c.manager
	t := m.keys.Of(c.table.ID)
	if err := t.Committing.Take(ctx); err != nil {
		return err
	}
	defer t.Committing.Release()
	table := m.sync().TableByID(c.table.ID)
	c.mu.Lock()
	wanted := len(c.nextPublication()) > 0
	c.mu.Unlock()
	if !wanted || !table.Keyed() {
		return nil
	}
	p, pieces := publication{}, []piece(nil)
	consumers := m.consumersOf(table)
	// With the turn to resolve, no query takes the resolver beyond the point at which the stretches close.
	if err := t.Resolving.Take(ctx); err != nil {
		return err
	}
	for _, other := range consumers {
		pieces = other.gather(p, pieces, first)
	}
	view, tombstones, err := resolveClosed(ctx, t, table, pieces)
	t.Resolving.Release()
	if err == nil && len(p) > 0 {
		err = c.commitKeyed(ctx, table, consumers, p, func(rows, buried *staging.Files) error {
			return sealResolved(ctx, pieces, view, tombstones, rows, buried)
		}, view)
	}
	if kind := errs.KindOf(err); (kind == errs.Conflict || kind == errs.Unavailable) && m.sync().TableByID(table.ID).Changed != table.Changed {
		return again{}
	}
	return err
}

// gather adds the consumer's closed stretches to a publication, and their pieces to a list.
func (c *consumer) gather(p publication, pieces []piece, closing bool) []piece {
	c.mu.Lock()
	lanes := slices.Collect(maps.Values(c.lanes))
	c.mu.Unlock()
	for _, l := range lanes {
		if l.appending.Lock(); closing {
			l.closeStretch()
		}
		l.appending.Unlock()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.lanes {
		for _, s := range l.stretches {
			if s.closed {
				p[l], pieces = append(p[l], s), append(pieces, l.pieceOf(s))
			}
		}
	}
	return pieces
}

func resolveClosed(ctx context.Context, t *keys.Table, table *metadata.Table, pieces []piece) (*keyed.View, keyed.Tombstones, error) {
	sources, err := sourcesOf(table, pieces)
	if err != nil {
		return nil, keyed.Tombstones{}, err
	}
	resolver, view, err := t.Resolve(ctx, table, sources)
	if err != nil {
		return nil, keyed.Tombstones{}, err
	}
	return view, resolver.Tombstones(), nil
}

// sealResolved writes the rows that count, those of each spec together, and the keys that were deleted.
func sealResolved(ctx context.Context, pieces []piece, view *keyed.View, tombstones keyed.Tombstones, rows, buried *staging.Files) error {
	stretches, kept := make([]*stretch, len(pieces)), make([]*pipeline.Live, len(pieces))
	for i, p := range pieces {
		var err error
		stretches[i] = p.stretch
		if kept[i], err = p.stretch.rows.Without(view.Hidden[i]); err != nil {
			return err
		}
	}
	if err := sealBySpec(ctx, stretches, kept, rows); err != nil {
		return err
	}
	newest := slices.MaxFunc(stretches, func(a, b *stretch) int { return a.began.Compare(b.began) })
	rows.Ingestion = newest.settings.ingestion
	if err := newest.settings.compiled.SealPatched(ctx, view, rows.Store); err != nil || tombstones.Len() == 0 {
		return err
	}
	return buried.Store(ctx, chrono.Eternity, tombstones.Seal)
}

func (c *consumer) commitKeyed(ctx context.Context, table *metadata.Table, consumers []*consumer, p publication,
	seal func(rows, buried *staging.Files) error, view *keyed.View,
) error {
	m := c.manager
	rows, rejects, buried := m.site.NewFiles(table), m.site.NewFiles(table), m.site.NewFiles(table)
	discard := func() {
		for _, o := range []*staging.Files{rows, rejects, buried} {
			o.Discard(ctx)
		}
	}
	err := bug.Contain("ingestion", func() error { return seal(rows, buried) })
	if err == nil {
		err = bug.Contain("ingestion", func() error { return c.sealRejects(ctx, p, rejects) })
	}
	if err == nil {
		err = rows.Prefetch(ctx)
	}
	if err == nil {
		_, err = m.keys.Of(table.ID).IndexFiles(ctx, table, rows.Written)
	}
	if err != nil {
		discard()
		return err
	}
	commit := staging.CommitOf(rows, rejects)
	commit.Keyed = &metadata.Keyed{Against: table.Changed, Tombstones: buried.Written}
	commit.Began = staging.Earlier(commit.Began, buried.Began)
	advances := map[*consumer]*metadata.Advance{}
	for _, other := range consumers {
		if advance := other.advanceOver(p, &commit); len(advance.From) > 0 {
			advances[other], commit.Keyed.Advances = advance, append(commit.Keyed.Advances, advance)
		}
	}
	commit.Advance, commit.Keyed.Advances = commit.Keyed.Advances[0], commit.Keyed.Advances[1:]
	replaced := keys.RowsOf(table.Segments, view.Replaced)
	err = c.commitSurely(ctx, p, discard, func() error {
		_, err := m.site.Deletions.Commit(ctx, m.site.Catalog, commit, table, replaced)
		return err
	})
	for other, advance := range advances {
		if err == nil {
			other.trim(ctx, advance.To)
		}
	}
	return err
}
