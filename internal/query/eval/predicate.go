package eval

import (
	"cmp"
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// predicate is a comparison, IN, IS NULL or NOT, evaluated for each row, as a value or as a test.
type predicate struct {
	args []value
	// apply returns the rows where the predicate holds, whatever it makes of null rows, and those where it is unknown.
	apply func(a *vector.Arena, args []*vector.Vector) (holds, unknown vector.Mask)
}

func (c *compiler) predicate(e *expr.Expr) *predicate {
	p := &predicate{args: c.values(e.Args)}
	switch {
	case e.Op == expr.OpIsNull:
		p.apply = func(a *vector.Arena, args []*vector.Vector) (_, _ vector.Mask) {
			return a.CopyMask(args[0].NullMask(a), args[0].Len), nil
		}
	case e.Op == expr.OpNot:
		p.apply = func(a *vector.Arena, args []*vector.Vector) (_, _ vector.Mask) {
			holds, unknown := truthOf(a, args[0])
			holds.Invert(args[0].Len)
			return holds, unknown
		}
	case isNumber(e.Args[0].Type) && (e.Op == expr.OpIn || e.Args[1].IsLiteral()):
		p.args, p.apply = p.args[:1], inRanges(solve(e, numberLine(e.Args[0].Type)))
	case e.Op == expr.OpIn:
		p.apply = inList(e.Args[0].Type, e.Value.([]any))
	default:
		p.apply = comparison(e.Op)
	}
	return p
}

func isNumber(t types.Type) bool { return t.Layout() == types.Longs || t.Layout() == types.Doubles }

func (p *predicate) run(f *Frame) (isTrue, unknown vector.Mask, err error) {
	args, err := evalAll(f, p.args)
	if err != nil {
		return nil, nil, err
	}
	isTrue, unknown = p.apply(f.arena, args)
	isTrue.AndNot(unknown)
	return isTrue, unknown, nil
}

func (p *predicate) eval(f *Frame) (*vector.Vector, error) {
	isTrue, unknown, err := p.run(f)
	if err != nil {
		return nil, err
	}
	return booleans(f.arena, f.rows, isTrue, unknown), nil
}

func (*predicate) decide(*Frame) verdict { return someRows }

func (p *predicate) match(f *Frame, within vector.Mask) (vector.Mask, error) {
	return f.matchWhere(within, func(f *Frame) (vector.Mask, error) {
		isTrue, _, err := p.run(f)
		return isTrue, err
	})
}

// mostRangePasses is the most ranges for which one vector pass each beats a search for each row.
const mostRangePasses = 6

func inRanges(wanted ranges) func(*vector.Arena, []*vector.Vector) (_, _ vector.Mask) {
	return func(a *vector.Arena, args []*vector.Vector) (_, _ vector.Mask) {
		v := args[0].Flatten(a)
		holds, pass := a.Mask(v.Len), a.Mask(v.Len)
		if len(wanted) > mostRangePasses {
			for row, key := range v.SortKeys(a) {
				if wanted.contains(key) {
					holds.Set(row)
				}
			}
			return holds, v.Nulls
		}
		for _, r := range wanted {
			if v.Type.Layout() == types.Longs {
				kernel.MatchLongs(pass, v.Longs, r.low, r.high)
			} else {
				matchDoubles(pass, v.Doubles, r)
			}
			holds.Or(pass)
		}
		return holds, v.Nulls
	}
}

func matchDoubles(dst vector.Mask, values []float64, keys keyRange) {
	lowest, highest := types.SortKey(math.Inf(-1)), types.SortKey(math.Inf(1))
	// Keys -1 and 0 are the two zeros, which only the second stands for.
	atMost := func(key int64) float64 {
		if key == -1 {
			key--
		}
		return types.FromSortKey(min(key, highest))
	}
	if nan := types.SortKey(math.NaN()); keys.low > nan || keys.high < nan {
		kernel.MatchDoubles(dst, values, types.FromSortKey(max(keys.low, lowest)), atMost(keys.high))
		return
	}
	// The kernel never matches NaN, so find the values below the range instead.
	kernel.MatchDoubles(dst, values, math.Inf(-1), atMost(max(keys.low, lowest)-1))
	dst.Invert(len(values))
}

func inList(t types.Type, list []any) func(*vector.Arena, []*vector.Vector) (_, _ vector.Mask) {
	has := func(v *vector.Vector, row int) bool {
		_, found := slices.BinarySearchFunc(list, v.Value(row), types.Compare)
		return found
	}
	if t.Layout() == types.Strings {
		set := make(map[string]bool, len(list))
		for _, text := range list {
			set[text.(string)] = true
		}
		has = func(v *vector.Vector, row int) bool { return set[v.Strings[row]] }
	}
	return func(a *vector.Arena, args []*vector.Vector) (_, _ vector.Mask) {
		v := args[0].Flatten(a)
		holds := a.Mask(v.Len)
		for row := range v.Len {
			if has(v, row) {
				holds.Set(row)
			}
		}
		return holds, v.Nulls
	}
}

func comparison(op expr.Op) func(*vector.Arena, []*vector.Vector) (_, _ vector.Mask) {
	return func(a *vector.Arena, args []*vector.Vector) (_, _ vector.Mask) {
		left, right := args[0].Flatten(a), args[1].Flatten(a)
		holds, unknown := a.Mask(left.Len), a.CopyMask(left.Nulls, left.Len)
		unknown.Or(right.Nulls)
		switch element := left.Type.Element(); {
		case isNumber(left.Type):
			compareRows(holds, op, left.SortKeys(a), right.SortKeys(a))
		case left.Type.Layout() == types.Strings:
			compareRows(holds, op, left.Strings, right.Strings)
		case isNumber(element):
			compareLists(a, holds, op, left, right, func(elements *vector.Vector) []int64 { return elements.SortKeys(a) })
		case element.Layout() == types.Strings:
			compareLists(a, holds, op, left, right, func(elements *vector.Vector) []string { return elements.Strings })
		default:
			for row := range left.Len {
				if op.Holds(types.Compare(left.Value(row), right.Value(row))) {
					holds.Set(row)
				}
			}
		}
		return holds, unknown
	}
}

// compareLists orders lists of scalars as types.Compare does: by the first elements that differ, with null the least.
func compareLists[T cmp.Ordered](a *vector.Arena, dst vector.Mask, op expr.Op, left, right *vector.Vector, keysOf func(*vector.Vector) []T) {
	l, r := left.Elements.Flatten(a), right.Elements.Flatten(a)
	leftKeys, rightKeys := keysOf(l), keysOf(r)
	for row := range left.Len {
		i, leftEnd := left.Span(row)
		j, rightEnd := right.Span(row)
		order := 0
		for ; order == 0 && i < leftEnd && j < rightEnd; i, j = i+1, j+1 {
			if l.IsNull(i) || r.IsNull(j) {
				order = int(types.FromBool(r.IsNull(j)) - types.FromBool(l.IsNull(i)))
			} else {
				order = cmp.Compare(leftKeys[i], rightKeys[j])
			}
		}
		if op.Holds(cmp.Or(order, cmp.Compare(leftEnd-i, rightEnd-j))) {
			dst.Set(row)
		}
	}
}

// compareRows reduces the six comparisons to two loops, by swapping the sides and inverting the result.
func compareRows[T cmp.Ordered](dst vector.Mask, op expr.Op, left, right []T) {
	if op == expr.OpGreater || op == expr.OpLessOrEqual {
		left, right = right, left
	}
	for word := range dst {
		l := left[word*64 : min(word*64+64, len(left))]
		r := right[word*64:][:len(l)]
		var bits uint64
		if op == expr.OpEqual || op == expr.OpNotEqual {
			for i := range l {
				bits |= uint64(types.FromBool(l[i] == r[i])) << (i & 63)
			}
		} else {
			for i := range l {
				bits |= uint64(types.FromBool(l[i] < r[i])) << (i & 63)
			}
		}
		dst[word] = bits
	}
	if op == expr.OpNotEqual || op == expr.OpLessOrEqual || op == expr.OpGreaterOrEqual {
		dst.Invert(len(left))
	}
}
