package rewrite

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
)

// expandSets turns grouping sets into a union of plain aggregates.
func expandSets(node plan.Node) plan.Node {
	n, ok := node.(*plan.Aggregate)
	if !ok || n.Sets == nil {
		return node
	}
	union := &plan.Union{Output: n.Columns()}
	for position, set := range n.Sets {
		grouped := &plan.Aggregate{Input: n.Input}
		branch := &plan.Project{Input: grouped}
		for i, key := range n.Keys {
			value := expr.Null(key.Column.Type)
			if slices.Contains(set, i) {
				value = renewed(key.Column)
				grouped.Keys = append(grouped.Keys, plan.Assignment{Column: value, Value: key.Value})
			}
			branch.Output = append(branch.Output, plan.Assign(key.Column.Name, value))
		}
		for _, m := range n.Measures {
			m.Column = renewed(m.Column)
			grouped.Measures, branch.Output = append(grouped.Measures, m), append(branch.Output, plan.Assign(m.Column.Name, m.Column))
		}
		if n.SetColumn != nil {
			branch.Output = append(branch.Output, plan.Assign(n.SetColumn.Name, expr.Long(int64(position))))
		}
		union.Inputs = append(union.Inputs, branch)
	}
	return union
}
