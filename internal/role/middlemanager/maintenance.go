package middlemanager

import (
	"context"
	"errors"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

// checkMaintenance says what is wrong with a compact or kill task, as far as that shows without its data.
func (m *MiddleManager) checkMaintenance(tenant metadata.Tenant, task *spec.Task) error {
	if task.Compact == nil {
		return nil
	}
	schema := spec.Schema{Timestamp: storedTimes, Metrics: task.Compact.Metrics, Filter: task.Compact.Filter}
	_, err := m.compile(pipeline.Config{Schema: schema}, m.config.Catalog.Snapshot().Lookups(tenant))
	return err
}

// runMaintenance runs a compact or kill task.
func (m *MiddleManager) runMaintenance(ctx context.Context, task metadata.Task, parsed *spec.Task) error {
	table := m.config.Catalog.Snapshot().Table(task.Tenant, task.Table)
	outcome := &metadata.TaskOutcome{ID: task.ID, Retries: task.Retries}
	switch {
	case table == nil:
		return errs.Invalid("there is no table [%s]", task.Table)
	case parsed.Kill != nil:
		return m.kill(ctx, table, outcome, parsed.Kill)
	}
	const maxAttempts = 3
	for attempt := 1; ; attempt++ {
		inputs, err := segmentsToCompact(table, parsed.Compact)
		if err != nil {
			return err
		}
		c := &compaction{manager: m, table: table, rewrite: parsed.Compact.Rewrite}
		err = c.run(ctx, metadata.Compaction{Inputs: inputs, Binding: c.rewrite.Lossy()}, outcome)
		if !errors.Is(err, metadata.ErrRowsChanged) || attempt == maxAttempts {
			return err
		}
		table = m.config.Catalog.Snapshot().TableByID(table.ID)
	}
}

func segmentsToCompact(table *metadata.Table, task *spec.Compact) ([]*metadata.Segment, error) {
	if task.Interval == nil {
		inputs := metadata.Selection{IDs: task.SegmentIDs}.Of(table)
		if len(inputs) < len(task.SegmentIDs) {
			return nil, errs.Invalid("%d of the listed segments are not in [%s] any more", len(task.SegmentIDs)-len(inputs), table.Name)
		}
		return inputs, nil
	}
	inputs := slices.DeleteFunc(slices.Clone(table.Segments), func(s *metadata.Segment) bool { return !s.Shows(*task.Interval) })
	if len(inputs) == 0 {
		return nil, errs.Invalid("[%s] has no segment in %s", table.Name, task.Interval)
	}
	for _, s := range inputs {
		if task.Lossy() && slices.ContainsFunc(s.Visible, func(i chrono.Interval) bool { return !task.Interval.Covers(i) }) {
			return nil, errs.Invalid("the interval %s takes in only part of the time chunk %s, all of whose rows would be changed", task.Interval, s.Chunk)
		}
	}
	return inputs, nil
}

// Compact implements work.Compactor.
func (m *MiddleManager) Compact(ctx context.Context, job work.Compaction) (err error) {
	c := &compaction{manager: m, table: m.config.Catalog.Snapshot().TableByID(job.Table), workers: 1}
	if c.table == nil {
		return errs.New(errs.Conflict, "the table to compact is not known here yet")
	}
	if job.Config != nil {
		if c.rewrite, err = spec.ParseRewrite(job.Config); err != nil {
			return err
		}
	}
	c.rewrite.MaxRowsPerSegment = job.MaxRowsPerSegment
	inputs := slices.DeleteFunc(slices.Clone(c.table.Segments), func(s *metadata.Segment) bool { return !slices.Contains(job.Segments, s.ID) })
	if len(inputs) < len(job.Segments) {
		return errs.New(errs.Conflict, "a segment of [%s] was replaced or dropped before it could be compacted", c.table.Name)
	}
	return c.run(ctx, metadata.Compaction{Inputs: inputs}, nil)
}

// kill deletes files only once the catalog has forgotten them. The coordinator sweeps any that a failure leaves.
func (m *MiddleManager) kill(ctx context.Context, table *metadata.Table, task *metadata.TaskOutcome, k *spec.Kill) error {
	keys, err := m.config.Catalog.Kill(ctx, table.ID, metadata.Kill{
		Selection: metadata.Selection{Interval: &k.Interval, Versions: k.Versions}, RemovedBeforeMillis: k.RemovedBeforeMillis, Limit: k.Limit, Task: task.ID,
	})
	if err != nil {
		return err
	}
	for _, key := range keys {
		if err := m.config.Store.Delete(ctx, key); err != nil {
			return err
		}
	}
	m.config.Log.Info("killed segments", "task", task.ID, "table", table.Name, "files", len(keys))
	_, err = m.config.Catalog.Commit(ctx, metadata.Commit{Table: table.ID, Task: task})
	return err
}
