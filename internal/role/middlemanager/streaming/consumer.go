package streaming

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

// drainTimeout is how long a stopping server tries to publish.
const drainTimeout = time.Minute

// consumer reads some partitions of one stream into one table, each in a lane of its own, and publishes them together.
type consumer struct {
	manager *Manager
	table   *metadata.Table // only for its identity
	stream  string
	serial  uint64 // unique on its server
	log     *slog.Logger

	running     context.Context
	cancel      context.CancelFunc
	workers     sync.WaitGroup
	settings    atomic.Pointer[settings] // stored under mu
	askedMillis atomic.Int64

	mu        sync.Mutex // taken after a lane's appending
	committed metadata.Offsets
	defined   int64             // since when the table has had the definition that the lanes follow
	revised   metadata.Sequence // the table's lastRevision
	foretold  foretelling
	lanes     map[stream.Partition]*lane
	reading   stream.Log         // nil unless the log is open and its first offsets are committed
	listed    []stream.Partition // those that the log had when last asked
	meters    map[stream.Partition]*meter
	problems  map[string]problem // by activity
	waiting   map[string]*sender // by request
	changed   chan struct{}      // closed and replaced whenever any of the above, or a lane, changes
	draining  bool
}

// The activities that can have a problem, besides those of each lane.
const (
	connecting = "connect"
	publishing = "publish"
)

func startConsumer(m *Manager, snapshot *metadata.Snapshot, key consumerKey) *consumer {
	table := snapshot.TableByID(key.table)
	c := &consumer{
		manager: m, table: &metadata.Table{Tenant: table.Tenant, ID: table.ID, Name: table.Name}, stream: key.stream, serial: m.started.Add(1),
		log:   m.site.Log.With("table", table.Name, "stream", key.stream),
		lanes: map[stream.Partition]*lane{}, meters: map[stream.Partition]*meter{},
		problems: map[string]problem{}, waiting: map[string]*sender{}, changed: make(chan struct{}),
	}
	c.running, c.cancel = context.WithCancel(context.Background())
	c.askedMillis.Store(time.Now().UnixMilli())
	c.follow(snapshot)
	c.workers.Go(func() { c.keepConnected(c.running) })
	c.workers.Go(func() { c.keepPublishing(c.running) })
	c.workers.Go(func() { c.keepResolving(c.running) })
	return c
}

func (c *consumer) isPush() bool { return c.stream == metadata.PushStream }

// drain stops reading, and publishes the partitions that no other server would.
func (c *consumer) drain() error {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	for {
		var partitions []stream.Partition
		c.update(func() {
			c.draining = true
			for partition, l := range c.lanes {
				if !l.standby {
					partitions = append(partitions, partition)
				}
			}
		})
		switch err := c.flush(ctx, partitions); {
		case err == nil || c.running.Err() != nil: // other servers have taken over all partitions
			return nil
		case !errors.Is(err, serving.ErrNotHeld): // or some of them
			return fmt.Errorf("the newest rows of [%s] were not published, and will be read again: %w", c.table.Name, err)
		}
	}
}

// stop ends the consumer, and drops what it holds.
func (c *consumer) stop() {
	c.update(func() {
		c.cancel()
		for _, l := range c.lanes {
			c.closeLane(l)
		}
	})
	c.workers.Wait()
}

// update changes the state that mu guards, and wakes those who await it.
func (c *consumer) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.notify()
}

// notify wakes those who await a change. The caller holds mu.
func (c *consumer) notify() {
	close(c.changed)
	c.changed = make(chan struct{})
}

// wakeAfter makes those who await a change look at the clock.
func (c *consumer) wakeAfter(delay time.Duration) *time.Timer {
	return time.AfterFunc(delay, func() { c.update(func() {}) })
}

// await calls check, under mu, after each change until it is done or fails.
func (c *consumer) await(ctx context.Context, check func() (done bool, err error)) error {
	for c.running.Err() == nil {
		c.mu.Lock()
		changed := c.changed
		done, err := check()
		c.mu.Unlock()
		if done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errStopped
}

// obstacle returns a problem that keeps new records from being read, or nil. The caller holds mu.
func (c *consumer) obstacle() error {
	for _, activity := range slices.Sorted(maps.Keys(c.problems)) {
		if activity != publishing || c.isFull() {
			return c.problems[activity].err
		}
	}
	return c.settings.Load().failure
}
