// Package middlemanager is the role that brings rows in: it runs batch jobs, and long-lived consumers of streams
// and push logs, whose rows it serves until they are published.
//
// A consumer's memory is only ever a copy of its log from the committed offsets on. So whatever goes wrong,
// it can drop what it holds and read again, and no row is lost or counted twice. It takes its orders from the
// catalog's snapshot, and so carries on as it was while the masters or the catalog are away.
package middlemanager

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/deletion"
	"github.com/ogham-db/ogham/internal/cluster/monitor"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/internal/rule"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

const (
	defaultPublishBytes = 128 << 20
	defaultPublishAge   = 15 * time.Minute
	defaultShareBytes   = 64 << 20
	// batchSlots is small because each job uses all cores; the second lets a short job pass a long one.
	batchSlots = 2
)

// PushLog is the log behind one table's pushes. It has one partition.
type PushLog interface {
	stream.Log
	stream.Appender
}

// Config holds a middle manager's settings and dependencies.
type Config struct {
	ID string // as the server is announced
	// Clustered says that other servers write to the same push logs, and that brokers' snapshots can lag.
	Clustered bool
	// A stream's live rows are published once they reach either. Zero means the default.
	PublishBytes int64
	PublishAge   time.Duration
	// ShareBytes is the least input that is worth giving to another worker. Zero means the default.
	ShareBytes int64
	SpillDir   string

	Catalog     *metadata.Catalog
	Store       *deepstore.Store
	Deletions   *deletion.Files
	Rules       *rule.Book // optional
	Statements  *statement.Runner
	Historicals *peers.Set[serving.Historical]
	Workers     func() ([]peers.Peer[work.Worker], error)    // optional; may include this server
	Prefetch    func(context.Context, []metadata.File) error // optional; has historicals cache files
	OpenPushLog func(*metadata.Table) (PushLog, error)
	Budget      *memory.Budget
	Quotas      *quota.Service    // optional
	Monitor     *monitor.Recorder // optional
	Log         *slog.Logger
}

// MiddleManager implements work.Worker, work.Intake and serving.LiveHolder.
type MiddleManager struct {
	config      Config
	uploadSlots chan struct{}
	uploaders   sync.Map // of metadata.Tenant to a chan struct{} like that one
	rejectRows  *pipeline.Pipeline
	// Tests replace these.
	newParser func(*pipeline.Pipeline, func(*segment.Batch) error, func(pipeline.Reject) error) recordParser
	openLog   func(connection) (stream.Log, error)

	followed atomic.Pointer[metadata.Snapshot] // the newest with which the consumers agree
	leaving  sync.WaitGroup                    // consumers that are no longer wanted

	keyedTables sync.Map // of metadata.TableID to *keyedTable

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

// New returns a middle manager, which takes calls at once and must be run.
func New(config Config) *MiddleManager {
	config.PublishBytes = cmp.Or(config.PublishBytes, defaultPublishBytes)
	config.PublishAge = cmp.Or(config.PublishAge, defaultPublishAge)
	config.ShareBytes = cmp.Or(config.ShareBytes, defaultShareBytes)
	config.Rules = cmp.Or(config.Rules, rule.NewBook(config.Catalog))
	m := &MiddleManager{
		config:      config,
		newParser:   newParser,
		openLog:     openLog,
		uploadSlots: make(chan struct{}, batchSlots),
		consumers:   map[consumerKey]*consumer{},
		resting:     map[consumerKey]chan struct{}{},
	}
	m.rejectRows = m.compileRejects()
	return m
}

// Run reads the streams that are assigned to the server until ctx ends. Then it publishes their live rows;
// those that it cannot publish are still in their logs.
func (m *MiddleManager) Run(ctx context.Context) error {
	m.reportMetrics(ctx)
	idleCheck := time.NewTicker(maxGuestIdle)
	defer idleCheck.Stop()
	restCheck := time.NewTicker(restAfter / 2)
	defer restCheck.Stop()
	for ctx.Err() == nil {
		snapshot := m.sync()
		m.forgetRemovedKeys(snapshot)
		select {
		case <-snapshot.Replaced():
		case now := <-restCheck.C:
			m.restIdle(now.Add(-restAfter))
		case <-idleCheck.C:
			m.followed.Store(nil)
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

func (m *MiddleManager) allConsumers() []*consumer {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Collect(maps.Values(m.consumers))
}

// compile makes a pipeline with the server's resources and the tenant's present lookups.
func (m *MiddleManager) compile(config pipeline.Config, lookups []*metadata.Lookup) (*pipeline.Pipeline, error) {
	config.Budget, config.ScratchDir, config.Lookups = cmp.Or(config.Budget, m.config.Budget), m.config.SpillDir, map[string]map[string]string{}
	for _, lookup := range lookups {
		config.Lookups[lookup.Name] = lookup.Entries
	}
	return pipeline.New(config)
}
