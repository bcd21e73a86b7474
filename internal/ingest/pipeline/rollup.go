package pipeline

import (
	"context"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/group"
	"github.com/ogham-db/ogham/internal/query/spill"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

type visitor = func(*vector.Arena, vector.Batch) error

// rowSet is rows to be rolled up. Their columns are the time, the dimensions, and then every metric.
type rowSet struct {
	schema types.Schema
	each   func(visit visitor) error
}

// layout lists the time, then the columns of a schema that are not metrics, then every metric.
func (p *Pipeline) layout(schema types.Schema) types.Schema {
	schema = slices.DeleteFunc(slices.Clone(schema), func(field types.Field) bool {
		return slices.ContainsFunc(p.metrics, func(m *metric) bool { return m.name == field.Name })
	})
	for _, m := range p.metrics {
		schema = append(schema, types.Field{Name: m.name, Type: m.stored})
	}
	return schema
}

// unwidened keeps the longs among a column's doubles, unless rows are merged, placed or sorted by its values.
type unwidened struct {
	segment.Reader
	pipeline *Pipeline
}

func (u unwidened) Column(path ...string) (segment.Column, error) {
	if p := u.pipeline; p.Schema.Rollup || slices.Contains(p.Tuning.Partitioning.Columns, path[0]) || slices.Contains(p.Schema.SortBy, path[0]) {
		return u.Reader.Column(path...)
	}
	return segment.Unwidened(u.Reader, path...)
}

func (p *Pipeline) rowsOfBuilders(ctx context.Context, builders []*segment.Builder) (rowSet, error) {
	sets := make([]rowSet, len(builders))
	for i, builder := range builders {
		reader := unwidened{builder.Snapshot(builder.Rows()), p}
		schema := p.layout(reader.Schema())
		for at, field := range schema {
			// The schema shows a mixed column as Druid would; rollup must keep its values as they are.
			column, err := reader.Column(field.Name)
			if err != nil {
				return rowSet{}, err
			}
			if column != nil {
				schema[at].Type = column.Type()
			}
		}
		sets[i] = rowSet{schema, func(visit visitor) error { return eachBlock(ctx, reader, schema.Names(), visit) }}
	}
	return p.union(sets), nil
}

// union joins sets whose columns may differ. A column whose types disagree becomes JSON.
func (p *Pipeline) union(sets []rowSet) rowSet {
	var schema types.Schema
	for _, set := range sets {
		for _, field := range set.schema {
			switch at := schema.Index(field.Name); {
			case at < 0:
				schema = append(schema, field)
			case field.Type == schema[at].Type || field.Type == types.Null:
			case schema[at].Type == types.Null:
				schema[at] = field
			case field.Type.SQL() == types.String.SQL() && schema[at].Type.SQL() == types.String.SQL():
				schema[at].Type = types.MultiString
			default:
				schema[at].Type = types.JSON
			}
		}
	}
	schema = p.layout(schema)
	return rowSet{schema, func(visit visitor) error {
		for _, set := range sets {
			if err := set.each(func(a *vector.Arena, batch vector.Batch) error { return visit(a, set.show(a, batch, schema)) }); err != nil {
				return err
			}
		}
		return nil
	}}
}

// show gives one of the set's batches the columns of a wider schema.
func (set rowSet) show(a *vector.Arena, batch vector.Batch, schema types.Schema) vector.Batch {
	shown := vector.Batch{Len: batch.Len, Columns: a.Vectors(len(schema))}
	for i, field := range schema {
		switch at := set.schema.Index(field.Name); {
		case at < 0 || batch.Columns[at].Type == types.Null:
			shown.Columns[i] = vector.Constant(field.Type, nil, batch.Len)
		case set.schema[at].Type == field.Type:
			shown.Columns[i] = batch.Columns[at]
		default:
			values, converted := batch.Columns[at].Flatten(a), vector.NewBuilder(field.Type)
			for row := range batch.Len {
				converted.AppendValue(types.Convert(valueAt(values, row), field.Type))
			}
			shown.Columns[i] = converted.Vector()
		}
	}
	return shown
}

func typesOf(schema types.Schema) []types.Type {
	of := make([]types.Type, len(schema))
	for i, field := range schema {
		of[i] = field.Type
	}
	return of
}

// rollUp returns the set with the rows merged that have the same time and dimensions. Reading it does the work.
func (p *Pipeline) rollUp(set rowSet) rowSet {
	if !p.Schema.Rollup {
		return set
	}
	return rowSet{set.schema, func(visit visitor) error {
		keyCount := len(set.schema) - len(p.metrics)
		calls, programs := make([]*aggregate.Call, len(p.metrics)), make([]*eval.Program, len(p.metrics))
		for i, m := range p.metrics {
			calls[i], programs[i] = m.combine, eval.Compile([]*expr.Column{m.storedColumn}, m.combine.Args...)
		}
		table := group.NewTable(group.NewKeys(typesOf(set.schema[:keyCount])), calls)
		measures := make([]group.Measure, len(calls))
		err := set.each(func(a *vector.Arena, batch vector.Batch) error {
			for i, program := range programs {
				args, err := program.Run(a, vector.Batch{Len: batch.Len, Columns: batch.Columns[keyCount+i:][:1]})
				if err != nil {
					return err
				}
				measures[i].Args = args.Columns
			}
			return table.Add(a, vector.Batch{Len: batch.Len, Columns: batch.Columns[:keyCount]}, measures)
		})
		if err != nil {
			return err
		}
		results, err := table.Finish()
		a := vector.NewArena()
		defer a.Release()
		for piece := 0; err == nil && piece < results.Pieces(); piece++ {
			err = results.Read(a, piece, visit)
		}
		return err
	}}
}

// spilledChunks keeps on disk the rows that did not fit in memory, when rollup must be perfect or rows are
// partitioned, and so no part of a chunk can be sealed before the input ends.
type spilledChunks struct {
	pipeline *Pipeline
	mutex    sync.Mutex
	files    map[chrono.Interval][]spilledRows
}

type spilledRows struct {
	schema types.Schema
	file   *spill.File
}

func newSpilledChunks(p *Pipeline) *spilledChunks {
	return &spilledChunks{pipeline: p, files: map[chrono.Interval][]spilledRows{}}
}

func (s *spilledChunks) of(chunk chrono.Interval) []spilledRows {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.files[chunk]
}

func (s *spilledChunks) add(ctx context.Context, chunk chrono.Interval, builders []*segment.Builder) error {
	if len(builders) == 0 {
		return nil
	}
	set, err := s.pipeline.rowsOfBuilders(ctx, builders)
	if err != nil {
		return err
	}
	file := spill.NewFile(s.pipeline.ScratchDir, typesOf(set.schema))
	s.mutex.Lock()
	s.files[chunk] = append(s.files[chunk], spilledRows{set.schema, file})
	s.mutex.Unlock()
	return s.pipeline.rollUp(set).each(file.Append)
}

func (s *spilledChunks) seal(ctx context.Context, chunk chrono.Interval, output Output) error {
	var sets []rowSet
	var sizeBytes int64
	for _, spilled := range s.of(chunk) {
		defer spilled.file.Close()
		sets, sizeBytes = append(sets, rowsOfFile(ctx, spilled.schema, spilled.file)), sizeBytes+spilled.file.SizeBytes()
	}
	return s.pipeline.place(ctx, chunk, s.rollUpInParts(ctx, s.pipeline.union(sets), sizeBytes, 0), output)
}

func rowsOfFile(ctx context.Context, schema types.Schema, file *spill.File) rowSet {
	return rowSet{schema, func(visit visitor) error {
		a := vector.NewArena()
		defer a.Release()
		return file.Each(a, func(a *vector.Arena, batch vector.Batch) error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return visit(a, batch)
		})
	}}
}

// rollUpInParts splits rows by a hash of their keys until each part's groups fit in memory.
func (s *spilledChunks) rollUpInParts(ctx context.Context, set rowSet, sizeBytes int64, level int) rowSet {
	const deepest = 3 // what is still large by then is a few keys many times over
	if !s.pipeline.Schema.Rollup || sizeBytes <= s.pipeline.openBytesLimit()/4 || level == deepest {
		return s.pipeline.rollUp(set)
	}
	return rowSet{set.schema, func(visit visitor) error {
		parts := spill.NewPartitions(s.pipeline.ScratchDir, typesOf(set.schema), level)
		defer parts.Close()
		err := set.each(func(a *vector.Arena, batch vector.Batch) error {
			return parts.Append(a, batch, batch.Columns[:len(batch.Columns)-len(s.pipeline.metrics)])
		})
		for _, file := range parts.Files {
			if err == nil {
				err = s.rollUpInParts(ctx, rowsOfFile(ctx, set.schema, file), file.SizeBytes(), level+1).each(visit)
			}
		}
		return err
	}}
}

func (s *spilledChunks) close() {
	for _, files := range s.files {
		for _, spilled := range files {
			spilled.file.Close()
		}
	}
}
