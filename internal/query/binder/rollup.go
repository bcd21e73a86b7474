package binder

import (
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// Rollup describes rows that are the groups of an aggregation, with all of its keys.
type Rollup struct {
	Granularity chrono.Granularity
	// Measures has the aggregate behind each column that is not a key.
	Measures map[string]*aggregate.Call
}

// keepSketches makes the columns of a plan that are measures hold what can be aggregated further.
func keepSketches(root plan.Node) plan.Node {
	kept := map[*expr.Column]*expr.Column{} // from a column to its unfinished twin
	var visit func(plan.Node) plan.Node
	visit = func(node plan.Node) plan.Node {
		switch n := node.(type) {
		case *plan.Aggregate:
			grouped := *n
			for _, m := range n.Measures {
				if call := aggregate.Unfinished(m.Call); call != m.Call {
					kept[m.Column] = expr.NewColumn(m.Column.Name, call.Type)
					m.Column, m.Call = kept[m.Column], call
					grouped.Measures = append(slices.Clip(grouped.Measures), m)
				}
			}
			return &grouped
		case *plan.Project:
			project := &plan.Project{Input: visit(n.Input), Output: slices.Clip(n.Output)}
			for _, a := range n.Output {
				if twin := kept[a.Value]; twin != nil {
					added := plan.Assign(a.Column.Name, twin)
					if a.Column == a.Value {
						added.Column = twin
					}
					kept[a.Column], project.Output = added.Column, append(project.Output, added)
				}
			}
			return project
		case *plan.Filter, *plan.Sort, *plan.Limit:
			return plan.MapInputs(node, visit)
		}
		return node
	}
	result := &plan.Project{Input: visit(root), Output: plan.Pass(root.Columns())}
	for i, a := range result.Output {
		if twin := kept[a.Column]; twin != nil {
			result.Output[i] = plan.Assign(a.Column.Name, twin)
		}
	}
	return result
}

// rollupOf returns nil unless each column is a key or a measure of one aggregation, and no key is left out.
func rollupOf(root plan.Node) *Rollup {
	columns := root.Columns()
	values := slices.Clone(columns)
	for node := root; ; node = plan.Inputs(node)[0] {
		switch n := node.(type) {
		case *plan.Project:
			for i, value := range values {
				at := slices.Index(n.Columns(), value)
				if at < 0 {
					return nil
				}
				values[i] = n.Output[at].Value.Untyped()
			}
		case *plan.Filter, *plan.Sort, *plan.Limit:
		case *plan.Aggregate:
			return describeGroups(n, columns, values)
		default:
			return nil
		}
	}
}

func describeGroups(node *plan.Aggregate, columns, values []*expr.Expr) *Rollup {
	if node.Sets != nil || slices.ContainsFunc(node.Keys, func(key plan.Assignment) bool { return !slices.Contains(values, key.Column) }) {
		return nil
	}
	rollup := &Rollup{Granularity: chrono.None, Measures: map[string]*aggregate.Call{}}
	for i, value := range values {
		at := slices.Index(node.Columns(), value)
		isTime := columns[i].Name == types.TimeColumn
		switch {
		case at < 0 || at >= len(node.Keys) && (isTime || node.Measures[at-len(node.Keys)].Distinct):
			return nil
		case at >= len(node.Keys):
			rollup.Measures[columns[i].Name] = node.Measures[at-len(node.Keys)].Call
		case isTime:
			rollup.Granularity, _ = flooring(node.Keys[at].Value.Untyped())
		}
	}
	return rollup
}
