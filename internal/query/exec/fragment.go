package exec

import (
	"context"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Fragment is the piece of a plan that runs where a table's parts are: a chain of filters, projections, unnests
// and joins with small right sides above one scan. However the parts are divided, the outputs of all runs
// together serve for the whole.
type Fragment struct {
	// Root decides the output. An Aggregate gives its keys and the states of its measures. A Limit, with or
	// without a Sort, gives at least the rows that could make the cut, unsorted. Any other node gives its rows.
	Root plan.Node
	// Columns lists the positions of those of Root's columns that are wanted, unless it is an Aggregate.
	Columns []int
	// Broadcasts holds the right side of each join, from the top down.
	Broadcasts []vector.Batch
	Hints      []Hint
	// InOrder asks for batches in the order of their positions.
	InOrder  bool
	Profiled bool
	Caching  Caching
	Limits   Limits
}

// Hint says that only rows with certain values in one of the output's columns are of use.
type Hint struct {
	Column int
	// Values is one column that lists them or, if Range is set, holds the least and the greatest.
	Values vector.Batch
	Range  bool
}

// Push takes a batch of a fragment's output, and its position in the order of the table's rows.
type Push = func(a *vector.Arena, batch vector.Batch, position uint64) error

// Share is some of a table's parts.
type Share struct {
	Parts []Part
	// Numbers has each part's place among all of the table's, oldest first. They rise.
	Numbers []int
}

// steps lists the nodes from a fragment's root down to its scan, or nothing if the node is the root of none.
func steps(root plan.Node) (nodes []plan.Node) {
	node := root
	switch n := root.(type) {
	case *plan.Aggregate:
		nodes, node = append(nodes, n), n.Input
	case *plan.Limit:
		if n.Count <= 0 || n.Offset+n.Count < 0 {
			return nil
		}
		nodes, node = append(nodes, n), n.Input
		if sort, sorted := node.(*plan.Sort); sorted {
			nodes, node = append(nodes, sort), sort.Input
		}
	}
	for ; ; node = plan.Inputs(node)[0] {
		switch n := node.(type) {
		case *plan.Scan:
			return append(nodes, n)
		case *plan.Filter, *plan.Project, *plan.Unnest:
		case *plan.Join:
			if n.Kind == plan.RightJoin || n.Kind == plan.FullJoin {
				return nil
			}
		default:
			return nil
		}
		nodes = append(nodes, node)
	}
}

// Check fails unless Root is the root of a fragment that has such columns. The other methods rely on it.
func (f *Fragment) Check() error {
	if steps(f.Root) == nil || slices.ContainsFunc(f.Columns, func(at int) bool { return at < 0 || at >= len(f.Root.Columns()) }) {
		return errs.Invalid("the plan has no such fragment")
	}
	return nil
}

// Scan returns the fragment's scan.
func (f *Fragment) Scan() *plan.Scan {
	nodes := steps(f.Root)
	return nodes[len(nodes)-1].(*plan.Scan)
}

// Within bounds the times of the rows that the scan can use.
func (f *Fragment) Within() chrono.Interval {
	scan := f.Scan()
	if at := slices.IndexFunc(scan.Fields, isTime); at >= 0 {
		return eval.TimeBounds(scan.Filter, scan.Fields[at].Column)
	}
	return chrono.Eternity
}

// Joins lists the fragment's joins, from the top down.
func (f *Fragment) Joins() (joins []*plan.Join) {
	for _, node := range steps(f.Root) {
		if join, is := node.(*plan.Join); is {
			joins = append(joins, join)
		}
	}
	return joins
}

func (f *Fragment) wanted() []*expr.Column {
	all, wanted := f.Root.Columns(), make([]*expr.Column, len(f.Columns))
	for i, position := range f.Columns {
		wanted[i] = all[position]
	}
	return wanted
}

// Output gives the types of the output's columns.
func (f *Fragment) Output() []types.Type {
	node, aggregates := f.Root.(*plan.Aggregate)
	if !aggregates {
		return typesOf(f.wanted())
	}
	output := typesOf(valuesOf(node.Keys))
	for _, measure := range node.Measures {
		output = append(output, measure.Call.State...)
	}
	return output
}

// Dictionaries names, by their positions, the output's columns that are ids in one of the engine's lasting dictionaries.
func (f *Fragment) Dictionaries() map[int]string {
	names := map[int]string{}
	if node, aggregates := f.Root.(*plan.Aggregate); aggregates {
		for i, key := range node.Keys {
			if origin, stored := originOf(node.Input, key.Value); stored && key.Value.Type == types.String {
				names[i] = origin.table + "\x00" + origin.path
			}
		}
	}
	return names
}

// runnable returns the fragment's steps with the broadcasts in place, and with the scan replaced by leaf.
func (f *Fragment) runnable(leaf plan.Node) []plan.Node {
	nodes, broadcasts := steps(f.Root), f.Broadcasts
	nodes[len(nodes)-1] = leaf
	for i := len(nodes) - 2; i >= 0; i-- {
		inputs := []plan.Node{nodes[i+1]}
		if join, is := nodes[i].(*plan.Join); is {
			last := len(broadcasts) - 1
			inputs, broadcasts = append(inputs, &plan.Values{Output: join.Right.Columns(), Rows: broadcasts[last], From: join.Right}), broadcasts[:last]
		}
		nodes[i] = plan.WithInputs(nodes[i], inputs...)
	}
	return nodes
}

// RunFragment passes a fragment's output for some parts to emit, one batch at a time. If the fragment is
// profiled, it returns what each node did, from the root down.
func (e *Engine) RunFragment(ctx context.Context, f *Fragment, share Share, emit Push) ([]Step, error) {
	var oneAtATime sync.Mutex
	return e.runFragment(ctx, f, f.Scan(), share, func() sink {
		return func(a *vector.Arena, batch vector.Batch, position uint64) error {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			return emit(a, batch, position)
		}
	})
}

func (e *Engine) runFragment(ctx context.Context, f *Fragment, leaf plan.Node, share Share, open func() sink) (did []Step, err error) {
	nodes := f.runnable(leaf)
	r := e.begin(ctx, Query{Plan: nodes[0], Storage: fixedParts(share.Parts), Caching: f.Caching, Limits: f.Limits})
	defer r.cleanUp()
	defer RecoverInto(&err)
	r.job.Pace()
	defer r.job.Leave()
	if f.InOrder {
		r.workers = 1
	}
	if f.Profiled {
		r.query.Profile = Profile{}
		defer func() { did = r.query.Profile.steps(nodes) }()
	}
	op, err := r.partial(f, nodes[0])
	if err != nil {
		return nil, err
	}
	return nil, op.run(func() sink {
		push := open()
		return func(a *vector.Arena, batch vector.Batch, position uint64) error {
			if part := position >> positionBits; part < uint64(len(share.Numbers)) {
				position += (uint64(share.Numbers[part]) - part) << positionBits
			}
			return push(a, batch, position)
		}
	})
}

func (r *execution) partial(f *Fragment, root plan.Node) (operator, error) {
	switch root := root.(type) {
	case *plan.Aggregate:
		return r.aggregator(root, true)
	case *plan.Limit:
		input, keys := sortBelow(root)
		s, err := r.newSort(root, input, keys, f.wanted(), root.Offset+root.Count)
		return candidates{s}, err
	}
	wanted := f.wanted()
	op, err := r.compile(root, wanted)
	for _, h := range f.Hints {
		offerHint(op, h.Column, h.on(wanted[h.Column].Type))
	}
	return op, err
}

func sortBelow(limit *plan.Limit) (input plan.Node, keys []plan.SortKey) {
	if sort, sorted := limit.Input.(*plan.Sort); sorted {
		return sort.Input, sort.Keys
	}
	return limit.Input, nil
}

type fixedParts []Part

func (p fixedParts) Parts(context.Context, string, chrono.Interval) ([]Part, error) { return p, nil }

func (h Hint) on(of types.Type) *hint {
	values := make([]any, h.Values.Len)
	for row := range values {
		values[row] = h.Values.Columns[0].Value(row)
	}
	taken := &hint{column: expr.NewColumn("key", of)}
	if h.Range && len(values) == 2 {
		taken.condition.Store(expr.And(
			expr.Compare(expr.OpGreaterOrEqual, taken.column, expr.Literal(of, values[0])),
			expr.Compare(expr.OpLessOrEqual, taken.column, expr.Literal(of, values[1]))))
	} else {
		taken.condition.Store(expr.In(taken.column, values))
	}
	return taken
}

// portable returns a hint as it stands, if it is of a shape that joins give.
func (h *hint) portable(column int) (_ Hint, ok bool) {
	var values []any
	condition := h.condition.Load()
	switch {
	case condition == nil:
		return Hint{}, false
	case condition.Is(false):
	case condition.Op == expr.OpIn:
		values = condition.Value.([]any)
	case condition.Op == expr.OpEqual:
		values = []any{condition.Args[1].Value}
	case condition.Op == expr.OpAnd && len(condition.Args) == 2 &&
		condition.Args[0].Op == expr.OpGreaterOrEqual && condition.Args[1].Op == expr.OpLessOrEqual:
		values = []any{condition.Args[0].Args[1].Value, condition.Args[1].Args[1].Value}
	default:
		return Hint{}, false
	}
	listed := vector.Batch{Len: len(values), Columns: []*vector.Vector{vector.Of(h.column.Type, values...)}}
	return Hint{Column: column, Values: listed, Range: condition.Op == expr.OpAnd}, true
}
