package connector

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

// watchdog ends a read whose source stays silent. The time that the query spends on the rows is not the source's.
type watchdog struct {
	timeout time.Duration
	timer   *time.Timer

	mutex   sync.Mutex
	busy    int   // how many workers are handing rows on
	refusal error // from whatever takes the rows
}

// watch runs work against a table's timeout, and names the table in whatever error is its source's.
func watch(ctx context.Context, table *metadata.ExternalTable, work func(context.Context, *watchdog) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w := &watchdog{timeout: time.Duration(table.TimeoutSeconds * float64(time.Second))}
	w.timer = time.AfterFunc(w.timeout, func() {
		cancel(errs.New(errs.Timeout, "it gave nothing for %v; the table's timeoutSeconds sets how long to wait", w.timeout))
	})
	defer w.timer.Stop()
	err := work(ctx, w)
	if err == nil || w.refusal != nil {
		return w.refusal
	}
	err = cmp.Or(context.Cause(ctx), err)
	return errs.New(errs.KindOf(err), "while reading the source of the table [%s]: %w", table.Name, err)
}

// around returns the reading with the clock stopped during each batch, and started afresh after it.
func (w *watchdog) around(reading plan.Reading) plan.Reading {
	open := reading.Open
	reading.Open = func() func(*vector.Arena, vector.Batch) error {
		push := open()
		return func(a *vector.Arena, batch vector.Batch) error {
			w.count(1, nil)
			err := push(a, batch)
			w.count(-1, err)
			return err
		}
	}
	return reading
}

func (w *watchdog) count(workers int, refusal error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.timer.Stop()
	if w.busy, w.refusal = w.busy+workers, cmp.Or(w.refusal, refusal); w.busy == 0 {
		w.timer.Reset(w.timeout)
	}
}
