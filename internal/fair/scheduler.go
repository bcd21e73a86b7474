// Package fair shares the process's cores among accounts, by weight, about a millisecond at a time.
//
// Work runs on its own goroutines, and borrows a core from the Scheduler: whoever has had least for its weight is
// lent the next. The rest wait here, parked, so that Go's scheduler has no long queue in front of a new request.
//
// A loan belongs to a job rather than to a goroutine, and is taken back from a job that seems to be blocked. So work
// may pace itself anywhere, under locks too, and may block without saying so: neither can stop others for long.
package fair

import (
	"math"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"time"
)

const (
	// quantum is how long a job keeps a core before it must ask again.
	quantum = time.Millisecond
	// credit is the most that an account can save up by using less than its share.
	credit = 20 * time.Millisecond
	// A loan is taken back after overdue if fewer goroutines run than cores are lent, and after longestLoan anyway.
	overdue, longestLoan = 2 * time.Millisecond, time.Second
	// linger is how long after a query another is expected.
	linger = 10 * time.Second
	// An account is busy while its demand, averaged over demandTime, is above busyDemand.
	demandTime             = time.Second
	busyDemand, mostDemand = 0.5, 4
)

// Scheduler lends cores. It is safe for concurrent use.
type Scheduler struct {
	cores  int
	epoch  time.Time
	active func() int // how many other goroutines run or could

	mu          sync.Mutex
	shared      bool
	rankedUntil time.Duration // until when priorities are in use
	lent        int
	lentToBusy  int
	holders     map[*Job]struct{}
	queued      []*Account                 // those with waiters
	askers      map[*Account]time.Duration // when each last began a query
	front       time.Duration              // the most that any account had been served when it got a core
	watching    bool
}

// NewScheduler returns a scheduler of the process's cores.
func NewScheduler() *Scheduler { return newScheduler(runtime.GOMAXPROCS(0), activeGoroutines) }

func newScheduler(cores int, active func() int) *Scheduler {
	return &Scheduler{cores: cores, epoch: time.Now(), active: active, holders: map[*Job]struct{}{}, askers: map[*Account]time.Duration{}}
}

func activeGoroutines() int {
	samples := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(samples)
	return int(samples[0].Value.Uint64()+samples[1].Value.Uint64()) - 1
}

// SetShared says whether there are several accounts to be fair to. If not, and no job has a priority, nothing waits.
func (s *Scheduler) SetShared(shared bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shared = shared
	s.dispatch(s.now())
}

func (s *Scheduler) now() time.Duration { return time.Since(s.epoch) }

// Account is one party's claim on the cores. The scheduler's mu guards it.
type Account struct {
	scheduler *Scheduler
	weight    int64
	served    time.Duration // divided by the weight
	used      time.Duration
	lent      int

	// Queries and other work take turns, so that neither can stop the other.
	queries, others []*waiter
	othersNext      bool

	demand   float64
	demandAt time.Duration
}

type waiter struct {
	job     *Job
	granted chan struct{}
}

// NewAccount returns an account of weight one.
func (s *Scheduler) NewAccount() *Account { return &Account{scheduler: s, weight: 1} }

// SetWeight changes the account's share, which is in proportion to its weight among those that have work.
func (a *Account) SetWeight(weight int64) {
	a.scheduler.mu.Lock()
	defer a.scheduler.mu.Unlock()
	a.weight = max(weight, 1)
}

// TakeUsed returns how long the account has held cores since the last call.
func (a *Account) TakeUsed() (used time.Duration) {
	a.scheduler.mu.Lock()
	defer a.scheduler.mu.Unlock()
	used, a.used = a.used, 0
	return used
}

func (a *Account) waiting() int { return len(a.queries) + len(a.others) }

// noteDemand comes before any change to how many cores the account has or wants.
func (a *Account) noteDemand(now time.Duration) {
	level := 0.0
	if wanted := a.lent + a.waiting(); wanted > 0 {
		level = min(max(float64(wanted)/float64(a.scheduler.cores), 1), mostDemand)
	}
	a.demand, a.demandAt = level+(a.demand-level)*math.Exp(float64(a.demandAt-now)/float64(demandTime)), now
}

func (a *Account) isBusy() bool { return a.demand > busyDemand }

func (a *Account) queueOf(j *Job) *[]*waiter {
	if j.isQuery {
		return &a.queries
	}
	return &a.others
}

// ask lends a job a core and returns nil, or else queues it.
func (s *Scheduler) ask(j *Job, now time.Duration) *waiter {
	a := j.account
	a.noteDemand(now)
	a.served = max(a.served, s.front-credit)
	if len(s.queued) == 0 && s.mayLend(a, now) {
		s.lend(j, now)
		return nil
	}
	if a.waiting() == 0 {
		s.queued = append(s.queued, a)
	}
	w, queue := &waiter{j, make(chan struct{})}, a.queueOf(j)
	at := len(*queue)
	for at > 0 && (*queue)[at-1].job.priority < j.priority {
		at--
	}
	*queue = slices.Insert(*queue, at, w)
	s.dispatch(now)
	return w
}

// withdraw takes a waiter out of its queue, and reports whether it was still there.
func (s *Scheduler) withdraw(w *waiter, now time.Duration) bool {
	a := w.job.account
	queue := a.queueOf(w.job)
	at := slices.Index(*queue, w)
	if at < 0 {
		return false
	}
	a.noteDemand(now)
	if *queue = slices.Delete(*queue, at, at+1); a.waiting() == 0 {
		s.queued = slices.DeleteFunc(s.queued, func(other *Account) bool { return other == a })
	}
	return true
}

func (s *Scheduler) mayLend(a *Account, now time.Duration) bool {
	switch {
	case !s.shared && now >= s.rankedUntil:
		return true
	case s.lent >= s.cores: // who seldom asks does not wait for the end of another's long piece
		return a.lent == 0 && !a.isBusy() && s.lent < 2*s.cores
	default:
		// Go hardly looks at the network while all its threads are at work, so busy accounts leave one for the others.
		return !a.isBusy() || s.lentToBusy < max(s.cores-1, 1) || !s.expectsOthers(now)
	}
}

// expectsOthers reports whether an account that has no work now had a query of late.
func (s *Scheduler) expectsOthers(now time.Duration) bool {
	for a, asked := range s.askers {
		if now-asked > linger {
			delete(s.askers, a)
		} else if a.lent+a.waiting() == 0 {
			return true
		}
	}
	return false
}

// dispatch lends as many cores as it may.
func (s *Scheduler) dispatch(now time.Duration) {
	for len(s.queued) > 0 {
		var next *Account
		for _, a := range s.queued {
			if (next == nil || a.served < next.served) && s.mayLend(a, now) {
				next = a
			}
		}
		if next == nil {
			if !s.watching {
				s.watching = true
				time.AfterFunc(overdue, s.reclaim)
			}
			return
		}
		queue := next.queries
		if len(queue) == 0 || next.othersNext && len(next.others) > 0 {
			queue = next.others
		}
		w := queue[0]
		next.othersNext = w.job.isQuery
		s.withdraw(w, now)
		s.lend(w.job, now)
		close(w.granted)
	}
}

func (s *Scheduler) lend(j *Job, now time.Duration) {
	a := j.account
	l := loan{since: now, toBusy: a.isBusy()}
	if l.toBusy {
		s.lentToBusy++
	}
	s.lent, a.lent, s.front = s.lent+1, a.lent+1, max(s.front, a.served)
	s.holders[j] = struct{}{}
	j.favored.Store(s.shared && !l.toBusy)
	j.setLoans(append(j.loans, l))
}

// takeBack ends a job's oldest loan, if it has any, and charges for it.
func (s *Scheduler) takeBack(j *Job, now time.Duration) {
	if len(j.loans) == 0 {
		return
	}
	a, l := j.account, j.loans[0]
	a.noteDemand(now)
	// With more loans than cores, each had only a part of one.
	held := min(now-l.since, longestLoan) * time.Duration(s.cores) / time.Duration(max(s.lent, s.cores))
	a.used, a.served = a.used+held, a.served+held/time.Duration(a.weight)
	if l.toBusy {
		s.lentToBusy--
	}
	s.lent, a.lent = s.lent-1, a.lent-1
	if j.setLoans(slices.Delete(j.loans, 0, 1)); len(j.loans) == 0 {
		delete(s.holders, j)
	}
}

// reclaim takes cores back from jobs that seem to be blocked. It recurs for as long as others wait.
func (s *Scheduler) reclaim() {
	active := s.active()
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	for {
		var oldest *Job
		for j := range s.holders {
			if oldest == nil || j.loans[0].since < oldest.loans[0].since {
				oldest = j
			}
		}
		if oldest == nil {
			break
		}
		if age := now - oldest.loans[0].since; age < overdue || age < longestLoan && s.lent <= active {
			break
		}
		s.takeBack(oldest, now)
	}
	s.watching = false
	s.dispatch(now)
}
