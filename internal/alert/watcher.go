package alert

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/crew"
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

	evaluators crew.Crew[key, *evaluator]
	couriers   crew.Crew[key, *courier]
}

// Lead does the work of the leading coordinator, until ctx ends.
func (w *Watcher) Lead(ctx context.Context, epoch metadata.Epoch) {
	t := &term{Watcher: w, epoch: epoch}
	t.evaluators = crew.Crew[key, *evaluator]{
		Wanted:   t.wantedEvaluators,
		Replaces: func(wanted, running *evaluator) bool { return wanted.definition != running.definition },
		Work:     func(ctx context.Context, _ key, e *evaluator) { e.run(ctx) },
	}
	t.couriers = crew.Crew[key, *courier]{Wanted: t.wantedCouriers, Work: func(ctx context.Context, _ key, c *courier) { c.run(ctx) }}
	var delivering sync.WaitGroup
	defer delivering.Wait()
	w.present.Store(t)
	defer w.present.Store(nil)
	delivering.Go(func() { t.couriers.Run(ctx, w.Catalog) })
	t.evaluators.Run(ctx, w.Catalog)
}

// wantedEvaluators has one for each definition, and for each state that has lost its own.
func (t *term) wantedEvaluators(snapshot *metadata.Snapshot) map[key]*evaluator {
	wanted := map[key]*evaluator{}
	want := func(k key, d *Definition) { wanted[k] = &evaluator{term: t, key: k, definition: d} }
	for tenant, s := range states.All(snapshot) {
		want(key{tenant, s.Name}, nil)
	}
	for tenant, d := range definitions.All(snapshot) {
		want(key{tenant, d.Name}, d)
	}
	return wanted
}

func (t *term) wantedCouriers(snapshot *metadata.Snapshot) map[key]*courier {
	wanted := map[key]*courier{}
	for tenant, r := range receivers.All(snapshot) {
		k := key{tenant, r.Name}
		wanted[k] = &courier{term: t, key: k, wake: make(chan struct{}, 1)}
	}
	return wanted
}

// workersOf returns the evaluator and the courier of a name. Either may be nil, and so may t.
func (t *term) workersOf(k key) (*evaluator, *courier) {
	if t == nil {
		return nil, nil
	}
	return t.evaluators.Worker(k), t.couriers.Worker(k)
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
