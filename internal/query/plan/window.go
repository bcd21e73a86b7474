package plan

import (
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
)

// Window adds, to each row, columns computed from the rows of its partition.
type Window struct {
	Input       Node
	PartitionBy []*expr.Expr
	OrderBy     []SortKey
	Calls       []WindowCall
}

// WindowFunction says what a WindowCall computes.
type WindowFunction uint8

// The window functions, with their arguments.
const (
	WindowAggregate WindowFunction = iota
	RowNumber
	Rank
	DenseRank
	PercentRank
	CumeDist
	NTile      // a constant number of buckets
	Lag        // value, a constant offset, default
	Lead       // value, a constant offset, default
	FirstValue // value
	LastValue  // value
	NthValue   // value, a constant position from 1
)

// WindowCall is one column of a Window.
type WindowCall struct {
	Column      *expr.Column
	Function    WindowFunction
	Args        []*expr.Expr
	IgnoreNulls bool
	Frame       Frame

	// These are for WindowAggregate, and mean what they do in a Measure.
	Aggregate *aggregate.Call
	Filter    *expr.Expr
	Distinct  bool
}

// FrameUnit says what a frame's offsets count.
type FrameUnit uint8

// The units.
const (
	RangeFrame  FrameUnit = iota // the value of the only sort key, or, with offset zero, peers under any keys
	RowsFrame                    // rows
	GroupsFrame                  // groups of peers
)

// Frame is the rows around the current one that a call sees.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameBound
}

// FrameBound is one end of a frame, included in it. The zero value is the current row.
type FrameBound struct {
	Unbounded bool
	// Offset is negative for what precedes the current row. For times it is in milliseconds.
	Offset float64
}

// Columns implements Node.
func (n *Window) Columns() []*expr.Column {
	added := make([]*expr.Column, len(n.Calls))
	for i, call := range n.Calls {
		added[i] = call.Column
	}
	return followedBy(n.Input.Columns(), added...)
}
