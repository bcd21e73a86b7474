package exec

import (
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// compile returns an operator that gives expressions of the node's columns. Over a scan, they are evaluated
// inside it, where they need not read every block.
func (r *execution) compile(node plan.Node, outputs []*expr.Expr) (operator, error) {
	if scan, ok := node.(*plan.Scan); ok && r.query.Remote == nil {
		return r.observe(node, r.newScan(scan, outputs)), nil
	}
	op, columns, err := r.operatorFor(node, expr.Columns(outputs...))
	if err != nil {
		return nil, err
	}
	if op = r.observe(node, op); slices.Equal(columns, outputs) {
		return op, nil
	}
	return &project{input: op, columns: columns, outputs: outputs, program: eval.Compile(columns, outputs...)}, nil
}

// operatorFor returns an operator that gives at least the wanted ones of a node's columns, and lists what it gives.
func (r *execution) operatorFor(node plan.Node, wanted []*expr.Column) (op operator, columns []*expr.Column, err error) {
	if r.query.Remote != nil {
		if op, columns, err = r.scattered(node, wanted); op != nil || err != nil {
			return op, columns, err
		}
	}
	switch node := node.(type) {
	case *source:
		return node.op, node.columns, nil
	case *plan.Values:
		return &values{r, node.Rows}, node.Output, nil
	case *plan.External:
		op, err = r.newExternal(node, wanted)
		return op, wanted, err
	case *plan.Filter:
		return r.newFilter(node, wanted)
	case *plan.Project:
		op, err = r.compile(node.Input, pick(valuesOf(node.Output), node.Columns(), wanted))
		return op, wanted, err
	case *plan.Aggregate:
		op, err = r.aggregator(node, false)
		return op, node.Columns(), err
	case *plan.Sort:
		op, err = r.newSort(node, node.Input, node.Keys, wanted, plan.NoLimit)
		return op, wanted, err
	case *plan.Limit:
		op, err = r.newLimit(node, wanted)
		return op, wanted, err
	case *plan.Union:
		op, err = r.newUnion(node, wanted)
		return op, wanted, err
	case *plan.Unnest:
		return r.newUnnest(node, wanted)
	case *plan.Join:
		return r.newJoin(node, wanted)
	case *plan.Window:
		return r.newWindow(node, wanted, isShared(node))
	}
	return nil, nil, errs.New(errs.Internal, "cannot run a %T", node)
}

// pick returns, for each wanted column, the item at its position among the columns.
func pick(items []*expr.Expr, columns, wanted []*expr.Column) []*expr.Expr {
	itemOf := make(map[*expr.Column]*expr.Expr, len(columns))
	for i, column := range columns {
		itemOf[column] = items[i]
	}
	picked := make([]*expr.Expr, len(wanted))
	for i, column := range wanted {
		picked[i] = itemOf[column]
	}
	return picked
}

// among returns those of some columns that a node gives.
func among(columns []*expr.Column, node plan.Node) []*expr.Column {
	given := node.Columns()
	return slices.DeleteFunc(pick(given, given, columns), func(column *expr.Column) bool { return column == nil })
}

// outputList gathers the expressions that an operator asks of its input, each once.
type outputList []*expr.Expr

// positions returns where some expressions stand in the list, adding those that do not.
func (l *outputList) positions(exprs ...*expr.Expr) []int {
	positions := make([]int, len(exprs))
	for i, e := range exprs {
		if positions[i] = slices.IndexFunc(*l, func(listed *expr.Expr) bool { return expr.Equal(listed, e) }); positions[i] < 0 {
			positions[i], *l = len(*l), append(slices.Clip(*l), e)
		}
	}
	return positions
}

// flagPosition adds a column that is null where a condition is not true; without a condition it returns -1.
func (l *outputList) flagPosition(condition *expr.Expr) int {
	if condition == nil {
		return -1
	}
	return l.positions(expr.Case(condition, expr.True, expr.Null(types.Boolean)))[0]
}

func columnsAt(a *vector.Arena, batch vector.Batch, positions []int) vector.Batch {
	columns := a.Vectors(len(positions))
	for i, position := range positions {
		columns[i] = batch.Columns[position]
	}
	return vector.Batch{Len: batch.Len, Columns: columns}
}

func valuesOf(assignments []plan.Assignment) []*expr.Expr {
	values := make([]*expr.Expr, len(assignments))
	for i, assignment := range assignments {
		values[i] = assignment.Value
	}
	return values
}

func typesOf(exprs []*expr.Expr) []types.Type {
	of := make([]types.Type, len(exprs))
	for i, e := range exprs {
		of[i] = e.Type
	}
	return of
}
