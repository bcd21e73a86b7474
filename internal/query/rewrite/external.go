package rewrite

import "github.com/ogham-db/ogham/internal/query/plan"

// readFirstRows has a limit take the first rows of a file in order, so that it can stop there.
func readFirstRows(node plan.Node) plan.Node {
	if _, limits := node.(*plan.Limit); limits {
		return plan.MapInputs(node, inOrder)
	}
	return node
}

func inOrder(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.External:
		ordered := *n
		ordered.InOrder = true
		return &ordered
	case *plan.Project, *plan.Filter, *plan.Unnest:
		return plan.MapInputs(node, inOrder)
	}
	return node
}
