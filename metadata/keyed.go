package metadata

import (
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

// Keyed is the part of a commit that adds rows to a keyed table.
type Keyed struct {
	// Against is the Changed of the table in which the rows' keys were looked up. It must not have moved.
	Against Sequence
	// Advances are of further streams, which a keyed table publishes together.
	Advances []*Advance
	// Tombstones list the keys that events deleted. They are kept as rejects are, for RejectRetention.
	Tombstones []File
}

// commitKeyed lets no commit through that could give a key a second row. A compaction or an UPDATE only takes
// the place of rows that it removes.
func (w *writing) commitKeyed(table *Table, commit Commit) error {
	k := commit.Keyed
	if k == nil {
		if table.Keyed() && len(commit.Add) > 0 && commit.Compaction == nil && len(commit.Delete) == 0 {
			return errs.New(errs.Conflict, "[%s] got a primary key while this job ran", table.Name)
		}
		return nil
	}
	if table.Changed != k.Against {
		return errs.New(errs.Conflict, "[%s] changed while this job looked up its keys", table.Name)
	}
	for _, advance := range k.Advances {
		if err := w.advanceStream(table, advance); err != nil {
			return err
		}
	}
	for _, file := range k.Tombstones {
		file.Ingestion = &Ingestion{QueryGranularity: chrono.None, Tombstones: true}
		w.addFiles(table, []File{file}, true, true)
	}
	return nil
}

// separateTombstones takes the tombstones out of a list of them and rejects.
func separateTombstones(both []*Segment) (rejects, tombstones []*Segment) {
	for _, s := range both {
		if s.Made().Tombstones {
			tombstones = append(tombstones, s)
		} else {
			rejects = append(rejects, s)
		}
	}
	return slices.Clip(rejects), slices.Clip(tombstones)
}

// checkMayReturn refuses to bring a disabled segment back to a keyed table that may have got its keys again.
func (w *writing) checkMayReturn(table *Table, old span) error {
	if table.Keyed() && !old.rejects && w.row(`SELECT 1 FROM segments WHERE tenant = $1 AND table_id = $2 AND rejects = 0 AND since > $3 AND added > $3 LIMIT 1`,
		[]any{table.Tenant, table.ID, old.changed}, new(int)) {
		return errs.New(errs.Conflict, "[%s] has a primary key and has had rows since, which may have the same keys; use RESTORE TABLE", table.Name)
	}
	return nil
}
