package rewrite

import (
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
)

// dropSorts removes the orders that nothing can see, and the sort keys that decide nothing.
func dropSorts(node plan.Node) plan.Node { return withOrder(node, true) }

func withOrder(node plan.Node, isSeen bool) plan.Node {
	switch n := node.(type) {
	case *plan.Sort:
		var keys []plan.SortKey
		for _, key := range n.Keys {
			if !key.Value.IsLiteral() && !slices.ContainsFunc(keys, func(earlier plan.SortKey) bool { return expr.Equal(earlier.Value, key.Value) }) {
				keys = append(keys, key)
			}
		}
		if totals, ok := n.Input.(*plan.Aggregate); !isSeen || len(keys) == 0 || ok && len(totals.Keys) == 0 && totals.Sets == nil {
			return withOrder(n.Input, isSeen)
		}
		return &plan.Sort{Input: withOrder(n.Input, false), Keys: keys}
	case *plan.Union:
		isSeen = isSeen && n.Ordered
		node = &plan.Union{Inputs: n.Inputs, Output: n.Output, Ordered: isSeen}
	case *plan.Limit:
		isSeen = true
	case *plan.Aggregate, *plan.Join, *plan.Window:
		isSeen = false
	}
	return plan.MapInputs(node, func(input plan.Node) plan.Node { return withOrder(input, isSeen) })
}

// pushLimit moves a Limit down to the Sort or Scan that it can cut short.
func pushLimit(node plan.Node) plan.Node {
	limit, ok := node.(*plan.Limit)
	if !ok {
		return node
	}
	switch input := limit.Input.(type) {
	case *plan.Project:
		return plan.WithInputs(input, pushLimit(plan.WithInputs(limit, input.Input)))
	case *plan.Limit:
		merged := &plan.Limit{Input: input.Input, Offset: cappedSum(input.Offset, limit.Offset), Count: limit.Count}
		if left := max(0, input.Count-limit.Offset); input.Count != plan.NoLimit && (limit.Count == plan.NoLimit || left < limit.Count) {
			merged.Count = left
		}
		return pushLimit(merged)
	case *plan.Union:
		if limit.Count != plan.NoLimit {
			return plan.WithInputs(limit, plan.MapInputs(input, func(branch plan.Node) plan.Node {
				return pushLimit(&plan.Limit{Input: branch, Count: endOf(limit)})
			}))
		}
	case *plan.Join:
		// So many pairs can be made of as many rows from each side.
		if limit.Count != plan.NoLimit && input.Kind == plan.InnerJoin && !input.Correlated && input.Condition == nil && len(input.Keys) == 0 {
			return plan.WithInputs(limit, plan.MapInputs(input, func(side plan.Node) plan.Node {
				return pushLimit(&plan.Limit{Input: side, Count: endOf(limit)})
			}))
		}
	}
	return node
}

// endOf returns the number of rows after which a limit reads no more.
func endOf(limit *plan.Limit) int64 {
	if limit.Count == plan.NoLimit {
		return math.MaxInt64
	}
	return cappedSum(limit.Offset, limit.Count)
}

func cappedSum(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }
