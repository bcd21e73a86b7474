package middlemanager

import (
	"context"

	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/join"
	"github.com/ogham-db/ogham/metadata"
)

// OpenLog implements join.Host.
func (m *MiddleManager) OpenLog(c connection) (stream.Log, error) { return m.openLog(c) }

// BeginLoad implements join.Host.
func (m *MiddleManager) BeginLoad(table *metadata.Table, source string) join.Load {
	job := m.newBatchJob(table, source)
	job.source.Kind = "stream"
	return statementLoad{m, table.Tenant, job}
}

// Checkpoint implements join.Load.
func (l statementLoad) Checkpoint(ctx context.Context, next *metadata.Checkpoint) error {
	if err := l.job.rejects.seal(ctx); err != nil {
		return err
	}
	commit := commitOf(l.job.rows, l.job.rejects.output)
	commit.Checkpoint = next
	_, err := l.job.commit(ctx, commit)
	return err
}
