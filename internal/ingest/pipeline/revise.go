package pipeline

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// Reviser writes some of a segment's rows again, with new values in some columns and all others exactly as they are.
// One goroutine uses it at a time. It must be closed.
type Reviser struct {
	pipeline *Pipeline
	blocks   *segment.Blocks
	columns  []string
	sink     *batchSink
	arena    *vector.Arena
}

// NewReviser takes from the schema only the declared types and how rows are laid out.
func (p *Pipeline) NewReviser(reader segment.Reader, columns []string, output Output) (*Reviser, error) {
	blocks, err := segment.OpenBlocks(reader)
	if err != nil {
		return nil, err
	}
	return &Reviser{p, blocks, columns, newBatchSink(p, Job{Output: output, Workers: 1}), vector.NewArena()}, nil
}

// Add takes rising rows of one block, numbered from its start, and their new values in each of the columns.
func (r *Reviser) Add(ctx context.Context, block int, rows []uint32, values []*vector.Vector) error {
	a := r.arena
	defer a.Reset()
	batch := r.blocks.Read(a, block, nil)
	batch.Leaves = slices.DeleteFunc(batch.Leaves, func(leaf segment.Leaf) bool { return slices.Contains(r.columns, leaf.Path[0]) })
	others := a.Mask(len(batch.Times))
	others.SetAll(a, rows)
	others.Invert(len(batch.Times))
	if others.Any() {
		batch = withoutRows(a, batch, others)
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
		batch.Times = a.Longs(len(rows))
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
