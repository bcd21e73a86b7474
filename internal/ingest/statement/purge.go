package statement

import (
	"context"
	"errors"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/metadata"
)

// abandonedAge is how long an unfinished file has been left alone before a purge takes its writer to be dead.
const abandonedAge = 10 * time.Minute

// Purged is what a purge did.
type Purged struct {
	SegmentsRewritten int   `json:"segmentsRewritten"`
	FilesDeleted      int   `json:"filesDeleted"`
	RejectsRemoved    int64 `json:"rejectsRemoved"`
	// SharedWith names the tables that keep some of the old files.
	SharedWith []string `json:"sharedWith,omitempty"`
}

// purge removes the bytes of the rows that a table no longer shows. Every step can be repeated, so after a failure
// another purge finishes the job.
func (r *Runner) purge(ctx context.Context, task metadata.Task, change binder.Change, begin BeginLoad) (Report, error) {
	table := r.Catalog.Snapshot().Table(task.Tenant, task.Table)
	if table == nil {
		return Report{}, errs.Invalid("there is no table [%s]", task.Table)
	}
	// A file of the push log that had both published and newer rows is closed now, and goes after the next flush.
	if err := r.Forget(ctx, table); err != nil {
		return Report{}, err
	}
	if err := r.publishLiveRows(ctx, task.Tenant, task.Table); err != nil {
		return Report{}, err
	}
	// Nobody can tell whose rejects are, so either default would be wrong for some: a leak, or a loss.
	if count := r.Catalog.Current(ctx).TableByID(table.ID).RejectCount(); count > 0 && !change.KeepRejects && !change.DropRejects {
		return Report{}, errs.Invalid("[%s] has %d rows in sys.rejects, which may hold deleted values, or the only copy of other events; "+
			"look at them, and end the statement with KEEP REJECTS or DROP REJECTS", table.Name, count)
	}
	job, err := begin(ctx, task)
	if err != nil {
		return Report{}, err
	}
	defer job.Close(ctx)
	var purged Purged
	if purged.SegmentsRewritten, err = job.Fold(ctx); err != nil {
		return Report{}, err
	}
	if err := r.deleteHistory(ctx, table, change.DropRejects, &purged); err != nil {
		return Report{}, err
	}
	if err := r.Forget(ctx, table); err != nil {
		return Report{}, err
	}
	return Report{Purged: &purged}, r.Catalog.Vacuum(ctx)
}

func (r *Runner) deleteHistory(ctx context.Context, table *metadata.Table, dropRejects bool, purged *Purged) error {
	var stored []string
	for object, err := range r.Store.List(ctx, table.Folder()) {
		if err != nil {
			return err
		}
		stored = append(stored, object.Key)
	}
	forgotten, err := r.Catalog.Purge(ctx, table.ID, stored, dropRejects)
	if err != nil {
		return err
	}
	purged.FilesDeleted, purged.RejectsRemoved, purged.SharedWith = len(forgotten.Keys), forgotten.Rejects, forgotten.SharedWith
	for _, key := range forgotten.Keys {
		if err := r.Store.Delete(ctx, key); err != nil {
			return err
		}
	}
	return errors.Join(r.Store.DeleteUnfinished(ctx, time.Now().Add(-abandonedAge)), r.Store.SettleDeletions(table.Folder()))
}
