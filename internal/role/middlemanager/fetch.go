package middlemanager

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// workingFetchTime is longer than a failing fetch takes. One on a quiet partition waits for ever.
	workingFetchTime = 15 * time.Second
	// maxKeptBufferBytes lets go of the memory that one huge record needed.
	maxKeptBufferBytes = 16 << 20
)

// followPartitions starts a reader for each partition, now and as they appear.
func (c *consumer) followPartitions(ctx context.Context, log stream.Log, period time.Duration, readers *errgroup.Group) error {
	followed := map[stream.Partition]bool{}
	for {
		var bounds map[stream.Partition]stream.Bounds
		if !c.retry(ctx, connecting, func() (err error) { bounds, err = allBounds(ctx, log); return err }) {
			return ctx.Err()
		}
		offsets, err := c.adopt(ctx, log, bounds)
		if err != nil {
			return err
		}
		for partition := range bounds {
			if !followed[partition] {
				followed[partition] = true
				readers.Go(func() error { return c.readPartition(ctx, log, partition, offsets[partition]) })
			}
		}
		if period == 0 {
			return nil
		}
		select {
		case <-time.After(period):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func allBounds(ctx context.Context, log stream.Log) (map[stream.Partition]stream.Bounds, error) {
	partitions, err := log.Partitions(ctx)
	bounds := map[stream.Partition]stream.Bounds{}
	for i := 0; err == nil && i < len(partitions); i++ {
		bounds[partitions[i]], err = log.Bounds(ctx, partitions[i])
	}
	return bounds, err
}

// adopt gives new partitions their first offsets, and returns where each partition stands. It commits those
// offsets before any row is read: "the latest" would be another place after a crash.
func (c *consumer) adopt(ctx context.Context, log stream.Log, bounds map[stream.Partition]stream.Bounds) (metadata.Offsets, error) {
	var (
		offsets metadata.Offsets
		adopted *generation
	)
	c.appending.Lock()
	g := c.appender.generation
	c.update(func() {
		fromLatest, changed := c.appender.settings.fromLatest && len(g.to) == 0, false
		for partition, b := range bounds {
			switch at, known := g.to[partition]; {
			case !known && fromLatest:
				g.to[partition], changed = b.Latest, true
			case !known:
				g.to[partition], changed = b.Earliest, true
			case c.stream == metadata.PushStream && at > b.Latest:
				c.log.Warn("the push log is shorter than what was published from it, so it was replaced; carrying on from its end")
				g.to[partition], changed = b.Latest, true
			}
			c.latest[partition] = b.Latest
		}
		if offsets = maps.Clone(g.to); changed {
			adopted = g
		}
	})
	if adopted != nil {
		c.cut()
	}
	c.appending.Unlock()

	if adopted != nil {
		if err := c.await(ctx, func() (bool, error) { return adopted.released, nil }); err != nil {
			return nil, err
		}
	}
	c.update(func() {
		if c.reading == nil {
			c.reading, c.mustReach, c.problems = log, maps.Clone(c.latest), map[string]error{}
		}
	})
	return offsets, nil
}

func (c *consumer) readPartition(ctx context.Context, log stream.Log, partition stream.Partition, from stream.Offset) error {
	activity, batch := fmt.Sprint("read partition ", partition), new(stream.Batch)
	for c.retry(ctx, activity, func() error { return c.fetch(ctx, log, partition, from, batch, activity) }) {
		if err := c.await(ctx, c.hasRoom); err != nil {
			return err
		}
		if err := c.append(ctx, partition, batch); err != nil {
			return err
		}
		if from = batch.Next; cap(batch.Buffer) > maxKeptBufferBytes {
			batch = new(stream.Batch)
		}
	}
	return ctx.Err()
}

func (c *consumer) fetch(ctx context.Context, log stream.Log, partition stream.Partition, from stream.Offset, batch *stream.Batch, activity string) error {
	working := time.AfterFunc(workingFetchTime, func() { c.setProblem(activity, nil) })
	err := log.Fetch(ctx, partition, from, batch)
	working.Stop()
	if _, expired := errors.AsType[*stream.ExpiredError](err); !expired && errs.KindOf(err) != errs.Conflict {
		return err
	}
	c.appending.Lock()
	settings := c.appender.settings
	c.appending.Unlock()
	if !settings.skipLost {
		return err
	}
	bounds, boundsErr := log.Bounds(ctx, partition)
	if boundsErr != nil {
		return boundsErr
	}
	if batch.Reset(bounds.Earliest); settings.fromLatest {
		batch.Reset(bounds.Latest)
	}
	batch.Latest = bounds.Latest
	c.log.Warn("resetting an offset, as the spec asks", "cause", err, "to", batch.Next)
	return nil
}
