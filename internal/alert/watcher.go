package alert

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/ogham-db/ogham/metadata"
)

// Watcher evaluates alerts and delivers their notices.
type Watcher struct {
	Catalog *metadata.Catalog
	Broker  Broker
	Log     *slog.Logger

	present atomic.Pointer[term]
}

// key names a definition or a receiver.
type key struct {
	tenant metadata.Tenant
	name   string
}

// term is the watcher's work under one epoch: a goroutine for each definition and for each receiver.
type term struct {
	*Watcher
	epoch metadata.Epoch
	lanes lanes

	mu         sync.Mutex
	evaluators map[key]running[*evaluator]
	couriers   map[key]running[*courier]
}

type running[Worker any] struct {
	worker Worker
	stop   context.CancelFunc
}

// Lead does the work of the leading coordinator, until ctx ends.
func (w *Watcher) Lead(ctx context.Context, epoch metadata.Epoch) {
	t := &term{Watcher: w, epoch: epoch, evaluators: map[key]running[*evaluator]{}, couriers: map[key]running[*courier]{}}
	var workers sync.WaitGroup
	defer workers.Wait()
	w.present.Store(t)
	defer w.present.Store(nil)
	start := func(run func(context.Context)) context.CancelFunc {
		ctx, stop := context.WithCancel(ctx)
		workers.Go(func() {
			defer stop()
			run(ctx)
		})
		return stop
	}
	var reads *metadata.Reads
	for ctx.Err() == nil {
		snapshot := w.Catalog.Snapshot()
		if reads == nil || !reads.HoldIn(snapshot) {
			var noting *metadata.Snapshot
			noting, reads = snapshot.Noting()
			t.staffReceivers(noting, start)
			t.staffDefinitions(noting, start)
		}
		select {
		case <-snapshot.Replaced():
		case <-ctx.Done():
		}
	}
}

type starter func(run func(context.Context)) context.CancelFunc

// staffDefinitions starts an evaluator anew for each definition that has changed, and for each state that has lost its own.
func (t *term) staffDefinitions(snapshot *metadata.Snapshot, start starter) {
	wanted := map[key]*Definition{}
	for tenant, s := range states.All(snapshot) {
		wanted[key{tenant, s.Name}] = nil
	}
	for tenant, d := range definitions.All(snapshot) {
		wanted[key{tenant, d.Name}] = d
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for k, r := range t.evaluators {
		if d, found := wanted[k]; !found || d != r.worker.definition {
			r.stop()
			delete(t.evaluators, k)
		}
	}
	for k, d := range wanted {
		if t.evaluators[k].worker == nil {
			e := &evaluator{term: t, key: k, definition: d}
			t.evaluators[k] = running[*evaluator]{e, start(e.run)}
		}
	}
}

func (t *term) staffReceivers(snapshot *metadata.Snapshot, start starter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	wanted := map[key]bool{}
	for tenant, r := range receivers.All(snapshot) {
		k := key{tenant, r.Name}
		if wanted[k] = true; t.couriers[k].worker == nil {
			c := &courier{term: t, key: k, wake: make(chan struct{}, 1)}
			t.couriers[k] = running[*courier]{c, start(c.run)}
		}
	}
	for k, r := range t.couriers {
		if !wanted[k] {
			r.stop()
			delete(t.couriers, k)
		}
	}
}

// workersOf returns the evaluator and the courier of a name. Either may be nil, and so may t.
func (t *term) workersOf(k key) (*evaluator, *courier) {
	if t == nil {
		return nil, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.evaluators[k].worker, t.couriers[k].worker
}

// Delivery says how a receiver fares. Only the leader knows.
func (w *Watcher) Delivery(r *Receiver) Delivery {
	_, c := w.present.Load().workersOf(key{r.Owner.Tenant, r.Name})
	if c == nil {
		return Delivery{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.delivery
}
