package exec

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
)

const (
	// firstSlices is how many slices there would be if all were as small as the first, which shows the speed.
	firstSlices = 64
	// scanPerMerge is how much longer than the latest interim answer the next slice takes at least.
	scanPerMerge = 10
	// maxKeptBytes is how much partial output ends the interim answers.
	maxKeptBytes = 64 << 20
)

// Pieces is the parts that a fragment's scan can use, newest first. A piece is a segment, or some live rows.
type Pieces struct {
	Rows []int64
	// Scatter is Remote.Scatter for the pieces in [from, to).
	Scatter func(ctx context.Context, f *Fragment, g *Gather, from, to int) error
}

// Watcher follows a query while it runs.
type Watcher struct {
	// Interval is about how often it hears. Zero means after every piece.
	Interval time.Duration
	// Rows takes a batch of an interim answer.
	Rows func(*vector.Arena, vector.Batch) error
	// Report tells the share of rows that have been read, and whether what Rows took since the last report is the
	// answer for them. It may be called while the exact answer is being emitted.
	Report func(done float64, answered bool) error
}

// RunProgressively is Run for a query whose rows are read in slices, newest first.
//
// Where all of its fragments aggregate or keep the top rows, their output for each slice is kept. An interim
// answer is the plan run on what has been kept, and the exact one adds the last slice, so no row is read twice.
func (e *Engine) RunProgressively(
	ctx context.Context, q Query, list func(context.Context, *Fragment) (Pieces, error), w Watcher, emit func(*vector.Arena, vector.Batch) error,
) error {
	p := &progression{engine: e, list: list, Watcher: w, started: time.Now(), hold: e.AllowanceOf(ctx).Budget.Hold(), readings: map[string]*reading{}}
	defer p.hold.Release()
	defer fair.From(ctx).Leave()
	defer func() { p.first.cleanUp() }()
	q.Remote = p
	p.query = q
	// A run without rows finds the fragments. Whatever fails on some of the rows is left for the last run to judge.
	if p.run(ctx, func(*vector.Arena, vector.Batch) error { return nil }) == nil {
		if err := p.giveInterims(ctx); err != nil {
			return err
		}
	}
	p.final = true
	return p.run(ctx, emit)
}

// progression is the Remote of each run of a progressive query.
type progression struct {
	Watcher
	engine  *Engine
	query   Query
	list    func(context.Context, *Fragment) (Pieces, error)
	started time.Time

	// Only the right sides of joins are read while a plan is compiled. They are read whole, and once.
	compiling  bool
	broadcasts map[*plan.Join]*vector.Batch
	first      *execution // holds their memory
	final      bool

	mutex               sync.Mutex
	readings            map[string]*reading
	rowsDone, rowsInAll int64
	scanTime, mergeTime time.Duration
	keptBytes           int64
	hold                *memory.Hold
}

// reading is how far a fragment has come.
type reading struct {
	Pieces
	fragment *Fragment
	next     int // the first piece that is not among those kept
	kept     []keptBatch
}

// keptBatch is encoded, since merging may take over the objects of a decoded one.
type keptBatch struct {
	data     []byte
	position uint64
}

var errNoInterims = errors.New("the query can have no more interim answers")

func (p *progression) run(ctx context.Context, emit func(*vector.Arena, vector.Batch) error) (err error) {
	r := p.engine.begin(ctx, p.query)
	if p.first == nil {
		p.first = r
	} else {
		defer r.cleanUp()
	}
	defer RecoverInto(&err)
	r.broadcasts, p.compiling = maps.Clone(p.broadcasts), true
	root, err := r.compile(p.query.Plan, p.query.Plan.Columns())
	if p.compiling = false; err != nil {
		return err
	}
	if r == p.first {
		p.broadcasts = maps.Clone(r.broadcasts)
	}
	return r.deliver(root, emit)
}

// Scatter implements Remote.
func (p *progression) Scatter(ctx context.Context, f *Fragment, g *Gather) error {
	if p.compiling || f.InOrder && p.final {
		pieces, err := p.list(ctx, f)
		if err != nil {
			return err
		}
		return pieces.Scatter(ctx, f, g, 0, len(pieces.Rows))
	}
	if !p.final && !p.canKeep(f) {
		return errNoInterims
	}
	r, err := p.readingOf(ctx, f)
	if err != nil {
		return err
	}
	if err := g.Take(r.replay); err != nil || !p.final {
		return err
	}
	for from := r.next; from < len(r.Rows); {
		rest := slice{r.Pieces, from, r.sliceEnd(from, p.nextShare())}
		if err := p.scan(rest, func() error { return rest.Scatter(ctx, f, g) }); err != nil {
			return err
		}
		if from = rest.to; from < len(r.Rows) && p.isSlow() {
			if err := p.report(false); err != nil {
				return err
			}
		}
	}
	return nil
}

// canKeep reports whether a fragment's output is likely to be small, and is the same in every run.
func (p *progression) canKeep(f *Fragment) bool {
	switch f.Root.(type) {
	case *plan.Aggregate, *plan.Limit:
		return len(f.Hints) == 0 && !slices.ContainsFunc(f.Joins(), func(join *plan.Join) bool { return p.broadcasts[join] == nil })
	}
	return false
}

func (p *progression) readingOf(ctx context.Context, f *Fragment) (*reading, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	key := fmt.Sprintf("%p %v", f.Root, f.Columns)
	if p.readings[key] == nil {
		pieces, err := p.list(ctx, f)
		if err != nil {
			return nil, err
		}
		p.readings[key], p.rowsInAll = &reading{Pieces: pieces, fragment: f}, p.rowsInAll+totalRows(pieces.Rows)
	}
	return p.readings[key], nil
}

func totalRows(counts []int64) (total int64) {
	for _, count := range counts {
		total += count
	}
	return total
}

func (p *progression) giveInterims(ctx context.Context) error {
	for p.keptBytes < maxKeptBytes {
		share := p.nextShare()
		isLast := true
		for _, r := range p.readings {
			isLast = isLast && r.sliceEnd(r.next, share) == len(r.Rows)
		}
		if isLast {
			return nil
		}
		for _, r := range p.readings {
			if err := p.keepSlice(ctx, r, r.sliceEnd(r.next, share)); errors.Is(err, errNoInterims) {
				return nil
			} else if err != nil {
				return err
			}
		}
		if !p.isSlow() {
			continue
		}
		began := time.Now()
		failure := p.run(ctx, p.Rows)
		p.mergeTime = time.Since(began)
		if err := p.report(failure == nil); err != nil {
			return err
		}
	}
	return nil
}

// nextShare returns how much of all rows the next slice should hold.
func (p *progression) nextShare() float64 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case p.Interval == 0:
		return 0
	case p.rowsDone == 0:
		return 1.0 / firstSlices
	}
	return p.done() * max(p.Interval, scanPerMerge*p.mergeTime).Seconds() / max(p.scanTime, time.Microsecond).Seconds()
}

func (p *progression) done() float64 { return min(float64(p.rowsDone)/float64(max(p.rowsInAll, 1)), 1) }

// isSlow reports whether the query has taken long enough for anything but its result to be worth sending.
func (p *progression) isSlow() bool { return time.Since(p.started) >= p.Interval/2 }

func (p *progression) report(answered bool) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.Report(p.done(), answered)
}

// sliceEnd returns the end of the fewest pieces that hold a share of the rows: at least one, while any is left.
func (r *reading) sliceEnd(from int, share float64) (to int) {
	wanted := share * float64(totalRows(r.Rows))
	for to = from; to < len(r.Rows) && (to == from || wanted > 0); to++ {
		wanted -= float64(r.Rows[to])
	}
	return to
}

// scan counts the time and the rows of a slice.
func (p *progression) scan(s slice, scatter func() error) error {
	began := time.Now()
	if err := scatter(); err != nil {
		return err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.scanTime, p.rowsDone = p.scanTime+time.Since(began), p.rowsDone+totalRows(s.Rows[s.from:s.to])
	return nil
}

// slice is a Remote of some pieces.
type slice struct {
	Pieces
	from, to int
}

func (s slice) Scatter(ctx context.Context, f *Fragment, g *Gather) error {
	return s.Pieces.Scatter(ctx, f, g, s.from, s.to)
}

// keepSlice keeps the output of the next pieces, all of it or none.
func (p *progression) keepSlice(ctx context.Context, r *reading, to int) error {
	if to == r.next {
		return nil
	}
	own, kept := p.engine.begin(ctx, p.query), r.kept
	defer own.cleanUp()
	keep := func(a *vector.Arena, batch vector.Batch, position uint64) error {
		data, err := batch.AppendBinary(a, nil)
		p.mutex.Lock()
		defer p.mutex.Unlock()
		if p.keptBytes += int64(cap(data)); err != nil || !p.hold.TryResize(p.keptBytes) {
			return errNoInterims
		}
		kept = append(kept, keptBatch{data, position})
		return nil
	}
	next := slice{r.Pieces, r.next, to}
	err := p.scan(next, func() error { return own.newGather(r.fragment, next).run(func() sink { return keep }) })
	if err == nil {
		r.kept, r.next = kept, to
	}
	return err
}

func (r *reading) replay(push Push) ([]Step, error) {
	a, columns := vector.NewArena(), r.fragment.Output()
	defer a.Release()
	for _, kept := range r.kept {
		a.Reset()
		batch, err := vector.DecodeBatch(a, kept.data, columns)
		if err == nil {
			err = push(a, batch, kept.position)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}
