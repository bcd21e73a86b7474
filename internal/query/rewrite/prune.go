package rewrite

import (
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
)

// pruning removes the fields, values, measures, window calls and marks that nothing uses.
type pruning struct {
	// narrows adds a Project wherever a node would hold or copy a column that was only needed beneath it.
	// Since that hides a plan's shape from the other passes, it is left for the end.
	narrows bool
}

func (p pruning) run(node plan.Node) plan.Node { return p.pruned(node, setOf(node.Columns())) }

// pruned returns a plan that has at least those of a node's columns that are needed. It may add to the set.
func (p pruning) pruned(node plan.Node, needed columnSet) plan.Node {
	switch n := node.(type) {
	case *plan.Scan:
		needed.addUsed(n.Filter)
		scan := *n
		scan.Fields = kept(n.Fields, func(f plan.Field) bool { return needed[f.Column] })
		return &scan
	case *plan.Values:
		return &plan.Values{Output: neededOf(n.Output, n.Output, needed), Rows: vector.Batch{Len: n.Rows.Len, Columns: neededOf(n.Rows.Columns, n.Output, needed)}}
	case *plan.External:
		external := *n
		external.Output = neededOf(n.Output, n.Output, needed)
		return &external
	case *plan.Union:
		union := &plan.Union{Output: neededOf(n.Output, n.Output, needed), Ordered: n.Ordered}
		for _, input := range n.Inputs {
			columns := neededOf(input.Columns(), n.Output, needed)
			union.Inputs = append(union.Inputs, arranged(p.pruned(input, setOf(columns)), columns))
		}
		return union
	case *plan.Join:
		return p.prunedJoin(n, needed)
	case *plan.Project:
		node = &plan.Project{Input: n.Input, Output: kept(n.Output, func(a plan.Assignment) bool { return needed[a.Column] })}
		needed = columnSet{}
	case *plan.Aggregate:
		grouped := *n
		grouped.Measures = kept(n.Measures, func(m plan.Measure) bool { return needed[m.Column] })
		if len(grouped.Keys) == 0 && len(grouped.Measures) == 0 && grouped.Sets == nil {
			return plan.OneRow()
		}
		node, needed = &grouped, columnSet{}
	case *plan.Window:
		window := *n
		if window.Calls = kept(n.Calls, func(call plan.WindowCall) bool { return needed[call.Column] }); len(window.Calls) == 0 {
			return p.pruned(n.Input, needed)
		}
		node = &window
	case *plan.Unnest:
		unnest := *n
		unnest.Ordinal = onlyIf(needed[n.Ordinal], n.Ordinal)
		node = &unnest
	}
	needed.addUsed(plan.Exprs(node)...)
	return plan.MapInputs(node, func(input plan.Node) plan.Node {
		switch node.(type) {
		case *plan.Project, *plan.Aggregate, *plan.Filter:
			return p.pruned(input, needed)
		}
		return p.narrowed(input, needed)
	})
}

// narrowed is pruned for the input of a node that holds or copies rows, which should have no column to spare.
func (p pruning) narrowed(node plan.Node, needed columnSet) plan.Node {
	if node = p.pruned(node, maps.Clone(needed)); !p.narrows {
		return node
	}
	return arranged(node, kept(node.Columns(), func(column *expr.Column) bool { return needed[column] }))
}

func (p pruning) prunedJoin(join *plan.Join, needed columnSet) plan.Node {
	if join.Kind == plan.MarkJoin && !needed[join.Mark] {
		return p.pruned(join.Left, needed)
	}
	needed.addUsed(plan.Exprs(join)...)
	right := p.narrowed(join.Right, needed)
	if join.Correlated {
		needed.addUsed(plan.Free(right)...)
	}
	return plan.WithInputs(join, p.narrowed(join.Left, needed), right)
}

func kept[T any](items []T, keep func(T) bool) (list []T) {
	for _, item := range items {
		if keep(item) {
			list = append(list, item)
		}
	}
	return slices.Clip(list)
}

// neededOf returns the items at the positions of the needed columns.
func neededOf[T any](items []T, columns []*expr.Column, needed columnSet) (list []T) {
	for i, column := range columns {
		if needed[column] {
			list = append(list, items[i])
		}
	}
	return list
}
