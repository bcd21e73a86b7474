package batch

import (
	"context"

	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/metadata"
)

// statementLoad implements statement.Load.
type statementLoad struct {
	runner *Runner
	tenant metadata.Tenant
	job    *batchJob
}

func (b *Runner) beginLoad(ctx context.Context, task metadata.Task) (statement.Load, error) {
	table, err := b.site.Catalog.EnsureTable(ctx, task.Tenant, task.Table)
	if err != nil {
		return nil, err
	}
	return statementLoad{b, task.Tenant, b.newBatchJob(table, task.ID)}, nil
}

func (l statementLoad) Store(ctx context.Context, config pipeline.Config, rollup *metadata.Ingestion, rows pipeline.Query) (pipeline.Counters, error) {
	config.Definition, config.Budget = l.job.rows.Table.Definition, l.job.quota().Memory()
	config.Rules = l.runner.site.Rules.For(l.runner.site.Catalog.Snapshot(), l.tenant, l.job.rows.Table.Name)
	p, err := l.runner.site.Compile(config, nil)
	if err != nil {
		return pipeline.Counters{}, err
	}
	made := staging.IngestionOf(p.Config)
	if rollup != nil && !config.Definition.Keyed() {
		made.Rollup, made.Metrics, made.QueryGranularity = true, rollup.Metrics, rollup.QueryGranularity
	}
	l.job.rows.Ingestion = made
	counters, err := p.Store(ctx, rows, l.job.rows.Store)
	l.job.quota().Ingested(staging.Events(counters), counters.ProcessedBytes)
	return counters, err
}

func (l statementLoad) Reject(ctx context.Context, reject pipeline.Reject) error {
	return l.job.rejects.Add(ctx, reject)
}

func (l statementLoad) Commit(ctx context.Context, outcome metadata.TaskOutcome, overwrite *metadata.Overwrite) error {
	if outcome.Failure != "" {
		l.job.rows.Discard(ctx)
	}
	if err := l.job.rejects.Seal(ctx); err != nil {
		return err
	}
	commit := l.job.staged()
	if commit.Task, commit.Overwrite = &outcome, overwrite; overwrite != nil {
		stored := l.runner.site.NewStored()
		defer stored.Release()
		overwrite.CountRows = stored.CountRows
	}
	_, err := l.job.commit(ctx, commit)
	return err
}

func (l statementLoad) Close(ctx context.Context) { l.job.close(ctx) }

func (l statementLoad) Fold(ctx context.Context) (rewritten int, err error) {
	return l.runner.compactor.Fold(ctx, l.job.rows.Table.ID)
}
