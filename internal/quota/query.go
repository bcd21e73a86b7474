package quota

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/exec"
)

// maxWaiting is how many queries may wait for their turn in a process before more are refused.
const maxWaiting = 1024

// Query is what admission needs to know of one.
type Query struct {
	Priority int64
	Lane     string
	// Resumed is set for work that was accepted earlier, as a task or a standing query. It counts towards no rate.
	Resumed bool
}

// admission is the turns of a process's queries.
type admission struct {
	running, waiting int64
	queued           []*Tenant // those with a queue, the one that was served last at the end
}

type ticket struct {
	priority int64
	granted  chan struct{}
}

// Admit waits for a query's turn. Unless it fails, it returns what Allow does, and end also gives the turn up.
func (t *Tenant) Admit(ctx context.Context, q Query) (_ context.Context, end func(), err error) {
	turn, err := t.enter(q)
	if err != nil {
		return nil, nil, err
	}
	select {
	case <-turn.granted:
	case <-ctx.Done():
		t.leave(q, turn)
		return nil, nil, context.Cause(ctx)
	}
	ctx, done := t.Allow(ctx, q.Priority)
	return ctx, sync.OnceFunc(func() {
		done()
		t.leave(q, turn)
	}), nil
}

func (t *Tenant) enter(q Query) (*ticket, error) {
	defer t.lock()()
	s, lane, waiting := t.service, Lane+Limit(q.Lane), int64(len(t.queue))
	switch mustWait := !t.mayStart(1); {
	case !q.Resumed && t.rates[QueriesPerSecond].wait() > 0:
		return nil, errs.Later(t.rates[QueriesPerSecond].wait(), t.refuse(errs.Overloaded, QueriesPerSecond, "queries come too fast"))
	case t.lanes[q.Lane] >= t.limit(lane):
		t.note(refusals[Lane], 1)
		return nil, errs.New(errs.Overloaded, "the query's lane is full: %s", t.describe(lane))
	case t.limit(ConcurrentQueries) == 0 || mustWait && !q.Resumed && waiting >= t.waitingRoom():
		if _, limited := t.limits[ConcurrentQueries]; !limited {
			return nil, errs.New(errs.Overloaded, "the server is busy: %s", t.describe(WaitingQueries))
		}
		return nil, t.refuse(errs.Overloaded, ConcurrentQueries, fmt.Sprintf("too many queries are running, and [%s] lets no more wait", WaitingQueries))
	case mustWait && (s.waiting >= maxWaiting || s.shared && !memory.LeavesRoom(waiting, maxWaiting-s.waiting)):
		return nil, errs.New(errs.Overloaded, "%d queries are running and %d are waiting; try again later", t.running, waiting)
	}
	if !q.Resumed {
		t.rates[QueriesPerSecond].spend(1)
	}
	t.note(queries, 1)
	turn, at := &ticket{q.Priority, make(chan struct{})}, len(t.queue)
	for at > 0 && t.queue[at-1].priority < q.Priority {
		at--
	}
	if t.queue = slices.Insert(t.queue, at, turn); waiting == 0 {
		s.queued = append(s.queued, t)
	}
	t.lanes[q.Lane]++
	s.waiting++
	s.admitWaiting()
	return turn, nil
}

func (t *Tenant) leave(q Query, turn *ticket) {
	defer t.lock()()
	if t.lanes[q.Lane]--; t.lanes[q.Lane] == 0 {
		delete(t.lanes, q.Lane)
	}
	if at := slices.Index(t.queue, turn); at >= 0 {
		t.dequeue(at)
		return
	}
	t.running--
	t.service.running--
	t.service.admitWaiting()
}

func (t *Tenant) dequeue(at int) {
	s := t.service
	s.waiting--
	s.queued = slices.DeleteFunc(s.queued, func(other *Tenant) bool { return other == t })
	if t.queue = slices.Delete(t.queue, at, at+1); len(t.queue) > 0 {
		s.queued = append(s.queued, t)
	}
}

// shareOf returns how much of a limit on the whole cluster this server may use, if it has so many queries open.
// Where servers want more than there is, each gets a part in proportion, so that none is shut out.
func (t *Tenant) shareOf(limit Limit, open int64) int64 {
	whole, others := t.limit(limit), t.elsewhere.Queries
	if open+others <= whole || others == 0 {
		return whole
	}
	return whole * open / (open + others)
}

func (t *Tenant) open() int64 { return t.running + int64(len(t.queue)) }

func (t *Tenant) waitingRoom() int64 { return t.shareOf(WaitingQueries, t.open()+1) }

// mayStart reports whether a query could start now, counting some that are not yet in the queue.
func (t *Tenant) mayStart(arriving int64) bool {
	s := t.service
	free := int64(s.config.MaxQueries) - s.running
	if free <= 0 || t.running == 0 {
		return free > 0
	}
	return t.running < t.shareOf(ConcurrentQueries, t.open()+arriving) && (!s.shared || memory.LeavesRoom(t.running+1, free-1))
}

// admitWaiting gives free turns to the tenants that run the fewest queries for their weight.
func (s *Service) admitWaiting() {
	for {
		var next *Tenant
		for _, t := range s.queued {
			if t.follow(); t.mayStart(0) && (next == nil || t.running*next.limits[Weight] < next.running*t.limits[Weight]) {
				next = t
			}
		}
		if next == nil {
			return
		}
		close(next.queue[0].granted)
		next.dequeue(0)
		next.running++
		s.running++
	}
}

// Allow returns a context under which a query, or a fragment of one, takes the tenant's turns at the cores and keeps
// to its limits on memory and scanning. End must be called once, when it is over.
func (t *Tenant) Allow(ctx context.Context, priority int64) (_ context.Context, end func()) {
	if t == nil {
		return ctx, func() {}
	}
	allowance := t.newAllowance()
	ctx, job := t.cores.BeginQuery(exec.WithAllowance(ctx, allowance), priority)
	return ctx, func() {
		job.End()
		defer t.lock()()
		t.rates[ScannedBytesPerHour].spend(allowance.ScannedBytes())
		t.note(scannedBytes, allowance.ScannedBytes())
	}
}

// newAllowance refuses a query only once it scans, so that system tables and cached answers stay within reach.
func (t *Tenant) newAllowance() *exec.Allowance {
	defer t.lock()()
	allowance := &exec.Allowance{Budget: t.queryMemory, MostScannedBytes: None}
	kind, limit, wait := errs.ResourceLimit, ScannedBytesPerQuery, t.rates[ScannedBytesPerHour].wait()
	if most, limited := t.limits[limit]; wait > 0 {
		kind, limit, allowance.MostScannedBytes = errs.Overloaded, ScannedBytesPerHour, 0
	} else if limited {
		allowance.MostScannedBytes = most
	} else {
		return allowance
	}
	allowance.Refuse = sync.OnceValue(func() error {
		defer t.lock()()
		return errs.Later(wait, t.refuse(kind, limit, "the query would scan too much"))
	})
	return allowance
}

// AddStanding counts standing queries as they open or, given a negative number, end.
func (t *Tenant) AddStanding(count int) error {
	if t == nil {
		return nil
	}
	defer t.lock()()
	if count > 0 && t.standing+t.elsewhere.Standing+int64(count) > t.limit(StandingQueries) {
		return t.refuse(errs.Overloaded, StandingQueries, "too many standing queries are open")
	}
	t.standing += int64(count)
	return nil
}
