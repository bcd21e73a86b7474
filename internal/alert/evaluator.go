package alert

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/metrics"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

var evaluationsTotal = metrics.Counter("alert_evaluations_total", "Evaluations of alerts and service levels.", "outcome")

// evaluator looks after one version of a definition.
type evaluator struct {
	*term
	key
	definition *Definition // nil if it was deleted
	latest     atomic.Pointer[result]
}

func (e *evaluator) run(ctx context.Context) {
	d := e.definition
	if d == nil || d.Paused {
		for ctx.Err() == nil && e.record(ctx, result{at: timeOf(time.Now().UnixMilli())}) != nil {
			wait.For(ctx, time.Second)
		}
		return
	}
	every, own := time.Duration(d.EverySeconds)*time.Second, lane{tenant: e.tenant}
	// An evaluation counts as made when it was due, so that a duration of three cadences is three, never four.
	for due := timeOf(time.Now().UnixMilli()); ctx.Err() == nil; wait.For(ctx, min(time.Until(due), every)) {
		var r result
		own.cell = e.Catalog.Snapshot().CellOf(e.tenant)
		e.lanes.run(ctx, own, func() {
			began := time.Now()
			r.at = due.Add(max(0, began.Sub(due)).Truncate(every))
			r.samples, r.err = d.measure(ctx, e.Broker, began.UnixMilli())
			own.slow = time.Since(began) > slowEvaluation
		})
		if ctx.Err() != nil {
			return
		}
		e.conclude(ctx, r)
		due = r.at.Add(every)
	}
}

func (e *evaluator) conclude(ctx context.Context, r result) {
	if err := e.record(ctx, r); err != nil {
		r.err = fmt.Errorf("the result cannot be recorded: %w", err)
	}
	outcome := "ok"
	if r.err != nil {
		outcome = "error"
	}
	evaluationsTotal.WithLabelValues(outcome).Inc()
	if last := e.latest.Swap(&r); r.err != nil && ctx.Err() == nil && (last == nil || last.err == nil) {
		e.Log.Warn("cannot evaluate an alert", "tenant", e.tenant, "alert", e.name, "error", r.err)
	}
}

// decideOn reports whether a result changes anything. It does not if the definition has changed meanwhile.
func (e *evaluator) decideOn(snapshot *metadata.Snapshot, r result) (_ decision, changes bool) {
	if definitions.Get(snapshot, e.tenant, e.name) != e.definition {
		return decision{}, false
	}
	before := states.Get(snapshot, e.tenant, e.name)
	next := decide(e.definition, before, r, silencesOver(snapshot, e.definition))
	return next, asJSON(next.state) != asJSON(before)
}

// record writes what follows from a result. It decides again inside the write, where nothing can come between.
func (e *evaluator) record(ctx context.Context, r result) error {
	if _, changes := e.decideOn(e.Catalog.Snapshot(), r); !changes {
		return nil
	}
	var notices []metadata.Notice
	err := e.Catalog.EditAsLeader(ctx, e.epoch, func(edit metadata.Edit) error {
		next, changes := e.decideOn(edit.Before, r)
		if !changes {
			return nil
		}
		incidents := make([]metadata.Incident, len(next.incidents))
		for n, i := range next.incidents {
			incidents[n] = metadata.Incident{ID: i.ID, Alert: i.Alert, OpenedMillis: i.OpenedAt.UnixMilli(), Open: i.ClosedAt.IsZero(), Body: asJSON(i)}
		}
		for _, n := range next.notices {
			if receivers.Get(edit.Before, e.tenant, n.receiver) != nil {
				notices = append(notices, metadata.Notice{Receiver: n.receiver, ID: n.ID, Body: asJSON(n.Notice)})
			}
		}
		edit.PutIncidents(e.tenant, incidents)
		edit.AddNotices(e.tenant, notices)
		return states.Put(edit, e.tenant, e.name, next.state)
	})
	for _, n := range notices {
		if _, c := e.workersOf(key{e.tenant, n.Receiver}); c != nil {
			c.nudge()
		}
	}
	return err
}
