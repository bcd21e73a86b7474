package upkeep

import (
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Part is the rows or groups that come of one scan.
type Part struct {
	Table string
	// Within is the bounds that the scan's filter set on the time. It may end before it starts.
	Within chrono.Interval
	// Kept is the place of what the part feeds, or -1.
	Kept int
	// Limit is how many of its leading rows can matter, or plan.NoLimit.
	Limit int64

	chain   plan.Node    // without the bounds
	time    *expr.Column // nil if there are no bounds
	groups  *plan.Aggregate
	columns []*expr.Column // of the rows, if there are no groups
	order   []plan.SortKey
}

// read takes the bounds on the time out of a chain, and has each of its steps pass the time on.
func (p *Part) read(chain plan.Node) {
	scan, _ := find[*plan.Scan](chain)
	p.Table, p.Within = scan.Table, chrono.Eternity
	unbounded, others := *scan, []*expr.Expr(nil)
	for _, condition := range expr.Conjuncts(scan.Filter) {
		if !p.takeBound(scan, condition) {
			others = append(others, condition)
		}
	}
	unbounded.Filter = conjunction(others...)
	p.chain = replaced(chain, func(node plan.Node) plan.Node {
		if project, is := node.(*plan.Project); is && p.time != nil && !slices.Contains(project.Columns(), p.time) && has[*plan.Scan](project) {
			return &plan.Project{Input: project.Input, Output: append(slices.Clip(project.Output), plan.Assignment{Column: p.time, Value: p.time})}
		} else if node == scan {
			return &unbounded
		}
		return node
	})
}

func conjunction(conditions ...*expr.Expr) *expr.Expr {
	if all := expr.And(conditions...); !all.Is(true) {
		return all
	}
	return nil
}

func (p *Part) takeBound(scan *plan.Scan, condition *expr.Expr) bool {
	if !condition.Op.IsComparison() || condition.Op == expr.OpNotEqual {
		return false
	}
	column := condition.Args[0].Untyped()
	millis, isLong := condition.Args[1].Value.(int64)
	if !isLong || !condition.Args[1].IsLiteral() || !slices.ContainsFunc(scan.Fields, func(f plan.Field) bool {
		return f.Column == column && slices.Equal(f.Path, []string{types.TimeColumn})
	}) {
		return false
	}
	millis = min(max(millis, chrono.Eternity.Start-1), chrono.Eternity.End)
	if p.time = column; !condition.Op.Holds(-1) {
		p.Within.Start = max(p.Within.Start, millis+types.FromBool(!condition.Op.Holds(0)))
	}
	if !condition.Op.Holds(1) {
		p.Within.End = min(p.Within.End, millis+types.FromBool(condition.Op.Holds(0)))
	}
	return true
}

// Groups reports whether the part gives groups rather than rows.
func (p *Part) Groups() bool { return p.groups != nil }

// NewestFirst reports whether the part's order begins with the time, descending.
func (p *Part) NewestFirst() bool {
	if len(p.order) == 0 || !p.order[0].Descending {
		return false
	}
	key := p.order[0].Value
	plan.Walk(p.chain, func(node plan.Node) bool {
		if project, is := node.(*plan.Project); is {
			if at := slices.Index(project.Columns(), key.Untyped()); at >= 0 {
				key = project.Output[at].Value
			}
		}
		return true
	})
	return key.Untyped() == p.time
}

// Reading says what to read of a part. It travels as JSON.
type Reading struct {
	Part int   `json:"part"`
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Panes, unless zero, gives groups their pane as a last key, and rows their time as a last column.
	Panes Panes `json:"panes,omitzero"`
	// Leading asks only for the rows within the part's limit.
	Leading bool `json:"leading,omitempty"`
}

// Plan cuts a plan, and returns the one that reads the part.
func (r Reading) Plan(root plan.Node) (plan.Node, error) {
	split, err := Cut(root)
	if err != nil {
		return nil, err
	}
	if r.Part < 0 || r.Part >= len(split.Parts) {
		return nil, errs.Invalid("the plan has no such part")
	}
	return split.Parts[r.Part].Plan(r), nil
}

// Plan returns the plan that reads the part. Groups are to be left unfinished.
func (p *Part) Plan(r Reading) plan.Node {
	rows := replaced(p.chain, func(node plan.Node) plan.Node {
		scan, is := node.(*plan.Scan)
		if !is || p.time == nil {
			return node
		}
		bounded, from, to := *scan, expr.True, expr.True
		if r.From > chrono.Eternity.Start {
			from = expr.Compare(expr.OpGreaterOrEqual, p.time, expr.Literal(p.time.Type, r.From))
		}
		if r.To < chrono.Eternity.End {
			to = expr.Compare(expr.OpLess, p.time, expr.Literal(p.time.Type, r.To))
		}
		bounded.Filter = conjunction(from, to, scan.Filter)
		return &bounded
	})
	timed := r.Panes.Step > 0 && p.time != nil
	if p.groups != nil {
		keys := slices.Clip(p.groups.Keys)
		if timed {
			keys = append(keys, plan.Assign("pane", r.Panes.of(p.time)))
		}
		return &plan.Aggregate{Input: rows, Keys: keys, Measures: p.groups.Measures}
	}
	if r.Leading {
		rows = p.leading(rows)
	}
	output := plan.Pass(p.columns)
	if timed {
		output = append(output, plan.Assign("time", p.time))
	} else if slices.Equal(rows.Columns(), p.columns) {
		return rows
	}
	return &plan.Project{Input: rows, Output: output}
}

func (p *Part) leading(rows plan.Node) plan.Node {
	if p.Limit == plan.NoLimit {
		return rows
	}
	return &plan.Limit{Input: &plan.Sort{Input: rows, Keys: p.order}, Count: p.Limit}
}

// Leading returns the plan that picks, among some of the part's output, the rows within its limit.
func (p *Part) Leading(rows vector.Batch) plan.Node {
	columns := slices.Clip(p.columns)
	if len(rows.Columns) > len(columns) {
		columns = append(columns, expr.NewColumn("time", types.Timestamp))
	}
	return p.leading(&plan.Values{Output: columns, Rows: rows})
}

// OnRows returns a part's plan with rows, which have the columns of its scan, in place of the table.
func OnRows(part plan.Node, rows vector.Batch) plan.Node {
	return replaced(part, func(node plan.Node) plan.Node {
		if scan, is := node.(*plan.Scan); is {
			return plan.Where(&plan.Values{Output: scan.Columns(), Rows: rows}, scan.Filter)
		}
		return node
	})
}

// ScanOf returns the scan of a part's plan.
func ScanOf(part plan.Node) *plan.Scan {
	scan, _ := find[*plan.Scan](part)
	return scan
}

// Panes cuts time wherever a moving bound can come to lie, so that each pane is wholly inside a window or outside it.
type Panes struct {
	Step int64 `json:"step"`
	// Phases are times at which panes start, as they also do every Step before and after.
	Phases [2]int64 `json:"phases"`
	// Floor is the start of a pane that also takes all earlier times.
	Floor int64 `json:"floor"`
}

// Start returns the start of a time's pane.
func (p Panes) Start(millis int64) int64 {
	start := p.Floor
	for _, phase := range p.Phases {
		start = max(start, millis-((millis-phase)%p.Step+p.Step)%p.Step)
	}
	return start
}

func (p Panes) of(time *expr.Column) *expr.Expr {
	kernel := &expr.Kernel{Monotonic: true, Run: func(_ *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		start, last := int64(0), int64(math.MinInt64)
		for row, millis := range args[0].Longs {
			if millis != last {
				start, last = p.Start(millis), millis
			}
			out.Longs[row] = start
		}
		return nil
	}}
	return expr.Call("PANE", types.Timestamp, kernel, time, expr.Long(p.Step), expr.Long(p.Phases[0]), expr.Long(p.Phases[1]), expr.Long(p.Floor))
}
