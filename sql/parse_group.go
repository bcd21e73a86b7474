package sql

import "slices"

// Limits on what ROLLUP, CUBE and GROUPING SETS may expand to.
const (
	maxGroupingSets = 4096
	maxGroupingKeys = 1024
)

func (p *parser) groupBy() *GroupBy {
	g := &GroupBy{At: p.tok.At}
	p.advance()
	p.expect("BY")
	if g.All = p.accept("ALL"); g.All {
		return g
	}
	distinct := p.accept("DISTINCT")
	// Each element stands for a list of sets, and the clause for their cross product.
	var sets [][]int
	for more := true; more; more = p.accept(",") {
		if first := len(g.Keys); sets == nil && !p.startsGroupingSets() {
			p.groupingKeys(g)
		} else if sets == nil {
			sets = g.product([][]int{span(0, first)}, p.groupingElement(g))
		} else {
			sets = g.product(sets, p.groupingElement(g))
		}
	}
	if distinct && sets != nil {
		unsupported(g.At, "GROUP BY DISTINCT with grouping sets")
	}
	if len(sets) > 1 {
		g.Sets = sets
	}
	return g
}

func (p *parser) startsGroupingSets() bool {
	return p.is("ROLLUP", "(") || p.is("CUBE", "(") || p.is("GROUPING", "SETS")
}

// groupingKeys reads `x`, `(x, y)` or `()` into g.Keys.
func (p *parser) groupingKeys(g *GroupBy) {
	if !p.acceptPair("(", ")") {
		g.Keys = append(g.Keys, fields(p.expr())...)
	}
}

// groupingElement reads one element of GROUP BY and returns the sets that it stands for.
func (p *parser) groupingElement(g *GroupBy) (sets [][]int) {
	defer p.leave(p.enter())
	set := func() []int {
		first := len(g.Keys)
		if p.groupingKeys(g); len(g.Keys) > maxGroupingKeys {
			invalid(g.At, "grouping sets may list at most %d expressions", maxGroupingKeys)
		}
		return span(first, len(g.Keys))
	}
	switch {
	case !p.startsGroupingSets():
		return [][]int{set()}
	case p.accept("ROLLUP"):
		parts := parenthesized(p, set)
		g.checkSets(len(parts) + 1)
		for n := len(parts); n >= 0; n-- {
			sets = append(sets, slices.Concat(parts[:n]...))
		}
	case p.accept("CUBE"):
		sets = [][]int{nil}
		for _, part := range parenthesized(p, set) {
			sets = g.product(sets, [][]int{part, nil})
		}
	case p.acceptPair("GROUPING", "SETS"):
		opened := p.open()
		for more := true; more; more = p.accept(",") {
			sets = append(sets, p.groupingElement(g)...)
			g.checkSets(len(sets))
		}
		p.close(opened)
	}
	return sets
}

func (g *GroupBy) checkSets(count int) {
	if count > maxGroupingSets {
		invalid(g.At, "GROUP BY may expand to at most %d grouping sets", maxGroupingSets)
	}
}

func (g *GroupBy) product(left, right [][]int) (sets [][]int) {
	if len(right) == 1 { // in place, or many plain keys after a CUBE would copy every set each time
		for i := range left {
			left[i] = append(left[i], right[0]...)
		}
		return left
	}
	g.checkSets(len(left) * len(right))
	for _, a := range left {
		for _, b := range right {
			sets = append(sets, slices.Concat(a, b))
		}
	}
	return sets
}

func span(from, to int) (indexes []int) {
	for i := from; i < to; i++ {
		indexes = append(indexes, i)
	}
	return indexes
}
