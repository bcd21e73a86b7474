package batch

import (
	"context"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/monitor"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/metadata"
)

// Limits on the rejects that a task's report shows. All of them are in the table's rejects.
const (
	maxRejectSamples = 100
	maxSampleBytes   = 1 << 10
)

// batchJob holds the files of a task or an upload until they are committed.
type batchJob struct {
	runner  *Runner
	rows    *staging.Files
	rejects *staging.Rejects
	keep    bool // the files are committed, or may be
	source  monitor.Source
}

func (b *Runner) newBatchJob(table *metadata.Table, source string) *batchJob {
	return &batchJob{
		runner: b, rows: b.site.NewFiles(table), rejects: b.site.NewRejects(table, source),
		source: monitor.Source{Tenant: table.Tenant, Table: table.Name, Kind: "batch", Name: source},
	}
}

func (j *batchJob) quota() *quota.Tenant { return j.runner.site.Quotas.For(j.rows.Table.Tenant) }

func (j *batchJob) run(ctx context.Context, p *pipeline.Pipeline, job pipeline.Job, report *metadata.TaskReport) error {
	job.Output, j.rows.Ingestion = j.rows.Store, staging.IngestionOf(p.Config)
	job.Reject = func(reject pipeline.Reject) error {
		if len(report.Rejects) < min(p.Tuning.MaxSavedRejects, maxRejectSamples) {
			input := strings.ToValidUTF8(string(reject.Bytes[:min(len(reject.Bytes), maxSampleBytes)]), "\uFFFD")
			report.Rejects = append(report.Rejects,
				metadata.RejectSample{Origin: reject.Origin.String(), Reason: reject.Reason, Input: input, Stored: reject.Stored})
		}
		return j.rejects.Add(ctx, reject)
	}
	counters, err := p.Run(ctx, job)
	report.Rows.Add(counters)
	j.quota().Ingested(staging.Events(counters), counters.ProcessedBytes)
	if err != nil {
		return err
	}
	return j.rejects.Seal(ctx)
}

func (j *batchJob) commit(ctx context.Context, commit metadata.Commit) (rowsRemoved int64, err error) {
	if grows(commit) {
		if err := j.quota().AdmitGrowth(); err != nil {
			return 0, err
		}
	}
	rowsRemoved, err = j.runner.keys.Commit(ctx, commit, j.runner.flushTable)
	j.keep = err == nil || errs.KindOf(err) == errs.Unavailable
	if err == nil {
		j.record(commit)
	}
	return rowsRemoved, err
}

// grows reports whether a batch job's commit adds more bytes than the segments have that it wholly replaces.
func grows(commit metadata.Commit) bool {
	var growth int64
	for _, file := range commit.Add {
		growth += file.SizeBytes
	}
	if over := commit.Overwrite; over != nil && over.Base.TableByID(commit.Table) != nil {
		for _, s := range over.Base.TableByID(commit.Table).Segments {
			if slices.ContainsFunc(over.Intervals, func(i chrono.Interval) bool { return i.Covers(s.Summary.Times) }) {
				growth -= s.SizeBytes
			}
		}
	}
	return growth > 0 && commit.Compaction == nil && len(commit.Delete) == 0
}

// record notes the new rows that a job has committed.
func (j *batchJob) record(commit metadata.Commit) {
	if commit.Compaction != nil {
		return
	}
	var amounts monitor.Amounts
	for _, file := range commit.Add {
		amounts.Stored += int64(file.Summary.Rows)
	}
	for _, file := range commit.Rejects {
		amounts.Rejected += int64(file.Summary.Rows)
	}
	j.runner.site.Monitor.Ingested(j.source, amounts)
}

// staged returns the commit that adds the job's files.
func (j *batchJob) staged() metadata.Commit { return staging.CommitOf(j.rows, j.rejects.Files) }

func (j *batchJob) close(ctx context.Context) {
	j.rejects.Release()
	if !j.keep {
		j.rows.Discard(ctx)
		j.rejects.Discard(ctx)
	}
}
