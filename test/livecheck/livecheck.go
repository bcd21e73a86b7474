// Package livecheck follows standing queries as a client would, and compares them with the same queries run afresh.
package livecheck

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/errs"
)

// patience is far above what anything needs, so that a busy machine fails no test.
const patience = 60 * time.Second

// Follower keeps a standing query's answer, and connects again whenever it may.
type Follower struct {
	t     *testing.T
	query client.StandingQuery
	// connect picks the server for each connection, and for each fresh query.
	connect func() *client.Client

	mu      sync.Mutex
	answer  client.Answer
	counts  map[string]int // of events, by kind
	last    *client.Event
	failure error
}

// Follow returns once the query has its first event, or has failed. Check, unless nil, sees the rows after each event.
func Follow(t *testing.T, connect func() *client.Client, query client.StandingQuery, check func([][]client.Value) error) *Follower {
	f := &Follower{t: t, query: query, connect: connect, counts: map[string]int{}}
	ctx, stop := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() { f.follow(ctx, check) })
	t.Cleanup(func() {
		stop()
		following.Wait()
	})
	f.await(func() string {
		if f.Count("snapshot") > 0 || f.Failure() != nil {
			return ""
		}
		return "no snapshot"
	})
	return f
}

func (f *Follower) follow(ctx context.Context, check func([][]client.Value) error) {
	for lastID := ""; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		for event, err := range f.connect().Live(ctx, lastID, f.query) {
			if errs.KindOf(err) == errs.Unavailable || ctx.Err() != nil {
				break
			}
			if !f.take(event, err, check) {
				return
			}
			if event.ID != "" {
				lastID = event.ID
			}
		}
	}
}

func (f *Follower) take(event *client.Event, err error, check func([][]client.Value) error) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure = err; err != nil {
		return false
	}
	f.answer.Apply(event)
	if f.counts[event.Kind]++; event.Kind != "heartbeat" {
		f.last = event
	}
	if check != nil {
		f.failure = check(f.answer.Rows())
	}
	return f.failure == nil
}

// Count returns how many events of a kind there have been.
func (f *Follower) Count(kind string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.counts[kind]
}

// Last returns the latest snapshot or update.
func (f *Follower) Last() *client.Event {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.last
}

// Failure returns what ended the query, if anything has.
func (f *Follower) Failure() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failure
}

// Rows prints the answer.
func (f *Follower) Rows() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return fmt.Sprint(f.answer.Rows())
}

func (f *Follower) await(problem func() string) {
	f.t.Helper()
	for deadline, pause := time.Now().Add(patience), time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		if found := problem(); found == "" {
			return
		} else if time.Now().After(deadline) {
			f.t.Fatalf("%s: %.2000s", f.query.Query, found)
		}
		time.Sleep(pause)
	}
}

// AwaitFresh waits until the answer is what the query gives when it is run afresh, and told the same time.
func (f *Follower) AwaitFresh() {
	f.t.Helper()
	f.await(func() string {
		if err := f.Failure(); err != nil {
			f.t.Fatalf("%s: %v", f.query.Query, err)
		}
		settings := map[string]any{}
		maps.Copy(settings, f.query.Settings)
		f.mu.Lock()
		got := f.print(f.answer.Columns, f.answer.Rows())
		if f.answer.Now != "" {
			settings["sqlCurrentTimestamp"] = f.answer.Now
		}
		f.mu.Unlock()
		result, err := f.connect().Query(f.t.Context(), f.query.Query, settings)
		if err != nil {
			return err.Error()
		}
		defer result.Close()
		var rows [][]client.Value
		for row, err := range result.Rows() {
			if err != nil {
				return err.Error()
			}
			rows = append(rows, row)
		}
		if want := f.print(result.Columns, rows); got != want {
			return fmt.Sprintf("at %v got\n%.900s\nwant\n%.900s", settings, got, want)
		}
		return ""
	})
}

func (f *Follower) print(columns []client.Column, rows [][]client.Value) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = fmt.Sprint(row)
	}
	if !strings.Contains(f.query.Query, "ORDER BY") && f.query.Settings["dialect"] == nil {
		slices.Sort(lines)
	}
	return fmt.Sprint(columns, lines)
}
