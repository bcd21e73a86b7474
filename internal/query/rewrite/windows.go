package rewrite

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// A window holds and sorts all of its rows. Where they come straight from a large table, it is far cheaper to read
// them twice: once to sum up each partition, and once to join every row with its partition's summary.

// summariseWindows does that for aggregates of whole partitions, and for ranks of which only the first are wanted.
func summariseWindows(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.Window:
		if canSummarise(n) && len(n.OrderBy) == 0 && !slices.ContainsFunc(n.Calls, seesLessThanPartition) {
			return joinedWithTotals(n)
		}
	case *plan.Filter:
		if window, ok := n.Input.(*plan.Window); ok && canSummarise(window) && len(window.OrderBy) > 0 && isScalar(window.OrderBy[0].Value) {
			if ranks := lastRankWanted(window, conjuncts(n.Condition)); ranks <= mostRanks {
				return plan.WithInputs(n, plan.WithInputs(window, contenders(window, ranks)))
			}
		}
	}
	return node
}

func canSummarise(window *plan.Window) bool {
	for node := window.Input; ; node = plan.Inputs(node)[0] {
		switch n := node.(type) {
		case *plan.Project:
		case *plan.Scan:
			return n.IsLarge() && !slices.ContainsFunc(window.PartitionBy, func(key *expr.Expr) bool { return !isScalar(key) })
		default:
			return false
		}
	}
}

func isScalar(e *expr.Expr) bool {
	return e.Type.Layout() != types.Lists && e.Type.Layout() != types.Objects
}

// seesLessThanPartition is for a window without an order, in which all rows of a partition are peers.
func seesLessThanPartition(call plan.WindowCall) bool {
	reachesEnd := func(bound plan.FrameBound) bool {
		return bound.Unbounded || bound.Offset == 0 && call.Frame.Unit != plan.RowsFrame
	}
	return call.Function != plan.WindowAggregate || call.Distinct || !reachesEnd(call.Frame.Start) || !reachesEnd(call.Frame.End)
}

func joinedWithTotals(window *plan.Window) plan.Node {
	totals := &plan.Aggregate{Input: window.Input, Keys: keysOf(window.PartitionBy)}
	for _, call := range window.Calls {
		totals.Measures = append(totals.Measures, plan.Measure{Column: call.Column, Call: call.Aggregate, Filter: call.Filter})
	}
	return arranged(besidePartition(window, totals), window.Columns())
}

func keysOf(values []*expr.Expr) (keys []plan.Assignment) {
	for _, value := range values {
		keys = append(keys, plan.Assign(value.String(), value))
	}
	return keys
}

// besidePartition adds to each row of a window's input its partition's summary, whose first columns are the keys, or nulls.
func besidePartition(window *plan.Window, summaries plan.Node) plan.Node {
	join := &plan.Join{Kind: plan.LeftJoin, Left: window.Input, Right: summaries}
	for i, key := range window.PartitionBy {
		join.Keys = append(join.Keys, plan.JoinKey{Left: key, Right: summaries.Columns()[i], NullsEqual: true})
	}
	return join
}

const mostRanks = 1000

// lastRankWanted returns the rank beyond which conditions keep no row, or more than mostRanks.
// Every call must be a rank, since others could see the rows that follow.
func lastRankWanted(window *plan.Window, conditions []*expr.Expr) int64 {
	const far = 1 << 62
	last := int64(mostRanks + 1)
	for _, call := range window.Calls {
		if call.Function != plan.RowNumber && call.Function != plan.Rank && call.Function != plan.DenseRank {
			return mostRanks + 1
		}
		for _, condition := range conditions {
			for condition.TestsConstants() && condition.Args[0] == call.Column && last > 1 && !condition.MayHoldBetween(last, int64(far)) {
				last--
			}
		}
	}
	return last
}

// contenders leaves out rows of a window's input that have at least so many different values ahead of them in the first key.
func contenders(window *plan.Window, ranks int64) plan.Node {
	key := window.OrderBy[0]
	best, worst, reaches := "MIN", "MAX", expr.OpLessOrEqual
	if key.Descending {
		best, worst, reaches = worst, best, expr.OpGreaterOrEqual
	}
	summaries := &plan.Aggregate{Input: window.Input, Keys: keysOf(window.PartitionBy)}
	bar, count := measureOf(best, key.Value), measureOf("COUNT", key.Value)
	worthwhile := expr.Compare(expr.OpGreater, count.Column, expr.Long(1))
	if ranks > 1 {
		// Values are dealt into as many heaps as there are ranks. The worst of the heaps' best is then a bar that enough values reach.
		heaps := &plan.Aggregate{Input: window.Input, Keys: append(summaries.Keys, plan.Assign("heap", heapOf(key.Value, ranks))), Measures: []plan.Measure{bar}}
		summaries = &plan.Aggregate{Input: heaps, Keys: keysOf(heaps.Columns()[:len(window.PartitionBy)])}
		bar, count = measureOf(worst, bar.Column), measureOf("COUNT", bar.Column)
		worthwhile = expr.Compare(expr.OpEqual, count.Column, expr.Long(ranks))
	}
	summaries.Measures = []plan.Measure{bar, count}
	contends := expr.Or(expr.Compare(reaches, key.Value, bar.Column), expr.IsNull(bar.Column), expr.And(expr.Bool(!key.NullsLast), expr.IsNull(key.Value)))
	return arranged(plan.Where(besidePartition(window, plan.Where(summaries, worthwhile)), contends), window.Input.Columns())
}

func measureOf(name string, value *expr.Expr) plan.Measure {
	call, _ := aggregate.Find(name).Bind(nil, value) // these take any scalar
	return plan.Measure{Column: expr.NewColumn(name, call.Type), Call: call}
}

// heapOf gives a value a number below a count, by chance but always the same.
func heapOf(value *expr.Expr, count int64) *expr.Expr {
	return expr.Call("HEAP", types.Long, &expr.Kernel{AnyForm: true, Run: func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		for row, hash := range vector.HashRows(a, out.Len, args[:1], 0) {
			out.Longs[row] = int64(uint32(hash)) * count >> 32
		}
		return nil
	}}, value, expr.Long(count))
}
