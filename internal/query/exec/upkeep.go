package exec

import (
	"context"

	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// compileRoot returns the operator of the whole query.
func (r *execution) compileRoot() (operator, error) {
	node, groups := r.query.Plan.(*plan.Aggregate)
	if !groups || !r.query.Unfinished {
		return r.compile(r.query.Plan, r.query.Plan.Columns())
	}
	if r.query.Remote != nil {
		if f, err := r.fragmentAt(node); err != nil {
			return nil, err
		} else if f != nil {
			return r.newGather(f, r.query.Remote), nil
		}
	}
	return r.aggregator(node, true)
}

// ReadField returns what a scan would find in some rows, which rise, as a flat vector on the heap.
func (e *Engine) ReadField(ctx context.Context, reader segment.Reader, field plan.Field, rows []uint32) (_ *vector.Vector, err error) {
	defer RecoverInto(&err)
	s := e.begin(ctx, Query{}).newScan(&plan.Scan{Fields: []plan.Field{field}}, nil)
	part := &scannedPart{Part: Part{Reader: reader}, scan: s, rowsInRange: len(rows), columns: make([]storedColumn, 1)}
	if err := part.openColumn(&part.columns[0], field); err != nil {
		return nil, err
	}
	a := vector.NewArena()
	defer a.Release()
	var pieces []*vector.Vector
	for len(rows) > 0 {
		source := blockSource{part: part, block: int(rows[0] / vector.BatchRows)}
		wanted := a.Mask(min(vector.BatchRows, reader.Rows()-source.block*vector.BatchRows))
		for ; len(rows) > 0 && int(rows[0]/vector.BatchRows) == source.block; rows = rows[1:] {
			wanted.Set(int(rows[0] % vector.BatchRows))
		}
		piece, err := source.Read(a, 0, new(vector.Select(wanted)))
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, piece.Flatten(a))
	}
	return vector.Concat(nil, field.Column.Type, pieces), nil
}
