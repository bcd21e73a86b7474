package keys

import (
	"context"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deletion"
	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment/rowset"
)

// Restore is Catalog.Restore for any table. In a keyed one, the events that streams have published since apply
// again to the rows that come back. Any process can do it.
func (ts *Tables) Restore(ctx context.Context, tenant metadata.Tenant, name string, asOf time.Time, ending metadata.Ending,
) (restored metadata.Restored, err error) {
	snapshot := ts.site.Catalog.Current(ctx)
	table := snapshot.Table(tenant, name)
	if table == nil || !snapshot.AsRestored(table, asOf).Keyed() {
		return ts.site.Catalog.Restore(ctx, tenant, name, asOf, ending)
	}
	t := ts.newTable() // not kept, since a process that runs no middle manager would never let go of its indexes
	if known, found := ts.byID.Load(table.ID); found {
		t = known.(*Table)
	}
	err = t.whileUnchanged(ctx, table, func(table *metadata.Table) error {
		point, err := ts.site.Catalog.RestorePoint(ctx, table, asOf)
		if err != nil {
			return err
		}
		rows, err := t.redo(ctx, point)
		if err != nil {
			return err
		}
		deleted, err := ts.site.Deletions.Write(ctx, table, rows)
		if err == nil {
			restored, err = ts.site.Catalog.RestoreKeyed(ctx, point, deleted, ending)
		}
		return err
	})
	return restored, err
}

// redo returns all the deleted rows of those of a point's segments that lose any to later events.
func (t *Table) redo(ctx context.Context, point *metadata.RestorePoint) (deletion.Rows, error) {
	rows := deletion.Rows{}
	if len(point.Since) == 0 {
		return rows, nil
	}
	then := *point.Table
	then.Segments, then.Tombstones = point.Then, nil
	published, err := t.published(ctx, &then)
	if err != nil {
		return nil, err
	}
	since, err := t.indexesOf(ctx, point.Table, point.Since)
	if err != nil {
		return nil, err
	}
	inSince, inThen := keyed.Redo(since, published.Segments)
	for i, s := range point.Then {
		if len(inThen[i]) > 0 {
			rows[s.ID] = published.Segments[i].Deleted.With(inThen[i]...)
		}
	}
	for i, s := range point.Since {
		if len(inSince[i]) > 0 && !s.Made().Tombstones {
			rows[s.ID] = rowset.Of(inSince[i]...)
		}
	}
	return rows, nil
}
