//go:build unix

package cluster

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/local"
)

// lane is the rows that one writer has in a table. It changes them a step at a time, so every right answer is about
// the rows as some step left them. A step is a Kafka record, a push or a statement.
type lane struct{ table, name string }

// A route is how a lane's steps arrive, which decides who must know of a step that one answer has shown.
type route int

const (
	byStream    route = iota // the broker that showed it, while that runs
	byPush                   // every broker
	byStatement              // every broker that can reach the catalog; such a lane may have pushes too
)

// totals stand for a lane's rows. Each row has a key k, a number n and a weight w.
type totals struct{ count, keys, sum, last int64 }

func totalsQuery(table string) string {
	return "SELECT lane, COUNT(*), COUNT(DISTINCT k), SUM(n * w), MAX(n) FROM " + table + " GROUP BY lane"
}

type progress struct {
	route       route
	states      []totals // before any step, and after each that was sent
	owed        int64    // the last push that was acknowledged
	committed   int64    // the last step that is known to be in the catalog
	seen        int64    // the last step that an answer had
	seenAt      time.Time
	lastRefusal error
}

func (p progress) sent() int64 { return int64(len(p.states) - 1) }

// A reader is a broker's queries, or its standing queries, which may trail those.
type reader struct {
	broker   *local.Process
	standing bool
}

type sighting struct {
	reader
	lane
}

// findings is what happened during one fault.
type findings struct {
	answers  int
	stale    int // the answers that lacked a commit, from brokers in doubt
	wrong    []string
	failures map[*local.Process][]error // by broker
	stalls   map[string]time.Duration   // by table: the longest time in which no answer had a lane's next events
}

// ledger has the history of every lane, and so knows what answers may say. It is safe for concurrent use.
type ledger struct {
	mu         sync.Mutex
	lanes      map[lane]progress
	shown      map[sighting]int64
	doubts     map[*local.Process]int
	doubtEnded map[*local.Process]time.Time
	counts     map[string]int // of operations, by kind
	found      findings
}

func newLedger() *ledger {
	l := &ledger{
		lanes: map[lane]progress{}, shown: map[sighting]int64{}, counts: map[string]int{},
		doubts: map[*local.Process]int{}, doubtEnded: map[*local.Process]time.Time{},
	}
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

func (l *ledger) open(which lane, by route) {
	l.update(which, func(p *progress) { p.route, p.states = by, []totals{{}} })
}

// announce records a step before it is sent, and returns its number.
func (l *ledger) announce(which lane, after totals) (step int64) {
	l.update(which, func(p *progress) {
		p.states = append(p.states, after)
		step = p.sent()
	})
	return step
}

func (l *ledger) owe(which lane, step int64) {
	l.update(which, func(p *progress) { p.owed = max(p.owed, step) })
}

func (l *ledger) commit(which lane, step int64) {
	l.update(which, func(p *progress) { p.committed = max(p.committed, step) })
}

func (l *ledger) refused(which lane, err error) {
	l.update(which, func(p *progress) { p.lastRefusal = err })
}

func (l *ledger) tally(kind string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[kind]++
}

func (l *ledger) tallies() map[string]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.counts)
}

// reconnectTime is how long a broker may take to reach the catalog once it can.
const reconnectTime = 10 * time.Second

// doubt says that brokers may not reach the catalog, until end is called. They then answer from their last commit.
func (l *ledger) doubt(brokers ...*local.Process) (end func()) {
	add := func(n int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, broker := range brokers {
			l.doubts[broker] += n
			l.doubtEnded[broker] = time.Now()
		}
	}
	add(1)
	return func() { add(-1) }
}

// forget is for a broker that has ended, and with it what it knew of streams.
func (l *ledger) forget(broker *local.Process) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.shown, func(s sighting, _ int64) bool { return s.broker == broker && l.lanes[s.lane].route == byStream })
}

func (l *ledger) snapshot() map[lane]progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.lanes)
}

func (l *ledger) shownTo(who reader, which lane) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.shown[sighting{who, which}]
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

// A question is a query about to be sent, with the steps that its answer must have.
type question struct {
	reader
	table  string
	began  time.Time
	floors map[lane]floors
}

type floors struct{ owed, shown, committed int64 }

func (l *ledger) pose(who reader, table string) question {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := question{who, table, time.Now(), map[lane]floors{}}
	for which, p := range l.lanes {
		if which.table != table {
			continue
		}
		least := floors{p.owed, l.shown[sighting{who, which}], p.committed}
		switch {
		case who.standing:
			least = floors{shown: least.shown}
		case p.route == byPush:
			least.shown = p.seen
		case p.route == byStatement:
			least.committed = max(p.committed, p.seen)
		}
		q.floors[which] = least
	}
	return q
}

// What can be wrong with an answer.
const (
	lost       = "LOST"           // it lacks a step that was acknowledged or committed
	wentBack   = "WENT BACK"      // it lacks a step that an earlier answer had
	doubled    = "DOUBLED"        // it has a key twice
	neverWas   = "NEVER SO"       // no step left such rows: some are missing, or a step is there in part
	notWritten = "NOBODY'S LANES" // it has rows that no writer sent
)

// judge holds an answer against the history.
func (l *ledger) judge(q question, answer map[lane]totals) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.found.answers++
	blame := func(verdict, format string, details ...any) {
		l.found.wrong = append(l.found.wrong, fmt.Sprintf("%s at %s, after %v, on %s (standing: %t): %s",
			verdict, clock(), time.Since(q.began).Round(time.Millisecond), q.broker.Name, q.standing, fmt.Sprintf(format, details...)))
	}
	inDoubt := l.doubts[q.broker] > 0 || q.began.Sub(l.doubtEnded[q.broker]) < reconnectTime
	stale := false
	for which, least := range q.floors {
		got, p := answer[which], l.lanes[which]
		delete(answer, which)
		acknowledged := least.owed
		if !inDoubt {
			acknowledged = max(least.owed, least.committed)
		}
		// Of steps that left the same rows, the first that will do asks least of later answers.
		floor := min(max(acknowledged, least.shown), p.sent())
		if ahead := slices.Index(p.states[floor:], got); ahead >= 0 {
			step := floor + int64(ahead)
			stale = stale || step < least.committed
			l.noteShown(q.reader, which, step)
			continue
		}
		switch step := int64(slices.Index(p.states, got)); {
		case got.count > got.keys:
			blame(doubled, "%v has %+v; step %d left %+v", which, got, floor, p.states[floor])
		case step < 0:
			blame(neverWas, "%v has %+v; step %d left %+v, and step %d %+v", which, got, floor, p.states[floor], p.sent(), p.states[p.sent()])
		case step < acknowledged:
			blame(lost, "%v is at step %d, with %+v", which, step, least)
		default:
			blame(wentBack, "%v is at step %d, with %+v", which, step, least)
		}
	}
	if stale {
		l.found.stale++
	}
	if len(answer) > 0 {
		blame(notWritten, "%v", answer)
	}
}

func (l *ledger) noteShown(who reader, which lane, step int64) {
	l.shown[sighting{who, which}] = max(l.shown[sighting{who, which}], step)
	if p := l.lanes[which]; step > p.seen {
		if p.seen > 0 {
			l.found.stalls[which.table] = max(l.found.stalls[which.table], time.Since(p.seenAt))
		}
		p.seen, p.seenAt = step, time.Now()
		l.lanes[which] = p
	}
}
