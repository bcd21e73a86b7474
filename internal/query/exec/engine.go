// Package exec runs plans. Operators push batches of vectors upwards on as many workers as the input is worth,
// keep their state for each worker, and merge it at the end, so that no lock is taken in a scan.
//
// Whatever an operator keeps is claimed from the memory budget; past that, it spills or fails.
package exec

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/rowset"
)

// Engine is what all queries of a process share.
type Engine struct {
	Budget *memory.Budget
	// SpillDir is where work that outgrows the budget goes.
	SpillDir string
	// Workers caps the goroutines of one operator; zero means one for each core.
	Workers int

	// dictionaries keeps, for text columns that are grouped by, ids that hold across segments.
	dictionaries memory.Shelf
	// partials keeps the groups of whole segments.
	partials memory.Shelf
}

// Storage is the snapshot of stored tables that one query reads.
type Storage interface {
	// Parts returns at least those parts of a table that have rows within the interval, oldest first.
	// They stay readable until the query is over. It may be called concurrently.
	Parts(ctx context.Context, table string, within chrono.Interval) ([]Part, error)
}

// Part is a segment, or some live rows, of a table.
type Part struct {
	Reader segment.Reader
	// Visible lists the times at which its rows still belong to the table; nil means all.
	Visible []chrono.Interval
	// Hidden lists rows that have been deleted or replaced. None of the sets is empty.
	Hidden []*rowset.Set
	// Name, unless empty, identifies the reader's rows for good.
	Name string
}

// Hide adds rows to those that are hidden.
func (p *Part) Hide(sets ...*rowset.Set) {
	for _, rows := range sets {
		if rows != nil {
			p.Hidden = append(p.Hidden, rows)
		}
	}
}

// Query is one run of a plan that has been through package rewrite.
type Query struct {
	Plan    plan.Node
	Storage Storage
	// Remote, unless nil, takes the place of Storage.
	Remote  Remote
	Caching Caching
	Limits  Limits
	// Profile, unless nil, is filled with what each node did.
	Profile Profile
	// Concurrent lets several workers call emit at once.
	Concurrent bool
	// Unfinished has an Aggregate at the root give its keys and the states of its measures, as a fragment's does.
	Unfinished bool
}

// Run passes the query's rows to emit, one batch at a time. A batch lasts only for the call, and so does what
// emit takes from the arena.
func (e *Engine) Run(ctx context.Context, q Query, emit func(*vector.Arena, vector.Batch) error) (err error) {
	r := e.begin(ctx, q)
	defer r.cleanUp()
	defer RecoverInto(&err)
	r.job.Pace()
	defer r.job.Leave()
	root, err := r.compileRoot()
	if err != nil {
		return err
	}
	return r.deliver(root, emit)
}

// deliveredBytes is about the most text in a batch of a result, which its taker will copy several times.
const deliveredBytes = 8 << 20

func (r *execution) deliver(root operator, emit func(*vector.Arena, vector.Batch) error) error {
	var oneAtATime sync.Mutex
	err := root.run(func() sink {
		return func(a *vector.Arena, batch vector.Batch, _ uint64) error {
			if r.job.Pace(); !r.query.Concurrent { // printing can cost more than all that came before
				oneAtATime.Lock()
				defer oneAtATime.Unlock()
			}
			for piece := range batch.Pieces(a, deliveredBytes) {
				if err := emit(a, piece); err != nil {
					return err
				}
			}
			return nil
		}
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (e *Engine) begin(ctx context.Context, q Query) *execution {
	return &execution{
		ctx: ctx, engine: e, query: q, workers: cmp.Or(e.Workers, runtime.GOMAXPROCS(0)), job: fair.From(ctx), allowance: e.AllowanceOf(ctx),
	}
}

// execution is the state of one query.
type execution struct {
	ctx       context.Context
	engine    *Engine
	query     Query
	workers   int
	job       *fair.Job
	allowance *Allowance
	scattering
	gathered, spilledBytes meter

	mutex    sync.Mutex
	cleanups []func()
}

// onEnd has cleanup run when the query is over, however it ends.
func (r *execution) onEnd(cleanup func()) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.cleanups = append(r.cleanups, cleanup)
}

func (r *execution) cleanUp() {
	for _, cleanup := range r.cleanups {
		cleanup()
	}
}

// hold returns a claim on the budget that ends with the query at the latest.
func (r *execution) hold() *memory.Hold {
	hold := r.allowance.Budget.Hold()
	r.onEnd(hold.Release)
	return hold
}
