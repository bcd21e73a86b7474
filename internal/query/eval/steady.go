package eval

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// steadiness is the Steady functions of all the calls through which an expression sees its one column, such as
// parts of a time. It is empty if the expression sees the column in any other way.
type steadiness []func(low, high int64) bool

func steadinessOf(e *expr.Expr) (s steadiness) {
	var gather func(e *expr.Expr) bool
	gather = func(e *expr.Expr) bool {
		e = e.Untyped()
		if e.Op == expr.OpCall && e.Kernel.Steady != nil && e.Args[0].Untyped().Op == expr.OpColumn && areLiteral(e.Args[1:]) {
			s = append(s, e.Kernel.Steady)
			return true
		}
		return e.Op != expr.OpColumn && !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !gather(arg) })
	}
	if !gather(e) {
		return nil
	}
	return s
}

func areLiteral(exprs []*expr.Expr) bool {
	return !slices.ContainsFunc(exprs, func(e *expr.Expr) bool { return !e.IsLiteral() })
}

// standIn returns a frame of one row that gives what every row of f would, or nil.
func (s steadiness) standIn(f *Frame, position int, t types.Type) *Frame {
	if len(s) == 0 {
		return nil
	}
	ends := f.ends(position, t)
	if ends == nil || slices.ContainsFunc(s, func(steady func(low, high int64) bool) bool { return !steady(ends.Longs[0], ends.Longs[1]) }) {
		return nil
	}
	return f.around(ends.Slice(f.arena, 0, 1))
}

// ends returns the bounds of a column of numbers as a flat vector of two rows, or nil if they are unknown or it may have nulls.
func (f *Frame) ends(position int, t types.Type) *vector.Vector {
	a, bounds := f.arena, f.bounds(position)
	switch _, sorted := bounds.Domain.(vector.Sorted); {
	case sorted && bounds.Low > 0:
		codes := a.Codes(2)
		codes[0], codes[1] = uint32(bounds.Low), uint32(bounds.High)
		return bounds.Domain.Decode(a, codes)
	case bounds.Ranged && !bounds.HasNulls && t.Layout() == types.Longs:
		ends := a.Flat(t, 2)
		ends.Longs[0], ends.Longs[1] = bounds.Low, bounds.High
		return ends
	}
	return nil
}
