package metadata

import (
	"context"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
)

// Commit is a change to one table. All of it happens, or none.
type Commit struct {
	Table   TableID
	Add     []File
	Rejects []File
	// Began is a time before any of the files was written. Older files may have been swept as orphans.
	Began time.Time

	Delete     []Deletion   // rows that the table loses, if any
	Overwrite  *Overwrite   // what the files replace, if anything
	Compaction *Compaction  // what the files were merged from, if anything
	Advance    *Advance     // the stretch of a stream that the files hold, if any
	Task       *TaskOutcome // the running task that the commit ends, if any
	Keyed      *Keyed       // what a keyed table needs besides, if the files are for one
	Checkpoint *Checkpoint  // of the pipeline that made the files, if one did
	Replayed   []SegmentID  // the rejects whose input the files hold instead
}

// Commit applies a change, and returns how many rows it removed. It fails with errs.Conflict if the stream
// has moved, an overlapping overwrite came first, the task is no longer running, or the files are too old; and
// with ErrRowsChanged if rows that it deletes, overwrites or compacts are no longer as they were read.
func (c *Catalog) Commit(ctx context.Context, commit Commit) (rowsRemoved int64, err error) {
	var hidden map[SegmentID]int64
	if commit.Overwrite != nil {
		if hidden, err = commit.Overwrite.countHidden(ctx, commit.Table); err != nil {
			return 0, err
		}
	}
	err = c.write(ctx, func(w *writing) error {
		table, err := w.table(commit.Table)
		if err != nil {
			return err
		}
		if err := w.checkUnswept(commit); err != nil {
			return err
		}
		if err := w.commitKeyed(table, commit); err != nil {
			return err
		}
		if err := w.putCheckpoint(table, commit.Checkpoint); err != nil {
			return err
		}
		if commit.Advance != nil {
			if err := w.advanceStream(table, commit.Advance); err != nil {
				return err
			}
		}
		if commit.Overwrite != nil {
			if rowsRemoved, err = w.overwrite(table, commit.Overwrite, hidden); err != nil {
				return err
			}
		}
		if len(commit.Delete) > 0 {
			if rowsRemoved, err = w.deleteRows(table, commit.Delete); err != nil {
				return err
			}
		}
		if err := w.removeReplayed(table, commit.Replayed); err != nil {
			return err
		}
		if commit.Compaction != nil {
			if err := w.compact(table, commit.Compaction, commit.Add); err != nil {
				return err
			}
		}
		if len(commit.Add) > 0 && commit.Advance == nil && commit.Compaction == nil {
			w.noteLoaded(table)
		}
		streamed := commit.Advance != nil || commit.Checkpoint != nil
		w.addFiles(table, w.withPaths(table, commit), false, streamed)
		w.addFiles(table, commit.Rejects, true, streamed)
		if commit.Task == nil {
			return nil
		}
		outcome := *commit.Task
		outcome.Report.RowsRemoved, outcome.Report.Segments = rowsRemoved, len(commit.Add)
		return w.finishTask(table.Tenant, outcome)
	})
	return rowsRemoved, err
}

func (w *writing) checkUnswept(commit Commit) error {
	var sweptMillis int64
	w.row(`SELECT swept_millis FROM catalog`, nil, &sweptMillis)
	if len(commit.Add)+len(commit.Rejects)+len(commit.Delete) > 0 && commit.Began.UnixMilli() < sweptMillis {
		return errs.New(errs.Conflict, "the segments were written too long ago, and may have been swept away as orphans")
	}
	return w.checkUncondemned(commit)
}

// Drop disables all of a table's segments and rejects, and returns how many segments it had. Their files stay
// for GracePeriod. Stream offsets stay too, so that the rows are not read again.
func (c *Catalog) Drop(ctx context.Context, id TableID) (segments int, err error) {
	err = c.write(ctx, func(w *writing) error {
		table, err := w.table(id)
		if err != nil {
			return err
		}
		segments = len(table.Segments)
		w.drop(table)
		return nil
	})
	return segments, err
}

func (w *writing) drop(table *Table) {
	w.noteAltered(table)
	w.exec(`UPDATE segments SET state = $1, changed = $2, removed_millis = $3 WHERE tenant = $4 AND table_id = $5 AND state = $6`,
		disabled, w.sequence, w.atMillis, table.Tenant, table.ID, used)
}
