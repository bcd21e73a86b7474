package middlemanager

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

// settings say what a consumer reads, and how. Those in the second group can change while it runs.
type settings struct {
	source               string // the name that rejects give
	open                 func() (stream.Log, error)
	partitionCheckPeriod time.Duration // zero for a log whose partitions never change

	pipeline   pipeline.Config
	compiled   *pipeline.Pipeline
	publishAge time.Duration
	fromLatest bool // where a stream that has no offsets starts
	skipLost   bool // whether to carry on past offsets that the stream no longer has
}

// consumer reads one stream into one table. Its locks are taken in the order declared.
type consumer struct {
	manager *MiddleManager
	table   *metadata.Table // only for its identity
	stream  string
	log     *slog.Logger
	cancel  context.CancelFunc
	stopped chan struct{}

	appending sync.Mutex // held while the open generation is filled or cut
	appender  appender

	mu sync.Mutex
	// generations lead from the committed offsets to the newest row. The last is open; the others await publishing.
	generations []*generation
	reading     stream.Log       // nil until the log is open and its first offsets are committed
	mustReach   metadata.Offsets // queries wait for these, which cover what was acknowledged before reading began
	latest      metadata.Offsets
	counters    pipeline.Counters
	problems    map[string]error // by activity
	waiting     map[string]chan<- pushResult
	changed     chan struct{} // closed and replaced whenever any of the above changes
	draining    bool
}

// The activities that can have a problem, besides reading each partition.
const (
	starting   = "start"
	connecting = "connect"
	publishing = "publish"
)

func startConsumer(m *MiddleManager, table *metadata.Table, streamName string, settings *settings) *consumer {
	ctx, cancel := context.WithCancel(context.Background())
	c := &consumer{
		manager: m, table: &metadata.Table{Tenant: table.Tenant, ID: table.ID, Name: table.Name}, stream: streamName,
		log:    m.config.Log.With("table", table.Name, "stream", streamName),
		cancel: cancel, stopped: make(chan struct{}),
		appender: appender{settings: settings, strikes: map[position]strike{}, careful: metadata.Offsets{}},
		latest:   metadata.Offsets{}, problems: map[string]error{}, waiting: map[string]chan<- pushResult{}, changed: make(chan struct{}),
	}
	c.rewind()
	go func() {
		defer close(c.stopped)
		c.retry(ctx, starting, func() error { return c.consume(ctx, settings) })
	}()
	return c
}

// consume runs until ctx ends or the rows in memory can no longer be trusted, and then drops them.
func (c *consumer) consume(ctx context.Context, settings *settings) error {
	log, err := settings.open()
	if err != nil {
		return err
	}
	defer log.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.keepPublishing(ctx, log) })
	group.Go(func() error { return c.followPartitions(ctx, log, settings.partitionCheckPeriod, group) })
	err = group.Wait()
	c.rewind()
	if errors.Is(err, errStruck) {
		return again{err}
	}
	return err
}

// rewind drops all unpublished rows, and goes back to the committed offsets.
func (c *consumer) rewind() {
	c.appending.Lock()
	defer c.appending.Unlock()
	fresh := c.newGeneration(c.committed())
	maps.DeleteFunc(c.appender.strikes, func(at position, _ strike) bool { return at.offset < fresh.from[at.partition] })
	c.update(func() {
		for _, g := range c.generations {
			g.release(errs.New(errs.Unavailable, "the consumer of [%s] had to start again", c.table.Name))
		}
		c.generations, c.reading = []*generation{fresh}, nil
	})
}

func (c *consumer) committed() metadata.Offsets {
	return c.manager.config.Catalog.Snapshot().TableByID(c.table.ID).Streams[c.stream]
}

// stop publishes the live rows, if it can, and ends the consumer.
func (c *consumer) stop() error {
	c.update(func() { c.draining = true })
	err := c.flush(context.Background())
	c.cancel()
	<-c.stopped
	if err != nil {
		return fmt.Errorf("the newest rows of [%s] were not published, and will be read again: %w", c.table.Name, err)
	}
	return nil
}

// update changes the state that mu guards, and wakes those who await it.
func (c *consumer) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

// await calls check, under mu, after each change until it is done or fails.
func (c *consumer) await(ctx context.Context, check func() (done bool, err error)) error {
	for {
		c.mu.Lock()
		done, err := check()
		changed := c.changed
		c.mu.Unlock()
		if done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-c.stopped:
			return errStopped
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// open returns the generation that takes new rows. The caller holds mu.
func (c *consumer) open() *generation { return c.generations[len(c.generations)-1] }

// trouble returns the first of the present problems, or nil. The caller holds mu.
func (c *consumer) trouble() error {
	for _, activity := range slices.Sorted(maps.Keys(c.problems)) {
		return c.problems[activity]
	}
	return nil
}

// replayed reports whether every acknowledged push can be queried. The caller holds mu.
func (c *consumer) replayed() (bool, error) {
	if c.stream != metadata.PushStream || c.reading != nil && c.open().to[pushPartition] >= c.mustReach[pushPartition] {
		return true, nil
	}
	return false, c.trouble()
}

func (c *consumer) awaitReplay(ctx context.Context) error { return c.await(ctx, c.replayed) }

// addLive adds the rows that follow the given offsets.
func (c *consumer) addLive(ctx context.Context, from metadata.Offsets, live *serving.Live) error {
	var rows, rejects []*pipeline.Snapshot
	err := c.await(ctx, func() (bool, error) {
		if done, err := c.replayed(); !done {
			return false, err
		}
		first := slices.IndexFunc(c.generations, func(g *generation) bool { return maps.Equal(g.from, from) })
		if first < 0 {
			return false, serving.ErrStale
		}
		for _, g := range c.generations[first:] {
			rows, rejects = append(rows, g.visibleRows), append(rejects, g.visibleRejects)
			live.Ingestion = g.ingestion
		}
		return true, nil
	})
	live.Rows, live.Rejects = appendReaders(live.Rows, rows), appendReaders(live.Rejects, rejects)
	return err
}

func (c *consumer) status() work.StreamStatus {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := work.StreamStatus{
		Connected: c.reading != nil && c.problems[connecting] == nil,
		Current:   maps.Clone(c.open().to), Latest: maps.Clone(c.latest), Rows: rowStats(c.counters),
	}
	for _, activity := range slices.Sorted(maps.Keys(c.problems)) {
		status.Problems = append(status.Problems, c.problems[activity].Error())
	}
	return status
}
