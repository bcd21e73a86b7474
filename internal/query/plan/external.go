package plan

import (
	"context"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/vector"
)

// External is rows that are not in a table, such as those of files. They are read anew each time that it runs.
type External struct {
	Name   string // for people
	Output []*expr.Column
	// InOrder asks for the rows from one worker, in the order of the input.
	InOrder bool
	Read    func(context.Context, Reading) error
}

// Reading is one run of an External.
type Reading struct {
	// Columns are those of the node's that are wanted.
	Columns []*expr.Column
	// Workers is the most that may read at once.
	Workers int
	// Open returns what takes one worker's batches, each of 1 to vector.BatchRows rows. All calls of it come before
	// the first batch. Read stops at the first error from a worker, and returns that.
	Open func() func(*vector.Arena, vector.Batch) error
}

// Columns implements Node.
func (n *External) Columns() []*expr.Column { return n.Output }

func (n *External) String() string { return "External " + n.Name + exprs(":", n.Output) }

// ProjectionChoice limits which of a segment's declared rollups may stand in for its rows. The zero value allows any.
type ProjectionChoice struct {
	None bool
	// Forced makes it an error to aggregate a segment's own rows.
	Forced bool
	// Only, unless empty, names the one that may be used.
	Only string
}
