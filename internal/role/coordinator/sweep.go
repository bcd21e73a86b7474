package coordinator

import (
	"context"
	"time"

	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

const (
	firstSweepDelay = time.Minute
	sweepPeriod     = time.Hour
)

func (c *Coordinator) keepSweeping(ctx context.Context, epoch metadata.Epoch) {
	for delay := firstSweepDelay; wait.For(ctx, delay); delay = sweepPeriod {
		if err := c.sweep(ctx, epoch); err != nil && ctx.Err() == nil {
			c.config.Log.Warn("cannot sweep deep storage", "error", err)
		}
	}
}

// sweep deletes files whose grace period is over, and those that were never committed. It looks only in the
// folders of this catalog's tables, so a new or wrong catalog destroys nothing.
func (c *Coordinator) sweep(ctx context.Context, epoch metadata.Epoch) error {
	catalog, store := c.config.Catalog, c.config.Store
	horizon, err := catalog.Expire(ctx, epoch)
	if err != nil {
		return err
	}
	for table := range catalog.Snapshot().AllTables() {
		wanted, err := catalog.FileKeys(ctx, table)
		if err != nil {
			return err
		}
		for object, err := range store.List(ctx, table.Folder()) {
			if err != nil {
				return err
			}
			if wanted[object.Key] || !object.Modified.Before(horizon) {
				continue
			}
			if err := store.Delete(ctx, object.Key); err != nil {
				return err
			}
			c.config.Log.Info("deleted a file that no table refers to", "table", table.Name, "key", object.Key)
		}
	}
	return store.DeleteUnfinished(ctx, horizon)
}
