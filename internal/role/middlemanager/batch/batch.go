// Package batch runs the work that has an end: tasks, uploads, SQL statements, replays of rejects, and the steps
// of stream joins.
//
// Each is one job, which stages its rows and rejects and commits them together with its outcome. So it happens
// wholly or not at all, and one that is run twice commits once.
package batch

import (
	"cmp"
	"context"
	"sync"

	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/role/middlemanager/compaction"
	"github.com/ogham-db/ogham/internal/role/middlemanager/keys"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/metadata"
)

const (
	defaultShareBytes = 64 << 20
	// batchSlots is small because each job uses all cores; the second lets a short job pass a long one.
	batchSlots = 2
)

// Config holds what only batch work needs.
type Config struct {
	// ShareBytes is the least input that is worth giving to another worker. Zero means the default.
	ShareBytes int64
	Statements *statement.Runner
	Workers    func() ([]peers.Peer[work.Worker], error) // may include this server
	// PipelineOf compiles a supervisor's spec, to replay its rejects with.
	PipelineOf func(*metadata.Snapshot, *metadata.Supervisor) (*pipeline.Pipeline, error)
}

// Runner is safe for concurrent use.
type Runner struct {
	site      *staging.Site
	config    Config
	keys      *keys.Tables
	compactor *compaction.Compactor

	uploadSlots chan struct{}
	uploaders   sync.Map // of metadata.Tenant to a chan struct{} like that one
}

// New returns the runner of a server.
func New(site *staging.Site, keyed *keys.Tables, compactor *compaction.Compactor, config Config) *Runner {
	config.ShareBytes = cmp.Or(config.ShareBytes, defaultShareBytes)
	return &Runner{site: site, config: config, keys: keyed, compactor: compactor, uploadSlots: make(chan struct{}, batchSlots)}
}

// Capacity implements work.Worker.
func (b *Runner) Capacity() int { return batchSlots }

// takeSlot waits for room for a batch job that the overlord does not count, and returns the job's context.
// Beside others, a tenant has one such job at a time.
func (b *Runner) takeSlot(ctx context.Context, name metadata.Tenant) (_ context.Context, done func(), err error) {
	tenant, wanted := b.site.Quotas.For(name), []chan struct{}{b.uploadSlots}
	if tenant.HasCompany() {
		own, _ := b.uploaders.LoadOrStore(name, make(chan struct{}, 1))
		wanted = []chan struct{}{own.(chan struct{}), b.uploadSlots}
	}
	ctx, end := tenant.Working(ctx)
	taken := 0
	done = func() {
		end()
		for _, slots := range wanted[:taken] {
			<-slots
		}
	}
	for _, slots := range wanted {
		select {
		case slots <- struct{}{}:
			taken++
		case <-ctx.Done():
			done()
			return nil, nil, ctx.Err()
		}
	}
	return ctx, done, nil
}

func (b *Runner) flushTable(ctx context.Context, id metadata.TableID) error {
	workers, err := b.config.Workers()
	if err != nil {
		return err
	}
	snapshot := b.site.Catalog.Snapshot()
	return work.Flush(ctx, workers, snapshot, snapshot.TableByID(id))
}
