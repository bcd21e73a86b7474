package eval

import (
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
	steady    steadiness
	images    vector.Recent[*image]
}

func newColumnFunction(position int, column *expr.Column, e *expr.Expr) *columnFunction {
	return &columnFunction{
		position: position, input: column.Type, output: e.Type,
		perRow: oneColumn(column).value(e), monotonic: isNumber(column.Type) && isMonotonic(e), steady: steadinessOf(e),
	}
}

func isMonotonic(e *expr.Expr) bool {
	e = e.Untyped()
	if e.Op != expr.OpCall || !e.Kernel.Monotonic {
		return e.Op == expr.OpColumn
	}
	return isMonotonic(e.Args[0]) && areLiteral(e.Args[1:])
}

func (c *columnFunction) eval(f *Frame) (*vector.Vector, error) {
	a := f.arena
	if constant := c.fromBounds(f); constant != nil {
		return constant, nil
	}
	if standIn := c.steady.standIn(f, c.position, c.input); standIn != nil {
		return c.repeated(standIn, f.rows)
	}
	v, err := f.column(c.position)
	if err != nil {
		return nil, err
	}
	if v.Constant {
		return c.repeated(f.around(v.Slice(a, 0, 1)), f.rows)
	}
	if v.Pays() && (isNumber(c.output) || !v.SeldomRepeats()) {
		if domain := c.imageOf(v.Domain); domain != nil {
			result := a.Copy(v)
			result.Type, result.Domain = c.output, domain
			return result, nil
		}
	}
	return c.perRow.eval(f.around(f.decoded(v)))
}

// repeated returns the result for a frame of one row as a constant.
func (c *columnFunction) repeated(one *Frame, rows int) (*vector.Vector, error) {
	v, err := c.perRow.eval(one)
	if err != nil {
		return nil, err
	}
	return v.Repeat(one.arena, 0, rows), nil
}

// fromBounds returns a constant if a monotonic function has one value at both ends of the column's bounds,
// as a time bucket has for most blocks.
func (c *columnFunction) fromBounds(f *Frame) *vector.Vector {
	if !c.monotonic {
		return nil
	}
	a, ends := f.arena, f.ends(c.position, c.input)
	if ends == nil {
		return nil
	}
	results, err := c.perRow.eval(f.around(ends))
	if err != nil || !isNumber(results.Type) {
		return nil
	}
	results = results.Flatten(a)
	if keys := results.SortKeys(a); results.Nulls != nil || keys[0] != keys[1] {
		return nil
	}
	return results.Repeat(a, 0, f.rows)
}

func (c *columnFunction) imageOf(domain vector.Domain) vector.Domain {
	return c.images.Get(domain, newImage).fill(c.output, domain.Size(), func(a *vector.Arena, codes []uint32) (*vector.Vector, error) {
		return c.perRow.eval(frameAround(a, domain.Decode(a, codes)))
	})
}
