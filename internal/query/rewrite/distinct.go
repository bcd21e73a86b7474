package rewrite

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// expandDistinct computes distinct measures over an aggregate that removes repeats. Measures that need different
// rows are computed in branches of their own, which are then merged by their keys.
func expandDistinct(node plan.Node) plan.Node {
	n, ok := node.(*plan.Aggregate)
	if !ok || !slices.ContainsFunc(n.Measures, func(m plan.Measure) bool { return m.Distinct }) {
		return node
	}
	var branches [][]plan.Measure
	for _, m := range n.Measures {
		i := slices.IndexFunc(branches, func(branch []plan.Measure) bool { return readSameRows(branch[0], m) })
		if i < 0 {
			i, branches = len(branches), append(branches, nil)
		}
		branches[i] = append(branches[i], m)
	}
	if len(n.Keys) > 0 && !slices.ContainsFunc(n.Measures, func(m plan.Measure) bool { return !m.Distinct || m.Filter == nil }) {
		branches = append(branches, nil) // to keep the groups that every filter empties
	}
	if len(branches) == 1 {
		return aggregateBranch(n.Input, n.Keys, branches[0])
	}
	return mergeBranches(n, branches)
}

func readSameRows(a, b plan.Measure) bool {
	if !a.Distinct || !b.Distinct {
		return a.Distinct == b.Distinct
	}
	return expr.Equal(a.Filter, b.Filter) && slices.EqualFunc(a.Call.Args, b.Call.Args, expr.Equal) && a.CountsValues() == b.CountsValues()
}

// aggregateBranch computes measures of which readSameRows is true.
func aggregateBranch(input plan.Node, keys []plan.Assignment, measures []plan.Measure) plan.Node {
	if len(measures) == 0 || !measures[0].Distinct {
		return &plan.Aggregate{Input: input, Keys: keys, Measures: measures}
	}
	inner := simpleAggregate{&plan.Aggregate{Input: plan.Where(input, measures[0].Filter)}}
	outer := &plan.Aggregate{Input: inner.Aggregate}
	for _, key := range keys {
		outer.Keys = append(outer.Keys, plan.Assignment{Column: key.Column, Value: inner.key(plan.Assign(key.Column.Name, key.Value))})
	}
	args := slices.Clone(measures[0].Call.Args)
	for i, arg := range args {
		if arg.Type == types.MultiString && measures[0].CountsValues() {
			values := plan.GroupBy(inner.Input, []plan.Assignment{plan.GroupKey("value", arg)}, nil)
			inner.Input, arg = values.Input, values.Keys[0].Value
		}
		args[i] = inner.key(plan.Assign(arg.String(), arg))
	}
	if len(inner.Keys) == 0 { // all are constant, and no rows must give no group
		outer.Input = &plan.Limit{Input: inner.Input, Count: 1}
	}
	for _, m := range measures {
		outer.Measures = append(outer.Measures, plan.Measure{Column: m.Column, Call: m.Call.WithArgs(args)})
	}
	return outer
}

// mergeBranches unites the branches, each with nulls for the measures of the others, and picks what is not null.
func mergeBranches(n *plan.Aggregate, branches [][]plan.Measure) plan.Node {
	union := new(plan.Union)
	merged := &plan.Aggregate{Input: union}
	result := &plan.Project{Input: merged}
	for _, key := range n.Keys {
		column := renewed(key.Column)
		union.Output, merged.Keys = append(union.Output, column), append(merged.Keys, plan.Assignment{Column: column, Value: column})
		result.Output = append(result.Output, plan.Assignment{Column: key.Column, Value: column})
	}
	for _, m := range slices.Concat(branches...) {
		column, picked := renewed(m.Column), renewed(m.Column)
		pick, _ := aggregate.Find("ANY_VALUE").Bind(nil, column) // it takes any one argument
		union.Output, merged.Measures = append(union.Output, column), append(merged.Measures, plan.Measure{Column: picked, Call: pick})
		if m.Distinct && m.Filter != nil {
			picked = orElse(picked, overNoRows(m))
		}
		result.Output = append(result.Output, plan.Assignment{Column: m.Column, Value: picked})
	}
	position := len(n.Keys)
	for _, measures := range branches {
		keys, output := make([]plan.Assignment, len(n.Keys)), make([]plan.Assignment, len(union.Output))
		for i, column := range union.Output {
			output[i] = plan.Assign(column.Name, expr.Null(column.Type))
		}
		for i, key := range n.Keys {
			keys[i] = plan.Assign(key.Column.Name, key.Value)
			output[i].Value = keys[i].Column
		}
		for i := range measures {
			measures[i].Column = renewed(measures[i].Column)
			output[position].Value = measures[i].Column
			position++
		}
		union.Inputs = append(union.Inputs, &plan.Project{Input: aggregateBranch(n.Input, keys, measures), Output: output})
	}
	return result
}
