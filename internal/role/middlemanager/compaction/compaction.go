// Package compaction writes a table's segments again, and deletes the files of those that are gone: for the
// coordinator, for compact and kill tasks, and for a purge.
//
// A rewrite replaces exactly the segments that it read, in one commit, so it never conflicts with an append.
// Rows that were deleted meanwhile are deleted from its output too, or else it fails.
package compaction

import (
	"context"
	"errors"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/role/middlemanager/keys"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/metadata"
)

// Compactor implements work.Compactor.
type Compactor struct {
	site *staging.Site
	keys *keys.Tables
}

// New returns the compactor of a server.
func New(site *staging.Site, keyed *keys.Tables) *Compactor { return &Compactor{site, keyed} }

// Check says what is wrong with a compact or kill task, as far as that shows without its data.
func (co *Compactor) Check(tenant metadata.Tenant, task *spec.Task) error {
	if task.Compact == nil {
		return nil
	}
	schema := spec.Schema{Timestamp: staging.StoredTimes, Metrics: task.Compact.Metrics, Filter: task.Compact.Filter}
	_, err := co.site.Compile(pipeline.Config{Schema: schema}, co.site.Catalog.Snapshot().Lookups(tenant))
	return err
}

// Run runs a compact or kill task.
func (co *Compactor) Run(ctx context.Context, task metadata.Task, parsed *spec.Task) error {
	table := co.site.Catalog.Snapshot().Table(task.Tenant, task.Table)
	outcome := &metadata.TaskOutcome{ID: task.ID, Retries: task.Retries}
	switch {
	case table == nil:
		return errs.Invalid("there is no table [%s]", task.Table)
	case parsed.Kill != nil:
		return co.kill(ctx, table, outcome, parsed.Kill)
	}
	const maxAttempts = 3
	for attempt := 1; ; attempt++ {
		inputs, err := segmentsToCompact(table, parsed.Compact)
		if err != nil {
			return err
		}
		c := &rewriting{Compactor: co, table: table, rewrite: parsed.Compact.Rewrite}
		err = c.run(ctx, metadata.Compaction{Inputs: inputs, Binding: c.rewrite.Lossy()}, outcome)
		if !errors.Is(err, metadata.ErrRowsChanged) || attempt == maxAttempts {
			return err
		}
		table = co.site.Catalog.Snapshot().TableByID(table.ID)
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
func (co *Compactor) Compact(ctx context.Context, job work.Compaction) (err error) {
	c := &rewriting{Compactor: co, table: co.site.Catalog.Snapshot().TableByID(job.Table), workers: 1}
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
func (co *Compactor) kill(ctx context.Context, table *metadata.Table, task *metadata.TaskOutcome, k *spec.Kill) error {
	keys, err := co.site.Catalog.Kill(ctx, table.ID, metadata.Kill{
		Selection: metadata.Selection{Interval: &k.Interval, Versions: k.Versions}, RemovedBeforeMillis: k.RemovedBeforeMillis, Limit: k.Limit, Task: task.ID,
	})
	if err != nil {
		return err
	}
	for _, key := range keys {
		if err := co.site.Store.Delete(ctx, key); err != nil {
			return err
		}
	}
	co.site.Log.Info("killed segments", "task", task.ID, "table", table.Name, "files", len(keys))
	_, err = co.site.Catalog.Commit(ctx, metadata.Commit{Table: table.ID, Task: task})
	return err
}
