package rewrite

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
)

// filterBeforeSubqueries moves the conditions that need no subquery beneath the subqueries' joins, so that the
// values with which those are correlated come from the filtered rows, and not from a cross product.
func filterBeforeSubqueries(node plan.Node) plan.Node {
	filter, ok := node.(*plan.Filter)
	if !ok {
		return node
	}
	join, ok := filter.Input.(*plan.Join)
	if !ok || !join.Correlated && join.Kind != plan.MarkJoin && join.Kind != plan.SingleJoin {
		return node
	}
	left := setOf(join.Left.Columns())
	below, above := split(conjuncts(filter.Condition), func(e *expr.Expr) *expr.Expr {
		return onlyIf(left.covers(e) && (join.Kind != plan.InnerJoin || !canFail(e)), e)
	})
	if len(below) == 0 {
		return node
	}
	return plan.Where(plan.WithInputs(join, filterBeforeSubqueries(plan.Where(join.Left, below...)), join.Right), above...)
}

// decorrelate turns a correlated join into a plain one.
func decorrelate(node plan.Node) plan.Node {
	original, ok := node.(*plan.Join)
	if !ok || !original.Correlated || isTooLarge(node) {
		return node
	}
	join := *original
	join.Correlated = false
	columns := plan.Correlation(join.Left, join.Right)
	c := correlation{setOf(columns)}
	if joined := c.joinTotals(join); joined != nil {
		return joined
	}
	if right, conditions, ok := c.pullUp(join.Right); ok {
		join.Right, join.Condition = right, allOf(append(conditions, join.Condition)...)
		return &join
	}
	d := domain{correlation: c, columns: columns, source: withoutAddedColumns(join.Left, c.outer)}
	right, copies := d.spread(join.Right)
	join.Right, join.Condition = right, expr.And(matching(columns, copies), join.Condition)
	return &join
}

// correlation is the columns of a join's left side to which its right side refers.
type correlation struct{ outer columnSet }

// reaches reports whether anything in a plan refers to the outer columns.
func (c correlation) reaches(node plan.Node) bool {
	return c.isUsedBy(node) || slices.ContainsFunc(plan.Inputs(node), c.reaches)
}

func (c correlation) isUsedBy(node plan.Node) bool {
	return slices.ContainsFunc(plan.Exprs(node), c.outer.touches)
}

// pullUp takes the conditions that refer to the outer columns out of a plan, if nothing else in it does,
// and they could as well be tested afterwards.
func (c correlation) pullUp(node plan.Node) (plan.Node, []*expr.Expr, bool) {
	if !c.reaches(node) {
		return node, nil, true
	}
	switch n := node.(type) {
	case *plan.Filter:
		input, pulled, ok := c.pullUp(n.Input)
		var kept []*expr.Expr
		for _, condition := range conjuncts(n.Condition) {
			if c.outer.touches(condition) || len(pulled) > 0 && canFail(condition) {
				pulled = append(pulled, condition)
			} else {
				kept = append(kept, condition)
			}
		}
		return plan.Where(input, kept...), pulled, ok
	case *plan.Project:
		if input, pulled, ok := c.pullThrough(n, n.Input); ok {
			output, own := slices.Clip(n.Output), setOf(n.Columns())
			available := setOf(input.Columns())
			for _, column := range expr.Columns(pulled...) {
				if available[column] && !own[column] {
					output = append(output, plan.Assignment{Column: column, Value: column})
				}
			}
			return &plan.Project{Input: input, Output: output}, pulled, true
		}
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			return c.pullThroughAggregate(n)
		}
	}
	return node, nil, false
}

// pullThrough is pullUp for the input of a node, which will then be evaluated for rows that match nothing.
func (c correlation) pullThrough(node, input plan.Node) (plan.Node, []*expr.Expr, bool) {
	if c.isUsedBy(node) || slices.ContainsFunc(plan.Exprs(node), canFail) {
		return input, nil, false
	}
	return c.pullUp(input)
}

// pullThroughAggregate also groups by the values that must equal outer ones.
func (c correlation) pullThroughAggregate(n *plan.Aggregate) (plan.Node, []*expr.Expr, bool) {
	input, pulled, ok := c.pullThrough(n, n.Input)
	if !ok {
		return n, nil, false
	}
	grouped := &plan.Aggregate{Input: input, Keys: slices.Clip(n.Keys), Measures: n.Measures}
	for i, condition := range pulled {
		key, ok := equalityAcross(condition, c.outer)
		if !ok || canFail(key.Right) {
			return n, nil, false
		}
		added := plan.Assign(key.Right.String(), key.Right)
		key.Right = added.Column
		grouped.Keys, pulled[i] = append(grouped.Keys, added), keyCondition(key)
	}
	return grouped, pulled, true
}

// joinTotals handles a scalar subquery that aggregates the rows which equal the outer one, by aggregating all
// such groups at once. It returns nil for any other join.
func (c correlation) joinTotals(join plan.Join) plan.Node {
	top, ok := join.Right.(*plan.Project)
	if !ok || join.Kind != plan.SingleJoin || join.Condition != nil || join.Keys != nil {
		return nil
	}
	totals, ok := top.Input.(*plan.Aggregate)
	if !ok || len(totals.Keys) > 0 {
		return nil
	}
	grouped, conditions, ok := c.pullThroughAggregate(totals)
	if !ok {
		return nil
	}
	values := substitution{}
	for _, m := range totals.Measures {
		values[m.Column] = orElse(m.Column, overNoRows(m))
	}
	output := make([]plan.Assignment, len(top.Output))
	for i, a := range top.Output {
		if a.Column == a.Value {
			return nil
		}
		output[i] = plan.Assignment{Column: a.Column, Value: values.in(a.Value)}
	}
	return plan.Extend(&plan.Join{Kind: plan.LeftJoin, Left: join.Left, Right: grouped, Condition: allOf(conditions...)}, output...)
}
