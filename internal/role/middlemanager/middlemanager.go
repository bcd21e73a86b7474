// Package middlemanager is the role that brings rows in: it runs batch jobs, and long-lived consumers of Kafka
// topics and push logs, whose rows it serves until they are published.
//
// A consumer's memory is only ever a copy of its log from the committed offsets on. So whatever goes wrong,
// it can drop all that it holds and read again, and no row is lost or counted twice.
package middlemanager

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

const (
	defaultPublishBytes = 128 << 20
	defaultPublishAge   = 15 * time.Minute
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
	// A stream's live rows are published once they reach either. Zero means the default.
	PublishBytes int64
	PublishAge   time.Duration
	SpillDir     string

	Catalog     *metadata.Catalog
	Store       *deepstore.Store
	Historicals *peers.Set[serving.Historical]
	OpenPushLog func(*metadata.Table) (PushLog, error)
	Budget      *memory.Budget
	Log         *slog.Logger
}

// MiddleManager implements work.Worker, work.Intake and serving.LiveSource.
type MiddleManager struct {
	config      Config
	uploadSlots chan struct{}
	newParser   func(*pipeline.Pipeline, func(*segment.Batch) error, func(pipeline.Reject) error) recordParser

	supervising sync.Mutex // held while the set of supervised consumers changes
	supervised  map[consumerKey]*supervised

	mu        sync.RWMutex
	consumers map[metadata.TableID]map[string]*consumer // by stream; an inner map is replaced, never changed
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
	return &MiddleManager{
		config:      config,
		newParser:   newParser,
		uploadSlots: make(chan struct{}, batchSlots),
		supervised:  map[consumerKey]*supervised{},
		consumers:   map[metadata.TableID]map[string]*consumer{},
	}
}

// Run replays the push logs and consumes until ctx ends. Then it publishes all live rows; those that it cannot
// publish are still in their logs.
func (m *MiddleManager) Run(ctx context.Context) error {
	var failure error
	for table := range m.config.Catalog.Snapshot().AllTables() {
		_, err := m.consumersOf(table)
		failure = errors.Join(failure, err)
	}
	<-ctx.Done()

	m.mu.Lock()
	m.stopped = true
	var all []*consumer
	for _, ofTable := range m.consumers {
		all = slices.AppendSeq(all, maps.Values(ofTable))
	}
	m.mu.Unlock()
	return errors.Join(failure, stopAll(all))
}

func stopAll(consumers []*consumer) error {
	failures := make([]error, len(consumers))
	var stopping sync.WaitGroup
	for i, c := range consumers {
		stopping.Go(func() { failures[i] = c.stop() })
	}
	stopping.Wait()
	return errors.Join(failures...)
}

// consumersOf returns a table's consumers by stream. If the table has a push log, they include its consumer.
func (m *MiddleManager) consumersOf(table *metadata.Table) (map[string]*consumer, error) {
	if _, pushed := table.Streams[metadata.PushStream]; pushed {
		if _, err := m.pushConsumer(table); err != nil {
			return nil, err
		}
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.consumers[table.ID], nil
}

// ensureConsumer returns a stream's consumer, which it starts with the settings that describe gives if need be.
func (m *MiddleManager) ensureConsumer(table *metadata.Table, streamName string, describe func() (*settings, error)) (*consumer, error) {
	m.mu.RLock()
	c := m.consumers[table.ID][streamName]
	m.mu.RUnlock()
	if c != nil {
		return c, nil
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stopped {
		return nil, errStopped
	}
	if c = m.consumers[table.ID][streamName]; c != nil {
		return c, nil
	}
	settings, err := describe()
	if err != nil {
		return nil, err
	}
	c = startConsumer(m, table, streamName, settings)
	ofTable := map[string]*consumer{streamName: c}
	maps.Copy(ofTable, m.consumers[table.ID])
	m.consumers[table.ID] = ofTable
	return c, nil
}

func (m *MiddleManager) forget(key consumerKey) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ofTable := maps.Clone(m.consumers[key.table])
	delete(ofTable, key.stream)
	m.consumers[key.table] = ofTable
}

// Live implements serving.LiveSource.
func (m *MiddleManager) Live(ctx context.Context, table *metadata.Table) (serving.Live, error) {
	consumers, err := m.consumersOf(table)
	if err != nil {
		return serving.Live{}, err
	}
	// A consumer that has gone may have published after the caller's snapshot was taken.
	if latest := m.config.Catalog.Snapshot().TableByID(table.ID); latest != nil && latest.Changed > table.Changed {
		for name, offsets := range latest.Streams {
			if consumers[name] == nil && !maps.Equal(offsets, table.Streams[name]) {
				return serving.Live{}, serving.ErrStale
			}
		}
	}
	var live serving.Live
	for _, name := range slices.Sorted(maps.Keys(consumers)) {
		if err := consumers[name].addLive(ctx, table.Streams[name], &live); err != nil {
			return serving.Live{}, err
		}
	}
	return live, nil
}

// Flush implements work.Worker.
func (m *MiddleManager) Flush(ctx context.Context, id metadata.TableID) error {
	table := m.config.Catalog.Snapshot().TableByID(id)
	if table == nil {
		return nil
	}
	consumers, err := m.consumersOf(table)
	for _, c := range consumers {
		if err == nil {
			err = c.awaitReplay(ctx)
		}
		if err == nil {
			err = c.flush(ctx)
		}
	}
	return err
}

// compile makes a pipeline with the server's resources and the tenant's present lookups.
func (m *MiddleManager) compile(config pipeline.Config, lookups []*metadata.Lookup) (*pipeline.Pipeline, error) {
	config.Budget, config.ScratchDir, config.Lookups = m.config.Budget, m.config.SpillDir, map[string]map[string]string{}
	for _, lookup := range lookups {
		config.Lookups[lookup.Name] = lookup.Entries
	}
	return pipeline.New(config)
}
