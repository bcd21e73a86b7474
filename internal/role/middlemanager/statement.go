package middlemanager

import (
	"context"

	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/metadata"
)

// statementLoad implements statement.Load.
type statementLoad struct {
	manager *MiddleManager
	tenant  metadata.Tenant
	job     *batchJob
}

func (m *MiddleManager) beginLoad(ctx context.Context, task metadata.Task) (statement.Load, error) {
	table, err := m.config.Catalog.EnsureTable(ctx, task.Tenant, task.Table)
	if err != nil {
		return nil, err
	}
	return statementLoad{m, task.Tenant, m.newBatchJob(table, task.ID)}, nil
}

func (l statementLoad) Store(ctx context.Context, config pipeline.Config, rollup *metadata.Ingestion, rows pipeline.Query) (pipeline.Counters, error) {
	config.Definition, config.Budget = l.job.rows.table.Definition, l.job.quota().Memory()
	config.Rules = l.manager.config.Rules.For(l.manager.config.Catalog.Snapshot(), l.tenant, l.job.rows.table.Name)
	p, err := l.manager.compile(config, nil)
	if err != nil {
		return pipeline.Counters{}, err
	}
	made := ingestionOf(p.Config)
	if rollup != nil && !config.Definition.Keyed() {
		made.Rollup, made.Metrics, made.QueryGranularity = true, rollup.Metrics, rollup.QueryGranularity
	}
	l.job.rows.ingestion = made
	counters, err := p.Store(ctx, rows, l.job.rows.store)
	l.job.quota().Ingested(eventsOf(counters), counters.ProcessedBytes)
	return counters, err
}

func (l statementLoad) Reject(ctx context.Context, reject pipeline.Reject) error {
	return l.job.rejects.add(ctx, reject)
}

func (l statementLoad) Commit(ctx context.Context, outcome metadata.TaskOutcome, overwrite *metadata.Overwrite) error {
	if outcome.Failure != "" {
		l.job.rows.discard(ctx)
	}
	if err := l.job.rejects.seal(ctx); err != nil {
		return err
	}
	commit := commitOf(l.job.rows, l.job.rejects.output)
	if commit.Task, commit.Overwrite = &outcome, overwrite; overwrite != nil {
		stored := &storedRows{historicals: l.manager.config.Historicals, snapshot: overwrite.Base, tenant: l.tenant}
		defer stored.release()
		overwrite.CountRows = stored.countRows
	}
	_, err := l.job.commit(ctx, commit)
	return err
}

func (l statementLoad) Close(ctx context.Context) { l.job.close(ctx) }
