package middlemanager

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/deletion"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment/rowset"
)

// maxSettlements is how often a batch job works out its keys again because another server has changed the table.
const maxSettlements = 50

// commitBatch commits a job's files. In a keyed table they replace the rows that have their keys, the live ones too.
func (m *MiddleManager) commitBatch(ctx context.Context, commit metadata.Commit) (rowsRemoved int64, err error) {
	table := m.config.Catalog.Snapshot().TableByID(commit.Table)
	if !table.Keyed() || len(commit.Add) == 0 && commit.Overwrite == nil {
		return m.config.Catalog.Commit(ctx, commit)
	}
	t := m.keyedTable(table.ID)
	indexes, err := t.indexFiles(ctx, table, commit.Add)
	if err == nil {
		_, err = t.published(ctx, table) // now, so as not to hold streams up with it
	}
	if err == nil {
		err = m.flushTable(ctx, table.ID)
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
func (t *keyedTable) whileUnchanged(ctx context.Context, table *metadata.Table, change func(*metadata.Table) error) (err error) {
	if err := t.committing.take(ctx); err != nil {
		return err
	}
	defer t.committing.release()
	catalog, since := t.manager.config.Catalog, definedSince(table.Definition)
	for range maxSettlements {
		if table = catalog.Current(ctx).TableByID(table.ID); definedSince(table.Definition) != since {
			return errs.New(errs.Conflict, "the table [%s] was dropped while this job ran", table.Name)
		}
		if err = change(table); errs.KindOf(err) != errs.Conflict || catalog.Snapshot().TableByID(table.ID).Changed == table.Changed {
			break
		}
	}
	return err
}

// settle commits files to a table as it is now, and fails with errs.Conflict if that has changed.
func (t *keyedTable) settle(ctx context.Context, table *metadata.Table, commit metadata.Commit, indexes []*keyed.Index) (int64, error) {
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
	config := &t.manager.config
	return config.Deletions.Commit(ctx, config.Catalog, commit, table, rows)
}

// overwritten returns the rows of a segment that an overwrite removes. A keyed table deletes them one by one,
// so that it need only ask whether a row is deleted.
func (t *keyedTable) overwritten(ctx context.Context, table *metadata.Table, s *metadata.Segment, o *metadata.Overwrite) (*rowset.Set, error) {
	switch {
	case o == nil || !s.Shows(o.Intervals...):
		return nil, nil
	case s.Added > o.Base.Sequence && s.Made().Compaction != nil:
		return nil, errs.New(errs.Conflict, "some of the same time in [%s] was compacted while this job ran", table.Name)
	case s.Added > o.Base.Sequence:
		return nil, nil
	}
	stored := &storedRows{historicals: t.manager.config.Historicals}
	defer stored.release()
	opened, err := stored.open(ctx, s)
	if err != nil {
		return nil, err
	}
	times, err := opened.Reader.Column(types.TimeColumn)
	if err != nil {
		return nil, err
	}
	opened.Visible = o.Intervals
	a, rows := vector.NewArena(), make(vector.Mask, 0, vector.MaskWords(opened.Reader.Rows()))
	defer a.Release()
	for block := 0; block*vector.BatchRows < opened.Reader.Rows(); block++ {
		values := times.Read(a, block, nil).Flatten(a)
		rows = append(rows, opened.Shown(a, block, values.Longs[:values.Len])...)
		a.Reset()
	}
	return rowset.FromMask(rows), nil
}

// checkKeepsKeys refuses a rewrite that could change or merge keys.
func (c *compaction) checkKeepsKeys() error {
	if c.table.Keyed() && c.rewrite.Lossy() {
		return errs.Invalid("[%s] has a primary key, so a compaction can change only how its rows are laid out; use UPDATE or DELETE", c.table.Name)
	}
	return nil
}

// indexOutputs gets a keyed table's new files ready, if this server resolves its events.
func (c *compaction) indexOutputs(ctx context.Context) (err error) {
	if t, known := c.manager.keyedTables.Load(c.table.ID); known && c.table.Keyed() {
		_, err = t.(*keyedTable).indexFiles(ctx, c.table, c.rows.files)
	}
	return err
}
