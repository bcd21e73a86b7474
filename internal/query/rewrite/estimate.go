package rewrite

import (
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
)

// Guesses, for want of statistics, at the share of rows that remain.
const (
	equalityShare = 0.05
	testShare     = 0.4
	groupShare    = 0.1
)

// externalRows is a guess at the size of a file: less than a large table, and too much to hold for no reason.
const externalRows = 1_000_000

// weightOf returns the rows that external ones count as. A table's count for less, since holding them lets the stored
// side of a join stay encoded and on its own servers, and what a filter leaves of that side is only a guess.
func weightOf(n *plan.External) float64 {
	const discount = 16
	if n.Table == "" {
		return externalRows
	}
	return max(float64(n.Rows)/discount, float64(min(n.Rows, smallSide)), 1)
}

// smallSide is a number of rows that is cheap to hold, whatever is streamed past it.
const smallSide = 1000

// isWorthSwapping reports whether a join should hold its left side in memory instead of its right.
func isWorthSwapping(leftRows, rightRows float64) bool { return rightRows > max(leftRows, smallSide) }

func estimateRows(node plan.Node) float64 {
	switch n := node.(type) {
	case *plan.Scan:
		return max(1, float64(n.TableRows)*share(n.Filter))
	case *plan.Values:
		return max(1, float64(n.Rows.Len))
	case *plan.External:
		return weightOf(n)
	case *plan.Join:
		left := estimateRows(n.Left)
		switch {
		case n.Kind == plan.SemiJoin || n.Kind == plan.AntiJoin:
			return left * testShare
		case n.Kind >= plan.SingleJoin:
			return left
		case len(n.Keys) == 0:
			return left * estimateRows(n.Right) * share(n.Condition)
		}
		return max(left, estimateRows(n.Right))
	}
	rows := 0.0
	for _, input := range plan.Inputs(node) {
		rows += estimateRows(input)
	}
	switch n := node.(type) {
	case *plan.Filter:
		rows *= share(n.Condition)
	case *plan.Aggregate:
		if rows *= groupShare; len(n.Keys) == 0 {
			return 1
		}
	case *plan.Limit:
		if n.Count != plan.NoLimit {
			rows = min(rows, float64(n.Count))
		}
	}
	return max(1, rows)
}

// share guesses the share of rows that meet a condition, which may be nil.
func share(condition *expr.Expr) float64 {
	if condition == nil {
		return 1
	}
	switch condition.Op {
	case expr.OpEqual, expr.OpIsNull:
		return equalityShare
	case expr.OpIn:
		return min(testShare, equalityShare*float64(len(condition.Value.([]any))))
	case expr.OpNotEqual:
		return 1 - equalityShare
	case expr.OpNot:
		return 1 - share(condition.Args[0])
	case expr.OpAnd, expr.OpOr:
		all, none := 1.0, 1.0
		for _, arg := range condition.Args {
			passing := share(arg)
			all, none = all*passing, none*(1-passing)
		}
		if condition.Op == expr.OpAnd {
			return max(all, equalityShare*equalityShare*equalityShare)
		}
		return 1 - none
	}
	return testShare
}

// largestTable returns the number of rows in the largest table that a plan reads.
func largestTable(node plan.Node) float64 {
	rows := int64(1)
	plan.Walk(node, func(node plan.Node) bool {
		switch n := node.(type) {
		case *plan.Scan:
			rows = max(rows, n.TableRows)
		case *plan.Values:
			rows = max(rows, int64(n.Rows.Len))
		case *plan.External:
			if n.Table != "" {
				rows = max(rows, int64(weightOf(n)))
			}
		}
		return true
	})
	return float64(rows)
}
