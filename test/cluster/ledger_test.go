//go:build unix

package cluster

import (
	"fmt"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/local"
)

// lane is a partition or a pusher. Its events are numbered from 1, so every right answer is about a prefix of them.
type lane struct{ table, name string }

type progress struct {
	sent        int64 // no answer may have more
	owed        int64 // committed or acknowledged: no later answer may have less
	seen        int64 // the most that an answer had
	seenAt      time.Time
	lastRefusal error
}

type totals struct{ count, distinct, sum, last int64 }

func totalsUpTo(n int64) totals { return totals{n, n, n * (n + 1) / 2, n} }

// findings is what happened during one fault.
type findings struct {
	answers  int
	wrong    []string
	failures map[*local.Process][]error // by broker
	stalls   map[string]time.Duration   // by table: the longest time in which no answer had a lane's next events
}

// ledger knows what answers may say. It is safe for concurrent use.
type ledger struct {
	mu    sync.Mutex
	lanes map[lane]progress
	found findings
}

func newLedger() *ledger {
	l := &ledger{lanes: map[lane]progress{}}
	l.takeFindings()
	return l
}

func (l *ledger) update(which lane, change func(*progress)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.lanes[which]
	change(&p)
	l.lanes[which] = p
}

func (l *ledger) owe(which lane, n int64) {
	l.update(which, func(p *progress) { p.owed = max(p.owed, n) })
}

func (l *ledger) snapshot() map[lane]progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.lanes)
}

func (l *ledger) takeFindings() findings {
	l.mu.Lock()
	defer l.mu.Unlock()
	found := l.found
	l.found = findings{failures: map[*local.Process][]error{}, stalls: map[string]time.Duration{}}
	return found
}

func (l *ledger) queryFailed(broker *local.Process, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.found.failures[broker] = append(l.found.failures[broker], fmt.Errorf("at %s: %w", clock(), err))
}

func clock() string { return time.Now().Format("15:04:05.000") }

// judge checks an answer against the state before its query was sent.
func (l *ledger) judge(source, table string, before map[lane]progress, answer map[lane]totals) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.found.answers++
	for which, p := range l.lanes {
		if which.table != table {
			continue
		}
		got, owed := answer[which], before[which].owed
		delete(answer, which)
		if got != totalsUpTo(got.last) || got.last < owed || got.last > p.sent {
			l.found.wrong = append(l.found.wrong, fmt.Sprintf("at %s, %s gave %+v for %v; want all of the first %d to %d events", clock(), source, got, which, owed, p.sent))
		} else if got.last > p.seen {
			if p.seen > 0 {
				l.found.stalls[table] = max(l.found.stalls[table], time.Since(p.seenAt))
			}
			p.seen, p.seenAt = got.last, time.Now()
			l.lanes[which] = p
		}
	}
	if len(answer) > 0 {
		l.found.wrong = append(l.found.wrong, fmt.Sprintf("%s gave lanes that nobody wrote: %v", source, answer))
	}
}

func TestTheLedgerTellsRightFromWrong(t *testing.T) {
	only := lane{"t", "0"}
	for got, right := range map[totals]bool{
		totalsUpTo(3): true, totalsUpTo(5): true,
		{}: false, totalsUpTo(2): false, totalsUpTo(6): false,
		{3, 3, 8, 4}:  false, // lacks 2
		{5, 4, 12, 4}: false, // doubles 2
		{4, 3, 11, 4}: false, // has 3 in place of 2
	} {
		l := newLedger()
		l.update(only, func(p *progress) { p.owed, p.sent = 3, 5 })
		l.judge("a broker", "t", l.snapshot(), map[lane]totals{only: got})
		if wrong := l.takeFindings().wrong; (len(wrong) == 0) != right {
			t.Errorf("%+v: %q", got, wrong)
		}
	}
}
