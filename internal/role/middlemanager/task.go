package middlemanager

import (
	"cmp"
	"context"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/monitor"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

// Limits on the rejects that a task's report shows. All of them are in the table's rejects.
const (
	maxRejectSamples = 100
	maxSampleBytes   = 1 << 10
)

// Capacity implements work.Worker.
func (m *MiddleManager) Capacity() int { return batchSlots }

// CheckTask implements work.Worker.
func (m *MiddleManager) CheckTask(_ context.Context, tenant metadata.Tenant, text []byte) error {
	_, _, err := m.compileTask(tenant, text)
	return err
}

func (m *MiddleManager) compileTask(tenant metadata.Tenant, text []byte) (*spec.Task, *pipeline.Pipeline, error) {
	task, err := spec.ParseTask(text)
	if err != nil {
		return nil, nil, err
	}
	if task.Maintains() {
		return task, nil, m.checkMaintenance(tenant, task)
	}
	p, err := m.compileSpec(m.config.Catalog.Snapshot(), tenant, task)
	return task, p, err
}

func (m *MiddleManager) compileSpec(snapshot *metadata.Snapshot, tenant metadata.Tenant, task *spec.Task) (*pipeline.Pipeline, error) {
	return m.compile(pipeline.Config{
		Budget: m.config.Quotas.For(tenant).Memory(),
		Schema: task.Schema, Format: task.Format, Tuning: task.Tuning, Definition: definitionOf(snapshot, tenant, task.Schema.Table),
		Rules: m.config.Rules.For(snapshot, tenant, task.Schema.Table),
	}, snapshot.Lookups(tenant))
}

// RunTask implements work.Worker.
func (m *MiddleManager) RunTask(ctx context.Context, order work.Order) error {
	task, text := order.Task, order.Spec
	ctx, end := m.config.Quotas.For(task.Tenant).Working(ctx)
	defer end()
	if task.Type == work.StatementTask {
		return m.config.Statements.Run(ctx, task, text, m.beginLoad)
	}
	parsed, p, err := m.compileTask(task.Tenant, text)
	if err != nil {
		return err
	}
	if parsed.Maintains() {
		return m.runMaintenance(ctx, task, parsed)
	}
	if _, err := m.config.Catalog.EnsureTable(ctx, task.Tenant, task.Table); err != nil {
		return err
	}
	stored := &storedRows{historicals: m.config.Historicals, snapshot: m.config.Catalog.Snapshot(), tenant: task.Tenant}
	defer stored.release()
	inputs, err := source.List(ctx, parsed.Source, stored)
	if err != nil {
		return err
	}

	job := m.newBatchJob(stored.snapshot.Table(task.Tenant, task.Table), task.ID)
	defer job.close(ctx)
	outcome := metadata.TaskOutcome{ID: task.ID, Retries: task.Retries}
	failure := m.runShared(ctx, job, p, order, inputs, &outcome.Report)
	if errs.KindOf(failure) == errs.Unavailable || ctx.Err() != nil {
		return cmp.Or(failure, ctx.Err()) // for the overlord to try again
	}
	if failure != nil {
		// A failed task stores no rows, but keeps the rejects that may explain it.
		outcome.Failure = failure.Error()
		job.rows.discard(ctx)
		if err := job.rejects.seal(ctx); err != nil {
			return failure
		}
	}
	commit := commitOf(job.rows, job.rejects.output)
	commit.Task = &outcome
	if failure == nil && !parsed.Append {
		commit.Overwrite = &metadata.Overwrite{Base: stored.snapshot, Intervals: overwritten(parsed, commit.Add), CountRows: stored.countRows}
	}
	removed, err := job.commit(ctx, commit)
	if err != nil {
		return err
	}
	if failure != nil {
		m.config.Log.Warn("task failed", "task", task.ID, "error", failure)
	} else {
		m.config.Log.Info("task succeeded", "task", task.ID, "segments", len(commit.Add), "rowsRemoved", removed)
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

// batchJob holds the files of a task or an upload until they are committed.
type batchJob struct {
	manager *MiddleManager
	rows    *output
	rejects *rejectSink
	keep    bool // the files are committed, or may be
	monitor *monitor.Recorder
	source  monitor.Source
}

func (m *MiddleManager) newBatchJob(table *metadata.Table, source string) *batchJob {
	return &batchJob{
		manager: m, rows: m.newOutput(table), rejects: m.newRejectSink(table, source),
		monitor: m.config.Monitor, source: monitor.Source{Tenant: table.Tenant, Table: table.Name, Kind: "batch", Name: source},
	}
}

func (j *batchJob) run(ctx context.Context, p *pipeline.Pipeline, job pipeline.Job, report *metadata.TaskReport) error {
	job.Output, j.rows.ingestion = j.rows.store, ingestionOf(p.Config)
	job.Reject = func(reject pipeline.Reject) error {
		if len(report.Rejects) < min(p.Tuning.MaxSavedRejects, maxRejectSamples) {
			input := strings.ToValidUTF8(string(reject.Bytes[:min(len(reject.Bytes), maxSampleBytes)]), "\uFFFD")
			report.Rejects = append(report.Rejects,
				metadata.RejectSample{Origin: reject.Origin.String(), Reason: reject.Reason, Input: input, Stored: reject.Stored})
		}
		return j.rejects.add(ctx, reject)
	}
	counters, err := p.Run(ctx, job)
	report.Rows.Add(rowStats(counters))
	j.quota().Ingested(eventsOf(counters), counters.ProcessedBytes)
	if err != nil {
		return err
	}
	return j.rejects.seal(ctx)
}

func (j *batchJob) commit(ctx context.Context, commit metadata.Commit) (rowsRemoved int64, err error) {
	if grows(commit) {
		if err := j.quota().AdmitGrowth(); err != nil {
			return 0, err
		}
	}
	rowsRemoved, err = j.manager.commitBatch(ctx, commit)
	j.keep = err == nil || errs.KindOf(err) == errs.Unavailable
	if err == nil {
		j.record(commit)
	}
	return rowsRemoved, err
}

func (j *batchJob) close(ctx context.Context) {
	j.rejects.release()
	if !j.keep {
		j.rows.discard(ctx)
		j.rejects.discard(ctx)
	}
}

func rowStats(c pipeline.Counters) metadata.RowStats {
	return metadata.RowStats{
		Processed: c.Processed, ProcessedBytes: c.ProcessedBytes, ProcessedWithError: c.ProcessedWithError,
		ThrownAway: c.ThrownAway, Unparseable: c.Unparseable,
	}
}
