package eval

import (
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

type columnValue int

func (c columnValue) eval(f *Frame) (*vector.Vector, error) { return f.column(int(c)) }

type literalValue struct{ constant *vector.Vector }

func (l literalValue) eval(f *Frame) (*vector.Vector, error) {
	return l.constant.Repeat(f.arena, 0, f.rows), nil
}

type callValue struct {
	call *expr.Expr
	args []value
}

func (c *callValue) eval(f *Frame) (*vector.Vector, error) {
	args, err := evalAll(f, c.args)
	if err != nil {
		return nil, err
	}
	if f.rows <= 1 || len(args) == 0 || slices.ContainsFunc(args, func(arg *vector.Vector) bool { return !arg.Constant }) {
		return c.call.Kernel.Apply(f.arena, c.call.Type, f.rows, args)
	}
	// A call of constants is left in a plan if its result is large, so it must not be made for every row.
	for i, arg := range args {
		args[i] = arg.Slice(f.arena, 0, 1)
	}
	one, err := c.call.Kernel.Apply(f.arena, c.call.Type, 1, args)
	if err != nil {
		return nil, err
	}
	return one.Repeat(f.arena, 0, f.rows), nil
}

// logicValue is a three-valued AND or OR.
type logicValue struct {
	isAnd bool
	args  []value
}

func (l *logicValue) eval(f *Frame) (*vector.Vector, error) {
	a := f.arena
	open, unknown := a.FullMask(f.rows), a.Mask(f.rows) // open rows are those that no argument has settled
	for _, arg := range l.args {
		on, result, err := f.evalWhere(arg, open)
		if err != nil {
			return nil, err
		}
		settling, nulls := truthOf(a, result)
		if l.isAnd {
			settling.Or(nulls)
			settling.Invert(result.Len)
		}
		open.AndNot(f.widen(on, settling))
		unknown.Or(f.widen(on, nulls))
		if !open.Any() {
			break
		}
	}
	unknown.And(open)
	if !l.isAnd {
		open.Invert(f.rows)
	}
	return booleans(a, f.rows, open, unknown), nil
}

// truthOf returns the rows of a boolean vector that are true, which the caller may change, and those that are null.
func truthOf(a *vector.Arena, v *vector.Vector) (isTrue, nulls vector.Mask) {
	v = v.Flatten(a)
	isTrue = a.Mask(v.Len)
	kernel.MatchLongs(isTrue, v.Longs, 0, 0)
	isTrue.Invert(v.Len)
	isTrue.AndNot(v.Nulls)
	return isTrue, v.Nulls
}

func booleans(a *vector.Arena, rows int, isTrue, nulls vector.Mask) *vector.Vector {
	v, ones := a.Flat(types.Boolean, rows), a.Longs(rows)
	clear(v.Longs)
	kernel.Fill64(ones, 1)
	kernel.Blend64(v.Longs, ones, isTrue)
	if nulls.Any() {
		v.Nulls = nulls
	}
	return v
}
