package rewrite

import (
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// domain decorrelates any plan, by evaluating it for all distinct values of the outer columns at once.
// The method is that of Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).
type domain struct {
	correlation
	columns []*expr.Column
	source  plan.Node // rows that have the columns
}

// withoutAddedColumns skips the joins of earlier subqueries, so that a row of subqueries does not double at each.
func withoutAddedColumns(node plan.Node, needed columnSet) plan.Node {
	var input plan.Node
	switch n := node.(type) {
	case *plan.Join:
		if n.Kind == plan.LeftJoin || n.Kind == plan.SingleJoin || n.Kind == plan.MarkJoin {
			input = n.Left
		}
	case *plan.Project:
		input = n.Input
	}
	if input == nil {
		return node
	}
	available := setOf(input.Columns())
	for column := range needed {
		if !available[column] {
			return node
		}
	}
	return withoutAddedColumns(input, needed)
}

// values returns the distinct outer values, in new columns.
func (d domain) values() (plan.Node, []*expr.Column) {
	distinct := &plan.Aggregate{Input: d.source}
	for _, column := range d.columns {
		distinct.Keys = append(distinct.Keys, plan.Assign(column.Name+"'", column))
	}
	return distinct, distinct.Columns()
}

// matching is true where two lists of columns hold the same values.
func matching(left, right []*expr.Column) *expr.Expr {
	conditions := make([]*expr.Expr, len(left))
	for i := range left {
		conditions[i] = keyCondition(plan.JoinKey{Left: left[i], Right: right[i], NullsEqual: true})
	}
	return expr.And(conditions...)
}

// spread returns a plan's rows for every outer value, and the columns that say which value each row is for.
func (d domain) spread(node plan.Node) (plan.Node, []*expr.Column) {
	if !d.reaches(node) {
		values, copies := d.values()
		return &plan.Join{Left: node, Right: values}, copies
	}
	switch n := node.(type) {
	case *plan.Join:
		return d.spreadJoin(n)
	case *plan.Union:
		return d.spreadUnion(n)
	}
	input, copies := d.spread(plan.Inputs(node)[0])
	node = d.reading(plan.WithInputs(node, input), copies)
	switch n := node.(type) { // a copy, which is ours to change
	case *plan.Project:
		n.Output = slices.Concat(n.Output, plan.Pass(copies))
	case *plan.Window:
		n.PartitionBy = slices.Concat(n.PartitionBy, copies)
	case *plan.Limit:
		return limitEach(n, copies), copies
	case *plan.Aggregate:
		if n.Keys = slices.Concat(n.Keys, plan.Pass(copies)); len(n.Keys) == len(copies) {
			return d.withEmptyGroups(n, copies)
		}
	}
	return node, copies
}

// reading returns a node that reads copies instead of the outer columns.
func (d domain) reading(node plan.Node, copies []*expr.Column) plan.Node {
	values := substitution{}
	for i, column := range d.columns {
		values[column] = copies[i]
	}
	return plan.MapExprs(node, values.in)
}

// withEmptyGroups gives an aggregate that had no keys its one row for the outer values that found no input.
func (d domain) withEmptyGroups(grouped *plan.Aggregate, keys []*expr.Column) (plan.Node, []*expr.Column) {
	values, copies := d.values()
	output := plan.Pass(copies)
	for i, m := range grouped.Measures {
		grouped.Measures[i].Column = renewed(m.Column)
		output = append(output, plan.Assignment{Column: m.Column, Value: orElse(grouped.Measures[i].Column, overNoRows(m))})
	}
	join := &plan.Join{Kind: plan.LeftJoin, Left: values, Right: grouped, Condition: matching(copies, keys)}
	return &plan.Project{Input: join, Output: output}, copies
}

func renewed(column *expr.Column) *expr.Column { return expr.NewColumn(column.Name, column.Type) }

// limitEach applies a limit to each partition of its input.
func limitEach(limit *plan.Limit, partitionBy []*expr.Column) plan.Node {
	number := expr.NewColumn("row", types.Long)
	window := &plan.Window{Input: limit.Input, PartitionBy: partitionBy, Calls: []plan.WindowCall{{Column: number, Function: plan.RowNumber}}}
	if sorted, ok := limit.Input.(*plan.Sort); ok {
		window.Input, window.OrderBy = sorted.Input, sorted.Keys
	}
	var conditions []*expr.Expr
	if limit.Offset > 0 {
		conditions = append(conditions, expr.Compare(expr.OpGreater, number, expr.Long(limit.Offset)))
	}
	if end := endOf(limit); end < math.MaxInt64 {
		conditions = append(conditions, expr.Compare(expr.OpLessOrEqual, number, expr.Long(end)))
	}
	return plan.Where(window, conditions...)
}

func (d domain) spreadUnion(n *plan.Union) (plan.Node, []*expr.Column) {
	_, copies := d.values()
	union := &plan.Union{Output: slices.Concat(n.Output, copies)}
	for _, input := range n.Inputs {
		spread, own := d.spread(input)
		union.Inputs = append(union.Inputs, arranged(spread, slices.Concat(input.Columns(), own)))
	}
	return union, copies
}

func (d domain) spreadJoin(n *plan.Join) (plan.Node, []*expr.Column) {
	join := *n
	var left, right []*expr.Column
	if n.Kind == plan.InnerJoin && !d.reaches(n.Left) && d.reaches(n.Right) {
		join.Right, right = d.spread(n.Right)
		return d.reading(&join, right), right
	}
	join.Left, left = d.spread(n.Left)
	if n.Kind != plan.RightJoin && n.Kind != plan.FullJoin && !d.reaches(n.Right) {
		return d.reading(&join, left), left
	}
	join.Right, right = d.spread(n.Right)
	join.Condition = expr.And(matching(left, right), n.Condition)
	joined := d.reading(&join, left)
	switch n.Kind {
	case plan.RightJoin:
		return joined, right
	case plan.FullJoin:
		either := make([]plan.Assignment, len(left))
		copies := make([]*expr.Column, len(left))
		for i := range left {
			either[i] = plan.Assign(left[i].Name, orElse(left[i], right[i]))
			copies[i] = either[i].Column
		}
		return plan.Extend(joined, either...), copies
	}
	return joined, left
}
