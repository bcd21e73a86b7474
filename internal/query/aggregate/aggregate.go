// Package aggregate holds each aggregate function once, for SQL, native queries, windows and rollup.
//
// An aggregate updates from rows, exports its state, merges exported state and finishes. The same four steps
// join the work of threads, bring spilled groups back, and carry partial results between servers.
package aggregate

import (
	"slices"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Call is an aggregate bound to its arguments.
type Call struct {
	// Name tells calls on the same arguments apart, so includes any constant options: "quantile(0.9, 128)".
	Name string
	Args []*expr.Expr
	Type types.Type
	// State gives the types of the columns that Export returns.
	State []types.Type
	New   func() Accumulator
	// KeepsNulls means that Update also sees the rows whose first argument is null.
	KeepsNulls bool
	// Scalar means that the state is a few numbers, and that the order of rows does not matter.
	// Such states are cheap enough to keep for groups that may never get a row.
	Scalar bool
	// UsesLookups means that it reads a lookup itself, which its arguments do not show.
	UsesLookups bool
	// Reading is set if the result can also be read from that of another aggregate, which several may then share.
	Reading *Reading
}

// Reading gives a call's result from that of another aggregate of the same arguments.
type Reading struct {
	Source *Call
	Read   func(source *expr.Expr) *expr.Expr
}

// WithArgs returns the same aggregate of other arguments of the same types.
func (c *Call) WithArgs(args []*expr.Expr) *Call {
	changed := *c
	changed.Args = args
	return &changed
}

// Equal reports whether two calls give the same result.
func (c *Call) Equal(other *Call) bool {
	return c.Name == other.Name && c.Type == other.Type && slices.EqualFunc(c.Args, other.Args, expr.Equal)
}

// Groups says which group each of some rows belongs to.
type Groups struct {
	Len  int
	IDs  []uint32 // nil if every row belongs to Only
	Only uint32
}

// Each returns a group for each row, for accumulators that gain nothing from knowing that there is only one.
func (g Groups) Each(a *vector.Arena) []uint32 {
	if g.IDs != nil {
		return g.IDs
	}
	ids := a.Codes(g.Len)
	for i := range ids {
		ids[i] = g.Only
	}
	return ids
}

// Filter returns the groups of the selected rows.
func (g Groups) Filter(a *vector.Arena, selected *vector.Selection) Groups {
	if g.IDs != nil && selected.Count < g.Len {
		g.IDs = selected.Codes(a, g.IDs)
	}
	g.Len = selected.Count
	return g
}

// Accumulator holds the state of one call for many groups, numbered from zero. One goroutine changes it at a
// time, but several may Finish different groups. It keeps no vector that it is given.
type Accumulator interface {
	// Grow makes sure that there are n groups. New ones have seen no row.
	Grow(n int)
	// Update takes in rows. The arguments may have any form.
	Update(a *vector.Arena, groups Groups, args []*vector.Vector) error
	// Export returns the groups' states as flat vectors. They may share objects with the accumulator,
	// which is only dropped afterwards.
	Export(a *vector.Arena, groups []uint32) []*vector.Vector
	// Merge takes in exported states, one for each entry of groups, and may take over their objects.
	Merge(a *vector.Arena, groups []uint32, states []*vector.Vector) error
	// Finish returns the groups' results. More rows may follow, and must not change what it returned.
	Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error)
	// SizeBytes estimates the memory held. It is asked after every batch, so must be quick.
	SizeBytes() int
}

// Runner is an accumulator that can make running totals by itself.
type Runner interface {
	// Run merges each of the groups in [from, to) into the next, in turn.
	Run(from, to uint32)
}

// grown returns states lengthened to at least n, with the new ones zero.
func grown[T any](states []T, n int) []T {
	if n <= len(states) {
		return states
	}
	if n > cap(states) {
		return append(memory.Table[T](0, max(n, 2*cap(states))), states...)[:n]
	}
	return states[:n]
}
