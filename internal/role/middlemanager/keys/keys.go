// Package keys keeps the promise of a table with a primary key: its published rows never hold a key twice.
//
// Package keyed has the algorithms. This one holds what they work on for one server (each segment's index, and the
// resolver of live events), and makes the server's writers take turns. All of it can be worked out again from the
// catalog and the logs, so none of it is saved.
package keys

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/metadata"
)

// Tables is what a server keeps for all keyed tables. It is safe for concurrent use.
type Tables struct {
	site *staging.Site
	byID sync.Map // of metadata.TableID to *Table
}

// New returns one that knows no table yet.
func New(site *staging.Site) *Tables { return &Tables{site: site} }

// Table is what a server keeps for one. Whoever takes both turns takes Committing first.
type Table struct {
	site *staging.Site
	// Committing is held from resolving keys until they are committed, so that this server's writers take turns.
	Committing Turn

	checking sync.Mutex // held while the indexes are checked, and for a while after

	Resolving Turn // is held to call Resolve, and guards the next two
	resolver  *keyed.Resolver
	resolved  metadata.Sequence // the Changed of the table that the resolver began with

	mu      sync.Mutex
	indexes map[metadata.SegmentID]*sharedIndex
	since   int64 // of the definition that the indexes follow
	answers []answer
}

// Turn is a lock for which one can stop waiting.
type Turn chan struct{}

// Take waits for the turn.
func (t Turn) Take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Release ends it.
func (t Turn) Release() { <-t }

// Of returns what is kept for a table, which it begins if need be.
func (ts *Tables) Of(id metadata.TableID) *Table {
	t, known := ts.byID.Load(id)
	if !known {
		t, _ = ts.byID.LoadOrStore(id, ts.newTable())
	}
	return t.(*Table)
}

func (ts *Tables) newTable() *Table {
	return &Table{site: ts.site, Committing: make(Turn, 1), Resolving: make(Turn, 1), indexes: map[metadata.SegmentID]*sharedIndex{}}
}

// DefinedSince tells a table's definitions apart.
func DefinedSince(definition *spec.Definition) int64 {
	if definition == nil {
		return 0
	}
	return definition.SinceMillis
}

// ForgetRemoved lets go of what was worked out from segments that a snapshot no longer has.
func (ts *Tables) ForgetRemoved(snapshot *metadata.Snapshot) {
	for id, kept := range ts.byID.Range {
		t, table := kept.(*Table), snapshot.TableByID(id.(metadata.TableID))
		if !table.Keyed() {
			ts.byID.Delete(id)
			continue
		}
		select {
		case t.Resolving <- struct{}{}:
			if t.resolved < table.Changed {
				t.resolver = nil
			}
			t.Resolving.Release()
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
