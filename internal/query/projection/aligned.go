package projection

import (
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// Aligned reports whether the query treats all the rows of each group alike, in a projection of a segment that has
// rows at some times and shows those in the visible intervals.
func (m *Match) Aligned(groups segment.Reader, times chrono.Interval, visible []chrono.Interval) bool {
	steady := slices.Clip(m.steady)
	for _, interval := range visible {
		for _, bound := range []int64{interval.Start, interval.End} {
			steady = append(steady, expr.Compare(expr.OpLess, m.time, expr.Literal(m.time.Type, bound)))
		}
	}
	if len(steady) == 0 || groups.Rows() == 0 {
		return true
	}
	a, program := vector.NewArena(), eval.Compile([]*expr.Column{m.time}, steady...)
	defer a.Release()
	if agree(a, program, vector.Of(m.time.Type, times.Start), vector.Of(m.time.Type, times.End-1)) {
		return true
	}
	first, firstErr := groups.Column(types.TimeColumn)
	last, lastErr := groups.Column(lastColumn)
	if firstErr != nil || lastErr != nil || first == nil || last == nil || last.Type().Layout() != types.Longs {
		return false
	}
	for block := 0; block*vector.BatchRows < groups.Rows(); block++ {
		if a.Reset(); !agree(a, program, first.Read(a, block, nil), last.Read(a, block, nil)) {
			return false
		}
	}
	return true
}

// agree reports whether a program gives the same whole numbers for two vectors of times.
func agree(a *vector.Arena, program *eval.Program, first, last *vector.Vector) bool {
	var results [2]vector.Batch
	for i, times := range []*vector.Vector{first, last} {
		result, err := program.Run(a, vector.Batch{Len: times.Len, Columns: []*vector.Vector{times}})
		if err != nil {
			return false
		}
		results[i] = result.Flatten(a)
	}
	return slices.EqualFunc(results[0].Columns, results[1].Columns, func(x, y *vector.Vector) bool {
		return !x.Nulls.Any() && !y.Nulls.Any() && slices.Equal(x.Longs[:x.Len], y.Longs[:y.Len])
	})
}
