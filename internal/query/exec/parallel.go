package exec

import (
	"context"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/vector"
)

// pieceWork does one piece of a job. The arena is the worker's own; it must reset it between batches.
type pieceWork func(a *vector.Arena, piece int) error

// share hands out pieces 0 to pieces-1, in order, to at most the given number of workers, and returns the first
// error. It calls start once for each worker, on the calling goroutine, before any work.
//
// A piece should take about a millisecond. Between pieces a worker waits for its tenant's turn at the cores, gives
// way to other queries, and notices that its own has failed or been cancelled.
func (r *execution) share(workers, pieces int, start func() pieceWork) error {
	const briefJobPieces = 64
	if pieces <= briefJobPieces && int(activeJobs.Load()) >= r.workers && !r.job.IsFavored() {
		workers = 1 // every core is busy, so more would only add merging
	}
	works := make([]pieceWork, max(1, min(workers, pieces)))
	for i := range works {
		works[i] = start()
	}
	var next atomic.Int64
	var failure atomic.Pointer[error]
	loop := func(work pieceWork) (err error) {
		defer RecoverInto(&err)
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // a mapped file may be cut short
		a := vector.NewArena()
		defer a.Release()
		for failure.Load() == nil {
			piece := int(next.Add(1) - 1)
			if piece >= pieces {
				break
			}
			if err := r.interrupted(); err != nil {
				return err
			}
			a.Reset()
			if err := work(a, piece); err != nil {
				return err
			}
			if activeJobs.Load() > 1 && !r.job.IsFavored() {
				runtime.Gosched()
			}
		}
		return nil
	}
	activeJobs.Add(1)
	defer activeJobs.Add(-1)
	r.job.Together(len(works), func(worker int) {
		if err := loop(works[worker]); err != nil {
			failure.CompareAndSwap(nil, &err)
		}
	})
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// activeJobs counts the calls of share under way in the process.
var activeJobs atomic.Int32

// interrupted waits for the query's turn at a core, and returns why it should stop, if it should.
// Any loop that may run long must ask.
func (r *execution) interrupted() error {
	if r.job.Pace(); r.ctx.Err() == nil {
		return nil
	}
	return context.Cause(r.ctx)
}

// RecoverInto makes a bug or a damaged file fail one query rather than the process.
func RecoverInto(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	if known, ok := cause.(error); ok && errs.KindOf(known) != errs.Internal {
		*err = known
		return
	}
	slog.Error("a query panicked", "cause", cause, "stack", string(debug.Stack()))
	*err = errs.New(errs.Internal, "the query failed unexpectedly (the server's log has details): %v", cause)
}
