package exec

import (
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
)

// external gives some columns of rows from outside the tables.
type external struct {
	*execution
	node    *plan.External
	columns []*expr.Column
}

func (e *external) run(open func() sink) error {
	var batches atomic.Uint64
	reading := plan.Reading{Columns: e.columns, Workers: e.workers, Open: func() func(*vector.Arena, vector.Batch) error {
		push := open()
		return func(a *vector.Arena, batch vector.Batch) error { return push(a, batch, batches.Add(1)) }
	}}
	if e.node.InOrder {
		reading.Workers = 1
	}
	return e.node.Read(e.ctx, reading)
}
