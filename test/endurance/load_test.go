package endurance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/client"
)

type pace struct {
	slowest    time.Duration // every activity runs at least this often
	kept       time.Duration // how long rows stay, and how often tables are purged
	publishAge time.Duration
}

type activity struct {
	name  string
	every time.Duration
	timed bool
	run   func(context.Context) error
}

// load keeps the amount of data level, so that whatever else grows is a leak.
type load struct {
	*server
	pace
	events, logs, uploads *series
	notices               atomic.Int64
}

func newLoad(t *testing.T, s *server, p pace) *load {
	l := &load{server: s, pace: p, events: pushed(s), logs: exported(s), uploads: uploaded(s)}
	ctx := t.Context()
	check(t, l.run(ctx,
		"CREATE TABLE accounts (id BIGINT PRIMARY KEY, balance BIGINT, note VARCHAR)",
		"CREATE RULE quiet ON events DROP EVENTS WHERE level = 'debug'",
		"CREATE RULE cards ON events MASK 'card-[0-9]+' IN text",
		"CREATE RULE services ON events ENTITY ('service', service)"))
	check(t, errors.Join(l.events.append(ctx), l.logs.append(ctx), l.uploads.append(ctx), l.upsert(ctx), l.replace(ctx)))

	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { l.notices.Add(1) }))
	t.Cleanup(webhook.Close)
	_, err := s.call(ctx, http.MethodPost, "/api/v1/receivers/hook", fmt.Sprintf(`{"type": "webhook", "url": %q}`, webhook.URL))
	check(t, err)
	_, err = s.call(ctx, http.MethodPost, "/api/v1/alerts/flapping", `{"query": "SELECT MOD(MAX(batch) / 200, 2) FROM events",
		"condition": {"op": ">", "threshold": 0}, "everySeconds": 5, "receivers": ["hook"]}`)
	check(t, err)
	return l
}

func (l *load) activities() []activity {
	return []activity{
		{"push", l.events.every, true, l.events.append},
		{"otlp", l.logs.every, true, l.logs.append},
		{"upload", l.uploads.every, true, l.uploads.append},
		{"upsert", 250 * time.Millisecond, true, l.upsert},
		{"replace", 20 * time.Second, true, l.replace},
		{"update", 30 * time.Second, false, l.update},
		{"delete", 30 * time.Second, true, l.trim},
		{"purge", l.kept, false, l.purge},
		{"check", 2 * time.Second, true, l.checkAll},
		{"search", 500 * time.Millisecond, true, l.search},
		{"live", time.Second, true, func(ctx context.Context) error {
			return l.follow(ctx, 2, fmt.Sprintf("SELECT batch, COUNT(*) FROM events WHERE batch >= %d GROUP BY 1", l.events.stored.Load()))
		}},
		{"window", 10 * time.Second, false, func(ctx context.Context) error {
			return l.follow(ctx, int(l.kept/time.Second)/5+1, "SELECT level, COUNT(*) FROM events WHERE __time > CURRENT_TIMESTAMP - INTERVAL '1' HOUR GROUP BY 1")
		}},
	}
}

func (l *load) run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := l.Select(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

// upsert writes or deletes pairs of accounts whose balances cancel out.
func (l *load) upsert(ctx context.Context) error {
	var lines []byte
	for i := range 25 {
		id, balance, op := 2*rand.IntN(5000), rand.IntN(1000), "upsert"
		if i%10 == 0 {
			op = "delete"
		}
		lines = fmt.Appendf(lines, `{"id":%d,"balance":%d,"__op":%q} {"id":%d,"balance":%d,"__op":%[3]q}`+"\n", id, balance, op, id+1, -balance)
	}
	_, err := l.Push(ctx, "accounts", "", lines)
	return err
}

func (l *load) replace(ctx context.Context) error {
	return l.run(ctx, "REPLACE INTO totals OVERWRITE ALL SELECT batch, service, COUNT(*) AS n FROM events GROUP BY 1, 2 PARTITIONED BY ALL")
}

func (l *load) update(ctx context.Context) error {
	return l.run(ctx, fmt.Sprintf("UPDATE uploads SET took = took + 1 WHERE batch = %d AND service = 's1'", l.uploads.stored.Load()))
}

func (l *load) trim(ctx context.Context) error {
	return errors.Join(l.events.trim(ctx, l.kept), l.logs.trim(ctx, l.kept), l.uploads.trim(ctx, l.kept))
}

// purge deletes the files that would otherwise stay restorable for a week.
func (l *load) purge(ctx context.Context) error {
	err := l.run(ctx, "PURGE TABLE events", "PURGE TABLE otel_logs", "PURGE TABLE accounts", "PURGE TABLE totals")
	l.uploads.writing.Lock() // a purge may fail an upload that is under way
	defer l.uploads.writing.Unlock()
	return errors.Join(err, l.run(ctx, "PURGE TABLE uploads"))
}

func (l *load) checkAll(ctx context.Context) error {
	return errors.Join(l.events.check(ctx), l.logs.check(ctx), l.uploads.check(ctx),
		l.wantZeros(ctx, "SELECT SUM(balance), COUNT(*) - COUNT(DISTINCT id), MOD(COUNT(*), 2) FROM accounts"),
		l.wantZeros(ctx, "SELECT MIN(n) - 10, MAX(n) - 10, COUNT(*) - 10 * (MAX(batch) - MIN(batch) + 1) FROM totals"))
}

// search never asks the same twice, so that it fills whatever is kept for each query.
func (l *load) search(ctx context.Context) error {
	return l.wantZeros(ctx, fmt.Sprintf(`SELECT COUNT(*) FROM events
		WHERE batch > %d AND (level = 'debug' OR text LIKE '%%card-%d%%')`, l.events.stored.Load()-500, rand.IntN(10000)))
}

func (l *load) wantZeros(ctx context.Context, query string) error {
	numbers, err := l.numbers(ctx, query)
	for _, number := range numbers {
		if number != 0 {
			return fmt.Errorf("%s gave %v, not zeros", query, numbers)
		}
	}
	return err
}

// follow hangs up on a standing query after some events. Its second column must count whole batches.
func (l *load) follow(ctx context.Context, events int, query string) error {
	var answer client.Answer
	for event, err := range l.Live(ctx, "", client.StandingQuery{Query: query}) {
		if err != nil {
			return err
		}
		answer.Apply(event)
		for _, row := range answer.Rows() {
			if !bytes.HasSuffix(row[1].RawMessage, []byte("00")) {
				return fmt.Errorf("%s gave %s", query, row)
			}
		}
		// A heartbeat says that the pushes have ended.
		if events--; events == 0 || event.Kind == "heartbeat" {
			break
		}
	}
	return nil
}

// wantBackgroundWork makes sure that what the server does by itself was part of the load.
func (l *load) wantBackgroundWork(t *testing.T) {
	log, err := os.ReadFile(l.logFile)
	check(t, err)
	compactions := bytes.Count(log, []byte("compacted"))
	t.Logf("%d compactions, %d notices of the alert", compactions, l.notices.Load())
	if compactions == 0 || l.notices.Load() == 0 {
		t.Fail()
	}
	check(t, l.wantZeros(t.Context(), "SELECT COUNT(*) - 10 FROM entities"))
}
