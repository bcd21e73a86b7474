package keys

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

const (
	// indexBuilders is how many of a table's indexes are built at once.
	indexBuilders = 2
	// indexingRowBytes is roughly the memory that a row takes meanwhile.
	indexingRowBytes = 60
	// uncommittedIndexLife is how long the index of a file is kept for the commit that is to add it.
	uncommittedIndexLife = time.Minute
)

// sharedIndex is built by the first who wants it.
type sharedIndex struct {
	building Turn
	index    *keyed.Index
	// keepUntil is zero once the table has had the segment. The table's mu guards it.
	keepUntil time.Time
}

// published returns the keys of a table's segments, in their order.
func (t *Table) published(ctx context.Context, table *metadata.Table) (p keyed.Published, err error) {
	t.checkIndexes()
	indexes, err := t.indexesOf(ctx, table, table.Segments)
	if err != nil {
		return p, err
	}
	deleted, err := t.site.Deletions.ReadAll(ctx, table.Segments)
	if err != nil {
		return p, err
	}
	for i, s := range table.Segments {
		open := func(ctx context.Context) (segment.Reader, func(), error) { return t.borrow(ctx, s) }
		p.Segments = append(p.Segments, keyed.Segment{Index: indexes[i], Deleted: deleted[i], Open: open})
	}
	if table.Definition.Version == "" { // only a restore needs its tombstones
		return p, nil
	}
	p.Tombstones, err = t.indexesOf(ctx, table, table.Tombstones)
	return p, err
}

// Prepare is IndexFiles on a server that resolves the table's events, and does nothing on any other.
func (ts *Tables) Prepare(ctx context.Context, table *metadata.Table, files []metadata.File) (err error) {
	if t, known := ts.byID.Load(table.ID); known && table.Keyed() {
		_, err = t.(*Table).IndexFiles(ctx, table, files)
	}
	return err
}

// IndexFiles indexes files before they are committed, so that no query has to wait for that.
func (t *Table) IndexFiles(ctx context.Context, table *metadata.Table, files []metadata.File) ([]*keyed.Index, error) {
	segments := make([]*metadata.Segment, len(files))
	for i, file := range files {
		segments[i] = &metadata.Segment{File: file}
	}
	return t.indexesOf(ctx, table, segments)
}

func (t *Table) indexesOf(ctx context.Context, table *metadata.Table, segments []*metadata.Segment) ([]*keyed.Index, error) {
	indexes := make([]*keyed.Index, len(segments))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(indexBuilders)
	for i, s := range segments {
		shared, by := t.sharedIndex(table, s.ID), table.Definition
		if s.Made().Tombstones {
			by = keyed.TombstoneDefinition
		}
		group.Go(func() error {
			if err := shared.building.Take(ctx); err != nil {
				return err
			}
			defer shared.building.Release()
			if shared.index == nil {
				if err := bug.Contain("ingestion", func() (err error) { shared.index, err = t.buildIndex(ctx, s, by); return err }); err != nil {
					return err
				}
			}
			indexes[i] = shared.index
			return nil
		})
	}
	return indexes, group.Wait()
}

func (t *Table) sharedIndex(table *metadata.Table, id metadata.SegmentID) *sharedIndex {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.since != table.Definition.SinceMillis {
		t.since = table.Definition.SinceMillis
		clear(t.indexes)
	}
	if t.indexes[id] == nil {
		t.indexes[id] = &sharedIndex{building: make(Turn, 1), keepUntil: time.Now().Add(uncommittedIndexLife)}
	}
	return t.indexes[id]
}

func (t *Table) buildIndex(ctx context.Context, s *metadata.Segment, by *spec.Definition) (*keyed.Index, error) {
	reader, release, err := t.borrow(ctx, s)
	if err != nil {
		return nil, err
	}
	defer release()
	hold := t.site.Budget.Hold()
	defer hold.Release()
	hold.TryResize(int64(reader.Rows()) * indexingRowBytes) // it cannot wait, but other work can make room
	return keyed.BuildIndex(ctx, reader, by, t.site.SpillDir)
}

// borrow opens a segment's whole file, deleted rows and all.
func (t *Table) borrow(ctx context.Context, s *metadata.Segment) (segment.Reader, func(), error) {
	servers, err := t.site.Historicals.All()
	if err != nil {
		return nil, nil, err
	}
	whole := *s
	whole.Deleted = nil
	loan, err := peers.Choose(servers, string(s.ID)).Client.Lend(ctx, []*metadata.Segment{&whole})
	if err != nil {
		return nil, nil, err
	}
	return loan.Readers[0], loan.Release, nil
}
