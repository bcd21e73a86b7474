package exec

import (
	"errors"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/vector"
)

// operator is a compiled plan node. It runs once.
type operator interface {
	// run pushes all rows into sinks, and returns when the last push has. It calls open for each worker that it
	// uses, never while a push is under way; an operator whose rows have an order uses one worker at a time.
	// When a sink returns errEnough, run stops early and returns that.
	run(open func() sink) error
}

// sink takes one worker's batches, each of 1 to vector.BatchRows rows. A batch lasts only for the call, and so
// does what the sink takes from the arena. Position orders batches as a single worker would have made them.
type sink func(a *vector.Arena, batch vector.Batch, position uint64) error

// errEnough tells the operators below that no more rows are wanted.
var errEnough = errors.New("enough rows")

// hint is what a consumer learns while running about the rows that it has a use for. A scan below it may skip
// the others; it need not, so the consumer still checks.
type hint struct {
	column *expr.Column
	// condition, once set, tests nothing but column, and is only ever replaced by a stricter one.
	condition atomic.Pointer[expr.Expr]
	// highFirst says that high values are wanted most, so that a scan by time should start from the end.
	highFirst bool
	// keys, from a join, lists every value that is of use, however many, with repeats and nulls.
	keys *vector.Vector
}

// hintTaker is an operator that can use hints, or pass them to its input without changing the rows that are wanted.
type hintTaker interface {
	// takeHint offers a hint on the operator's output column at that position, before run.
	takeHint(position int, h *hint)
}

func offerHint(op operator, position int, h *hint) {
	if taker, ok := op.(hintTaker); ok {
		taker.takeHint(position, h)
	}
}

// estimator is an operator that can guess, better and better as it runs, how many rows it will give in all.
type estimator interface {
	expectedRows() int
}

// expectedRows returns zero if the operator has no idea.
func expectedRows(op operator) int {
	if e, ok := op.(estimator); ok {
		return e.expectedRows()
	}
	return 0
}
