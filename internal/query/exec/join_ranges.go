package exec

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// A join on "left BETWEEN right.low AND right.high", or on any other inequalities of numbers, would try all pairs with
// equal keys. Sorting the right rows narrows those to a run. The condition is still tested on what is in the run.

// joinRanges gives two numbers for each row of either side. A pair can only pass if the left's first is not below
// the right's, and its second not above the right's.
type joinRanges struct{ left, right *eval.Program }

// rangesOf returns nil if a condition has no such inequality.
func rangesOf(condition *expr.Expr, left, right []*expr.Column) *joinRanges {
	isOf := func(side []*expr.Column, e *expr.Expr) bool {
		columns := expr.Columns(e)
		return len(columns) > 0 && !slices.ContainsFunc(columns, func(c *expr.Column) bool { return !slices.Contains(side, c) })
	}
	zero := expr.Long(0)
	lefts, rights := []*expr.Expr{zero, zero}, []*expr.Expr{zero, zero}
	for _, test := range expr.Conjuncts(condition) {
		if !test.Op.IsComparison() || test.Op.Holds(-1) == test.Op.Holds(1) {
			continue
		}
		l, r, isHigh := test.Args[0], test.Args[1], test.Op.Holds(-1)
		if isOf(right, l) {
			l, r, isHigh = r, l, !isHigh
		}
		if layout := l.Type.Layout(); isOf(left, l) && isOf(right, r) && layout == r.Type.Layout() && layout <= types.Doubles {
			lefts[types.FromBool(isHigh)], rights[types.FromBool(isHigh)] = l, r
		}
	}
	if lefts[0] == zero && lefts[1] == zero {
		return nil
	}
	return &joinRanges{eval.Compile(left, lefts...), eval.Compile(right, rights...)}
}

// endsOf returns both numbers as sort keys, or nil if one fails, perhaps for a row that the condition would not get to.
func endsOf(a *vector.Arena, program *eval.Program, rows vector.Batch) (firsts, seconds []int64) {
	ends, err := program.Run(a, rows)
	if err != nil {
		return nil, nil
	}
	return ends.Columns[0].SortKeys(a), ends.Columns[1].SortKeys(a)
}

// sortedRanges goes beside a joinTable's listed rows, which within each key it has put in the order of their lows.
type sortedRanges struct {
	lows    []int64
	reaches []int64 // the greatest high so far within the key
}

// sortByRange sets t.sorted, if its keys have enough rows for that to pay.
func (t *joinTable) sortByRange(a *vector.Arena, chunks []chunk) {
	const leastRowsOfAKey = 8
	if t.ranges == nil || t.size < leastRowsOfAKey*t.occupied.Count() {
		return
	}
	var lows, highs []int64
	for _, c := range chunks {
		a.Reset()
		low, high := endsOf(a, t.ranges.right, vector.Batch{Len: c.Len, Columns: c.Columns[:t.right.carried]})
		if low == nil {
			return
		}
		lows, highs = append(lows, low...), append(highs, high...)
	}
	t.sorted = &sortedRanges{make([]int64, len(t.listed)), make([]int64, len(t.listed))}
	for number := range t.occupied.All() {
		start, reach := int(t.starts[number]), int64(math.MinInt64)
		rows := t.listed[start:t.starts[number+1]]
		slices.SortFunc(rows, func(i, j uint32) int {
			return cmp.Or(cmp.Compare(lows[i], lows[j]), cmp.Compare(highs[i], highs[j]), cmp.Compare(i, j))
		})
		for i, row := range rows {
			reach = max(reach, highs[row])
			t.sorted.lows[start+i], t.sorted.reaches[start+i] = lows[row], reach
		}
	}
}

// narrow returns the part of one key's run that can match a left row.
func (s *sortedRanges) narrow(from, to uint32, first, second int64) (_, _ uint32) {
	lows, reaches := s.lows[from:to], s.reaches[from:to]
	end := sort.Search(len(lows), func(i int) bool { return lows[i] > first })
	start, _ := slices.BinarySearch(reaches[:end], second)
	return from + uint32(start), from + uint32(end)
}
