package eval

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// lambdaValue is a Map, or a Fold if it has an initial value.
type lambdaValue struct {
	of            types.Type
	list, initial value
	outer         []value // the columns that the body takes from outside
	body          value   // takes the parameters, then the outer columns
}

func (c *compiler) lambdaValue(e *expr.Expr) value {
	body, parameters := e.Args[len(e.Args)-1], e.Parameters()
	outer := slices.DeleteFunc(expr.Columns(body), func(column *expr.Column) bool { return slices.Contains(parameters, column) })
	inner := compiler{inputs: slices.Concat(parameters, outer)}
	l := &lambdaValue{of: e.Type, list: c.value(e.Args[0]), outer: c.values(outer), body: inner.value(body)}
	if e.Op == expr.OpFold {
		l.initial = c.value(e.Args[1])
	}
	return l
}

func (l *lambdaValue) eval(f *Frame) (_ *vector.Vector, err error) {
	defer vector.RecoverExcess(&err)
	a := f.arena
	list, err := l.list.eval(f)
	if err != nil {
		return nil, err
	}
	outer, err := evalAll(f, l.outer)
	if err != nil {
		return nil, err
	}
	// call evaluates the body for parameters whose rows belong to the given rows of the frame.
	call := func(rows []uint32, parameters ...*vector.Vector) (*vector.Vector, error) {
		taken := vector.Batch{Columns: outer}.Take(a, rows)
		return l.body.eval(frameOf(a, vector.Batch{Len: len(rows), Columns: append(parameters, taken.Columns...)}))
	}
	list = list.Flatten(a)
	if l.initial != nil {
		return l.fold(f, list, call)
	}
	mapped := a.Copy(list)
	mapped.Type, mapped.Elements = l.of, vector.Of(l.of.Element())
	if list.Elements.Len > 0 {
		mapped.Elements, err = call(list.Owners(a), list.Elements)
	}
	return mapped, err
}

// fold takes one step for all rows at once.
func (l *lambdaValue) fold(f *Frame, list *vector.Vector, call func([]uint32, ...*vector.Vector) (*vector.Vector, error)) (*vector.Vector, error) {
	a := f.arena
	totals, err := l.initial.eval(f)
	if err != nil {
		return nil, err
	}
	merged, rows := newMerger(a, l.of, f.rows), a.Sequence(0, f.rows)
	if list.Nulls != nil {
		merged.set(list.Nulls, vector.Constant(l.of, nil, f.rows))
	}
	for step := uint32(0); ; step++ {
		ended, goOn := a.Mask(f.rows), a.Mask(len(rows))
		elements := a.Codes(len(rows))[:0]
		var endedAt []uint32
		for i, row := range rows {
			if element := list.Offsets[row] + step; element < list.Offsets[row+1] {
				goOn.Set(i)
				rows[len(elements)], elements = row, append(elements, element)
			} else if !list.IsNull(int(row)) {
				ended.Set(int(row))
				endedAt = append(endedAt, uint32(i))
			}
		}
		if len(endedAt) > 0 {
			merged.set(ended, totals.Take(a, endedAt))
		}
		if rows = rows[:len(elements)]; len(rows) == 0 {
			return merged.vector(), nil
		}
		if totals, err = call(rows, list.Elements.Take(a, elements), totals.Take(a, goOn.Rows(a))); err != nil {
			return nil, err
		}
	}
}
