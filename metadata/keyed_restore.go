package metadata

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// Restorer is Catalog.Restore for any table, with a key or without.
type Restorer func(ctx context.Context, tenant Tenant, name string, asOf time.Time, ending Ending) (Restored, error)

// RestorePoint is what a restore gives a keyed table, in which some keys may still have several rows.
type RestorePoint struct {
	Table *Table // as it is now
	Then  []*Segment
	// Since is the rows and tombstones that streams have published since, oldest first, and a commit's
	// tombstones before its rows.
	Since []*Segment
	asOf  time.Time
}

// AsRestored returns a table with the definition that a restore would leave it, which a drop may have taken.
func (s *Snapshot) AsRestored(table *Table, asOf time.Time) *Table {
	taken := drops.Get(s, table.Tenant, string(table.ID))
	if table.Definition != nil || taken == nil || taken.Definition == nil || taken.AtMillis <= asOf.UnixMilli() || taken.Definition.SinceMillis > asOf.UnixMilli() {
		return table
	}
	restored := *table
	restored.Definition = taken.Definition
	return &restored
}

// RestorePoint is the first step of restoring a table that is keyed AsRestored.
func (c *Catalog) RestorePoint(ctx context.Context, table *Table, asOf time.Time) (*RestorePoint, error) {
	if table = c.Snapshot().AsRestored(table, asOf); !table.Keyed() || asOf.UnixMilli() < table.Definition.SinceMillis {
		return nil, errs.Invalid("[%s] cannot be restored to a time before it got its primary key", table.Name)
	}
	point, s := &RestorePoint{Table: table, asOf: asOf}, c.read(ctx)
	ingestions := map[internedID]*Ingestion{}
	for _, row := range s.spans(table, restoredSpans, asOf.UnixMilli()) {
		row.Ingestion = readInterned(s, ingestions, table.Tenant, row.ingestion)
		switch isLater := row.AddedMillis > asOf.UnixMilli(); {
		case isLater && (!row.rejects || row.Made().Tombstones):
			point.Since = append(point.Since, &row.Segment)
		case !row.rejects:
			point.Then = append(point.Then, &row.Segment)
		}
	}
	slices.SortFunc(point.Since, func(a, b *Segment) int {
		return cmp.Or(cmp.Compare(a.Added, b.Added), cmp.Compare(types.FromBool(b.rejects), types.FromBool(a.rejects)))
	})
	return point, s.err
}

// RestoreKeyed is Restore for a keyed table. It gives some of the point's segments other deletions, which must leave
// no key twice. It fails with errs.Conflict if the table has changed.
func (c *Catalog) RestoreKeyed(ctx context.Context, point *RestorePoint, deleted map[SegmentID]*Deletions, ending Ending) (Restored, error) {
	return c.restore(ctx, point.Table.Tenant, point.Table.Name, point.asOf, ending, func(table *Table, wanted []span) ([]span, error) {
		if table.Changed != point.Table.Changed {
			return nil, errs.New(errs.Conflict, "[%s] changed while it was being restored", table.Name)
		}
		for i := range wanted {
			if s := &wanted[i]; deleted[s.ID] != nil {
				s.Deleted, s.Rows = deleted[s.ID], int64(s.Summary.Rows)-deleted[s.ID].Rows
			}
		}
		return slices.DeleteFunc(wanted, func(s span) bool { return s.Rows == 0 }), nil
	})
}
