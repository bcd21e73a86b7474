package metadata

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

// Selection picks segments as Druid's API does. An empty field matches all.
type Selection struct {
	Interval *chrono.Interval // that holds the segment's whole chunk
	IDs      []string         // as Segment.DruidID gives them
	Versions []string
}

func (s Selection) matcher(table *Table) func(*Segment) bool {
	ids := slices.Sorted(slices.Values(s.IDs))
	return func(segment *Segment) bool {
		if s.Interval != nil && !s.Interval.Covers(segment.Chunk) || len(s.Versions) > 0 && !slices.Contains(s.Versions, segment.Version()) {
			return false
		}
		if len(ids) == 0 {
			return true
		}
		_, found := slices.BinarySearch(ids, segment.DruidID(table.Name))
		return found
	}
}

// Of returns the table's segments that are selected.
func (s Selection) Of(table *Table) []*Segment {
	matches := s.matcher(table)
	return slices.DeleteFunc(slices.Clone(table.Segments), func(segment *Segment) bool { return !matches(segment) })
}

// changeTable writes to one table, and returns the count that change does.
func (c *Catalog) changeTable(ctx context.Context, id TableID, change func(*writing, *Table) (int, error)) (count int, err error) {
	err = c.write(ctx, func(w *writing) error {
		table, err := w.table(id)
		if err == nil {
			count, err = change(w, table)
		}
		return err
	})
	return count, err
}

// MarkUnused disables segments, and returns how many. They can be marked used again for GracePeriod.
func (c *Catalog) MarkUnused(ctx context.Context, id TableID, selection Selection) (int, error) {
	return c.changeTable(ctx, id, func(w *writing, table *Table) (int, error) { return w.disable(table, selection.Of(table)), nil })
}

// Retain is MarkUnused for a leader that enforces rules. Expired sees the rules as they stand when the write happens.
func (c *Catalog) Retain(ctx context.Context, epoch Epoch, id TableID, expired func(*Snapshot, *Table) []*Segment) (count int, err error) {
	err = c.writeAsLeader(ctx, epoch, func(w *writing) error {
		table, err := w.table(id)
		if err == nil {
			count = w.disable(table, expired(w.before, table))
		}
		return err
	})
	return count, err
}

func (w *writing) disable(table *Table, segments []*Segment) int {
	for _, s := range segments {
		w.removeSegment(table, s, disabled)
	}
	if len(segments) > 0 {
		w.noteAltered(table)
	}
	return len(segments)
}

// MarkUsed brings back disabled segments, and returns how many. Those that have been overwritten or compacted stay away.
func (c *Catalog) MarkUsed(ctx context.Context, id TableID, selection Selection) (int, error) {
	return c.changeTable(ctx, id, func(w *writing, table *Table) (count int, err error) {
		matches, found := selection.matcher(table), len(selection.Of(table))
		for _, old := range w.spans(table, `state = $3`, disabled) {
			if !matches(&old.Segment) || old.rejects && len(selection.IDs) > 0 {
				continue
			}
			if err := w.checkMayReturn(table, old); err != nil {
				return 0, err
			}
			w.retire(table, &old.Segment)
			if w.addSegment(table, old.Segment); !old.rejects {
				count++
			}
		}
		if asked := len(slices.Compact(slices.Sorted(slices.Values(selection.IDs)))); found+count < asked {
			return 0, errs.Invalid("%d of the segments are not in [%s], or have been replaced, so none was marked", asked-found-count, table.Name)
		}
		if count > 0 {
			w.noteAltered(table)
		}
		return count, nil
	})
}

// HasDisabled reports whether a table has segments that can be marked used.
func (c *Catalog) HasDisabled(ctx context.Context, table *Table) (bool, error) {
	s := c.read(ctx)
	found := s.row(`SELECT 1 FROM segments WHERE tenant = $1 AND table_id = $2 AND state = $3 LIMIT 1`, []any{table.Tenant, table.ID, disabled}, new(int))
	return found, s.err
}

// Kill says which removed segments to forget before their grace period is over.
type Kill struct {
	Selection
	RemovedBeforeMillis int64 // zero means at any time
	Limit               int   // zero means none
	Task                string
}

// Kill forgets removed segments for good, while its task is running. The table can no longer be restored to a time
// when it had them. It returns the keys of the files that nothing refers to now, which the caller should delete.
func (c *Catalog) Kill(ctx context.Context, id TableID, kill Kill) (keys []string, err error) {
	_, err = c.changeTable(ctx, id, func(w *writing, table *Table) (int, error) {
		if !w.row(`SELECT 1 FROM tasks WHERE tenant = $1 AND id = $2 AND state = $3`, []any{table.Tenant, kill.Task, TaskRunning}, new(int)) {
			return 0, errs.New(errs.Conflict, "the task [%s] is no longer running", kill.Task)
		}
		matches := kill.matcher(table)
		doomed := slices.DeleteFunc(w.spans(table, `state <> $3`, used), func(s span) bool {
			return !matches(&s.Segment) || kill.RemovedBeforeMillis != 0 && s.removedMillis > kill.RemovedBeforeMillis
		})
		if kill.Limit > 0 {
			doomed = doomed[:min(len(doomed), kill.Limit)]
		}
		keys = w.forget(table, doomed)
		return 0, nil
	})
	if err != nil {
		return nil, err
	}
	return keys, nil
}

// forget takes spans that have ended out of a table's history, and returns the keys that nothing refers to any more.
func (w *writing) forget(table *Table, doomed []span) (keys []string) {
	var last span
	for _, s := range doomed {
		w.exec(`DELETE FROM segments WHERE tenant = $1 AND table_id = $2 AND id = $3 AND since = $4`, table.Tenant, table.ID, s.ID, s.since)
		if !w.row(`SELECT 1 FROM segments WHERE file_key = $1 LIMIT 1`, []any{s.Key}, new(int)) {
			keys = append(keys, s.Key)
		}
		if s.Deleted != nil && !w.row(`SELECT 1 FROM segments WHERE deletions_key = $1 LIMIT 1`, []any{s.Deleted.Key}, new(int)) {
			keys = append(keys, s.Deleted.Key)
		}
		if s.changed > last.changed {
			last = s
		}
	}
	w.exec(`UPDATE catalog SET purged_sequence = $1 WHERE purged_sequence < $1`, last.changed)
	w.exec(`INSERT INTO kills VALUES ($1, $2, $3) ON CONFLICT (tenant, table_id) DO UPDATE SET until_millis = excluded.until_millis
		WHERE kills.until_millis < excluded.until_millis`, table.Tenant, table.ID, last.removedMillis)
	return keys
}
