package middlemanager

import (
	"context"
	"maps"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

const (
	// maxUnpublished is how many cut generations may wait before reading stops.
	maxUnpublished = 2
	// maxReceipts keeps one commit short.
	maxReceipts = 50_000
)

// generation is the rows between two sets of offsets, which one commit will publish.
type generation struct {
	from      metadata.Offsets
	rows      *pipeline.Live
	rejects   *rejectSink
	ingestion *metadata.Ingestion
	timer     *time.Timer // cuts the generation when it is old; nil until it has something

	// The consumer's mu guards the rest.
	to                          metadata.Offsets
	visibleRows, visibleRejects *pipeline.Snapshot // of whole records only
	receipts                    map[string]metadata.Receipt
	released                    bool
	failure                     error // why it was released without being published
}

// newGeneration makes the generation that the appender fills from now on. The caller holds appending.
func (c *consumer) newGeneration(from metadata.Offsets) *generation {
	g := &generation{
		from: from, to: metadata.Offsets{}, receipts: map[string]metadata.Receipt{},
		rows: c.appender.settings.compiled.NewLive(), rejects: c.manager.newRejectSink(c.table, c.appender.settings.source),
		ingestion: ingestionOf(c.appender.settings.compiled.Schema),
	}
	maps.Copy(g.to, from)
	g.visibleRows, g.visibleRejects = g.rows.Snapshot(), g.rejects.live.Snapshot()
	c.appender.generation, c.appender.parser, c.appender.spoiled = g, nil, false
	return g
}

func (g *generation) release(failure error) {
	if g.timer != nil {
		g.timer.Stop()
	}
	g.rows.Release()
	g.rejects.release()
	g.released, g.failure = true, failure
}

func appendReaders(readers []segment.Reader, snapshots []*pipeline.Snapshot) []segment.Reader {
	for _, snapshot := range snapshots {
		for _, part := range snapshot.Parts() {
			if part.Reader.Rows() > 0 {
				readers = append(readers, part.Reader)
			}
		}
	}
	return readers
}

// hasRoom is the back-pressure on readers. The caller holds mu.
func (c *consumer) hasRoom() (bool, error) {
	return len(c.generations) <= maxUnpublished && !c.draining, nil
}

// cut closes the open generation, unless it has not moved, and queues it for publishing. The caller holds appending.
func (c *consumer) cut() {
	if g := c.appender.generation; !maps.Equal(g.from, g.to) && !c.appender.spoiled {
		next := c.newGeneration(g.to)
		c.update(func() { c.generations = append(c.generations, next) })
	}
}

// cutWhenDue cuts the open generation now if it is large, and otherwise sees that it is cut when old.
// The caller holds appending.
func (c *consumer) cutWhenDue() {
	g := c.appender.generation
	if maps.Equal(g.from, g.to) {
		return
	}
	// Rejects that went to files are hidden until they are committed.
	if g.rows.Full() || g.rows.Snapshot().SizeBytes >= c.manager.config.PublishBytes || len(g.receipts) >= maxReceipts || len(g.rejects.files) > 0 {
		c.cut()
	} else if g.timer == nil {
		g.timer = time.AfterFunc(c.appender.settings.publishAge, func() {
			c.appending.Lock()
			defer c.appending.Unlock()
			if c.appender.generation == g {
				c.cut()
			}
		})
	}
}

// flush publishes the rows so far, or says why that is not possible now.
func (c *consumer) flush(ctx context.Context) error {
	var last *generation
	c.appending.Lock()
	c.cut()
	c.mu.Lock()
	if count := len(c.generations); c.appender.spoiled {
		last = c.open()
	} else if count > 1 {
		last = c.generations[count-2]
	}
	c.mu.Unlock()
	c.appending.Unlock()
	if last == nil {
		return nil
	}
	return c.await(ctx, func() (bool, error) {
		if last.released {
			return true, last.failure
		}
		return false, c.problems[publishing]
	})
}

func (c *consumer) keepPublishing(ctx context.Context, log stream.Log) error {
	for {
		var g *generation
		if err := c.await(ctx, func() (bool, error) { g = c.generations[0]; return len(c.generations) > 1, nil }); err != nil {
			return err
		}
		if err := c.publish(ctx, g); err != nil {
			return err
		}
		if trimmer, ok := log.(stream.Trimmer); ok {
			for partition, offset := range g.to {
				if err := trimmer.Trim(ctx, partition, offset); err != nil {
					c.log.Warn("cannot trim the log", "error", err)
				}
			}
		}
		c.update(func() {
			g.release(nil)
			c.generations[0] = nil
			c.generations = c.generations[1:]
		})
	}
}

// publish waits for deep storage and the catalog. It fails only if ctx ends, or the commit can never succeed.
func (c *consumer) publish(ctx context.Context, g *generation) error {
	rows := c.manager.newOutput(c.table)
	rows.ingestion = g.ingestion
	sealed := c.retry(ctx, publishing, func() error {
		rows.discard(ctx)
		return catchPanic(func() error {
			if err := g.rows.Seal(ctx, rows.store); err != nil {
				return err
			}
			return g.rejects.seal(ctx)
		})
	})
	if !sealed {
		rows.discard(ctx)
		return ctx.Err()
	}

	commit := commitOf(rows, g.rejects.output)
	commit.Advance = &metadata.Advance{Stream: c.stream, From: g.from, To: g.to, Receipts: g.receipts}
	var refusal error
	if !c.retry(ctx, publishing, func() error {
		if _, refusal = c.manager.config.Catalog.Commit(ctx, commit); errs.KindOf(refusal) == errs.Conflict {
			return nil
		}
		return refusal
	}) {
		return ctx.Err()
	}
	if refusal != nil && !maps.Equal(c.committed(), g.to) { // else an attempt that seemed to fail did not
		return refusal
	}
	if len(commit.Add) > 0 {
		c.log.Debug("published", "segments", len(commit.Add), "rows", g.visibleRows.Rows)
	}
	return nil
}
