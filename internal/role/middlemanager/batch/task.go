package batch

import (
	"cmp"
	"context"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/metadata"
)

// CheckTask implements work.Worker.
func (b *Runner) CheckTask(_ context.Context, tenant metadata.Tenant, text []byte) error {
	_, _, err := b.compileTask(tenant, text)
	return err
}

func (b *Runner) compileTask(tenant metadata.Tenant, text []byte) (*spec.Task, *pipeline.Pipeline, error) {
	task, err := spec.ParseTask(text)
	if err != nil {
		return nil, nil, err
	}
	if task.Maintains() {
		return task, nil, b.compactor.Check(tenant, task)
	}
	p, err := b.compileSpec(b.site.Catalog.Snapshot(), tenant, task)
	return task, p, err
}

func (b *Runner) compileSpec(snapshot *metadata.Snapshot, tenant metadata.Tenant, task *spec.Task) (*pipeline.Pipeline, error) {
	return b.site.Compile(pipeline.Config{
		Budget: b.site.Quotas.For(tenant).Memory(),
		Schema: task.Schema, Format: task.Format, Tuning: task.Tuning, Definition: staging.DefinitionOf(snapshot, tenant, task.Schema.Table),
		Rules: b.site.Rules.For(snapshot, tenant, task.Schema.Table),
	}, snapshot.Lookups(tenant))
}

// RunTask implements work.Worker.
func (b *Runner) RunTask(ctx context.Context, order work.Order) error {
	task, text := order.Task, order.Spec
	ctx, end := b.site.Quotas.For(task.Tenant).Working(ctx)
	defer end()
	if task.Type == work.StatementTask {
		return b.config.Statements.Run(ctx, task, text, b.beginLoad)
	}
	parsed, p, err := b.compileTask(task.Tenant, text)
	if err != nil {
		return err
	}
	if parsed.Maintains() {
		return b.compactor.Run(ctx, task, parsed)
	}
	if _, err := b.site.Catalog.EnsureTable(ctx, task.Tenant, task.Table); err != nil {
		return err
	}
	snapshot, stored := b.site.Catalog.Snapshot(), b.site.NewStored()
	defer stored.Release()
	inputs, err := source.List(ctx, parsed.Source, stored.Tables(snapshot, task.Tenant))
	if err != nil {
		return err
	}

	job := b.newBatchJob(snapshot.Table(task.Tenant, task.Table), task.ID)
	defer job.close(ctx)
	outcome := metadata.TaskOutcome{ID: task.ID, Retries: task.Retries}
	failure := b.runShared(ctx, job, p, order, inputs, &outcome.Report)
	if errs.KindOf(failure) == errs.Unavailable || ctx.Err() != nil {
		return cmp.Or(failure, ctx.Err()) // for the overlord to try again
	}
	if failure != nil {
		// A failed task stores no rows, but keeps the rejects that may explain it.
		outcome.Failure = failure.Error()
		job.rows.Discard(ctx)
		if err := job.rejects.Seal(ctx); err != nil {
			return failure
		}
	}
	commit := job.staged()
	commit.Task = &outcome
	if failure == nil && !parsed.Append {
		commit.Overwrite = &metadata.Overwrite{Base: snapshot, Intervals: overwritten(parsed, commit.Add), CountRows: stored.CountRows}
	}
	removed, err := job.commit(ctx, commit)
	if err != nil {
		return err
	}
	if failure != nil {
		b.site.Log.Warn("task failed", "task", task.ID, "error", failure)
	} else {
		b.site.Log.Info("task succeeded", "task", task.ID, "segments", len(commit.Add), "rowsRemoved", removed)
	}
	return nil
}

// overwritten follows Druid: a task replaces each chunk that got a row and, with dropExisting, all of its intervals.
func overwritten(task *spec.Task, files []metadata.File) []chrono.Interval {
	var intervals []chrono.Interval
	for _, file := range files {
		intervals = append(intervals, file.Chunk)
	}
	if task.DropExisting {
		intervals = append(intervals, task.Schema.Intervals...)
	}
	return chrono.Condense(intervals)
}

// SampleTask feeds a sampler the first records of a task's input. With an error, it may return what it has so far.
func (b *Runner) SampleTask(ctx context.Context, tenant metadata.Tenant, request *spec.Sample) (*pipeline.Sampler, error) {
	task := request.Task
	snapshot, stored := b.site.Catalog.Current(ctx), b.site.NewStored()
	defer stored.Release()
	p, err := b.site.Compile(pipeline.Config{Schema: task.Schema, Format: task.Format, Rules: b.site.Rules.For(snapshot, tenant, request.Table)}, snapshot.Lookups(tenant))
	if err != nil {
		return nil, err
	}
	sampler, err := pipeline.NewSampler(p.Config, request.Rows)
	if err != nil {
		return nil, err
	}
	inputs, err := source.List(ctx, task.Source, stored.Tables(snapshot, tenant))
	if err != nil {
		return sampler, err
	}
	return sampler, sampler.AddInputs(ctx, inputs)
}
