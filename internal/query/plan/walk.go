package plan

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
)

// Inputs returns the relations that a node reads. The caller must not change the list.
func Inputs(node Node) []Node {
	switch n := node.(type) {
	case *Filter:
		return []Node{n.Input}
	case *Project:
		return []Node{n.Input}
	case *Aggregate:
		return []Node{n.Input}
	case *Sort:
		return []Node{n.Input}
	case *Limit:
		return []Node{n.Input}
	case *Unnest:
		return []Node{n.Input}
	case *Window:
		return []Node{n.Input}
	case *Join:
		return []Node{n.Left, n.Right}
	case *Union:
		return n.Inputs
	case *External:
		if n.Keys != nil {
			return []Node{n.Keys.Sample, n.Keys.All}
		}
	}
	return nil
}

// WithInputs returns the same operation on other inputs, or node itself if they are its own.
func WithInputs(node Node, inputs ...Node) Node {
	if slices.Equal(inputs, Inputs(node)) {
		return node
	}
	switch n := node.(type) {
	case *Filter:
		return edited(n, func(n *Filter) { n.Input = inputs[0] })
	case *Project:
		return edited(n, func(n *Project) { n.Input = inputs[0] })
	case *Aggregate:
		return edited(n, func(n *Aggregate) { n.Input = inputs[0] })
	case *Sort:
		return edited(n, func(n *Sort) { n.Input = inputs[0] })
	case *Limit:
		return edited(n, func(n *Limit) { n.Input = inputs[0] })
	case *Unnest:
		return edited(n, func(n *Unnest) { n.Input = inputs[0] })
	case *Window:
		return edited(n, func(n *Window) { n.Input = inputs[0] })
	case *Join:
		return edited(n, func(n *Join) { n.Left, n.Right = inputs[0], inputs[1] })
	case *Union:
		return edited(n, func(n *Union) { n.Inputs = slices.Clone(inputs) })
	case *External:
		keys := edited(n.Keys, func(k *KeySource) { k.Sample, k.All = inputs[0], inputs[1] })
		return edited(n, func(n *External) { n.Keys = keys })
	}
	return node
}

// MapInputs returns the same operation on what change makes of each input.
func MapInputs(node Node, change func(Node) Node) Node {
	return WithInputs(node, mapped(Inputs(node), change)...)
}

// Walk calls visit for a node and then, if that returned true, walks its inputs.
func Walk(node Node, visit func(Node) bool) {
	if visit(node) {
		for _, input := range Inputs(node) {
			Walk(input, visit)
		}
	}
}

// Exprs returns the expressions that a node itself evaluates.
func Exprs(node Node) []*expr.Expr {
	var exprs []*expr.Expr
	MapExprs(node, func(e *expr.Expr) *expr.Expr {
		exprs = append(exprs, e)
		return e
	})
	return exprs
}

// MapExprs returns a node with the same inputs and columns, in which change has replaced each expression by
// one of the same type.
func MapExprs(node Node, change func(*expr.Expr) *expr.Expr) Node {
	m := exprMapper(change)
	switch n := node.(type) {
	case *Scan:
		return edited(n, func(n *Scan) { n.Filter = m.optional(n.Filter) })
	case *Filter:
		return edited(n, func(n *Filter) { n.Condition = m(n.Condition) })
	case *Project:
		return edited(n, func(n *Project) { n.Output = mapped(n.Output, m.assignment) })
	case *Aggregate:
		return edited(n, func(n *Aggregate) { n.Keys, n.Measures = mapped(n.Keys, m.assignment), mapped(n.Measures, m.measure) })
	case *Sort:
		return edited(n, func(n *Sort) { n.Keys = mapped(n.Keys, m.sortKey) })
	case *Unnest:
		return edited(n, func(n *Unnest) { n.List = m(n.List) })
	case *Window:
		return edited(n, func(n *Window) {
			n.PartitionBy, n.OrderBy, n.Calls = mapped(n.PartitionBy, m), mapped(n.OrderBy, m.sortKey), mapped(n.Calls, m.windowCall)
		})
	case *Join:
		return edited(n, func(n *Join) {
			n.Keys, n.Condition = mapped(n.Keys, m.joinKey), m.optional(n.Condition)
			if n.Member != nil {
				n.Member = new(m.joinKey(*n.Member))
			}
		})
	}
	return node
}

type exprMapper func(*expr.Expr) *expr.Expr

func (m exprMapper) optional(e *expr.Expr) *expr.Expr {
	if e == nil {
		return nil
	}
	return m(e)
}

func (m exprMapper) assignment(a Assignment) Assignment {
	a.Value = m(a.Value)
	return a
}

func (m exprMapper) sortKey(key SortKey) SortKey {
	key.Value = m(key.Value)
	return key
}

func (m exprMapper) joinKey(key JoinKey) JoinKey {
	key.Left, key.Right = m(key.Left), m(key.Right)
	return key
}

func (m exprMapper) call(call *aggregate.Call) *aggregate.Call {
	if call == nil {
		return nil
	}
	if args := mapped(call.Args, m); !slices.Equal(args, call.Args) {
		return call.WithArgs(args)
	}
	return call
}

func (m exprMapper) measure(measure Measure) Measure {
	measure.Call, measure.Filter = m.call(measure.Call), m.optional(measure.Filter)
	return measure
}

func (m exprMapper) windowCall(call WindowCall) WindowCall {
	call.Args, call.Aggregate, call.Filter = mapped(call.Args, m), m.call(call.Aggregate), m.optional(call.Filter)
	return call
}

func edited[T any](node *T, edit func(*T)) *T {
	changed := *node
	edit(&changed)
	return &changed
}

func mapped[T any](items []T, change func(T) T) []T {
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = change(item)
	}
	return items
}

// Free returns the columns that a plan uses but does not make: those of the rows that it is correlated with.
func Free(node Node) []*expr.Column {
	var exprs []*expr.Expr
	made := map[*expr.Column]bool{}
	Walk(node, func(n Node) bool {
		exprs = append(exprs, Exprs(n)...)
		switch n := n.(type) {
		case *Project:
			for _, a := range n.Output {
				made[a.Column] = made[a.Column] || a.Column != a.Value
			}
		case *Aggregate:
			for i, column := range n.Columns() {
				made[column] = made[column] || i >= len(n.Keys) || column != n.Keys[i].Value
			}
		case *Join:
			made[n.Mark] = true
		case *Unnest:
			made[n.Element], made[n.Ordinal] = true, true
		case *Window:
			for _, call := range n.Calls {
				made[call.Column] = true
			}
		case *Scan, *Values, *External, *Union:
			for _, column := range n.Columns() {
				made[column] = true
			}
		}
		return true
	})
	return slices.DeleteFunc(expr.Columns(exprs...), func(column *expr.Column) bool { return made[column] })
}

// Correlation returns the columns of left that right refers to.
func Correlation(left, right Node) []*expr.Column {
	free := Free(right)
	if len(free) == 0 {
		return nil
	}
	columns := left.Columns()
	return slices.DeleteFunc(free, func(column *expr.Column) bool { return !slices.Contains(columns, column) })
}
