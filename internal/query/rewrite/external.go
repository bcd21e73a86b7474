package rewrite

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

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

// pushToSources tells external tables which rows are wanted. It leaves the nodes above them in place, so the answer
// never rests on what a source does with a filter, and data servers, which know no source, plan the same tree.
func pushToSources(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.Filter:
		if table, is := n.Input.(*plan.External); is && table.Uses != nil {
			filtered := *table
			filtered.Filter = allOf(kept(conjuncts(n.Condition), func(e *expr.Expr) bool { return table.Uses(e) != plan.Ignores })...)
			return plan.WithInputs(n, &filtered)
		}
	case *plan.Limit:
		if n.Count != plan.NoLimit {
			return plan.WithInputs(n, limitedSource(n.Input, endOf(n)))
		}
	case *plan.Join:
		return withKeySource(n)
	}
	return node
}

// limitedSource has an external table stop after some rows, if every row that it gives comes through.
func limitedSource(node plan.Node, rows int64) plan.Node {
	switch n := node.(type) {
	case *plan.External:
		limited := *n
		if n.Uses != nil && n.Uses(expr.True) == plan.Applies {
			limited.Limit = rows
		}
		return &limited
	case *plan.Filter:
		table, is := n.Input.(*plan.External)
		if !is || table.Uses == nil || slices.ContainsFunc(conjuncts(n.Condition), func(e *expr.Expr) bool { return table.Uses(e) != plan.Applies }) {
			return node
		}
	case *plan.Project:
	default:
		return node
	}
	return plan.MapInputs(node, func(input plan.Node) plan.Node { return limitedSource(input, rows) })
}

const (
	// keySampleRows are looked at first, so that a column with very many keys is not grouped in vain.
	keySampleRows = 4 * plan.MaxKeys
	// scannedPerFetched is about how many stored rows can be grouped in the time that a source takes to give one.
	scannedPerFetched = 1000
)

// withKeySource has an external table on the held side of a join asked only for the keys that the other side has.
func withKeySource(join *plan.Join) plan.Node {
	if join.Kind == plan.RightJoin || join.Kind == plan.FullJoin {
		return join
	}
	for _, key := range join.Keys {
		held, column := origin(join.Right, key.Right, false)
		table, isExternal := held.(*plan.External)
		if !isExternal || !table.Selective || table.Keys != nil || table.Rows <= smallSide || key.NullsEqual || column.Op != expr.OpColumn {
			continue
		}
		streamed, value := origin(join.Left, key.Left, true)
		scan, isScan := streamed.(*plan.Scan)
		if !isScan || canFail(value) || value.Type != column.Type || value.Type != types.String && value.Type != types.Long ||
			estimateRows(scan) > scannedPerFetched*float64(table.Rows) {
			continue
		}
		keyed, keys := *table, []plan.Assignment{plan.Assign(column.Name, value)}
		keyed.Keys = &plan.KeySource{
			Column: column,
			Sample: pruning{}.run(&plan.Project{Input: &plan.Limit{Input: scan, Count: keySampleRows}, Output: keys}), SampleRows: keySampleRows,
			All: pruning{}.run(plan.GroupBy(scan, keys, nil)),
		}
		return plan.WithInputs(join, join.Left, withLeaf(join.Right, &keyed))
	}
	return join
}

// origin returns the leaf from which each row of a node takes the value of an expression, and that expression over
// the leaf. The node is nil if there is none.
func origin(node plan.Node, e *expr.Expr, throughJoins bool) (plan.Node, *expr.Expr) {
	switch n := node.(type) {
	case *plan.Scan, *plan.External:
		return n, e
	case *plan.Filter:
		return origin(n.Input, e, throughJoins)
	case *plan.Project:
		if e = through(n.Output)(e); e != nil {
			return origin(n.Input, e, throughJoins)
		}
	case *plan.Join:
		if throughJoins && n.Kind != plan.RightJoin && n.Kind != plan.FullJoin && setOf(n.Left.Columns()).covers(e) {
			return origin(n.Left, e, throughJoins)
		}
	}
	return nil, nil
}

// withLeaf replaces the external table at the end of a chain.
func withLeaf(node plan.Node, leaf *plan.External) plan.Node {
	if _, is := node.(*plan.External); is {
		return leaf
	}
	return plan.MapInputs(node, func(input plan.Node) plan.Node { return withLeaf(input, leaf) })
}
