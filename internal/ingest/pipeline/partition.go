package pipeline

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// checkPartitioning also leaves out metrics, which Druid accepts there although they place no row.
func (p *Pipeline) checkPartitioning() error {
	p.Tuning.Partitioning.Columns = slices.DeleteFunc(slices.Clone(p.Tuning.Partitioning.Columns), func(name string) bool {
		return slices.ContainsFunc(p.metrics, func(m *metric) bool { return m.name == name })
	})
	for _, name := range p.Tuning.Partitioning.Columns {
		listed := slices.ContainsFunc(p.Schema.Dimensions, func(d spec.Dimension) bool { return d.Name == name })
		if !listed && name != types.TimeColumn && !p.discovers(name) {
			return errs.Invalid("the rows cannot be partitioned by [%s], which is not a dimension", name)
		}
	}
	return nil
}

// needsPlacing reports whether partitioning would do anything to a chunk of some builders.
func (p *Pipeline) needsPlacing(builders []*segment.Builder) bool {
	rows := 0
	for _, builder := range builders {
		rows += builder.Rows()
	}
	return p.Tuning.Partitioning.Shards > 1 || !p.Tuning.Partitioning.IsZero() && rows > p.Tuning.MaxRowsPerSegment
}

// place writes all the rows of a chunk, divided among files as the partitioning says.
func (p *Pipeline) place(ctx context.Context, chunk chrono.Interval, set rowSet, output Output) (err error) {
	partitioning := p.Tuning.Partitioning
	var keys []int
	for _, name := range partitioning.Columns {
		if at := set.schema.Index(name); at >= 0 {
			keys = append(keys, at)
		}
	}
	for i := 0; len(partitioning.Columns) == 0 && partitioning.Hashed && i < len(set.schema)-len(p.metrics); i++ {
		keys = append(keys, i)
	}
	var shard *segment.Shard
	if partitioning.Hashed && len(keys) > 0 {
		if set, shard, err = p.withShardNumbers(set, keys); err != nil {
			return err
		}
		keys = []int{len(set.schema) - 1}
	}
	if len(keys) > 0 {
		set = p.sorted(ctx, set, keys)
	}
	if shard != nil {
		set.schema = set.schema[:len(set.schema)-1]
	}
	return p.write(ctx, chunk, set, shard, output)
}

// withShardNumbers adds a last column.
func (p *Pipeline) withShardNumbers(set rowSet, keys []int) (rowSet, *segment.Shard, error) {
	shard := &segment.Shard{Count: p.Tuning.Partitioning.Shards}
	for _, at := range keys {
		shard.Columns = append(shard.Columns, set.schema[at])
	}
	if shard.Count == 0 {
		rows := 0
		if err := set.each(func(_ *vector.Arena, batch vector.Batch) error { rows += batch.Len; return nil }); err != nil {
			return set, nil, err
		}
		shard.Count = 1 + max(rows-1, 0)/p.Tuning.MaxRowsPerSegment
	}
	return rowSet{append(slices.Clip(set.schema), types.Field{Name: "shard", Type: types.Long}), func(visit visitor) error {
		return set.each(func(a *vector.Arena, batch vector.Batch) error {
			hashed, numbers := vector.Batch{Len: batch.Len, Columns: a.Vectors(len(keys))}, a.Blank(types.Long, batch.Len)
			for i, at := range keys {
				hashed.Columns[i] = batch.Columns[at]
			}
			numbers.Longs = shard.NumbersOf(a, hashed)
			return visit(a, vector.Batch{Len: batch.Len, Columns: append(slices.Clip(batch.Columns), numbers)})
		})
	}}, shard, nil
}

// sorted orders a set by some of its columns, on disk if the budget is short.
func (p *Pipeline) sorted(ctx context.Context, set rowSet, keys []int) rowSet {
	input := &plan.External{InOrder: true}
	for _, field := range set.schema {
		input.Output = append(input.Output, expr.NewColumn(field.Name, field.Type))
	}
	input.Read = func(_ context.Context, reading plan.Reading) error {
		push, positions := reading.Open(), make([]int, len(reading.Columns))
		for i, column := range reading.Columns {
			positions[i] = slices.Index(input.Output, column)
		}
		return set.each(func(a *vector.Arena, batch vector.Batch) error {
			wanted := vector.Batch{Len: batch.Len, Columns: a.Vectors(len(positions))}
			for i, at := range positions {
				wanted.Columns[i] = batch.Columns[at]
			}
			return push(a, wanted)
		})
	}
	sort := &plan.Sort{Input: input}
	for _, at := range keys {
		sort.Keys = append(sort.Keys, plan.SortKey{Value: input.Output[at]})
	}
	return rowSet{set.schema, func(visit visitor) error { return p.engine().Run(ctx, exec.Query{Plan: sort}, visit) }}
}

func (p *Pipeline) engine() *exec.Engine {
	return &exec.Engine{Budget: p.Budget, SpillDir: p.ScratchDir, Workers: 1}
}
