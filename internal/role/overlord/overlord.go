// Package overlord is the role that hands out work: it queues batch tasks for middle managers, and records in
// the catalog which of them read each stream. Both decisions are pure functions, place and plan.
//
// All that it knows is in the catalog, so a new leader carries on from there. It queues the tasks that were
// running again, which also stops their workers from committing.
package overlord

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/leader"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

const pauseAfterFailure = time.Second

// Config holds an overlord's dependencies.
type Config struct {
	leader.Seat
	Workers *peers.Set[work.Worker]
}

// Overlord is the role. While it does not lead, its methods that change anything fail with errs.Unavailable.
type Overlord struct {
	config  Config
	term    atomic.Pointer[term]
	ready   chan struct{}
	isReady func()
}

// term is the state of one spell of leadership.
type term struct {
	Config
	epoch metadata.Epoch
	queue *queue

	queueing sync.RWMutex  // shared from recording a task until it is queued
	inDoubt  chan struct{} // signalled when a task may have been recorded and not queued

	leads context.Context // ends with the term

	supervising sync.Mutex // held while a supervisor changes
	reassign    chan struct{}
	handingOver sync.WaitGroup

	assigning sync.Mutex
	handovers map[streamKey]*handover
}

// New returns an overlord that does nothing until it is run.
func New(config Config) *Overlord {
	o := &Overlord{config: config, ready: make(chan struct{})}
	o.isReady = sync.OnceFunc(func() { close(o.ready) })
	return o
}

// Ready returns a channel that closes when the overlord first leads.
func (o *Overlord) Ready() <-chan struct{} { return o.ready }

// Leads reports whether this server is the leader.
func (o *Overlord) Leads() bool { return o.term.Load() != nil }

// Run hands out work whenever this server leads, until ctx ends.
func (o *Overlord) Run(ctx context.Context) error {
	o.config.Run(ctx, o.lead)
	return nil
}

func (o *Overlord) lead(ctx context.Context, epoch metadata.Epoch) error {
	t := &term{
		Config: o.config, epoch: epoch, queue: newQueue(), leads: ctx, reassign: make(chan struct{}, 1),
		inDoubt: make(chan struct{}, 1), handovers: map[streamKey]*handover{},
	}
	if err := t.recoverTasks(ctx); err != nil {
		return err
	}
	if err := t.assign(); err != nil {
		return err
	}
	o.term.Store(t)
	defer o.term.Store(nil)
	o.isReady()

	var duties sync.WaitGroup
	duties.Go(func() { t.keepDispatching(ctx) })
	duties.Go(func() { t.keepAdopting(ctx) })
	duties.Go(func() { t.keepAssigning(ctx) })
	duties.Go(func() { t.keepPlacingPipelines(ctx) })
	duties.Go(func() { t.keepScaling(ctx) })
	duties.Wait()
	return nil
}

// leading waits a little for a term, since others see a server as the leader before it has recovered its tasks.
func (o *Overlord) leading(ctx context.Context) (*term, error) {
	const patience, pause = 5 * time.Second, 10 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if t := o.term.Load(); t != nil {
			return t, nil
		}
		if !wait.For(ctx, pause) {
			return nil, errs.New(errs.Unavailable, "this overlord does not lead")
		}
	}
}

// workersOf returns the middle managers of a tenant's cell.
func (t *term) workersOf(tenant metadata.Tenant) ([]peers.Peer[work.Worker], error) {
	return t.Workers.In(t.Catalog.Snapshot().CellOf(tenant))
}

func idsByCell(workers []peers.Peer[work.Worker]) map[metadata.Cell][]string {
	cells := map[metadata.Cell][]string{}
	for _, worker := range workers {
		cells[worker.Cell] = append(cells[worker.Cell], worker.ID)
	}
	return cells
}

// DropTable removes all of a table's rows, live ones too, and returns how many segments held them.
// A stream that feeds the table carries on, and so brings it back.
func (o *Overlord) DropTable(ctx context.Context, tenant metadata.Tenant, name string) (segments int, err error) {
	t, err := o.leading(ctx)
	if err != nil {
		return 0, err
	}
	table := t.Catalog.Snapshot().Table(tenant, name)
	if table == nil {
		return 0, nil
	}
	if err := t.flush(ctx, table); err != nil {
		return 0, err
	}
	return t.Catalog.Drop(ctx, table.ID)
}

// flush publishes a table's live rows, so that a snapshot taken afterwards holds them.
func (t *term) flush(ctx context.Context, table *metadata.Table) error {
	workers, _ := t.Workers.All() // without any, only a table with no live rows can be flushed
	return work.Flush(ctx, workers, t.Catalog.Snapshot(), table)
}

// signal wakes the receiver of a channel with room for one.
func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
