package rewrite

import (
	"cmp"
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
)

// joinGraph is the inputs and conditions of a tree of inner joins.
type joinGraph struct {
	parts      []*part // those not yet joined to each other, in the order written
	conditions []*expr.Expr
	owners     map[*expr.Column]*part
	// equals leads from a column towards the one that stands for all those that must equal it.
	equals map[*expr.Column]*expr.Column
	// distinct guesses, for such a class, how many values it has: as many as its smallest table has rows.
	distinct map[*expr.Column]float64
}

// part is one input of a joinGraph, or the join of several.
type part struct {
	node       plan.Node
	position   int
	rows       float64
	unfiltered float64 // the rows of its largest table
	joinedInto *part
}

// orderJoins filters a tree of inner joins, and builds it again from the pairs whose results look smallest.
func orderJoins(join *plan.Join, conditions []*expr.Expr) plan.Node {
	g := &joinGraph{owners: map[*expr.Column]*part{}, equals: map[*expr.Column]*expr.Column{}, distinct: map[*expr.Column]float64{}}
	g.add(join)
	g.conditions = append(g.conditions, conditions...)
	g.addImplied()
	for _, p := range g.parts {
		p.unfiltered = largestTable(p.node)
		p.node = filtered(p.node, g.take(p, nil))
		p.rows = estimateRows(p.node)
	}
	for column := range g.equals {
		class := g.classOf(column)
		g.distinct[class] = min(cmp.Or(g.distinct[class], g.owners[class].unfiltered), g.owners[column].unfiltered)
	}
	for len(g.parts) > 1 {
		g.joinNext()
	}
	// What has waited is tested in the last join, which can use inequalities to try fewer pairs.
	last := *g.parts[0].node.(*plan.Join)
	last.Condition = allOf(append(conjuncts(last.Condition), g.conditions...)...)
	return &last
}

func (g *joinGraph) add(node plan.Node) {
	if join, ok := node.(*plan.Join); ok && join.Kind == plan.InnerJoin {
		g.add(join.Left)
		g.add(join.Right)
		g.conditions = append(g.conditions, joinConditions(join)...)
		return
	}
	p := &part{node: node, position: len(g.parts)}
	for _, column := range node.Columns() {
		g.owners[column] = p
	}
	g.parts = append(g.parts, p)
}

func (g *joinGraph) classOf(column *expr.Column) *expr.Column {
	for g.equals[column] != nil {
		column = g.equals[column]
	}
	return column
}

// addImplied tests every column of a class as any one of them is tested.
func (g *joinGraph) addImplied() {
	var members []*expr.Column
	for _, condition := range g.conditions {
		if a, b, ok := equalColumns(condition); ok && g.classOf(a) != g.classOf(b) {
			g.equals[g.classOf(b)] = g.classOf(a)
			members = append(members, a, b)
		}
	}
	members = expr.Columns(members...)
	for _, test := range g.conditions {
		tested := testedColumn(test)
		for _, member := range members {
			if tested == nil || member == tested || g.classOf(member) != g.classOf(tested) {
				continue
			}
			if implied := (substitution{tested: member}).in(test); len(g.conditions) < maxConditions && indexOf(g.conditions, implied) < 0 {
				g.conditions = append(g.conditions, implied)
			}
		}
	}
}

// maxConditions is the number of conditions at which a joinGraph stops deriving more.
const maxConditions = 1024

// partOf returns the part that has all of an expression's columns, or nil.
func (g *joinGraph) partOf(e *expr.Expr) (only *part) {
	for _, column := range expr.Columns(e) {
		p := g.owners[column]
		for p.joinedInto != nil {
			p = p.joinedInto
		}
		if only != nil && only != p {
			return nil
		}
		only = p
	}
	return only
}

// take removes the conditions that a part can test. Those that can fail wait for the end, unless they are keys
// between the given side of the part and the other.
func (g *joinGraph) take(p *part, side columnSet) (taken []*expr.Expr) {
	g.conditions = slices.DeleteFunc(g.conditions, func(condition *expr.Expr) bool {
		_, isKey := equalityAcross(condition, side)
		if (condition.IsLiteral() || g.partOf(condition) == p) && (isKey || !canFail(condition)) {
			taken = append(taken, condition)
			return true
		}
		return false
	})
	return taken
}

// pairing is two parts that could be joined next.
type pairing struct {
	left, right *part
	// distinct guesses the number of different keys; it is 0 for a cross product.
	distinct float64
}

func pair(a, b *part) pairing {
	if a.position > b.position {
		a, b = b, a
	}
	return pairing{left: a, right: b}
}

func (p pairing) rows() float64 {
	return p.left.rows * p.right.rows / max(1, min(p.distinct, p.left.unfiltered, p.right.unfiltered))
}

// pairings lists the pairs of parts that have keys which cannot fail or, failing that, the next best pair.
func (g *joinGraph) pairings() (keyed []pairing) {
	var fallback pairing
	for _, condition := range g.conditions {
		key, ok := equality(condition)
		if !ok {
			continue
		}
		a, b := g.partOf(key.Left), g.partOf(key.Right)
		if a == nil || b == nil || a == b {
			continue
		}
		next := pair(a, b)
		next.distinct = cmp.Or(g.distinct[g.classOf(key.Left)], min(a.unfiltered, b.unfiltered))
		if canFail(condition) {
			fallback = cmp.Or(fallback, next)
		} else if i := slices.IndexFunc(keyed, func(p pairing) bool { return p.left == next.left && p.right == next.right }); i >= 0 {
			keyed[i].distinct *= next.distinct
		} else {
			keyed = append(keyed, next)
		}
	}
	if len(keyed) > 0 {
		return keyed
	}
	bySize := slices.SortedStableFunc(slices.Values(g.parts), func(a, b *part) int { return cmp.Compare(a.rows, b.rows) })
	return []pairing{cmp.Or(fallback, pair(bySize[0], bySize[1]))}
}

func (g *joinGraph) joinNext() {
	best := slices.MinFunc(g.pairings(), func(a, b pairing) int { return cmp.Compare(a.rows(), b.rows()) })
	left, right := best.left, best.right
	join := plan.Join{Left: left.node, Right: right.node}
	if isWorthSwapping(left.rows, right.rows) {
		swap(&join)
	}
	left.rows, left.unfiltered, right.joinedInto = best.rows(), max(left.unfiltered, right.unfiltered), left
	left.node = withKeys(join, g.take(left, setOf(join.Left.Columns())))
	g.parts = slices.DeleteFunc(g.parts, func(p *part) bool { return p == right })
}
