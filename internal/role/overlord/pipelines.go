package overlord

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ogham-db/ogham/metadata"
)

// keepPlacingPipelines gives each pipeline that is not suspended to one running middle manager of its tenant's cell.
func (t *term) keepPlacingPipelines(ctx context.Context) {
	for ctx.Err() == nil {
		workersChanged, snapshot := t.Workers.Changed(), t.Catalog.Snapshot()
		workers, _ := t.Workers.All() // with none, the pipelines wait
		servers := idsByCell(workers)
		var retry <-chan time.Time
		if len(placePipelines(snapshot, servers)) > 0 {
			err := t.Catalog.EditAsLeader(ctx, t.epoch, func(e metadata.Edit) error {
				for _, move := range placePipelines(e.Before, servers) {
					e.ChangeCheckpoint(move.tenant, move.checkpoint, func(c *metadata.Checkpoint) { c.Server = move.server })
				}
				return nil
			})
			if err != nil && ctx.Err() == nil {
				t.Log.Warn("cannot place pipelines", "error", err)
				retry = time.After(pauseAfterFailure)
			}
		}
		select {
		case <-retry:
		case <-workersChanged:
		case <-snapshot.Replaced():
		case <-ctx.Done():
		}
	}
}

type pipelineMove struct {
	tenant     metadata.Tenant
	checkpoint *metadata.Checkpoint
	server     string // empty for none
}

// placePipelines moves only the pipelines whose server has gone, since a move means fetching all of their state.
func placePipelines(snapshot *metadata.Snapshot, cells map[metadata.Cell][]string) (moves []pipelineMove) {
	var homeless []pipelineMove
	running := map[string]int{}
	for tenant, c := range metadata.Checkpoints.All(snapshot) {
		switch servers := cells[snapshot.CellOf(tenant)]; {
		case c.Suspended:
		case slices.Contains(servers, c.Server):
			running[c.Server]++
		case c.Server != "" || len(servers) > 0:
			homeless = append(homeless, pipelineMove{tenant: tenant, checkpoint: c})
		}
	}
	for _, move := range homeless {
		if servers := cells[snapshot.CellOf(move.tenant)]; len(servers) > 0 {
			move.server = slices.MinFunc(servers, func(a, b string) int { return cmp.Compare(running[a], running[b]) })
			running[move.server]++
		}
		moves = append(moves, move)
	}
	return moves
}
