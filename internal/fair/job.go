package fair

import (
	"context"
	"sync/atomic"
	"time"
)

// Job is one query, or other work, of an account. It is safe for concurrent use. A nil one never waits.
type Job struct {
	account  *Account
	isQuery  bool
	priority int64
	done     <-chan struct{} // ends all waiting
	due      atomic.Int64    // when its oldest loan runs out; zero without any
	favored  atomic.Bool

	// The scheduler's mu guards these.
	loans []loan // oldest first
	ended bool
}

type loan struct {
	since  time.Duration
	toBusy bool
}

type jobKey struct{}

// From returns the job that a context belongs to, or nil.
func From(ctx context.Context) *Job {
	j, _ := ctx.Value(jobKey{}).(*Job)
	return j
}

// BeginQuery returns a job, which must be ended, and a context that carries it. Among an account's queries, those
// of the highest priority go first.
func (a *Account) BeginQuery(ctx context.Context, priority int64) (context.Context, *Job) {
	s := a.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.askers[a] = s.now(); priority != 0 {
		s.rankedUntil = s.now() + linger
	}
	j := &Job{account: a, isQuery: true, priority: priority, done: ctx.Done()}
	return context.WithValue(ctx, jobKey{}, j), j
}

// BeginWork is BeginQuery for anything else.
func (a *Account) BeginWork(ctx context.Context) (context.Context, *Job) {
	j := &Job{account: a, done: ctx.Done()}
	return context.WithValue(ctx, jobKey{}, j), j
}

func (j *Job) setLoans(loans []loan) {
	if j.loans = loans; len(loans) == 0 {
		j.due.Store(0)
	} else {
		j.due.Store(int64(loans[0].since + quantum))
	}
}

// Pace returns once the job has a core whose time has not run out, or its context has ended.
// Call it before work, and then about every millisecond; more often costs only a look at the clock.
func (j *Job) Pace() {
	if j != nil && int64(j.account.scheduler.now()) >= j.due.Load() {
		j.borrow(true, nil)
	}
}

// IsFavored reports whether the job's account shares the cores and seldom wants any, so that the job gets them
// ahead of the busy ones, and need not make way for those.
func (j *Job) IsFavored() bool { return j != nil && j.favored.Load() }

// Join waits for a further core, for a goroutine that is to help. It gives up, and reports false, once the help is
// needless or the job's context has ended. Otherwise the goroutine calls Leave when it is done.
func (j *Job) Join(needless <-chan struct{}) bool { return j == nil || j.borrow(false, needless) }

func (j *Job) borrow(renew bool, needless <-chan struct{}) bool {
	s := j.account.scheduler
	s.mu.Lock()
	now := s.now()
	if j.ended || renew && int64(now) < j.due.Load() {
		s.mu.Unlock()
		return true
	}
	if j.priority != 0 {
		s.rankedUntil = now + linger
	}
	if renew {
		s.takeBack(j, now)
	}
	w := s.ask(j, now)
	s.mu.Unlock()
	if w == nil {
		return true
	}
	select {
	case <-w.granted:
		return true
	case <-needless:
	case <-j.done:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.withdraw(w, s.now())
}

// Leave gives a core back, as a goroutine should before it waits for anything.
func (j *Job) Leave() { j.giveBack(false) }

// End gives all cores back. It may be called again.
func (j *Job) End() { j.giveBack(true) }

func (j *Job) giveBack(forGood bool) {
	if j == nil {
		return
	}
	s := j.account.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	j.ended = j.ended || forGood
	for s.takeBack(j, now); forGood && len(j.loans) > 0; {
		s.takeBack(j, now)
	}
	s.dispatch(now)
}
