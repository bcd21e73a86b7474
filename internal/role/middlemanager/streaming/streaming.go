// Package streaming runs long-lived consumers of streams and push logs, and serves their rows until they are published.
//
// A consumer's memory is only ever a copy of its log from the committed offsets on. So whatever goes wrong,
// it can drop what it holds and read again, and no row is lost or counted twice. It takes its orders from the
// catalog's snapshot, and so carries on as it was while the masters or the catalog are away.
//
// An event goes one way. The manager starts a consumer for each stream (follow.go), and that a lane for each partition,
// which fetches records (lane.go) and parses them (append.go) into its open stretch (stretch.go). Queries read it there
// (live.go), until the stretch is closed, sealed and committed with its offsets (publish.go).
package streaming

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/pushlog"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/role/middlemanager/keys"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

const (
	defaultPublishBytes = 128 << 20
	defaultPublishAge   = 15 * time.Minute
)

// Config holds what only consumers need.
type Config struct {
	ID string // as the server is announced
	// Clustered says that other servers write to the same push logs, and that brokers' snapshots can lag.
	Clustered bool
	// A stream's live rows are published once they reach either. Zero means the default.
	PublishBytes int64
	PublishAge   time.Duration
	OpenPushLog  func(*metadata.Table) (pushlog.Log, error)
}

// Manager holds a server's consumers. It implements serving.LiveHolder and arrival.Lanes.
type Manager struct {
	site   *staging.Site
	config Config
	keys   *keys.Tables
	// Tests replace these.
	newParser func(*pipeline.Pipeline, func(*segment.Batch) error, func(pipeline.Reject) error) recordParser
	openLog   func(connection) (stream.Log, error)

	followed atomic.Pointer[metadata.Snapshot] // the newest with which the consumers agree
	leaving  sync.WaitGroup                    // consumers that are no longer wanted
	started  atomic.Uint64                     // how many ever were
	recent   recentPushes

	mu        sync.RWMutex // taken before any consumer's locks
	consumers map[consumerKey]*consumer
	resting   map[consumerKey]chan struct{} // each is closed once that consumer has stopped
	stopped   bool
}

type consumerKey struct {
	table  metadata.TableID
	stream string
}

var errStopped = errs.New(errs.Unavailable, "the middle manager is stopping")

// New returns a manager, which takes calls at once and must be run.
func New(site *staging.Site, keyed *keys.Tables, config Config) *Manager {
	config.PublishBytes = cmp.Or(config.PublishBytes, defaultPublishBytes)
	config.PublishAge = cmp.Or(config.PublishAge, defaultPublishAge)
	return &Manager{
		site: site, config: config, keys: keyed, newParser: newParser, openLog: openLog,
		consumers: map[consumerKey]*consumer{}, resting: map[consumerKey]chan struct{}{},
		recent: recentPushes{most: int(max(site.Budget.LimitBytes()/bytesPerRecentPush, leastRecentPushes))},
	}
}

// Run reads the streams that are assigned to the server until ctx ends. Then it publishes their live rows;
// those that it cannot publish are still in their logs.
func (m *Manager) Run(ctx context.Context) error {
	m.reportMetrics(ctx)
	idleCheck := time.NewTicker(maxGuestIdle)
	defer idleCheck.Stop()
	restCheck := time.NewTicker(restAfter / 2)
	defer restCheck.Stop()
	for ctx.Err() == nil {
		snapshot := m.sync()
		m.keys.ForgetRemoved(snapshot)
		select {
		case <-snapshot.Replaced():
		case now := <-restCheck.C:
			m.restIdle(now.Add(-restAfter))
		case <-idleCheck.C:
			m.followed.Store(nil)
			m.recent.age()
		case <-ctx.Done():
		}
	}

	m.mu.Lock()
	m.stopped = true
	m.mu.Unlock()
	all := m.allConsumers()
	failures := make([]error, len(all))
	for i, c := range all {
		m.leaving.Go(func() {
			failures[i] = c.drain()
			c.stop()
		})
	}
	m.leaving.Wait()
	return errors.Join(failures...)
}

func (m *Manager) allConsumers() []*consumer {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Collect(maps.Values(m.consumers))
}
