package pipeline

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// Reviser writes some of a segment's rows again, with new values in some columns and all others exactly as they are.
// One goroutine uses it at a time. It must be closed.
type Reviser struct {
	pipeline *Pipeline
	reader   segment.Reader
	columns  []string
	sink     *batchSink
	arena    *vector.Arena
}

// NewReviser takes from the schema only the declared types and how rows are laid out.
func (p *Pipeline) NewReviser(reader segment.Reader, columns []string, output Output) *Reviser {
	return &Reviser{p, reader, columns, newBatchSink(p, Job{Output: output, Workers: 1}), vector.NewArena()}
}

// Add takes rising rows of one block, numbered from its start, and their new values in each of the columns.
func (r *Reviser) Add(ctx context.Context, block int, rows []uint32, values []*vector.Vector) error {
	a := r.arena
	defer a.Reset()
	var batch segment.Batch
	numbers := a.Codes(len(rows))
	kernel.MulAddConstant(numbers, rows, 1, uint32(block*vector.BatchRows))
	err := segment.Pick(r.reader, numbers, func(leaf segment.Leaf) {
		if leaf.Path[0] == types.TimeColumn {
			batch.Times = slices.Clone(leaf.Values.Longs[:len(rows)])
		} else if !slices.Contains(r.columns, leaf.Path[0]) {
			leaf.Rows, leaf.Values = slices.Clone(leaf.Rows), leaf.Values.Clone()
			batch.Leaves = append(batch.Leaves, leaf)
		}
	})
	if err != nil {
		return err
	}
	for i, name := range r.columns {
		if name != types.TimeColumn {
			batch.Leaves = appendValues(a, batch.Leaves, name, nil, values[i])
			continue
		}
		times := values[i].Flatten(a)
		if times.Nulls.Any() || slices.ContainsFunc(times.Longs, func(millis int64) bool { return !plausibleTimes.Contains(millis) }) {
			return errs.Invalid("a row's new __time is null, or outside the years 0 to 9999")
		}
		r.pipeline.Schema.QueryGranularity.FloorAll(batch.Times, times.Longs[:len(rows)])
	}
	return r.sink.add(ctx, 0, &batch)
}

// Finish seals the rows that are left.
func (r *Reviser) Finish(ctx context.Context) error {
	r.sink.endInput()
	return r.sink.finish(ctx, 0)
}

// Close gives the memory back.
func (r *Reviser) Close() {
	r.sink.close()
	r.arena.Release()
}
