// Package rewrite turns the plans of every front end into ones that the executor can run, and run quickly.
//
// A pass keeps the rows of a plan, and their order where it has one. It may remove an error, but does not add
// one by evaluating an expression for more rows, the keys of joins aside. Nodes find their inputs' columns by
// address, so a pass is free to reorder or add columns anywhere but at the root and under a Union; mapInputs and
// Apply restore those.
package rewrite

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
)

var passes = []struct {
	run func(plan.Node) plan.Node
	// repeats means that the pass may use a subtree many times.
	repeats bool
}{
	{run: dropSorts},
	{run: pruning{}.run}, // early, so that wide tables cost the other passes nothing
	{run: bottomUp(expandSets), repeats: true},
	{run: bottomUp(pushLimit)},
	{run: bottomUp(mergeProjects)},
	{run: bottomUp(filterBeforeSubqueries)},
	{run: bottomUp(decorrelate), repeats: true},
	{run: bottomUp(simplifyAggregate)},
	{run: bottomUp(expandDistinct), repeats: true},
	{run: pushFilters},
	{run: bottomUp(mergeProjects)},
	{run: bottomUp(readJSONLeaves)},
	{run: bottomUp(summariseWindows)},
	{run: pruning{narrows: true}.run},
	{run: bottomUp(pushLimit)},
	{run: bottomUp(mergeProjects)},
	{run: bottomUp(readFirstRows)},
	{run: bottomUp(pushToSources)}, // last, since no other pass knows that an external table can have inputs
}

// Apply returns a plan with the same columns and rows, and no correlated join, grouping set or distinct measure.
func Apply(ctx context.Context, node plan.Node) (plan.Node, error) {
	columns := node.Columns()
	for _, pass := range passes {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		changed := pass.run(node)
		if changed == node {
			continue
		}
		if pass.repeats && isTooLarge(changed) {
			return nil, errs.New(errs.ResourceLimit, "the query is too large to plan; use fewer grouping sets, distinct counts or correlated subqueries inside one another")
		}
		node = arranged(changed, columns)
	}
	return node, nil
}

// bottomUp makes a pass of a rule, which sees each node after its inputs.
func bottomUp(rule func(plan.Node) plan.Node) func(plan.Node) plan.Node {
	var pass func(plan.Node) plan.Node
	pass = func(node plan.Node) plan.Node { return rule(mapInputs(node, pass)) }
	return pass
}

// mapInputs is plan.MapInputs for a change that may reorder or add columns.
func mapInputs(node plan.Node, change func(plan.Node) plan.Node) plan.Node {
	if _, ok := node.(*plan.Union); ok {
		return plan.MapInputs(node, func(input plan.Node) plan.Node { return arranged(change(input), input.Columns()) })
	}
	return plan.MapInputs(node, change)
}

// arranged returns a relation of exactly some of a node's columns.
func arranged(node plan.Node, columns []*expr.Column) plan.Node {
	if slices.Equal(node.Columns(), columns) {
		return node
	}
	return &plan.Project{Input: node, Output: plan.Pass(columns)}
}

// The most that a plan may weigh with each repeated subtree written out, in terms of expressions.
const (
	maxWeight  = 1 << 22
	nodeWeight = 32
)

func isTooLarge(node plan.Node) bool {
	weights := map[plan.Node]int{}
	var weigh func(plan.Node) int
	weigh = func(node plan.Node) int {
		weight, known := weights[node]
		if known {
			return weight
		}
		weight = nodeWeight
		for _, e := range plan.Exprs(node) {
			weight += terms(e)
		}
		for _, input := range plan.Inputs(node) {
			weight = min(weight+weigh(input), maxWeight+1)
		}
		weights[node] = weight
		return weight
	}
	return weigh(node) > maxWeight
}
