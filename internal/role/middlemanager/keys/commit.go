package keys

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/deletion"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment/rowset"
)

// maxSettlements is how often a batch job works out its keys again because another server has changed the table.
const maxSettlements = 50

// Commit commits a job's files. In a keyed table they replace the rows that have their keys, the live ones too,
// which flush must publish.
func (ts *Tables) Commit(ctx context.Context, commit metadata.Commit, flush func(context.Context, metadata.TableID) error) (rowsRemoved int64, err error) {
	table := ts.site.Catalog.Snapshot().TableByID(commit.Table)
	if !table.Keyed() || len(commit.Add) == 0 && commit.Overwrite == nil {
		return ts.site.Catalog.Commit(ctx, commit)
	}
	t := ts.Of(table.ID)
	indexes, err := t.IndexFiles(ctx, table, commit.Add)
	if err == nil {
		_, err = t.published(ctx, table) // now, so as not to hold streams up with it
	}
	if err == nil {
		err = flush(ctx, table.ID)
	}
	if err != nil {
		return 0, err
	}
	err = t.whileUnchanged(ctx, table, func(table *metadata.Table) (err error) {
		rowsRemoved, err = t.settle(ctx, table, commit, indexes)
		return err
	})
	return rowsRemoved, err
}

// whileUnchanged takes the turn to commit, and runs a change on the newest table until that has stayed as it was.
func (t *Table) whileUnchanged(ctx context.Context, table *metadata.Table, change func(*metadata.Table) error) (err error) {
	if err := t.Committing.Take(ctx); err != nil {
		return err
	}
	defer t.Committing.Release()
	catalog, since := t.site.Catalog, DefinedSince(table.Definition)
	for range maxSettlements {
		if table = catalog.Current(ctx).TableByID(table.ID); DefinedSince(table.Definition) != since {
			return errs.New(errs.Conflict, "the table [%s] was dropped while this job ran", table.Name)
		}
		if err = change(table); errs.KindOf(err) != errs.Conflict || catalog.Snapshot().TableByID(table.ID).Changed == table.Changed {
			break
		}
	}
	return err
}

// settle commits files to a table as it is now, and fails with errs.Conflict if that has changed.
func (t *Table) settle(ctx context.Context, table *metadata.Table, commit metadata.Commit, indexes []*keyed.Index) (int64, error) {
	published, err := t.published(ctx, table)
	if err != nil {
		return 0, err
	}
	rows := deletion.Rows{}
	for i, s := range table.Segments {
		if rows[s.ID], err = t.overwritten(ctx, table, s, commit.Overwrite); err != nil {
			return 0, err
		}
		published.Segments[i].Deleted = published.Segments[i].Deleted.Union(rows[s.ID])
	}
	inFiles, inSegments := keyed.Settle(indexes, published)
	for i, s := range table.Segments {
		slices.Sort(inSegments[i])
		rows[s.ID] = rows[s.ID].With(inSegments[i]...)
	}
	for i, file := range commit.Add {
		slices.Sort(inFiles[i])
		rows[file.ID] = rowset.Of(inFiles[i]...)
	}
	commit.Keyed = &metadata.Keyed{Against: table.Changed}
	return t.site.Deletions.Commit(ctx, t.site.Catalog, commit, table, rows)
}

// overwritten returns the rows of a segment that an overwrite removes. A keyed table deletes them one by one,
// so that it need only ask whether a row is deleted.
func (t *Table) overwritten(ctx context.Context, table *metadata.Table, s *metadata.Segment, o *metadata.Overwrite) (*rowset.Set, error) {
	switch {
	case o == nil || !s.Shows(o.Intervals...):
		return nil, nil
	case s.Added > o.Base.Sequence && s.Made().Compaction != nil:
		return nil, errs.New(errs.Conflict, "some of the same time in [%s] was compacted while this job ran", table.Name)
	case s.Added > o.Base.Sequence:
		return nil, nil
	}
	stored := t.site.NewStored()
	defer stored.Release()
	var rows vector.Mask
	err := stored.EachShown(ctx, s, o.Intervals, func(shown vector.Mask) { rows = append(rows, shown...) })
	return rowset.FromMask(rows), err
}
