package aggregate

import (
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// buffered returns an aggregate that keeps its rows. Finish gets, for each argument, a flat list of each group's
// values in the order in which they came.
func buffered(name string, args []*expr.Expr, result types.Type, finish func(a *vector.Arena, lists []*vector.Vector) (*vector.Vector, error)) *Call {
	call := &Call{Name: name, Args: args, Type: result}
	var columns []types.Type
	for _, arg := range args {
		column := arg.Type
		if column == types.MultiString { // there are no arrays of those
			column = types.ArrayOf(types.String)
		}
		columns, call.State = append(columns, column), append(call.State, types.ArrayOf(column))
	}
	call.New = func() Accumulator {
		builder := vector.NewBatchBuilder(columns)
		return &buffer{builder: builder, kept: builder.Batch(), finish: finish}
	}
	return call
}

type buffer struct {
	builder *vector.BatchBuilder
	kept    vector.Batch
	rowsOf  [][]uint32
	finish  func(a *vector.Arena, lists []*vector.Vector) (*vector.Vector, error)
}

func (b *buffer) Grow(n int)     { b.rowsOf = grown(b.rowsOf, n) }
func (b *buffer) SizeBytes() int { return b.builder.SizeBytes() + 24*cap(b.rowsOf) + 6*b.kept.Len }

func (b *buffer) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	for i, group := range groups.Each(a) {
		b.rowsOf[group] = append(b.rowsOf[group], uint32(b.kept.Len+i))
	}
	b.builder.Append(a, vector.Batch{Len: groups.Len, Columns: args})
	b.kept = b.builder.Batch()
	return nil
}

func (b *buffer) Export(a *vector.Arena, groups []uint32) []*vector.Vector {
	offsets := offsetsOf(a, b.rowsOf, groups)
	rows := a.Codes(int(offsets[len(groups)]))
	for i, group := range groups {
		copy(rows[offsets[i]:], b.rowsOf[group])
	}
	lists := a.Vectors(len(b.kept.Columns))
	for i, column := range b.kept.Columns {
		lists[i] = listsOf(a, offsets, column.Take(a, rows))
	}
	return lists
}

func (b *buffer) Merge(a *vector.Arena, groups []uint32, states []*vector.Vector) error {
	owners, elements := elementsOf(a, states)
	for i, owner := range owners {
		owners[i] = groups[owner]
	}
	return b.Update(a, Groups{Len: len(owners), IDs: owners}, elements)
}

func (b *buffer) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	return b.finish(a, b.Export(a, groups))
}

// offsetsOf returns where each group's items would start if they were put end to end, and where the last would end.
func offsetsOf[T any](a *vector.Arena, items [][]T, groups []uint32) []uint32 {
	offsets := a.Codes(len(groups) + 1)
	offsets[0] = 0
	for i, group := range groups {
		offsets[i+1] = offsets[i] + uint32(len(items[group]))
	}
	return offsets
}

// listsOf cuts elements into lists, of which the empty ones are null.
func listsOf(a *vector.Arena, offsets []uint32, elements *vector.Vector) *vector.Vector {
	lists := a.Blank(types.ArrayOf(elements.Type), len(offsets)-1)
	lists.Offsets, lists.Elements = offsets, elements
	for row := range lists.Len {
		if offsets[row] == offsets[row+1] {
			lists.SetNull(a, row)
		}
	}
	return lists
}

// elementsOf returns the elements of lists that have the same shape, and the row that each belongs to.
func elementsOf(a *vector.Arena, lists []*vector.Vector) (owners []uint32, elements []*vector.Vector) {
	elements = a.Vectors(len(lists))
	for i, list := range lists {
		elements[i] = list.Elements.Flatten(a)
	}
	return lists[0].Owners(a), elements
}
