package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/role/broker/systables"
)

var errCanceled = errs.New(errs.Canceled, "the query was canceled")

// Query is a query from its start until it is closed.
type Query struct {
	// ID is the caller's or else a random one. Queries that share one are cancelled together.
	ID      string
	Options Options

	broker  *Broker
	caller  Caller
	sql     string // empty for a native query
	started time.Time
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer // nil if there is no timeout
	endTurn func()      // nil while it waits; set under Broker.mu

	// These are for its record.
	native   []byte
	seen     atomic.Pointer[snapshot]
	rows     atomic.Int64
	failure  atomic.Pointer[error]
	recorded atomic.Bool
}

// start registers a query and waits for its turn. Unless it fails, the query must be closed.
func (b *Broker) start(ctx context.Context, caller Caller, id, sql string, native []byte, options Options) (*Query, error) {
	if id == "" {
		id = uuid.NewString()
	}
	q := &Query{ID: id, Options: options, broker: b, caller: caller, sql: sql, native: native, started: time.Now()}
	q.ctx, q.cancel = context.WithCancelCause(ctx)
	if timeout := options.timeout; timeout > 0 {
		q.timer = time.AfterFunc(timeout, func() {
			q.cancel(errs.New(errs.Timeout, "the query did not finish within its timeout of %v; the context key [timeout] sets another", timeout))
		})
	}
	if err := b.admit(q); err != nil {
		defer q.Close()
		return nil, q.blame(err)
	}
	return q, nil
}

func (b *Broker) admit(q *Query) error {
	b.mu.Lock()
	b.queries[q] = struct{}{}
	b.mu.Unlock()
	ctx, end, err := b.config.Quotas.For(q.caller.Tenant).Admit(q.ctx, q.Options.admission)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	q.ctx, q.endTurn = ctx, end
	return nil
}

// Context ends when the query is cancelled, runs out of time or is closed.
func (q *Query) Context() context.Context { return q.ctx }

// Close ends the query, and gives its turn to another. It may be called again.
func (q *Query) Close() {
	if q.timer != nil {
		q.timer.Stop()
	}
	q.cancel(errCanceled)
	b := q.broker
	if b.config.Monitor != nil && !q.recorded.Swap(true) {
		q.record()
	}
	if q.endTurn != nil {
		q.endTurn()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.queries, q)
}

// blame replaces a failure by the reason that the query was stopped, if it was, and keeps it for the record.
func (q *Query) blame(err error) error {
	if err == nil {
		return nil
	}
	failure := cmp.Or(context.Cause(q.ctx), err)
	if errs.KindOf(err) == errs.Timeout && errors.Is(err, failure) { // it may say what the query was waiting for
		failure = err
	}
	q.failure.CompareAndSwap(nil, &failure)
	return failure
}

// Cancel stops the queries with the given id that the caller manages, and reports whether there were any.
func (b *Broker) Cancel(caller Caller, id string) (found bool) {
	found = b.cancelStanding(caller, id)
	b.mu.Lock()
	defer b.mu.Unlock()
	for q := range b.queries {
		if (q.ID == id || q.Options.queryID == id) && caller.Manages(q.caller.Owner()) {
			q.cancel(errCanceled)
			found = true
		}
	}
	return found
}

// openQueries lists the queries that the caller manages, oldest first.
func (b *Broker) openQueries(caller Caller) (open []systables.Query) {
	open = b.standingQueries(caller)
	b.mu.Lock()
	defer b.mu.Unlock()
	for q := range b.queries {
		if caller.Manages(q.caller.Owner()) {
			open = append(open, systables.Query{ID: q.ID, Identity: q.caller.Name, SQL: q.listedSQL(), Started: q.started, Waiting: q.endTurn == nil})
		}
	}
	slices.SortFunc(open, func(a, b systables.Query) int { return a.Started.Compare(b.Started) })
	return open
}
