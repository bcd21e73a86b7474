package eval

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// keyRange is the keys from low to high, both included.
type keyRange struct{ low, high int64 }

// ranges is a set of keys, as rising ranges that neither touch nor are empty.
type ranges []keyRange

// line maps the values of a column, nulls aside, to keys in the same order.
type line struct {
	keyRange
	// locate returns the first key whose value is not below the given one, and whether it is equal.
	locate func(value any) (key int64, found bool)
}

func numberLine(t types.Type) line {
	return line{keyRange{math.MinInt64, math.MaxInt64}, func(value any) (int64, bool) {
		if t.Layout() == types.Longs {
			return value.(int64), true
		}
		return types.SortKey(value.(float64)), true
	}}
}

func codeLine(domain vector.Sorted) line {
	return line{keyRange{1, int64(domain.Size()) - 1}, func(value any) (int64, bool) {
		code, found := domain.Search(value)
		return int64(code), found
	}}
}

// isRangeCondition reports whether a condition does nothing but compare columns with constants.
func isRangeCondition(e *expr.Expr) bool {
	switch {
	case e.Op == expr.OpAnd || e.Op == expr.OpOr || e.Op == expr.OpNot:
		return !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !isRangeCondition(arg) })
	case e.Op == expr.OpIn || e.Op == expr.OpIsNull || e.Op.IsComparison() && e.Args[1].IsLiteral():
		operand := e.Args[0].Untyped()
		return operand.Op == expr.OpColumn && (isNumber(operand.Type) || operand.Type == types.String)
	}
	return false
}

// solve returns the keys for which a range condition on one operand is true.
func solve(e *expr.Expr, l line) ranges {
	var found ranges
	switch e.Op {
	case expr.OpIsNull:
	case expr.OpNot:
		return solve(e.Args[0], l).complement(l)
	case expr.OpAnd:
		for _, arg := range e.Args {
			found = append(found, solve(arg, l).complement(l)...)
		}
		return found.merged().complement(l)
	case expr.OpOr:
		for _, arg := range e.Args {
			found = append(found, solve(arg, l)...)
		}
	case expr.OpIn:
		for _, member := range e.Value.([]any) {
			if key, equal := l.locate(member); equal {
				found = append(found, keyRange{key, key})
			}
		}
	default:
		key, equal := l.locate(e.Args[1].Value)
		if e.Op.Holds(-1) && key > l.low {
			found = append(found, keyRange{l.low, key - 1})
		}
		if e.Op.Holds(0) && equal {
			found = append(found, keyRange{key, key})
		}
		if e.Op.Holds(1) && (key < l.high || key == l.high && !equal) {
			found = append(found, keyRange{key + types.FromBool(equal), l.high})
		}
	}
	return found.merged()
}

// merged puts ranges that may overlap, in any order, into their proper form.
func (rs ranges) merged() ranges {
	slices.SortFunc(rs, func(a, b keyRange) int { return cmp.Compare(a.low, b.low) })
	merged := rs[:0]
	for _, r := range rs {
		if last := len(merged) - 1; last >= 0 && (r.low <= merged[last].high || r.low-1 == merged[last].high) {
			merged[last].high = max(merged[last].high, r.high)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

func (rs ranges) complement(l line) ranges {
	var gaps ranges
	next := l.low
	for _, r := range rs {
		if r.low > next {
			gaps = append(gaps, keyRange{next, r.low - 1})
		}
		if r.high == l.high {
			return gaps
		}
		next = r.high + 1
	}
	if next > l.high {
		return gaps
	}
	return append(gaps, keyRange{next, l.high})
}

// overlapping returns the ranges that have a key from low to high.
func (rs ranges) overlapping(low, high int64) ranges {
	from := sort.Search(len(rs), func(i int) bool { return rs[i].high >= low })
	rs = rs[from:]
	return rs[:sort.Search(len(rs), func(i int) bool { return rs[i].low > high })]
}

func (rs ranges) contains(key int64) bool {
	for len(rs) > 1 {
		if half := len(rs) / 2; rs[half].low <= key {
			rs = rs[half:]
		} else {
			rs = rs[:half]
		}
	}
	return len(rs) == 1 && rs[0].low <= key && key <= rs[0].high
}

// cover tells how many of the keys from low to high are in the set.
func (rs ranges) cover(low, high int64) verdict {
	switch rs = rs.overlapping(low, high); {
	case len(rs) == 0:
		return noRows
	case rs[0].low <= low && high <= rs[0].high:
		return allRows
	}
	return someRows
}

// TimeBounds returns an interval that holds every value of a time column for which a condition can be true.
func TimeBounds(condition *expr.Expr, time *expr.Column) chrono.Interval {
	bounds := chrono.Eternity
	for _, conjunct := range expr.Conjuncts(condition) {
		if !isRangeCondition(conjunct) || !slices.Equal(expr.Columns(conjunct), []*expr.Column{time}) {
			continue
		}
		times := solve(conjunct, numberLine(time.Type))
		if len(times) == 0 {
			return chrono.Interval{}
		}
		bounds.Start = max(bounds.Start, times[0].low)
		bounds.End = min(bounds.End-1, times[len(times)-1].high) + 1
	}
	bounds.End = max(bounds.Start, bounds.End)
	return bounds
}
