package rewrite

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/plan"
)

// mergeProjects writes the values of a Project into the Project or Aggregate that reads them.
func mergeProjects(node plan.Node) plan.Node {
	var input plan.Node
	switch n := node.(type) {
	case *plan.Project:
		input = n.Input
	case *plan.Aggregate:
		input = n.Input
	}
	if inner, ok := input.(*plan.Project); ok {
		if values := substitutionOf(inner.Output); values.isCheap(1, plan.Exprs(node)...) {
			node = plan.WithInputs(plan.MapExprs(node, values.in), inner.Input)
		}
	}
	if project, ok := node.(*plan.Project); ok {
		return withoutIdentity(project)
	}
	return node
}

// withoutIdentity returns a Project's input if that is all that it gives.
func withoutIdentity(project *plan.Project) plan.Node {
	if !slices.ContainsFunc(project.Output, func(a plan.Assignment) bool { return a.Column != a.Value }) && slices.Equal(project.Columns(), project.Input.Columns()) {
		return project.Input
	}
	return project
}
