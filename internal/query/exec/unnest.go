package exec

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

type unnest struct {
	*execution
	node    *plan.Unnest
	input   operator // gives the columns to repeat, then the list
	carried int
}

func (r *execution) newUnnest(node *plan.Unnest, wanted []*expr.Column) (operator, []*expr.Column, error) {
	carried := among(wanted, node.Input)
	input, err := r.compile(node.Input, append(slices.Clip(carried), node.List))
	columns := append(slices.Clip(carried), node.Element)
	if node.Ordinal != nil {
		columns = append(columns, node.Ordinal)
	}
	return &unnest{execution: r, node: node, input: input, carried: len(carried)}, columns, err
}

func (u *unnest) run(open func() sink) error {
	return u.input.run(func() sink {
		push := open()
		return func(a *vector.Arena, batch vector.Batch, position uint64) error {
			list := batch.Columns[u.carried].Flatten(a)
			if u.node.KeepEmpty {
				list = withNullForEmpty(a, list)
			}
			owners := list.Owners(a)
			carried := vector.Batch{Columns: batch.Columns[:u.carried]}
			return u.inBatches(len(owners), func(a *vector.Arena, batch vector.Batch, _ uint64) error {
				return push(a, batch, position)
			}, func(a *vector.Arena, from, to int) vector.Batch {
				out := carried.Take(a, owners[from:to])
				out.Columns = append(out.Columns, list.Elements.Slice(a, from, to))
				if u.node.Ordinal != nil {
					ordinals := a.Flat(types.Long, out.Len)
					for i, owner := range owners[from:to] {
						ordinals.Longs[i] = int64(from+i) - int64(list.Offsets[owner]) + 1
					}
					out.Columns = append(out.Columns, ordinals)
				}
				return out
			})
		}
	})
}

func (u *unnest) takeHint(position int, h *hint) {
	if position < u.carried {
		offerHint(u.input, position, h)
	}
}

func (u *unnest) expectedRows() int { return expectedRows(u.input) }

// withNullForEmpty gives each row of a flat list that has no element a null one.
func withNullForEmpty(a *vector.Arena, list *vector.Vector) *vector.Vector {
	elements := list.Elements
	padded, index := a.Flat(list.Type, list.Len), a.Codes(elements.Len + list.Len)[:0]
	for row := range list.Len {
		from, to := list.Span(row)
		if from == to {
			from, to = elements.Len, elements.Len+1
		}
		for element := from; element < to; element++ {
			index = append(index, uint32(element))
		}
		padded.Offsets[row+1] = uint32(len(index))
	}
	switch {
	case len(index) == elements.Len:
		return list
	case elements.Domain != nil && elements.Domain.Distinct():
		codes := append(append(a.Codes(elements.Len + 1)[:0], elements.Codes...), 0)
		elements = a.Copy(elements)
		elements.Len, elements.Codes, elements.Low = len(codes), codes, 0
	default:
		elements = vector.Concat(a, elements.Type, []*vector.Vector{elements, vector.Of(elements.Type, nil)})
	}
	padded.Elements = elements.Take(a, index)
	return padded
}
