package standing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// startPause is the least time between a view's snapshots.
	startPause = 500 * time.Millisecond
	// costly is how long an update must take for the view to rest after it.
	costly = 10 * time.Millisecond
	// maxBacklogBytes is how many new rows may wait for a view. Past that, a snapshot is the quicker way.
	maxBacklogBytes = 128 << 20
)

var errStartAgain = errors.New("the view needs a new snapshot")

// view is a query's answer, and those who follow it.
type view struct {
	hub         *Hub
	request     *Request
	subscribers int                            // the hub's mu guards it
	reads       atomic.Pointer[metadata.Reads] // the documents that it was last planned from

	mu      sync.Mutex
	pending work
	busy    bool      // work has been handed to a pool, or the view rests
	starts  int       // tells the members of the present start from earlier ones
	located []*member // those of a view that can be resumed
	// A view is abandoned with its last subscription, which interrupts any work that it is doing.
	abandoned bool
	interrupt context.CancelFunc

	// Whoever does the view's work owns the rest.
	audience  []*subscription
	resumed   *eventID
	state     *state
	hold      *memory.Hold
	nextStart time.Time

	startPace, updatePace pace
}

// work is what a view has yet to do.
type work struct {
	start, replan, tick, leaving bool
	joining                      []*subscription
	deliveries                   []delivery
	pinnedBytes                  int64
}

// delivery is what a view gets of a delta.
type delivery struct {
	table     int
	outputs   []partOutput
	reached   position
	heartbeat bool
}

type partOutput struct {
	part        int
	get         func() ([][]byte, error)
	pinnedBytes int64
}

func (h *Hub) newView(request *Request) *view {
	budget := cmp.Or(h.config.Quotas.For(request.Tenant).Memory(), h.config.Engine.Budget)
	return &view{hub: h, request: request, hold: budget.Hold(), pending: work{start: true}}
}

func (v *view) abandon() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.abandoned = true; v.interrupt != nil {
		v.interrupt()
	}
}

// post adds to the view's work, and sees that it gets done.
func (v *view) post(add func(*work)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	add(&v.pending)
	v.schedule()
}

// post is view.post for a member, which may have been superseded.
func (m *member) post(add func(*work)) {
	m.view.post(func(w *work) {
		if m.start == m.view.starts {
			add(w)
		}
	})
}

func (m *member) restart() { m.post(func(w *work) { w.start = true }) }

func (m *member) deliver(d delivery) {
	d.table = m.table
	m.post(func(w *work) {
		for _, output := range d.outputs {
			w.pinnedBytes += output.pinnedBytes
		}
		if w.start = w.start || w.pinnedBytes > maxBacklogBytes && w.deliveries != nil; w.start {
			w.deliveries = nil
		} else {
			w.deliveries = append(w.deliveries, d)
		}
	})
}

// askPosition reports whether the view is to send a heartbeat with an id.
func (v *view) askPosition() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, m := range v.located {
		m.feed.ask(func(a *asked) { a.locating = append(a.locating, m) })
	}
	return len(v.located) > 0
}

// schedule hands pending work to a pool. The caller holds mu.
func (v *view) schedule() {
	w, pool := &v.pending, &v.hub.updating
	switch {
	case v.busy:
		return
	case w.start && !v.abandoned:
		if wait := time.Until(v.nextStart); wait > 0 {
			v.rest(wait)
			return
		}
		pool = &v.hub.reading
	case w.replan || w.tick:
		pool = &v.hub.planning
	case !w.leaving && w.joining == nil && w.deliveries == nil:
		return
	}
	taken := *w
	v.busy, v.pending = true, work{}
	pool.run(func() { v.run(taken) })
}

func (v *view) run(w work) {
	ctx, cancel := context.WithCancel(v.hub.open)
	defer cancel()
	v.mu.Lock()
	if v.interrupt = cancel; v.abandoned {
		cancel()
	}
	v.mu.Unlock()
	working, end := v.hub.config.Quotas.For(v.request.Tenant).Working(ctx)
	rest := v.do(working, w)
	end()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.interrupt = nil
	v.rest(rest)
}

// rest leaves pending work for later. The caller holds mu.
func (v *view) rest(duration time.Duration) {
	if v.busy = duration > 0; v.busy {
		time.AfterFunc(duration, func() { v.post(func(*work) { v.busy = false }) })
	} else {
		v.schedule()
	}
}

// do does some work, and returns how long to rest.
func (v *view) do(ctx context.Context, w work) (rest time.Duration) {
	if w.leaving {
		v.hub.mu.Lock()
		v.audience = slices.DeleteFunc(v.audience, func(s *subscription) bool { return s.view != v })
		v.hub.mu.Unlock()
	}
	err := ctx.Err()
	if err == nil && w.start {
		v.audience, w.joining = append(v.audience, w.joining...), nil
		began := time.Now()
		err = v.start(ctx)
		v.nextStart = time.Now().Add(max(startPause, v.startPace.restAfter(time.Since(began))))
	} else if err == nil {
		rest, err = v.update(ctx, w)
	}
	switch {
	case errors.Is(err, errStartAgain):
		v.post(func(next *work) { next.start, next.joining = true, append(next.joining, w.joining...) })
	case err != nil:
		v.fail(err, w.joining)
	}
	return rest
}

// fail ends the view, and its subscriptions.
func (v *view) fail(cause error, joining []*subscription) {
	if v.hub.open.Err() != nil {
		cause = errs.New(errs.Unavailable, "the server is stopping")
	}
	v.forget()
	v.hub.mu.Lock()
	defer v.hub.mu.Unlock()
	v.hub.withdraw(v)
	v.mu.Lock()
	joining, v.pending = append(joining, v.pending.joining...), work{}
	v.mu.Unlock()
	for _, s := range slices.Concat(v.audience, joining) {
		if s.view == v {
			v.hub.end(s, cause)
		}
	}
	v.audience = nil
}

// forget drops the present start, and whatever was on its way for that.
func (v *view) forget() {
	v.mu.Lock()
	v.starts++
	v.pending, v.located = work{leaving: v.pending.leaving, joining: v.pending.joining}, nil
	v.mu.Unlock()
	if v.state != nil {
		v.state.close()
	}
	v.state = nil
	v.hold.Release()
}

// start takes a snapshot, or picks up where an earlier stream broke off.
func (v *view) start(ctx context.Context) (err error) {
	defer bug.Catch(&err, "the standing query")
	resumed := v.resumed
	v.resumed = nil
	err = v.request.Query.Read(ctx, func(snapshot Snapshot) error {
		v.forget()
		v.state = &state{view: v}
		return v.state.begin(snapshot, resumed)
	})
	if err != nil {
		return err
	}
	s := v.state
	if s.resumable() {
		v.mu.Lock()
		v.located = s.members
		v.mu.Unlock()
	}
	if s.goesOn {
		v.broadcast(v.audience, Event{Kind: HeartbeatEvent})
		return nil
	}
	first, err := s.answer.changes(ctx)
	if err == nil {
		err = s.account()
	}
	if err == nil {
		v.broadcast(v.audience, Event{Kind: SnapshotEvent, Columns: s.columns, Change: first.encode(s.clock)})
	}
	return err
}

// update takes in new rows and the passing of time, and then greets new subscribers.
func (v *view) update(ctx context.Context, w work) (rest time.Duration, err error) {
	defer bug.Catch(&err, "the standing query")
	s := v.state
	if w.replan || w.tick {
		if err := v.request.Query.Look(ctx, s.replan); err != nil {
			if v.request.NoHistory { // the rows that changed its plan must not be lost with it
				v.resumed = s.handOver(w.deliveries)
			}
			return 0, err
		}
	}
	began, heartbeat := time.Now(), false
	for _, d := range w.deliveries {
		if err := s.take(d); err != nil {
			return 0, err
		}
		heartbeat = heartbeat || d.heartbeat
	}
	change, err := s.answer.changes(ctx)
	if err == nil {
		err = s.account()
	}
	switch {
	case err != nil:
		return 0, err
	case !change.empty():
		v.broadcast(v.audience, Event{Kind: UpdateEvent, Change: change.encode(s.clock)})
	case heartbeat:
		v.broadcast(v.audience, Event{Kind: HeartbeatEvent})
	}
	v.greet(w.joining)
	took := time.Since(began)
	if rest = v.updatePace.restAfter(took); took <= costly || s.kept == nil {
		return 0, nil
	}
	return rest, nil
}

func (v *view) greet(joining []*subscription) {
	switch s := v.state; {
	case joining == nil:
	case s.kept == nil: // a filter keeps no rows to show them
		v.hub.moveOn(v, joining)
	default:
		v.audience = append(v.audience, joining...)
		v.broadcast(joining, Event{Kind: SnapshotEvent, Columns: s.columns, Change: s.kept.whole().encode(s.clock)})
	}
}

func (v *view) broadcast(to []*subscription, event Event) {
	var id string
	for _, s := range to {
		if event.Query, event.ID = s.number, ""; len(s.stream.subscriptions) == 1 {
			if id == "" {
				id = v.state.eventID().String()
			}
			event.ID = id
		}
		s.stream.send(event)
	}
}
