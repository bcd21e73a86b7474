package scatter

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
)

const (
	defaultPatience = 3 * heartbeat
	// coldPatience multiplies the patience where the other servers would first have to fetch the rows.
	coldPatience = 4
	// stragglerFactor is how many times slower than the slowest finished share a server may be.
	stragglerFactor = 4
	// suspicion is how long a server that failed or fell silent is asked last.
	suspicion = 3 * time.Second
)

// ErrUnserved says that none of the servers that could do a task can be had just now. That may soon change.
var ErrUnserved = errs.New(errs.Unavailable, "no server can read some of the table's rows")

// Task is an item and who can read it.
type Task struct {
	*Item
	Servers []string // their addresses, best first
	Warm    int      // how many of them have it ready
	Rows    int64
}

// race has tasks done exactly once, by whichever servers answer.
type race[Reply any] struct {
	client *Client
	// attempt asks one server, and calls heard at each sign of life. The context outlasts a reply that is used.
	attempt func(ctx context.Context, server string, tasks []Task, heard func()) (Reply, error)
	discard func(Reply)

	retries, hedges atomic.Int64
	pace            atomic.Int64 // picoseconds for each row, of the slowest share that has finished
}

// run passes replies that between them cover each task once to use, concurrently, and then discards them.
func (r *race[Reply]) run(ctx context.Context, tasks []Task, use func(context.Context, Reply) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return r.each(ctx, cancel, tasks, nil, func(replies []Reply) (err error) {
		for _, reply := range replies {
			if err == nil {
				err = use(ctx, reply)
			}
			r.discard(reply)
		}
		return err
	})
}

// each divides tasks among the best servers that are left, and hands each share's replies over. The first failure calls stop.
func (r *race[Reply]) each(ctx context.Context, stop func(), tasks []Task, tried []string, take func([]Reply) error) error {
	shares := r.client.divide(tasks, tried)
	if shares == nil {
		return ErrUnserved
	}
	var first atomic.Pointer[error]
	var group sync.WaitGroup
	left := len(shares)
	for server, share := range shares {
		do := func() {
			replies, err := r.share(ctx, server, share, append(slices.Clip(tried), server))
			if err == nil {
				err = take(replies)
			}
			if err != nil && first.CompareAndSwap(nil, &err) {
				stop()
			}
		}
		if left--; left > 0 {
			group.Go(do)
		} else {
			do()
		}
	}
	group.Wait()
	if err := first.Load(); err != nil {
		return *err
	}
	return nil
}

// elsewhere returns replies for all of the tasks, or for none.
func (r *race[Reply]) elsewhere(ctx context.Context, stop func(), tasks []Task, tried []string) (all []Reply, _ error) {
	var mutex sync.Mutex
	err := r.each(ctx, stop, tasks, tried, func(replies []Reply) error {
		mutex.Lock()
		defer mutex.Unlock()
		all = append(all, replies...)
		return nil
	})
	if err != nil {
		r.discardAll(all)
		return nil, err
	}
	return all, nil
}

func (r *race[Reply]) discardAll(replies []Reply) {
	for _, reply := range replies {
		r.discard(reply)
	}
}

// share asks a server and, if it fails or is slow, others. Whichever side is first to have everything wins.
func (r *race[Reply]) share(ctx context.Context, server string, tasks []Task, tried []string) ([]Reply, error) {
	ownCtx, stopOwn := context.WithCancel(ctx)
	othersCtx, stopOthers := context.WithCancel(ctx)
	var decided atomic.Bool
	others := sync.OnceValues(func() ([]Reply, error) {
		replies, err := r.elsewhere(othersCtx, stopOthers, tasks, tried)
		if err == nil && decided.Swap(true) {
			r.discardAll(replies)
		} else if err == nil {
			stopOwn()
		}
		return replies, err
	})
	w := &watch{started: time.Now()}
	stopWatching := r.hedge(w, server, tasks, tried, func() { _, _ = others() })
	reply, err := r.attempt(ownCtx, server, tasks, func() { w.heard.Store(int64(time.Since(w.started))) })
	stopWatching()
	switch {
	case err == nil && !decided.Swap(true):
		stopOthers()
		r.pace.Store(max(r.pace.Load(), int64(1000*float64(time.Since(w.started))/rowsOf(tasks)), 1))
		return []Reply{reply}, nil
	case err == nil:
		r.discard(reply)
		return others()
	case ctx.Err() == nil && (ownCtx.Err() != nil || othersMayDoBetter(err)):
	case !decided.Swap(true):
		stopOthers()
		return nil, err
	}
	if ownCtx.Err() == nil {
		r.retries.Add(1)
		r.client.suspect(server, err)
	}
	replies, othersErr := others()
	if errors.Is(othersErr, ErrUnserved) {
		if kind := errs.KindOf(err); kind != errs.Unavailable && kind != errs.Canceled {
			return nil, err
		}
		return nil, errs.New(errs.Unavailable, "%w: %w", ErrUnserved, err)
	}
	return replies, othersErr
}

func othersMayDoBetter(err error) bool {
	switch errs.KindOf(err) {
	case errs.Unavailable:
		return !errors.Is(err, serving.ErrStale)
	case errs.Overloaded, errs.Corrupt, errs.Canceled, errs.Internal:
		return errs.WaitOf(err) == 0 // a tenant's limit is the same everywhere
	}
	return false
}

func rowsOf(tasks []Task) (rows float64) {
	for _, task := range tasks {
		rows += float64(task.Rows)
	}
	return max(rows, 1)
}

// watch is the progress of one attempt.
type watch struct {
	started time.Time
	heard   atomic.Int64 // how long after that the server last gave a sign of life
}

// hedge calls start, in a goroutine of its own, if a server falls silent or lags far behind the others.
// A query that is merely long is not run twice.
func (r *race[Reply]) hedge(w *watch, server string, tasks []Task, tried []string, start func()) (stop func()) {
	if server == r.client.Self {
		return func() {}
	}
	patience := cmp.Or(r.client.Patience, defaultPatience)
	return every(patience/3, func() bool {
		elapsed := time.Since(w.started)
		silence := elapsed - time.Duration(w.heard.Load())
		expected := time.Duration(float64(r.pace.Load()) * rowsOf(tasks) / 1000)
		lags := expected > 0 && elapsed > 2*patience+stragglerFactor*expected
		if due := silence > coldPatience*patience || (silence > patience || lags) && warmElsewhere(tasks, tried); !due {
			return true
		}
		if r.client.divide(tasks, tried) != nil {
			if r.hedges.Add(1); silence > patience {
				r.client.suspects.Store(server, time.Now())
			}
			go start()
		}
		return false
	})
}

func warmElsewhere(tasks []Task, tried []string) bool {
	return !slices.ContainsFunc(tasks, func(task Task) bool {
		return !slices.ContainsFunc(task.Servers[:task.Warm], func(server string) bool { return !slices.Contains(tried, server) })
	})
}

func (c *Client) suspect(server string, err error) {
	if errs.KindOf(err) == errs.Unavailable && !errors.Is(err, serving.ErrNotHeld) {
		c.suspects.Store(server, time.Now())
	}
}

// divide gives each task to its best server that has not been tried. It returns nil if some task has none.
func (c *Client) divide(tasks []Task, tried []string) map[string][]Task {
	var avoided []string
	for server, since := range c.suspects.Range {
		if time.Since(since.(time.Time)) < suspicion {
			avoided = append(avoided, server.(string))
		} else {
			c.suspects.CompareAndDelete(server, since)
		}
	}
	shares := map[string][]Task{}
	for _, task := range tasks {
		at := slices.IndexFunc(task.Servers, func(server string) bool { return !slices.Contains(tried, server) && !slices.Contains(avoided, server) })
		if at < 0 {
			at = slices.IndexFunc(task.Servers, func(server string) bool { return !slices.Contains(tried, server) })
		}
		if at < 0 {
			return nil
		}
		shares[task.Servers[at]] = append(shares[task.Servers[at]], task)
	}
	return shares
}
