package exec

import (
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// placeColumn gives each of a part's rows the part's name, or its own number.
type placeColumn struct {
	part *Part
	of   types.Type
}

// place returns nil unless the field says where rows are stored.
func (p *Part) place(field plan.Field) segment.Column {
	switch {
	case slices.Equal(field.Path, plan.SegmentPath):
		return placeColumn{p, types.String}
	case slices.Equal(field.Path, plan.RowPath):
		return placeColumn{p, types.Long}
	}
	return nil
}

func (c placeColumn) Type() types.Type { return c.of }

func (c placeColumn) Read(a *vector.Arena, block int, selected *vector.Selection) *vector.Vector {
	first := block * vector.BatchRows
	var rows []uint32
	if selected != nil {
		rows = selected.Rows(a)
	} else {
		rows = a.Sequence(0, min(vector.BatchRows, c.part.Reader.Rows()-first))
	}
	if c.of == types.String {
		return vector.Constant(types.String, c.part.Name, len(rows))
	}
	numbers := a.Flat(types.Long, len(rows))
	kernel.WidenLongs(numbers.Longs, rows, int64(first))
	return numbers
}
