package exec

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
)

// values gives rows that are at hand, in order.
type values struct {
	*execution
	rows vector.Batch
}

func (v *values) run(open func() sink) error {
	return v.inBatches(v.rows.Len, open(), v.rows.Slice)
}

// inBatches gives one sink some rows, in order, as cut makes batches of them.
func (r *execution) inBatches(rows int, push sink, cut func(a *vector.Arena, from, to int) vector.Batch) error {
	a := vector.NewArena()
	defer a.Release()
	for from := 0; from < rows; from += vector.BatchRows {
		a.Reset()
		if err := r.interrupted(); err != nil {
			return err
		}
		if err := push(a, cut(a, from, min(from+vector.BatchRows, rows)), uint64(from/vector.BatchRows)); err != nil {
			return err
		}
	}
	return nil
}

type project struct {
	input   operator
	columns []*expr.Column
	outputs []*expr.Expr
	program *eval.Program
}

func (p *project) run(open func() sink) error {
	return p.input.run(func() sink {
		push := open()
		return func(a *vector.Arena, batch vector.Batch, position uint64) error {
			batch, err := p.program.Run(a, batch)
			if err != nil {
				return err
			}
			return push(a, batch, position)
		}
	})
}

func (p *project) takeHint(position int, h *hint) {
	if from := slices.Index(p.columns, p.outputs[position].Untyped()); from >= 0 {
		offerHint(p.input, from, h)
	}
}

func (p *project) expectedRows() int { return expectedRows(p.input) }

type filter struct {
	input     operator
	condition *eval.Condition
}

func (r *execution) newFilter(node *plan.Filter, wanted []*expr.Column) (operator, []*expr.Column, error) {
	columns := expr.Columns(append(slices.Clip(wanted), node.Condition)...)
	input, err := r.compile(node.Input, columns)
	return &filter{input: input, condition: eval.CompileCondition(columns, node.Condition)}, columns, err
}

func (f *filter) run(open func() sink) error {
	return f.input.run(func() sink {
		push := open()
		return func(a *vector.Arena, batch vector.Batch, position uint64) error {
			passed, err := f.condition.Match(a, batch)
			if err != nil || !passed.Any() {
				return err
			}
			selected := vector.Select(passed)
			return push(a, batch.Filter(a, &selected), position)
		}
	})
}

func (f *filter) takeHint(position int, h *hint) { offerHint(f.input, position, h) }
