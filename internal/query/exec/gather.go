package exec

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
)

// maxBroadcastBytes is the largest right side of a join that is sent to the table's rows. Beyond it they come to the join.
const maxBroadcastBytes = 16 << 20

// Remote is the snapshot of a query whose tables have parts on other servers.
type Remote interface {
	// Scatter hands g each part that the fragment's scan can use, or its output, exactly once.
	// It returns when all its calls of g have.
	Scatter(ctx context.Context, f *Fragment, g *Gather) error
}

// scattering is what compiling has settled about the fragments of a query.
type scattering struct {
	broadcasts map[*plan.Join]*vector.Batch // nil for a right side that is too large
	// inOrder is set once a limit takes the first rows of something larger than a fragment.
	inOrder bool
}

// source is a node whose rows come from an operator.
type source struct {
	columns []*expr.Column
	op      operator
}

func (s *source) Columns() []*expr.Column { return s.columns }

// scattered returns the operator of a node that is the root of a fragment, and otherwise nil.
func (r *execution) scattered(node plan.Node, wanted []*expr.Column) (op operator, columns []*expr.Column, err error) {
	f, err := r.fragmentAt(node)
	if f == nil {
		if limit, is := node.(*plan.Limit); is && !hasOneWorker(limit.Input) {
			r.inOrder = true
		}
		return nil, nil, err
	}
	g := r.newGather(f, r.query.Remote)
	switch node := node.(type) {
	case *plan.Aggregate:
		m := r.aggregationOf(node)
		m.input = g
		return merging{m}, node.Columns(), nil
	case *plan.Limit:
		needed := slices.Clone(wanted)
		_, keys := sortBelow(node)
		for _, key := range keys {
			needed = append(needed, key.Value)
		}
		op, err = r.newLimit(limitOver(node, &source{g.want(expr.Columns(needed...)), g}), wanted)
		return op, wanted, err
	}
	f.InOrder = r.inOrder
	return g, g.want(wanted), nil
}

// fragmentAt runs the right sides of a fragment's joins, since only their sizes tell whether it is one.
func (r *execution) fragmentAt(node plan.Node) (*Fragment, error) {
	if steps(node) == nil {
		return nil, nil
	}
	f := &Fragment{Root: node, Profiled: r.query.Profile != nil, Caching: r.query.Caching, Limits: r.query.Limits}
	for _, join := range slices.Backward(f.Joins()) {
		rows, err := r.broadcast(join)
		if rows == nil {
			return nil, err
		}
		f.Broadcasts = slices.Insert(f.Broadcasts, 0, *rows)
	}
	return f, nil
}

var errTooLarge = errors.New("too large to broadcast")

func (r *execution) broadcast(join *plan.Join) (*vector.Batch, error) {
	if rows, tried := r.broadcasts[join]; tried {
		return rows, nil
	}
	if r.broadcasts == nil {
		r.broadcasts = map[*plan.Join]*vector.Batch{}
	}
	r.broadcasts[join] = nil
	right, err := r.compile(join.Right, join.Right.Columns())
	if err != nil {
		return nil, err
	}
	const leastRefusedBytes = 64 << 10
	var mutex sync.Mutex
	var buffer rowBuffer
	hold := r.hold()
	err = right.run(r.heldSide(func(_ *vector.Arena, batch vector.Batch, position uint64) error {
		mutex.Lock()
		defer mutex.Unlock()
		buffer.add(batch, position)
		if size := buffer.sizeBytes + int64(buffer.rows); size > maxBroadcastBytes || !hold.TryResize(3*size) && size > leastRefusedBytes {
			return errTooLarge
		}
		return nil
	}))
	if errors.Is(err, errTooLarge) {
		hold.Release()
		r.note(join.Right, "restarted=tooLargeToBroadcast")
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	buffer.arrange()
	r.broadcasts[join] = new(buffer.drain(typesOf(join.Right.Columns())))
	return r.broadcasts[join], nil
}

// Gather takes in a fragment's output, share by share. It is safe for concurrent use.
type Gather struct {
	*execution
	fragment *Fragment
	remote   Remote
	hints    map[*hint]int // to the position of its column

	lanes    []lane
	nextLane atomic.Uint32
	// Once the sinks have had enough, only batches before the last that they had can still matter.
	enough       atomic.Bool
	lastPosition atomic.Uint64
}

// lane is a sink that several shares take turns at.
type lane struct {
	sync.Mutex
	push sink
}

func (r *execution) newGather(f *Fragment, remote Remote) *Gather {
	lanes := r.workers
	if _, groups := f.Root.(*plan.Aggregate); groups {
		lanes = 1 // a second table would have to be merged in its turn
	}
	return &Gather{execution: r, fragment: f, remote: remote, lanes: make([]lane, lanes)}
}

func (g *Gather) want(columns []*expr.Column) []*expr.Column {
	all := g.fragment.Root.Columns()
	for _, column := range columns {
		g.fragment.Columns = append(g.fragment.Columns, slices.Index(all, column))
	}
	return columns
}

func (g *Gather) takeHint(position int, h *hint) {
	if g.hints == nil {
		g.hints = map[*hint]int{}
	}
	g.hints[h] = position
}

func (g *Gather) run(open func() sink) error {
	for h, column := range g.hints {
		if portable, ok := h.portable(column); ok {
			g.fragment.Hints = append(g.fragment.Hints, portable)
		}
	}
	for i := range g.lanes {
		g.lanes[i].push = open()
	}
	defer g.startProfile()()
	g.job.Leave()
	err := g.remote.Scatter(g.ctx, g.fragment, g)
	if g.job.Pace(); err == nil && g.enough.Load() {
		return errEnough
	}
	return err
}

// startProfile returns the function that ends it.
func (g *Gather) startProfile() func() {
	if !g.fragment.Profiled {
		return func() {}
	}
	start, scan, below := time.Now(), g.fragment.Scan(), steps(g.fragment.Root)[1:]
	below = slices.DeleteFunc(below, func(node plan.Node) bool { _, folded := node.(*plan.Sort); return folded })
	for _, node := range below {
		g.observe(node, nil)
	}
	g.record(scan, Step{Segments: scan.TableParts})
	return func() {
		for _, node := range below {
			g.query.Profile[node].elapsed.Add(int64(time.Since(start)))
		}
	}
}

// open returns a sink for one stream of batches, which stay in their order.
func (g *Gather) open() sink {
	l := &g.lanes[int(g.nextLane.Add(1))%len(g.lanes)]
	return func(a *vector.Arena, batch vector.Batch, position uint64) error {
		g.job.Pace()
		l.Lock()
		defer l.Unlock()
		for last := g.lastPosition.Load(); position > last; last = g.lastPosition.Load() {
			if g.enough.Load() {
				return errEnough
			}
			g.lastPosition.CompareAndSwap(last, position)
		}
		err := l.push(a, batch, position)
		if errors.Is(err, errEnough) {
			g.enough.Store(true)
			return nil
		}
		return err
	}
}

// Stream passes one share's batches to push, and returns what the fragment's nodes did there.
// It stops at push's first error, and returns it.
type Stream func(push Push) ([]Step, error)

// Take takes in the output of a share that ran elsewhere.
func (g *Gather) Take(output Stream) (err error) {
	defer RecoverInto(&err)
	defer g.job.Leave()
	return g.finish(g.allowance.heard(output(g.gathering(g.open()))))
}

// Scan runs the fragment on parts that are at hand.
func (g *Gather) Scan(ctx context.Context, share Share) error {
	return g.finish(g.engine.runFragment(ctx, g.fragment, g.fragment.Scan(), share, g.open))
}

// TakeColumns runs the fragment on all columns of its scan, as read elsewhere and not yet filtered.
func (g *Gather) TakeColumns(ctx context.Context, rows Stream) error {
	scan := g.fragment.Scan()
	read := &streamed{rows: func(push Push) ([]Step, error) { return g.allowance.heard(rows(g.gathering(push))) }}
	var leaf plan.Node = &source{scan.Columns(), read}
	if scan.Filter != nil {
		leaf = &plan.Filter{Input: leaf, Condition: scan.Filter}
	}
	did, err := g.engine.runFragment(ctx, g.fragment, leaf, Share{}, g.open)
	if len(did) > 0 && len(read.did) > 0 {
		read.did[0].Rows = did[len(did)-1].Rows
		did[len(did)-1] = read.did[0]
	}
	return g.finish(did, err)
}

type streamed struct {
	rows Stream
	did  []Step
}

func (s *streamed) run(open func() sink) (err error) {
	s.did, err = s.rows(open())
	return err
}

// Note adds a "name=value" to what the fragment's root reports.
func (g *Gather) Note(format string, args ...any) { g.note(g.fragment.Root, format, args...) }

func (g *Gather) finish(did []Step, err error) error {
	nodes := steps(g.fragment.Root)
	for i, step := range did[:min(len(did), len(nodes))] {
		if step.Segments = 0; i == 0 {
			step.Rows = 0 // those of the root are counted here
		}
		g.record(nodes[i], step)
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
