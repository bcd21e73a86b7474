package middlemanager

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/deletion"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/rowset"
)

const (
	// indexBuilders is how many of a table's indexes are built at once.
	indexBuilders = 2
	// indexingRowBytes is roughly the memory that a row takes meanwhile.
	indexingRowBytes = 60
	// uncommittedIndexLife is how long the index of a file is kept for the commit that is to add it.
	uncommittedIndexLife = time.Minute
)

// keyedTable is what a server keeps for a table with a key. All of it can be worked out again.
type keyedTable struct {
	manager *MiddleManager
	// committing is held from resolving keys until they are committed, so that this server's writers take turns.
	committing turn

	checking sync.Mutex // held while the indexes are checked, and for a while after

	resolving turn // guards the next two
	resolver  *keyed.Resolver
	resolved  metadata.Sequence // the Changed of the table that the resolver began with

	mu      sync.Mutex
	indexes map[metadata.SegmentID]*sharedIndex
	since   int64 // of the definition that the indexes follow
	answers []answer
}

// turn is a lock for which one can stop waiting.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) release() { <-t }

// sharedIndex is built by the first who wants it.
type sharedIndex struct {
	building turn
	index    *keyed.Index
	// keepUntil is zero once the table has had the segment. The table's mu guards it.
	keepUntil time.Time
}

func (m *MiddleManager) keyedTable(id metadata.TableID) *keyedTable {
	t, known := m.keyedTables.Load(id)
	if !known {
		t, _ = m.keyedTables.LoadOrStore(id, &keyedTable{
			manager: m, committing: make(turn, 1), resolving: make(turn, 1), indexes: map[metadata.SegmentID]*sharedIndex{},
		})
	}
	return t.(*keyedTable)
}

// definedSince tells a table's definitions apart.
func definedSince(definition *spec.Definition) int64 {
	if definition == nil {
		return 0
	}
	return definition.SinceMillis
}

// definitionOf returns that of a table, which need not exist.
func definitionOf(snapshot *metadata.Snapshot, tenant metadata.Tenant, name string) *spec.Definition {
	if table := snapshot.Table(tenant, name); table != nil {
		return table.Definition
	}
	return nil
}

// forgetRemovedKeys lets go of what was worked out from segments that a snapshot no longer has.
func (m *MiddleManager) forgetRemovedKeys(snapshot *metadata.Snapshot) {
	for id, kept := range m.keyedTables.Range {
		t, table := kept.(*keyedTable), snapshot.TableByID(id.(metadata.TableID))
		if !table.Keyed() {
			m.keyedTables.Delete(id)
			continue
		}
		select {
		case t.resolving <- struct{}{}:
			if t.resolved < table.Changed {
				t.resolver = nil
			}
			t.resolving.release()
		default: // whoever has it will replace it
		}
		present := metadata.ByID(slices.Concat(table.Segments, table.Tombstones))
		t.mu.Lock()
		maps.DeleteFunc(t.indexes, func(id metadata.SegmentID, shared *sharedIndex) bool {
			if present[id] != nil {
				shared.keepUntil = time.Time{}
			}
			return present[id] == nil && time.Now().After(shared.keepUntil)
		})
		t.mu.Unlock()
	}
}

// published returns the keys of a table's segments, in their order.
func (t *keyedTable) published(ctx context.Context, table *metadata.Table) (p keyed.Published, err error) {
	t.checkIndexes()
	indexes, err := t.indexesOf(ctx, table, table.Segments)
	if err != nil {
		return p, err
	}
	deleted, err := t.manager.config.Deletions.ReadAll(ctx, table.Segments)
	if err != nil {
		return p, err
	}
	for i, s := range table.Segments {
		open := func(ctx context.Context) (segment.Reader, func(), error) { return t.manager.borrow(ctx, s) }
		p.Segments = append(p.Segments, keyed.Segment{Index: indexes[i], Deleted: deleted[i], Open: open})
	}
	if table.Definition.Version == "" { // only a restore needs its tombstones
		return p, nil
	}
	p.Tombstones, err = t.indexesOf(ctx, table, table.Tombstones)
	return p, err
}

// indexFiles indexes files before they are committed, so that no query has to wait for that.
func (t *keyedTable) indexFiles(ctx context.Context, table *metadata.Table, files []metadata.File) ([]*keyed.Index, error) {
	segments := make([]*metadata.Segment, len(files))
	for i, file := range files {
		segments[i] = &metadata.Segment{File: file}
	}
	return t.indexesOf(ctx, table, segments)
}

func (t *keyedTable) indexesOf(ctx context.Context, table *metadata.Table, segments []*metadata.Segment) ([]*keyed.Index, error) {
	indexes := make([]*keyed.Index, len(segments))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(indexBuilders)
	for i, s := range segments {
		shared, by := t.sharedIndex(table, s.ID), table.Definition
		if s.Made().Tombstones {
			by = keyed.TombstoneDefinition
		}
		group.Go(func() error {
			if err := shared.building.take(ctx); err != nil {
				return err
			}
			defer shared.building.release()
			if shared.index == nil {
				if err := catchPanic(func() (err error) { shared.index, err = t.manager.buildIndex(ctx, s, by); return err }); err != nil {
					return err
				}
			}
			indexes[i] = shared.index
			return nil
		})
	}
	return indexes, group.Wait()
}

func (t *keyedTable) sharedIndex(table *metadata.Table, id metadata.SegmentID) *sharedIndex {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.since != table.Definition.SinceMillis {
		t.since = table.Definition.SinceMillis
		clear(t.indexes)
	}
	if t.indexes[id] == nil {
		t.indexes[id] = &sharedIndex{building: make(turn, 1), keepUntil: time.Now().Add(uncommittedIndexLife)}
	}
	return t.indexes[id]
}

func (m *MiddleManager) buildIndex(ctx context.Context, s *metadata.Segment, by *spec.Definition) (*keyed.Index, error) {
	reader, release, err := m.borrow(ctx, s)
	if err != nil {
		return nil, err
	}
	defer release()
	hold := m.config.Budget.Hold()
	defer hold.Release()
	hold.TryResize(int64(reader.Rows()) * indexingRowBytes) // it cannot wait, but other work can make room
	return keyed.BuildIndex(ctx, reader, by, m.config.SpillDir)
}

// borrow opens a segment's whole file, deleted rows and all.
func (m *MiddleManager) borrow(ctx context.Context, s *metadata.Segment) (segment.Reader, func(), error) {
	servers, err := m.config.Historicals.All()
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

// rowsOf names by id the rows that are given for each of some segments.
func rowsOf(segments []*metadata.Segment, sets []*rowset.Set) deletion.Rows {
	rows := deletion.Rows{}
	for i, set := range sets {
		if set != nil {
			rows[segments[i].ID] = set
		}
	}
	return rows
}
