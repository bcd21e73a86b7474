package standing

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/upkeep"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// rowKeeper holds the rows beneath a sort: under a limit, only those that lead.
type rowKeeper struct {
	engine *exec.Engine
	parts  []*heldRows
	size   int64
}

// heldRows is the rows of one part.
type heldRows struct {
	*part
	planned *upkeep.Part
	batches []vector.Batch
}

func newRowKeeper(engine *exec.Engine, split *upkeep.Split, parts []*part) *rowKeeper {
	k := &rowKeeper{engine: engine}
	for _, p := range parts {
		k.parts = append(k.parts, &heldRows{part: p, planned: split.Parts[p.number]})
	}
	return k
}

func (k *rowKeeper) add(from *part, encoded []byte) error {
	batch, err := from.decode(encoded)
	if err == nil {
		held := k.parts[slices.IndexFunc(k.parts, func(h *heldRows) bool { return h.part == from })]
		held.batches, k.size = append(held.batches, batch), k.size+sizeOf(batch)
	}
	return err
}

func (k *rowKeeper) slide() error { return nil }

func (k *rowKeeper) sizeBytes() int64 { return k.size }

func (k *rowKeeper) rows(ctx context.Context) (vector.Batch, error) {
	var all []vector.Batch
	k.size = 0
	for _, held := range k.parts {
		inside, ahead := held.sift(concat(held.output, held.batches), len(held.output)-1)
		if limit := held.planned.Limit; limit != plan.NoLimit && int64(inside.Len) > limit {
			leading := vector.NewBatchBuilder(held.output)
			err := k.engine.Run(ctx, exec.Query{Plan: held.planned.Leading(inside)}, func(a *vector.Arena, batch vector.Batch) error {
				leading.Append(a, batch)
				return nil
			})
			if err != nil {
				return inside, err
			}
			inside = leading.Batch()
		}
		if held.batches = []vector.Batch{inside}; ahead.Len > 0 {
			held.batches = append(held.batches, ahead)
		}
		all, k.size = append(all, inside), k.size+sizeOf(held.batches...)
	}
	columns := k.parts[0].output
	if k.parts[0].moves() {
		columns = columns[:len(columns)-1]
	}
	return concat(columns, all), nil
}

// concat joins the leading columns of some batches.
func concat(columns []types.Type, batches []vector.Batch) vector.Batch {
	joined, pieces := vector.Batch{Columns: make([]*vector.Vector, len(columns))}, make([]*vector.Vector, len(batches))
	for _, batch := range batches {
		joined.Len += batch.Len
	}
	for column, t := range columns {
		for i, batch := range batches {
			pieces[i] = batch.Columns[column]
		}
		joined.Columns[column] = vector.Concat(nil, t, pieces)
	}
	return joined
}
