package aggregate

import (
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	register(&Definition{
		Names: []string{"COUNT"}, Usage: "COUNT(* | [DISTINCT] expr, …)", MaxArgs: 64,
		Doc:  "Counts rows, or those in which no argument is null. Distinct counts are exact.",
		bind: func(_ *expr.Env, args []*expr.Expr) (*Call, error) { return Count(args...), nil },
	})
	register(&Definition{
		Names: []string{"COUNT_IF", "COUNTIF"}, Usage: "COUNT_IF(condition)", MinArgs: 1, MaxArgs: 1,
		Doc: "Counts the rows in which a condition is true.",
		bind: func(_ *expr.Env, args []*expr.Expr) (*Call, error) {
			return Count(expr.Case(function.Condition(args[0]), expr.Long(1), expr.Null(types.Long))), nil
		},
	})
}

// Count returns the call that counts the rows in which no argument is null.
func Count(args ...*expr.Expr) *Call {
	return &Call{
		Name: "COUNT", Args: args, Type: types.Long, State: []types.Type{types.Long}, Scalar: true, KeepsNulls: true,
		New: func() Accumulator { return new(counter) },
	}
}

type counter struct{ counts []int64 }

func (c *counter) Grow(n int)     { c.counts = grown(c.counts, n) }
func (c *counter) SizeBytes() int { return 8 * cap(c.counts) }

func (c *counter) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	if len(args) > 0 {
		counted := a.FullMask(groups.Len)
		for _, arg := range args {
			counted.AndNot(arg.NullMask(a))
		}
		selected := vector.Select(counted)
		groups = groups.Filter(a, &selected)
	}
	if groups.IDs == nil {
		c.counts[groups.Only] += int64(groups.Len)
	}
	countRows(c.counts, groups.IDs)
	return nil
}

func countRows(counts []int64, groups []uint32) {
	kernel.PrefetchAt(counts, groups)
	for ; len(groups) >= 4; groups = groups[4:] {
		a, b, c, d := groups[0], groups[1], groups[2], groups[3]
		counts[a]++
		counts[b]++
		counts[c]++
		counts[d]++
	}
	for _, group := range groups {
		counts[group]++
	}
}

func (c *counter) Export(a *vector.Arena, groups []uint32) []*vector.Vector {
	counts, _ := c.Finish(a, groups)
	return []*vector.Vector{counts}
}

func (c *counter) Merge(_ *vector.Arena, groups []uint32, states []*vector.Vector) error {
	for i, count := range states[0].Longs {
		c.counts[groups[i]] += count
	}
	return nil
}

func (c *counter) Run(from, to uint32) {
	for group := from + 1; group < to; group++ {
		c.counts[group] += c.counts[group-1]
	}
}

func (c *counter) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	counts := a.Flat(types.Long, len(groups))
	kernel.Gather64(counts.Longs, c.counts, groups)
	return counts, nil
}
