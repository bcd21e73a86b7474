// Package eval evaluates expressions over vectors.
//
// It avoids work in this order: a block's bounds may settle a condition or a monotonic function without a row
// being read; a condition on a sorted domain becomes ranges of codes; any other expression of one coded column
// is evaluated once for each code, and text of two small ones once for each pair; and only
// the rest runs for each row.
package eval

import (
	"fmt"
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/vector"
)

// value is a compiled expression. Values and tests are safe for concurrent use.
type value interface {
	eval(f *Frame) (*vector.Vector, error)
}

// test is a compiled condition, which only tells the rows where it is true from all others.
type test interface {
	// decide tells what it can from bounds alone.
	decide(f *Frame) verdict
	// match returns the rows of within, or of the frame if that is nil, that pass. The caller may change the result.
	match(f *Frame, within vector.Mask) (vector.Mask, error)
}

type verdict uint8

const (
	someRows verdict = iota // or not known
	noRows
	allRows
)

// Program computes some expressions from a list of columns. It is safe for concurrent use, and the workers of a
// query should share it, since it remembers what it has worked out about domains.
type Program struct {
	outputs []value
}

// Compile returns a program that takes the given columns, in that order.
func Compile(inputs []*expr.Column, outputs ...*expr.Expr) *Program {
	c := compiler{inputs: inputs}
	return &Program{outputs: c.values(outputs)}
}

// Run computes the expressions for a batch. The results may have any form, and may be the batch's own vectors.
func (p *Program) Run(a *vector.Arena, batch vector.Batch) (vector.Batch, error) {
	return p.RunOn(frameOf(a, batch))
}

// RunOn is Run for rows that are read as they are needed.
func (p *Program) RunOn(f *Frame) (vector.Batch, error) {
	columns, err := evalAll(f, p.outputs)
	return vector.Batch{Len: f.rows, Columns: columns}, err
}

func evalAll(f *Frame, values []value) (results []*vector.Vector, err error) {
	results = f.arena.Vectors(len(values))
	for i, v := range values {
		if results[i], err = v.eval(f); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// Condition finds the rows for which an expression is true. It is shared as a Program is.
type Condition struct {
	root test
}

// CompileCondition returns a condition on the given columns, in that order.
func CompileCondition(inputs []*expr.Column, condition *expr.Expr) *Condition {
	c := compiler{inputs: inputs}
	return &Condition{root: c.test(condition)}
}

// Match returns the rows of a batch that pass.
func (c *Condition) Match(a *vector.Arena, batch vector.Batch) (vector.Mask, error) {
	return c.root.match(frameOf(a, batch), nil)
}

// Impossible reports whether the frame's bounds show that none of its rows passes.
func (c *Condition) Impossible(f *Frame) bool { return c.root.decide(f) == noRows }

// Apply finds which of some of a frame's rows pass; nil stands for all. No other row can make it fail.
// It returns them in the same form, or no frame if there are none.
func (c *Condition) Apply(f *Frame, within vector.Mask) (*Frame, vector.Mask, error) {
	switch c.root.decide(f) {
	case noRows:
		return nil, nil, nil
	case allRows:
		return f, within, nil
	}
	passed, err := c.root.match(f, within)
	if err != nil || !passed.Any() {
		return nil, nil, err
	}
	return f.narrow(passed), nil, nil
}

type compiler struct {
	inputs []*expr.Column
	// perRow is set inside an expression of one column, which its caller already evaluates once for each code.
	perRow bool
	inPair bool                      // inside a pairFunction, whose parts gain nothing by being others
	calls  map[string][]*sharedValue // by the function's name
	// columnFunctions counts them, since each may keep an image.
	columnFunctions int
}

const mostColumnFunctions = 512

func (c *compiler) position(column *expr.Column) int {
	position := slices.Index(c.inputs, column)
	if position < 0 {
		panic(fmt.Sprintf("column %s is not among the inputs %v", column, c.inputs))
	}
	return position
}

func (c *compiler) values(exprs []*expr.Expr) []value {
	values := make([]value, len(exprs))
	for i, e := range exprs {
		values[i] = c.value(e)
	}
	return values
}

func (c *compiler) value(e *expr.Expr) value {
	if e = e.Untyped(); e.Op == expr.OpCall {
		return c.shared(e)
	}
	return c.unshared(e)
}

func (c *compiler) unshared(e *expr.Expr) value {
	switch {
	case e.Op == expr.OpColumn:
		return columnValue(c.position(e))
	case e.Op == expr.OpLiteral:
		return literalValue{vector.Constant(e.Type, e.Value, 1)}
	case !c.perRow && !isFlag(e) && c.columnFunctions < mostColumnFunctions:
		if columns := expr.Columns(e); len(columns) == 1 {
			c.columnFunctions++
			return newColumnFunction(c.position(columns[0]), columns[0], e)
		} else if !c.inPair && suitsPairs(e, columns) {
			return c.pairFunction(e, columns)
		}
	}
	switch e.Op {
	case expr.OpCall:
		return &callValue{call: e, args: c.values(e.Args)}
	case expr.OpAnd, expr.OpOr:
		return &logicValue{isAnd: e.Op == expr.OpAnd, args: c.values(e.Args)}
	case expr.OpCase:
		return c.caseValue(e)
	case expr.OpMap, expr.OpFold:
		return c.lambdaValue(e)
	}
	return c.predicate(e)
}

func (c *compiler) test(e *expr.Expr) test {
	e = e.Untyped()
	if !c.perRow {
		if columns := expr.Columns(e); len(columns) == 1 {
			return newColumnTest(c.position(columns[0]), columns[0], e)
		}
	}
	switch {
	case e.Op == expr.OpAnd || e.Op == expr.OpOr:
		return c.connective(e)
	case e.Op.IsComparison() || e.Op == expr.OpIn || e.Op == expr.OpIsNull || e.Op == expr.OpNot:
		return c.predicate(e)
	}
	return truthTest{c.value(e)}
}

// oneColumn returns a compiler for the inside of an expression of one column.
func oneColumn(column *expr.Column) *compiler {
	return &compiler{inputs: []*expr.Column{column}, perRow: true}
}
