package rewrite

import "github.com/ogham-db/ogham/internal/query/plan"

// ChooseProjections gives every scan of a plan the same choice.
func ChooseProjections(root plan.Node, choice plan.ProjectionChoice) plan.Node {
	if choice == (plan.ProjectionChoice{}) {
		return root
	}
	return bottomUp(func(node plan.Node) plan.Node {
		if scan, is := node.(*plan.Scan); is {
			chosen := *scan
			chosen.Projections = choice
			return &chosen
		}
		return node
	})(root)
}
