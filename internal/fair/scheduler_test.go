package fair

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// machine runs work on a fake clock, where a piece is a sleep.
type machine struct {
	*Scheduler
	*testing.T
	ctx     context.Context
	running atomic.Int64
	workers sync.WaitGroup
}

func simulate(t *testing.T, cores int, test func(*machine)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		m := &machine{T: t, ctx: ctx}
		m.Scheduler = newScheduler(cores, func() int { return int(m.running.Load()) })
		m.SetShared(true)
		test(m)
		stop()
		m.workers.Wait()
		if m.lent != 0 || m.lentToBusy != 0 || len(m.holders) != 0 || len(m.queued) != 0 {
			t.Errorf("at the end %d cores are lent, and %d accounts wait", m.lent, len(m.queued))
		}
	})
}

func (m *machine) compute(piece time.Duration) {
	m.running.Add(1)
	time.Sleep(piece)
	m.running.Add(-1)
}

// flood starts endless jobs, and returns how much they have computed.
func (m *machine) flood(jobs int, piece time.Duration, begin func(context.Context) (context.Context, *Job)) *atomic.Int64 {
	var total atomic.Int64
	for range jobs {
		m.workers.Go(func() {
			_, j := begin(m.ctx)
			defer j.End()
			for j.Pace(); m.ctx.Err() == nil; j.Pace() {
				m.compute(piece)
				total.Add(int64(piece))
			}
		})
	}
	return &total
}

func (m *machine) account(weight int64) *Account {
	a := m.NewAccount()
	a.SetWeight(weight)
	return a
}

func queries(a *Account, priority int64) func(context.Context) (context.Context, *Job) {
	return func(ctx context.Context) (context.Context, *Job) { return a.BeginQuery(ctx, priority) }
}

// wantCores measures how many cores each flood gets, once things have settled.
func (m *machine) wantCores(floods []*atomic.Int64, want ...float64) {
	m.Helper()
	const span = 2 * time.Second
	time.Sleep(time.Second)
	for _, total := range floods {
		total.Store(0)
	}
	time.Sleep(span)
	for i, total := range floods {
		if got := float64(total.Load()) / float64(span); math.Abs(got-want[i]) > 0.05 {
			m.Errorf("flood %d had %.2f cores, want %.2f", i, got, want[i])
		}
	}
}

func TestSharesFollowWeightsAndNotJobsOrPieces(t *testing.T) {
	simulate(t, 4, func(m *machine) {
		changed := m.account(1)
		floods := []*atomic.Int64{
			m.flood(100, 7*time.Millisecond, queries(m.account(1), 1000)),
			m.flood(4, quantum, queries(changed, -5)),
			m.flood(8, quantum/4, m.account(2).BeginWork),
		}
		m.wantCores(floods, 1, 1, 2)
		changed.SetWeight(5)
		m.wantCores(floods, 0.5, 2.5, 1)
	})
}

func TestAnUnusedShareGoesToOthersAndIsNotSavedUp(t *testing.T) {
	simulate(t, 4, func(m *machine) {
		modest := m.account(1)
		floods := []*atomic.Int64{m.flood(20, quantum, queries(m.account(1), 0)), m.flood(1, quantum, queries(modest, 0))}
		m.wantCores(floods, 3, 1)
		m.flood(20, quantum, queries(modest, 0))
		m.wantCores(floods[:1], 2)
	})
}

func TestPrioritiesOrderOnlyAnAccountsQueries(t *testing.T) {
	simulate(t, 2, func(m *machine) {
		m.SetShared(false)
		a := m.account(1)
		m.wantCores([]*atomic.Int64{m.flood(4, quantum, queries(a, 0)), m.flood(4, quantum, queries(a, 1)), m.flood(4, quantum, a.BeginWork)}, 0, 1, 1)
	})
}

func TestALoneAccountNeverWaits(t *testing.T) {
	simulate(t, 2, func(m *machine) {
		m.SetShared(false)
		a := m.account(1)
		m.wantCores([]*atomic.Int64{m.flood(5, quantum, queries(a, 0))}, 5)
		if used := a.TakeUsed().Seconds(); math.Abs(used-6) > 0.1 {
			m.Errorf("two cores were used for %.2f s in 3 s", used)
		}
	})
}

func TestAQuietAccountFindsACoreFree(t *testing.T) {
	simulate(t, 2, func(m *machine) {
		floods := []*atomic.Int64{m.flood(50, 30*time.Millisecond, queries(m.account(100), 0)), m.flood(50, quantum, m.account(100).BeginWork)}
		quiet := m.account(1)
		for i := range 20 {
			time.Sleep(500*time.Millisecond + time.Microsecond)
			if running := m.running.Load(); i > 0 && running != 1 {
				m.Errorf("%d cores are at work before query %d", running, i)
			}
			began := time.Now()
			_, j := quiet.BeginQuery(m.ctx, 0)
			if j.Pace(); time.Since(began) > 0 {
				m.Errorf("query %d waited for %v", i, time.Since(began))
			}
			m.compute(quantum / 2)
			j.End()
		}
		time.Sleep(linger)
		m.wantCores(floods, 1, 1)
	})
}

func TestBlockedJobsLoseTheirCores(t *testing.T) {
	simulate(t, 2, func(m *machine) {
		a := m.account(1)
		for range 10 {
			m.workers.Go(func() {
				_, j := a.BeginQuery(m.ctx, 0)
				defer j.End()
				j.Pace()
				<-m.ctx.Done()
			})
		}
		m.wantCores([]*atomic.Int64{m.flood(4, quantum, queries(a, 0))}, 2)
	})
}

func TestWorkDoesNotWaitForHelpThatHasNoCore(t *testing.T) {
	simulate(t, 1, func(m *machine) {
		_, j := m.account(1).BeginQuery(m.ctx, 0)
		defer j.End()
		j.Pace()
		var calls atomic.Int64
		if j.Together(8, func(int) { calls.Add(1) }); calls.Load() != 1 {
			m.Errorf("%d workers ran on one core", calls.Load())
		}
	})
}
