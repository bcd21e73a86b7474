package pipeline

import (
	"context"
	"io"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

func (p *Pipeline) newBuilder() *segment.Builder {
	var options segment.BuilderOptions
	for _, dimension := range p.Schema.Dimensions {
		options.Declared = append(options.Declared, types.Field{Name: dimension.Name, Type: dimension.Type})
		if dimension.BitmapIndex {
			options.BitmapIndexes = append(options.BitmapIndexes, dimension.Name)
		}
	}
	if p.Definition.Keyed() { // so that it is a column however many others there are
		options.Declared = append(options.Declared, types.Field{Name: segment.OrderColumn, Type: types.Long})
	}
	return segment.NewBuilder(options)
}

// seal writes the rows of some builders of one chunk, rolled up if the schema asks for that.
func (p *Pipeline) seal(ctx context.Context, chunk chrono.Interval, builders []*segment.Builder, output Output) error {
	if !p.Schema.Rollup && !p.needsPlacing(builders) {
		return p.writeFile(ctx, chunk, builders, nil, output)
	}
	set, err := p.rowsOfBuilders(ctx, builders)
	if err != nil {
		return err
	}
	return p.place(ctx, chunk, p.rollUp(set), output)
}

func (p *Pipeline) writeFile(ctx context.Context, chunk chrono.Interval, builders []*segment.Builder, shard *segment.Shard, output Output) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	projections, err := p.project(ctx, builders)
	if err != nil {
		return err
	}
	return output(ctx, chunk, func(w io.Writer) (segment.Summary, error) {
		summary, err := segment.Seal(w, builders, segment.SealOptions{SortBy: p.Schema.SortBy, Ranged: p.Tuning.Partitioning.Columns, Projections: projections, Job: fair.From(ctx)})
		summary.Shard = shard
		return summary, err
	})
}

// write puts a set of rows into as few files as the limits on rows and memory allow. If they are sharded,
// a column beyond the schema has their shards, in rising order.
func (p *Pipeline) write(ctx context.Context, chunk chrono.Interval, set rowSet, sharded *segment.Shard, output Output) error {
	builder := p.newBuilder()
	var shard *segment.Shard // of the builder
	maxRows := p.Tuning.MaxRowsPerSegment
	if sharded != nil { // the limit has set the number of shards, which are never quite even
		maxRows = max(maxRows, spec.DefaultRowsPerSegment)
	}
	flush := func() error {
		full := builder
		builder = p.newBuilder()
		return p.writeFile(ctx, chunk, []*segment.Builder{full}, shard, output)
	}
	err := set.each(func(a *vector.Arena, rolled vector.Batch) error {
		batch := set.batchOf(a, rolled)
		var numbers []int64
		if sharded != nil {
			numbers = rolled.Columns[len(set.schema)].Flatten(a).Longs[:rolled.Len]
		}
		for rows := allRows[:rolled.Len]; len(rows) > 0; {
			endsShard := shard != nil && int64(shard.Number) != numbers[rows[0]]
			if endsShard || builder.Rows() == maxRows || builder.SizeBytes() > max(p.openBytesLimit(), fewestOpenBytes) {
				if err := flush(); err != nil {
					return err
				}
			}
			count := min(len(rows), maxRows-builder.Rows())
			if sharded != nil {
				shard = &segment.Shard{Columns: sharded.Columns, Count: sharded.Count, Number: int(numbers[rows[0]])}
				count, _ = slices.BinarySearch(numbers[rows[0]:][:count], numbers[rows[0]]+1)
			}
			builder.AppendRows(batch, rows[:count])
			rows = rows[count:]
		}
		return nil
	})
	if err != nil || builder.Rows() == 0 {
		return err
	}
	return flush()
}

func (set rowSet) batchOf(a *vector.Arena, rows vector.Batch) segment.Batch {
	batch := segment.Batch{Times: rows.Columns[0].Flatten(a).Longs}
	for i, field := range set.schema[1:] {
		values := a.Copy(rows.Columns[i+1])
		values.Type = field.Type
		leaves := appendValues(a, nil, field.Name, nil, values)
		if len(leaves) == 0 {
			leaves = append(leaves, emptyLeaf(a, field.Name, field.Type))
		}
		batch.Leaves = append(batch.Leaves, leaves...)
	}
	return batch
}
