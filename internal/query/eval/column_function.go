package eval

import (
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// columnFunction is an expression of one column. Where that pays, it gives the column's own codes a new domain.
type columnFunction struct {
	position  int
	input     types.Type
	output    types.Type
	perRow    value // takes the column alone
	monotonic bool
	images    vector.Recent[*image]
}

// image is the function's value for every code of a domain.
type image struct {
	once   sync.Once
	sweep  *vector.Sweep
	pieces []*vector.Vector // one for each step of the sweep

	join   sync.Once
	domain *vector.Listed
}

func newColumnFunction(position int, column *expr.Column, e *expr.Expr) *columnFunction {
	return &columnFunction{
		position: position, input: column.Type, output: e.Type,
		perRow: oneColumn(column).value(e), monotonic: isNumber(column.Type) && isMonotonic(e),
	}
}

func isMonotonic(e *expr.Expr) bool {
	e = e.Untyped()
	if e.Op != expr.OpCall || !e.Kernel.Monotonic {
		return e.Op == expr.OpColumn
	}
	return isMonotonic(e.Args[0]) && !slices.ContainsFunc(e.Args[1:], func(arg *expr.Expr) bool { return !arg.IsLiteral() })
}

func (c *columnFunction) eval(f *Frame) (*vector.Vector, error) {
	a := f.arena
	if constant := c.fromBounds(f); constant != nil {
		return constant, nil
	}
	v, err := f.column(c.position)
	if err != nil {
		return nil, err
	}
	if v.Constant {
		if v, err = c.perRow.eval(frameAround(a, v.Slice(a, 0, 1))); err != nil {
			return nil, err
		}
		return v.Repeat(a, 0, f.rows), nil
	}
	if v.Pays() {
		if domain := c.imageOf(v.Domain); domain != nil {
			result := a.Copy(v)
			result.Type, result.Domain = c.output, domain
			return result, nil
		}
	}
	return c.perRow.eval(frameAround(a, v.Flatten(a)))
}

// fromBounds returns a constant if a monotonic function has one value at both ends of the column's bounds,
// as a time bucket has for most blocks.
func (c *columnFunction) fromBounds(f *Frame) *vector.Vector {
	if !c.monotonic {
		return nil
	}
	a, bounds := f.arena, f.bounds(c.position)
	var ends *vector.Vector
	switch _, sorted := bounds.Domain.(vector.Sorted); {
	case sorted && bounds.Low > 0:
		codes := a.Codes(2)
		codes[0], codes[1] = uint32(bounds.Low), uint32(bounds.High)
		ends = bounds.Domain.Decode(a, codes)
	case bounds.Ranged && !bounds.HasNulls && c.input.Layout() == types.Longs:
		ends = a.Flat(c.input, 2)
		ends.Longs[0], ends.Longs[1] = bounds.Low, bounds.High
	default:
		return nil
	}
	results, err := c.perRow.eval(frameAround(a, ends))
	if err != nil || !isNumber(results.Type) {
		return nil
	}
	results = results.Flatten(a)
	if keys := results.SortKeys(a); results.Nulls != nil || keys[0] != keys[1] {
		return nil
	}
	return results.Repeat(a, 0, f.rows)
}

// imageOf returns nil if the function fails on some value, which no row need have.
func (c *columnFunction) imageOf(domain vector.Domain) *vector.Listed {
	img := c.images.Get(domain, func() *image { return new(image) })
	img.once.Do(func() {
		img.sweep = vector.NewSweep(0, domain.Size())
		img.pieces = make([]*vector.Vector, (domain.Size()+vector.BatchRows-1)/vector.BatchRows)
	})
	complete := img.sweep.Run(func(a *vector.Arena, from, to int) error {
		results, err := c.perRow.eval(frameAround(a, domain.Decode(a, a.Sequence(from, to-from))))
		if err == nil {
			img.pieces[from/vector.BatchRows] = results.Clone()
		}
		return err
	})
	if complete {
		img.join.Do(func() { img.domain, img.pieces = &vector.Listed{Values: vector.Concat(nil, c.output, img.pieces)}, nil })
	}
	return img.domain
}
