package plan

import (
	"context"
	"fmt"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/vector"
)

// External is rows that are not stored here, such as those of files. They are read anew each time that it runs.
type External struct {
	Name   string // for people
	Output []*expr.Column
	// InOrder asks for the rows from one worker, in the order of the input.
	InOrder bool
	Read    func(context.Context, Reading) error

	// Table is the name of an external table, and Rows an estimate of its size. A table function has neither.
	Table string
	Rows  int64
	// Selective means that the source gains from being asked for fewer rows. Where it can be read, it then has Uses,
	// which says what it does with a condition. If it Applies expr.True, it takes a limit.
	Selective bool
	Uses      func(condition *expr.Expr) Use
	// Filter and Limit go into each Reading. The nodes that they came from still stand above.
	Filter *expr.Expr
	Limit  int64
	Keys   *KeySource // may be nil
}

// Use is what a source does with a condition.
type Use uint8

// The uses.
const (
	Ignores Use = iota
	Skips       // it leaves out some of the rows that fail it
	Applies     // with a limit, it counts only the rows that meet it
)

// MaxKeys is the most keys of a join that a source is asked for. Past it, all rows are read.
const MaxKeys = 10_000

// KeySource finds the values that a column must have for a row to be of use.
type KeySource struct {
	Column *expr.Column
	// All gives each value. Sample gives those of the first SampleRows rows, which is all of them if it has fewer.
	Sample, All Node
	SampleRows  int
}

// Reading is one run of an External.
type Reading struct {
	// Columns are those of the node's that are wanted.
	Columns []*expr.Column
	// Filter, unless nil, is met by every row that is wanted, and Limit, unless zero, is how many of those suffice.
	Filter *expr.Expr
	Limit  int64
	// Workers is the most that may read at once.
	Workers int
	// Open returns what takes one worker's batches, each of 1 to vector.BatchRows rows. All calls of it come before
	// the first batch. Read stops at the first error from a worker, and returns that.
	Open func() func(*vector.Arena, vector.Batch) error
}

// Columns implements Node.
func (n *External) Columns() []*expr.Column { return n.Output }

func (n *External) String() string {
	text := "External " + n.Name + exprs(":", n.Output)
	if n.Filter != nil {
		text += when(n.Uses(n.Filter) != Applies, " skipping by statistics") + optional("where", n.Filter)
	}
	if n.Keys != nil {
		text += fmt.Sprintf(" with %s among the keys below, if they are at most %d", n.Keys.Column, MaxKeys)
	}
	return text + when(n.Limit > 0, fmt.Sprint(" limit ", n.Limit))
}

// ProjectionChoice limits which of a segment's declared rollups may stand in for its rows. The zero value allows any.
type ProjectionChoice struct {
	None bool
	// Forced makes it an error to aggregate a segment's own rows.
	Forced bool
	// Only, unless empty, names the one that may be used.
	Only string
}
