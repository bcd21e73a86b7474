package pipeline

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// eachBlock reads the named columns of a segment. One that has no value comes as null of the type Null.
func eachBlock(ctx context.Context, reader segment.Reader, names []string, visit func(*vector.Arena, vector.Batch) error) error {
	columns := make([]segment.Column, len(names))
	for i, name := range names {
		var err error
		if columns[i], err = reader.Column(name); err != nil {
			return err
		}
	}
	a := vector.NewArena()
	defer a.Release()
	for block := 0; block*vector.BatchRows < reader.Rows() && ctx.Err() == nil; block++ {
		batch := vector.Batch{Len: min(vector.BatchRows, reader.Rows()-block*vector.BatchRows), Columns: a.Vectors(len(columns))}
		for i, column := range columns {
			if column == nil {
				batch.Columns[i] = vector.Constant(types.Null, nil, batch.Len)
			} else {
				batch.Columns[i] = column.Read(a, block, nil)
			}
		}
		if err := visit(a, batch); err != nil {
			return err
		}
		a.Reset()
	}
	return context.Cause(ctx)
}

// readSegment takes the visible rows of another table's segment through the schema.
func (r *run) readSegment(ctx context.Context, input source.Input, s *shaper) (err error) {
	if s.inputFilter, err = r.compileFilter(input.Filter); err != nil {
		return err
	}
	defer func() { s.inputFilter = nil }()
	s.useTimeColumn(format.TimeColumn{})
	// The spec's time column may be that of files which are read alongside. A table's rows then keep their time.
	has := func(name string) bool { return input.Segment.Reader.Schema().Index(name) >= 0 }
	if r.Schema.Timestamp.MissingMillis == nil && !slices.ContainsFunc(s.timeColumns, has) {
		s.timeColumns = []string{types.TimeColumn}
	}
	names := slices.DeleteFunc(input.Segment.Reader.Schema().Names(), func(name string) bool {
		filtered := s.inputFilter != nil && slices.Contains(s.inputFilter.inputs, name)
		return !r.keepsAllFields && name != types.TimeColumn && !r.used[name] && !r.discovers(name) && !filtered && !slices.Contains(s.timeColumns, name)
	})
	block := -1
	return eachBlock(ctx, input.Segment.Reader, names, func(a *vector.Arena, batch vector.Batch) error {
		block++
		selection := vector.Select(input.Segment.Shown(a, block, batch.Columns[0].Flatten(a).Longs[:batch.Len]))
		if selection.Count == 0 {
			return nil
		}
		batch = batch.Filter(a, &selection)
		var leaves []segment.Leaf
		for i, name := range names {
			leaves = appendValues(a, leaves, name, nil, batch.Columns[i])
		}
		defer r.count(s)
		return s.shape(batch.Len, leaves, storedRows{input.Name, names, batch, r.ArrivalMillis})
	})
}

// storedRows is the provenance of rows from a table. Its rejects show the row as JSON.
type storedRows struct {
	table         string
	names         []string
	batch         vector.Batch
	arrivalMillis int64
}

func (r storedRows) arrival(int) int64 { return r.arrivalMillis }

func (r storedRows) report(problems []problem, reject func(Reject) error) error {
	for _, p := range problems {
		row := map[string]any{}
		for i, name := range r.names {
			row[name] = r.batch.Columns[i].Value(p.row)
		}
		if err := reject(Reject{Origin{Input: r.table}, types.AppendJSON(nil, row), p.reason, p.stored}); err != nil {
			return err
		}
	}
	return nil
}
