package metadata

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
)

// Purged is what a table has forgotten.
type Purged struct {
	Keys       []string // of files that nothing refers to, or ever will: the caller should delete them
	Rejects    int64
	SharedWith []string // the other tables that still refer to some of its old files
}

// Purge has a table forget its history and tombstones, the input and failures that its finished tasks quote, and perhaps its rejects.
// Stored lists the files in its folder. Those that are not committed yet never can be.
func (c *Catalog) Purge(ctx context.Context, id TableID, stored []string, dropRejects bool) (purged Purged, err error) {
	_, err = c.changeTable(ctx, id, func(w *writing, table *Table) (int, error) {
		doomed := table.Tombstones
		if dropRejects {
			doomed, purged.Rejects = slices.Concat(doomed, table.Rejects), table.RejectCount()
		}
		for _, s := range doomed {
			w.removeSegment(table, s, replaced)
		}
		history := w.spans(table, `state <> $3`, used)
		purged.SharedWith = w.sharers(table, history)
		keys := slices.Concat(stored, w.forget(table, history))
		slices.Sort(keys)
		waiting := w.stateFiles()
		for _, key := range slices.Compact(keys) {
			if waiting[key] == 0 && !w.row(`SELECT 1 FROM segments WHERE file_key = $1 OR deletions_key = $1 LIMIT 1`, []any{key}, new(int)) {
				w.exec(`INSERT INTO condemned VALUES ($1, $2) ON CONFLICT (file_key) DO NOTHING`, key, w.atMillis)
				purged.Keys = append(purged.Keys, key)
			}
		}
		w.scrubTasks(table)
		w.noteAlteredKeeping(table, table.keptSchema)
		return 0, nil
	})
	return purged, err
}

// sharers names the other tables that refer to files which a table has stopped showing.
func (w *writing) sharers(table *Table, history []span) []string {
	var other TableID
	names, shown := map[string]bool{}, ByID(table.Segments)
	for _, s := range history {
		if shown[s.ID] == nil {
			w.each(`SELECT DISTINCT table_id FROM segments WHERE file_key = $1 AND table_id <> $2`, []any{s.Key, table.ID},
				func() { names[w.before.TableByID(other).Name] = true }, &other)
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func (w *writing) scrubTasks(table *Table) {
	var task Task
	var tasks []Task
	w.each(`SELECT id, type, failure, report FROM tasks WHERE tenant = $1 AND table_name = $2 AND finished_millis > 0`, []any{table.Tenant, table.Name},
		func() { tasks = append(tasks, task) }, &task.ID, &task.Type, &task.Failure, asJSON(&task.Report))
	for _, task := range tasks {
		if task.Report.Rejects = nil; task.Failure != "" {
			task.Failure = "the reason was purged"
		}
		spec, err := json.Marshal(map[string]any{"type": task.Type, "dataSource": table.Name, "purged": true})
		w.fail(err)
		w.exec(`UPDATE tasks SET failure = $1, report = $2 WHERE tenant = $3 AND id = $4`, task.Failure, asJSON(&task.Report), table.Tenant, task.ID)
		w.exec(`UPDATE task_specs SET spec = $1 WHERE tenant = $2 AND id = $3`, spec, table.Tenant, task.ID)
	}
}

func (w *writing) isCondemned(key string) bool {
	return w.row(`SELECT 1 FROM condemned WHERE file_key = $1`, []any{key}, new(int))
}

// ErrPurgedMeanwhile refuses files that a purge found before they were committed. They must be written again.
var ErrPurgedMeanwhile = errs.New(errs.Conflict, "the table was purged while these rows were being written, so none was stored; try again")

func (w *writing) checkUncondemned(commit Commit) error {
	var keys []string
	for _, file := range slices.Concat(commit.Add, commit.Rejects) {
		keys = append(keys, file.Key, file.deletionsKey())
	}
	if commit.Keyed != nil {
		for _, file := range commit.Keyed.Tombstones {
			keys = append(keys, file.Key)
		}
	}
	for _, d := range commit.Delete {
		if d.Deleted != nil {
			keys = append(keys, d.Deleted.Key)
		}
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if key != "" && w.isCondemned(key) {
			return ErrPurgedMeanwhile
		}
	}
	return nil
}

// Vacuum wipes what has been deleted from the files of an embedded catalog. A shared one is its administrator's to vacuum.
func (c *Catalog) Vacuum(ctx context.Context) error {
	if c.watch != nil {
		return nil
	}
	if err := c.advancing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.advancing.Release(1)
	return unavailable(c.options.durably(func() error { return c.vacuumInTurn(ctx) }))
}

func (c *Catalog) vacuumInTurn(ctx context.Context) error {
	const attempts, pause = 10, 50 * time.Millisecond
	s := c.read(ctx)
	s.exec(`VACUUM`)
	for range attempts {
		var busy bool
		if s.row(`PRAGMA wal_checkpoint(TRUNCATE)`, nil, &busy, new(int64), new(int64)); !busy || !wait.For(ctx, pause) {
			return cmp.Or(s.err, ctx.Err())
		}
	}
	return errs.New(errs.Unavailable, "the catalog's journal cannot be emptied while it is being read, as by a backup")
}
