package exec

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/group"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// aggregation groups each worker's rows in a table of its own, and merges the tables at the end.
type aggregation struct {
	*execution
	node     *plan.Aggregate
	input    operator // gives the keys, then the inputs of the measures
	keyTypes []types.Type
	columns  []types.Type // of the input
	calls    []*aggregate.Call
	inputs   []measureInput
	spilled  []types.Type  // the columns of a spilled group
	partial  bool          // whether it gives groups in that form too
	hints    map[*hint]int // to the position of its key
}

// measureInput is where a measure finds its inputs in a batch.
type measureInput struct {
	args   []int
	filter int // of a column that is null in the rows to skip; -1 if there is none
}

// aggregationOf returns an aggregation that has no input yet.
func (r *execution) aggregationOf(node *plan.Aggregate) *aggregation {
	g := &aggregation{execution: r, node: node, keyTypes: typesOf(valuesOf(node.Keys))}
	g.spilled = slices.Clone(g.keyTypes)
	for _, measure := range node.Measures {
		g.calls, g.spilled = append(g.calls, measure.Call), append(g.spilled, measure.Call.State...)
	}
	return g
}

func (r *execution) newAggregation(node *plan.Aggregate) (_ *aggregation, err error) {
	g, outputs := r.aggregationOf(node), outputList(valuesOf(node.Keys))
	for _, measure := range node.Measures {
		g.inputs = append(g.inputs, measureInput{args: outputs.positions(measure.Call.Args...), filter: outputs.flagPosition(measure.Filter)})
	}
	g.columns = typesOf(outputs)
	g.input, err = r.compile(node.Input, outputs)
	return g, err
}

func (g *aggregation) run(open func() sink) error {
	open = g.onlyWhole(open)
	if projected, err := g.throughProjections(); err != nil {
		return err
	} else if projected != nil {
		return projected.run(open)
	}
	keys, done := g.keysFor(g.node)
	defer done()
	return g.newPass(keys, 0, g.workers).newPartitioned(g.columns, (*groupingWorker).add).run(open)
}

func (input measureInput) from(a *vector.Arena, batch vector.Batch) group.Measure {
	m := group.Measure{Args: columnsAt(a, batch, input.args).Columns}
	if input.filter >= 0 {
		m.Skipped = batch.Columns[input.filter].NullMask(a)
	}
	return m
}
