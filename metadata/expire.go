package metadata

import (
	"context"
	"strings"
	"time"
)

// GracePeriod is how long removed segments keep their files, and finished tasks their records.
const GracePeriod = 7 * 24 * time.Hour

// orphanAge is how long a writer has from starting a file to committing it. Running tasks get longer.
const orphanAge = 24 * time.Hour

// Expire forgets what has outlived GracePeriod. It returns a horizon: a file that was written before it, and to
// which FileKeys has no reference after this call, can never be committed and may be deleted.
func (c *Catalog) Expire(ctx context.Context, epoch Epoch) (horizon time.Time, err error) {
	err = c.writeAsLeader(ctx, epoch, func(w *writing) error {
		cutoff := w.atMillis - GracePeriod.Milliseconds()
		var purged Sequence
		w.row(`SELECT COALESCE(MAX(changed), 0) FROM segments WHERE removed_millis < $1`, []any{cutoff}, &purged)
		w.exec(`UPDATE catalog SET purged_sequence = $1 WHERE purged_sequence < $1`, purged)
		w.exec(`DELETE FROM segments WHERE removed_millis < $1`, cutoff)
		w.exec(`DELETE FROM interned WHERE id NOT IN (
			SELECT schema_id FROM segments UNION SELECT ingestion_id FROM segments UNION SELECT schema_id FROM alterations)`)
		w.expireRejects()
		// Receipts outlast their window, for a retry that arrived in time and waits in a log to be replayed.
		w.exec(`DELETE FROM receipts WHERE arrival_millis < $1`, cutoff)
		w.exec(`DELETE FROM tasks WHERE finished_millis > 0 AND finished_millis < $1`, cutoff)
		w.exec(`DELETE FROM task_specs WHERE NOT EXISTS (SELECT 1 FROM tasks t WHERE t.tenant = task_specs.tenant AND t.id = task_specs.id)`)

		var oldestRunning int64
		w.row(`SELECT COALESCE(MIN(started_millis), $1) FROM tasks WHERE state = $2`, []any{w.atMillis, TaskRunning}, &oldestRunning)
		w.exec(`DELETE FROM overwrites WHERE at_millis < $1`, oldestRunning-GracePeriod.Milliseconds())
		w.exec(`DELETE FROM compactions WHERE at_millis < $1`, oldestRunning-GracePeriod.Milliseconds())
		sweptMillis := oldestRunning - orphanAge.Milliseconds()
		w.exec(`UPDATE catalog SET swept_millis = $1 WHERE swept_millis < $1`, sweptMillis)
		w.exec(`DELETE FROM condemned WHERE at_millis < $1`, sweptMillis-orphanAge.Milliseconds())
		horizon = time.UnixMilli(sweptMillis)
		return nil
	})
	return horizon, err
}

// FileKeys returns the keys under a table's folder to which any table or checkpoint still refers, if only for the grace period.
func (c *Catalog) FileKeys(ctx context.Context, table *Table) (map[string]bool, error) {
	var key string
	keys := map[string]bool{}
	s := c.read(ctx)
	s.each(`SELECT file_key FROM segments WHERE file_key >= $1 AND file_key < $2
		UNION SELECT deletions_key FROM segments WHERE deletions_key >= $1 AND deletions_key < $2`,
		[]any{table.Folder(), table.Folder() + "~"}, func() { keys[key] = true }, &key)
	for key := range s.stateFiles() {
		if strings.HasPrefix(key, table.Folder()) {
			keys[key] = true
		}
	}
	return keys, s.err
}
