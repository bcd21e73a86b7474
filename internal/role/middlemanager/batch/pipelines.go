package batch

import (
	"context"

	"github.com/ogham-db/ogham/internal/join"
	"github.com/ogham-db/ogham/metadata"
)

// BeginLoad implements join.Host.
func (b *Runner) BeginLoad(table *metadata.Table, source string) join.Load {
	job := b.newBatchJob(table, source)
	job.source.Kind = "stream"
	return statementLoad{b, table.Tenant, job}
}

// Checkpoint implements join.Load.
func (l statementLoad) Checkpoint(ctx context.Context, next *metadata.Checkpoint) error {
	if err := l.job.rejects.Seal(ctx); err != nil {
		return err
	}
	commit := l.job.staged()
	commit.Checkpoint = next
	_, err := l.job.commit(ctx, commit)
	return err
}
