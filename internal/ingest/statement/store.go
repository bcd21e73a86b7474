package statement

import (
	"context"

	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/metadata"
)

// StoreIn runs an INSERT whose commit is the caller's own business, and returns how many rows it gave.
func (p *Planned) StoreIn(ctx context.Context, tenant metadata.Tenant, job Load) (rows int64, err error) {
	config, err := p.pipelineConfig(tenant)
	if err != nil {
		return 0, err
	}
	stored, err := job.Store(ctx, config, rollupOf(p.Rollup, p.Columns), pipeline.Query{Columns: p.Columns.Names(), Run: p.runCheckingTimes})
	return stored.Stored(), err
}

// RollsUp reports whether the rows are groups that can be merged with those of another run.
func (p *Planned) RollsUp() bool { return rollupOf(p.Rollup, p.Columns) != nil }
