package metadata

import (
	"context"
	"database/sql"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/wait"
)

const (
	pollPeriod = 100 * time.Millisecond
	// probeTimeout is the silence after which the database counts as down.
	probeTimeout = 3 * time.Second
	// catchUpTimeout bounds a caller's wait for writes that are known to exist.
	catchUpTimeout = 15 * time.Second
)

// watch finds out how far other processes have written.
type watch struct {
	db      *sql.DB // its own connection, so that a probe never waits behind other work
	ctx     context.Context
	stop    func()
	polling sync.WaitGroup

	silent atomic.Bool  // the last probe timed out, so callers do not wait for the next
	begun  atomic.Int64 // counts probes
	clock  atomic.Pointer[clockReading]

	mu     sync.Mutex // held during a probe
	latest Sequence
	err    error
}

// Current returns a snapshot that shows every write which had returned, in any process, before the call.
// While the catalog is down, it promptly returns the last one seen.
func (c *Catalog) Current(ctx context.Context) *Snapshot {
	if c.watch != nil && !c.watch.silent.Load() {
		if latest, err := c.watch.probe(); err == nil {
			c.CatchUp(ctx, int64(latest))
		}
	}
	return c.Snapshot()
}

// Seen returns the number of the last write that this process has seen.
func (c *Catalog) Seen() int64 { return int64(c.Snapshot().Sequence) }

// CatchUp waits until this process has seen a write that another has, unless the catalog is down.
func (c *Catalog) CatchUp(ctx context.Context, seen int64) {
	if c.Seen() >= seen || c.watch == nil || c.watch.silent.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	for range postgresConnections + 1 { // after the database restarts, each pooled connection fails once
		if c.reach(ctx, Sequence(seen)) == nil {
			return
		}
	}
}

func (c *Catalog) startWatch(db *sql.DB) error {
	c.watch = &watch{db: db}
	c.watch.ctx, c.watch.stop = context.WithCancel(context.Background())
	if _, err := c.watch.probe(); err != nil {
		return unavailable(err)
	}
	if c.options.Now == nil {
		c.now = c.watch.now
	}
	c.watch.polling.Go(func() { c.poll(c.watch.ctx) })
	return nil
}

func (w *watch) close() {
	w.stop()
	w.polling.Wait()
	w.db.Close()
}

func (c *Catalog) poll(ctx context.Context) {
	for down := false; wait.For(ctx, pollPeriod); {
		seen := c.Snapshot().Sequence
		latest, err := c.watch.probe()
		if err == nil {
			if latest < seen {
				latest = seen + 1 // so that the refresh happens, and finds that the database has gone back
			}
			limited, cancel := context.WithTimeout(ctx, writeTimeout)
			err = c.reach(limited, latest)
			cancel()
		}
		if err != nil && !down && ctx.Err() == nil {
			slog.Warn("cannot follow the catalog; carrying on from its last commit", "error", err)
		} else if err == nil && down {
			slog.Info("following the catalog again")
		}
		down = err != nil
	}
}

// probe returns the last write as of some moment after the call began. Concurrent callers share a round trip.
func (w *watch) probe() (Sequence, error) {
	before := w.begun.Load()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.begun.Load() > before {
		return w.latest, w.err
	}
	w.begun.Add(1)
	ctx, cancel := context.WithTimeout(w.ctx, probeTimeout)
	defer cancel()
	for range 2 { // the connection may be from before a restart
		reading := clockReading{asked: time.Now()}
		if w.err = w.db.QueryRowContext(ctx, `SELECT sequence, clock_timestamp() FROM catalog`).Scan(&w.latest, &reading.said); w.err == nil {
			reading.answered = time.Now()
			w.clock.Store(&reading)
			break
		}
	}
	w.silent.Store(w.err != nil && ctx.Err() != nil)
	return w.latest, w.err
}
