package streaming

import (
	"context"
	"errors"
	"fmt"

	"github.com/ogham-db/ogham/internal/cluster/pushlog"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

// A remote log that is deleted takes acknowledged pushes with it, and nobody knows how many. So its readers publish
// what they hold, and then fail the table's pushes and queries until the log is back or someone accepts the loss.

var errLogLost = errs.New(errs.Unavailable,
	"the table's push topic is gone or was made anew, so acknowledged events may be lost; to go on without them, push once with ?skipLost=true")

// asLoss names the error of a remote log that is not the one which was read.
func asLoss(log stream.Log, err error) error {
	_, isRemote := log.(pushlog.Remote)
	_, isTrimmed := errors.AsType[*stream.ExpiredError](err)
	if kind := errs.KindOf(err); err != nil && isRemote && !isTrimmed && (kind == errs.NotFound || kind == errs.Conflict) {
		return fmt.Errorf("%w (%s)", errLogLost, err.Error())
	}
	return err
}

// reachedInLog returns an offset that the log is known to have come to. The caller holds mu.
func (c *consumer) reachedInLog() stream.Offset {
	if l := c.lanes[pushPartition]; l != nil {
		return l.reached.Offset
	}
	return c.committed[pushPartition].Offset
}

// acceptLoss begins a new log if a table's is lost. It comes before a push is tried, since one that fails may be in the log.
func (m *Manager) acceptLoss(ctx context.Context, push work.Push) error {
	table := m.site.Catalog.Current(ctx).Table(push.Tenant, push.Table)
	if table == nil {
		return nil
	}
	c := m.consumerOf(consumerKey{table.ID, metadata.PushStream})
	if c == nil {
		return errStopped
	}
	if err := c.awaitPushes(ctx); !errors.Is(err, errLogLost) {
		return err
	}
	return c.restartLog(ctx)
}

// restartLog moves to the end of a log that was replaced: no push in that has been acknowledged.
// It checks for itself, and so skips nothing in one that only seemed lost, or that another server has restarted.
func (c *consumer) restartLog(ctx context.Context) error {
	if err := c.flush(ctx, []stream.Partition{pushPartition}); err != nil {
		return err
	}
	c.mu.Lock()
	log, isOpen := c.reading.(pushlog.Remote)
	published := c.committed[pushPartition]
	c.mu.Unlock()
	if !isOpen {
		return errStopped
	}
	if _, err := log.Partitions(ctx); err != nil {
		return err
	}
	bounds, err := log.Check(ctx, published)
	if errs.KindOf(err) == errs.Conflict {
		c.log.Warn("giving up the unpublished pushes of a lost log, as a push asks", "cause", err)
		advance := c.newAdvance()
		advance.From[pushPartition], advance.To[pushPartition], advance.Resets = published, bounds.Start(true), true
		_, err = c.manager.site.Catalog.Commit(ctx, metadata.Commit{Table: c.table.ID, Advance: advance})
		c.manager.sync()
	}
	c.update(func() {
		if l := c.lanes[pushPartition]; l != nil && c.problems[l.fetching].err != nil { // it need not wait for its next attempt
			l.restart()
		}
	})
	return err
}
