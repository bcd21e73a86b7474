package eval

import (
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// pairFunction is a call on two columns. Where both have few codes, it is evaluated once for each pair of them.
type pairFunction struct {
	positions [2]int
	output    types.Type
	perPair   value // takes the two columns alone
	otherwise value
	images    vector.Recent[*vector.Recent[*image]] // by the first domain, and then the second
}

const (
	mostPairs = 1 << 16
	// rowsForEachPair is high, since many pairs never occur.
	rowsForEachPair = 4
)

// suitsPairs picks the calls that work on text; arithmetic on each row is as quick as looking its result up.
func suitsPairs(e *expr.Expr, columns []*expr.Column) bool {
	return len(columns) == 2 && e.Op == expr.OpCall &&
		(e.Type == types.String || columns[0].Type == types.String && columns[1].Type == types.String)
}

func (c *compiler) pairFunction(e *expr.Expr, columns []*expr.Column) *pairFunction {
	p := &pairFunction{
		positions: [2]int{c.position(columns[0]), c.position(columns[1])}, output: e.Type,
		perPair: (&compiler{inputs: columns, perRow: true}).value(e),
	}
	c.inPair = true
	p.otherwise = &callValue{call: e, args: c.values(e.Args)}
	c.inPair = false
	return p
}

func (p *pairFunction) eval(f *Frame) (*vector.Vector, error) {
	first, err := f.column(p.positions[0])
	if err != nil {
		return nil, err
	}
	second, err := f.column(p.positions[1])
	if err != nil {
		return nil, err
	}
	if !first.Pays() || !second.Pays() || first.Domain.Size() > min(mostPairs, first.Expected/rowsForEachPair)/second.Domain.Size() {
		return p.otherwise.eval(f)
	}
	domain := p.imageOf(first.Domain, second.Domain)
	if domain == nil {
		return p.otherwise.eval(f)
	}
	result := f.arena.Coded(domain, f.arena.Codes(f.rows))
	kernel.MulAdd(result.Codes, first.Codes, uint32(second.Domain.Size()), second.Codes)
	result.Expected = first.Expected
	return result, nil
}

func (p *pairFunction) imageOf(first, second vector.Domain) vector.Domain {
	img := p.images.Get(first, func() *vector.Recent[*image] { return new(vector.Recent[*image]) }).Get(second, newImage)
	width := uint32(second.Size())
	return img.fill(p.output, first.Size()*second.Size(), func(a *vector.Arena, pairs []uint32) (*vector.Vector, error) {
		firsts, seconds := a.Codes(len(pairs)), a.Codes(len(pairs))
		for i, pair := range pairs {
			firsts[i], seconds[i] = pair/width, pair%width
		}
		return p.perPair.eval(frameOf(a, vector.Batch{Len: len(pairs), Columns: []*vector.Vector{first.Decode(a, firsts), second.Decode(a, seconds)}}))
	})
}
