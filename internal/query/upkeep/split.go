// Package upkeep cuts a plan into what can be kept up from new rows, and what is run again on the little that is kept.
//
// A part treats each row of one scan by itself, so its output for all rows is its outputs for any pieces of them.
// What is kept is the merged groups, or the leading rows, of some parts. Everything above is the top.
package upkeep

import (
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
)

// Split is a plan that has been cut.
type Split struct {
	Parts []*Part
	Kept  []*Kept // none if the plan's rows are simply those of its parts

	root, top plan.Node
}

// Kept is a relation that some parts make together.
type Kept struct {
	// Groups is the aggregate that the parts feed, or nil if their rows are kept.
	Groups *plan.Aggregate

	standIn *plan.Values
}

// Refuse returns the error for a query that cannot be kept up, for a reason.
func Refuse(reason string, args ...any) error {
	return errs.New(errs.Unsupported, "the query cannot be kept up from new rows: "+reason, args...)
}

// Cut takes a plan that has been through package rewrite.
func Cut(root plan.Node) (_ *Split, err error) {
	s := &Split{root: root}
	switch chains := chainsOf(root); {
	case has[*plan.External](root):
		return nil, Refuse("it reads external data")
	case !has[*plan.Scan](root):
		return nil, Refuse("it reads no table")
	case chains != nil:
		s.addParts(chains, Part{Kept: -1, Limit: plan.NoLimit, columns: root.Columns()})
	default:
		s.top, err = s.cut(root, false)
	}
	return s, err
}

// cut returns a node with stand-ins for what is kept. Limited says that a limit picks among its rows.
func (s *Split) cut(node plan.Node, limited bool) (_ plan.Node, err error) {
	switch n := node.(type) {
	case *plan.Aggregate:
		if chains := chainsOf(n.Input); chains != nil {
			return s.keepGroups(n, chains, limited), nil
		}
		limited = false
	case *plan.Limit:
		if chainsOf(n.Input) != nil {
			return nil, Refuse("with LIMIT but no ORDER BY it would never change; for the newest rows, add ORDER BY __time DESC")
		}
		if sort, sorted := n.Input.(*plan.Sort); sorted && n.Count != plan.NoLimit && n.Offset+n.Count >= 0 {
			if chains := chainsOf(sort.Input); chains != nil {
				return plan.WithInputs(n, s.keepRows(sort, chains, n.Offset+n.Count)), nil
			}
		}
		limited = true
	case *plan.Sort:
		if chains := chainsOf(n.Input); chains != nil {
			return s.keepRows(n, chains, plan.NoLimit), nil
		}
	}
	inputs := slices.Clone(plan.Inputs(node))
	for i, input := range inputs {
		if chainsOf(input) != nil {
			return nil, refuseRowsUnder(node)
		}
		if inputs[i], err = s.cut(input, limited); err != nil {
			return nil, err
		}
	}
	return plan.WithInputs(node, inputs...), nil
}

func refuseRowsUnder(node plan.Node) error {
	switch node.(type) {
	case *plan.Window:
		return Refuse("a window function would need all of the table's rows again; group them first")
	case *plan.Join:
		return Refuse("a join or subquery would need all of the table's rows again; group them first, or join a lookup")
	}
	return Refuse("a union of a table's rows with other results would need them all again; group them first")
}

func (s *Split) keep(groups *plan.Aggregate, columns []*expr.Column) *plan.Values {
	kept := &Kept{Groups: groups, standIn: &plan.Values{Output: columns}}
	s.Kept = append(s.Kept, kept)
	return kept.standIn
}

func (s *Split) keepGroups(node *plan.Aggregate, chains []plan.Node, limited bool) plan.Node {
	s.addParts(chains, Part{Kept: len(s.Kept), Limit: plan.NoLimit, groups: node})
	standIn := s.keep(node, node.Columns())
	if !limited || len(node.Keys) == 0 {
		return standIn
	}
	// A limit settles ties among groups by their values, but only if it sees that they are groups.
	regrouped := &plan.Aggregate{Input: standIn, Keys: plan.Pass(standIn.Output[:len(node.Keys)])}
	for _, m := range node.Measures {
		pick, _ := aggregate.Find("ANY_VALUE").Bind(nil, m.Column) // it takes any one argument
		regrouped.Measures = append(regrouped.Measures, plan.Measure{Column: m.Column, Call: pick})
	}
	return regrouped
}

func (s *Split) keepRows(sort *plan.Sort, chains []plan.Node, limit int64) plan.Node {
	s.addParts(chains, Part{Kept: len(s.Kept), Limit: limit, columns: sort.Columns(), order: sort.Keys})
	return plan.WithInputs(sort, s.keep(nil, sort.Columns()))
}

func (s *Split) addParts(chains []plan.Node, like Part) {
	for _, chain := range chains {
		part := like
		part.read(chain)
		s.Parts = append(s.Parts, &part)
	}
}

// chainsOf returns plans of one scan each that together give a node's rows, or nil unless it treats each stored row by itself.
func chainsOf(node plan.Node) (chains []plan.Node) {
	inputs, side := plan.Inputs(node), 0
	switch n := node.(type) {
	case *plan.Scan:
		return []plan.Node{n}
	case *plan.Union:
		return chainsOfUnion(n)
	case *plan.Filter, *plan.Project, *plan.Unnest:
	case *plan.Join:
		switch left, right := has[*plan.Scan](n.Left), has[*plan.Scan](n.Right); {
		case left && !right && n.Kind != plan.RightJoin && n.Kind != plan.FullJoin:
		case right && !left && (n.Kind == plan.InnerJoin || n.Kind == plan.RightJoin):
			side = 1
		default:
			return nil
		}
	default:
		return nil
	}
	for _, chain := range chainsOf(inputs[side]) {
		inputs = slices.Clone(inputs)
		inputs[side] = chain
		chains = append(chains, plan.WithInputs(node, inputs...))
	}
	return chains
}

func chainsOfUnion(union *plan.Union) (chains []plan.Node) {
	for _, input := range union.Inputs {
		branches := chainsOf(input)
		if branches == nil {
			return nil
		}
		renamed := plan.Pass(input.Columns())
		for i := range renamed {
			renamed[i].Column = union.Output[i]
		}
		for _, branch := range branches {
			chains = append(chains, &plan.Project{Input: branch, Output: renamed})
		}
	}
	return chains
}

// find returns a plan's first node of a kind, or nil.
func find[Kind plan.Node](root plan.Node) (first Kind, found bool) {
	plan.Walk(root, func(node plan.Node) bool {
		if !found {
			first, found = node.(Kind)
		}
		return !found
	})
	return first, found
}

func has[Kind plan.Node](root plan.Node) bool {
	_, found := find[Kind](root)
	return found
}

// replaced returns a plan in which change has replaced each node, after its inputs.
func replaced(node plan.Node, change func(plan.Node) plan.Node) plan.Node {
	return change(plan.MapInputs(node, func(input plan.Node) plan.Node { return replaced(input, change) }))
}

// Top returns the plan of the result, given the rows of each Kept.
func (s *Split) Top(kept []vector.Batch) plan.Node {
	return replaced(s.top, func(node plan.Node) plan.Node {
		if at := slices.IndexFunc(s.Kept, func(k *Kept) bool { return node == k.standIn }); at >= 0 {
			return &plan.Values{Output: node.Columns(), Rows: kept[at]}
		}
		return node
	})
}

// Ordered reports whether the result's rows have an order.
func (s *Split) Ordered() bool {
	for node := s.root; ; node = plan.Inputs(node)[0] {
		switch n := node.(type) {
		case *plan.Sort:
			return true
		case *plan.Union:
			return n.Ordered
		case *plan.Project, *plan.Filter, *plan.Limit, *plan.Unnest:
		default:
			return false
		}
	}
}

// Dimensions returns the positions of the result's columns that owe nothing to a measure, and so say which group a row is.
func (s *Split) Dimensions() (positions []int) {
	measured := map[*expr.Column]bool{}
	assign := func(column *expr.Column, from *expr.Expr) {
		measured[column] = measured[column] || slices.ContainsFunc(expr.Columns(from), func(c *expr.Column) bool { return measured[c] })
	}
	replaced(s.root, func(node plan.Node) plan.Node {
		switch n := node.(type) {
		case *plan.Project:
			for _, a := range n.Output {
				assign(a.Column, a.Value)
			}
		case *plan.Aggregate:
			for _, m := range n.Measures {
				measured[m.Column] = true
			}
		case *plan.Window:
			for _, call := range n.Calls {
				measured[call.Column] = true
			}
		case *plan.Union:
			for _, input := range n.Inputs {
				for i, column := range input.Columns() {
					assign(n.Output[i], column)
				}
			}
		}
		return node
	})
	for i, column := range s.root.Columns() {
		if !measured[column] {
			positions = append(positions, i)
		}
	}
	return positions
}
