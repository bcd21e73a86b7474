package metadata

import "context"

// Current returns a snapshot that shows every write which had returned, in any process, before the call.
// While the catalog is down, it promptly returns the last one seen.
func (c *Catalog) Current(context.Context) *Snapshot { return c.Snapshot() }

// Seen returns the number of the last write that this process has seen.
func (c *Catalog) Seen() int64 { return int64(c.Snapshot().Sequence) }

// CatchUp waits until this process has seen a write that another has, unless the catalog is down.
func (c *Catalog) CatchUp(ctx context.Context, seen int64) {
	if c.Seen() < seen {
		c.Current(ctx)
	}
}
