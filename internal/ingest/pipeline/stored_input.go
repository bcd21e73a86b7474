package pipeline

import (
	"cmp"
	"context"
	"math"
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
	wanted := func(name string) bool {
		filtered := s.inputFilter != nil && slices.Contains(s.inputFilter.inputs, name)
		return r.keepsAllFields || r.used[name] || r.discovers(name) || filtered || slices.Contains(s.timeColumns, name)
	}
	positions := map[string]int{}
	for i, field := range input.Segment.Reader.Schema() {
		positions[field.Name] = i + 1
	}
	block := -1
	for batch, err := range segment.BatchesOf(input.Segment.Reader, wanted) {
		if block++; err != nil || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		}
		s.arena.Reset()
		shown := input.Segment.Shown(s.arena, block, batch.Times)
		if !shown.Any() {
			continue
		}
		batch = asInput(s.arena, batch, shown, positions)
		err = s.shape(len(batch.Times), batch.Leaves, storedLeaves{input.Name, batch.Leaves, r.ArrivalMillis})
		if r.count(s); err != nil {
			return err
		}
	}
	return nil
}

// asInput returns some rows of a stored batch as a format would give them: the time is a leaf, all leaves are flat,
// and those of a column are together. The columns that have positions come first, in that order.
func asInput(a *vector.Arena, stored segment.Batch, shown vector.Mask, positions map[string]int) segment.Batch {
	times := a.Blank(types.Timestamp, len(stored.Times))
	times.Longs = stored.Times
	batch := segment.Batch{Times: stored.Times, Leaves: make([]segment.Leaf, 1, 1+len(stored.Leaves))}
	batch.Leaves[0] = segment.Leaf{Path: []string{types.TimeColumn}, Values: times}
	for _, leaf := range stored.Leaves {
		if leaf.Values.Len > 0 && (len(leaf.Path) > 1 || !leaf.Explicit) {
			leaf.Values = leaf.Values.Flatten(a)
			batch.Leaves = append(batch.Leaves, leaf)
		}
	}
	inOrder := func(a, b segment.Leaf) int {
		if order := cmp.Compare(cmp.Or(positions[a.Path[0]], math.MaxInt), cmp.Or(positions[b.Path[0]], math.MaxInt)); order != 0 {
			return order
		}
		return cmp.Compare(a.Path[0], b.Path[0])
	}
	if !slices.IsSortedFunc(batch.Leaves, inOrder) {
		slices.SortFunc(batch.Leaves, inOrder)
	}
	if shown.Invert(len(batch.Times)); shown.Any() {
		return withoutRows(a, batch, shown)
	}
	return batch
}

// storedLeaves is the provenance of rows from a segment. Its rejects show the row as JSON.
type storedLeaves struct {
	table         string
	leaves        []segment.Leaf
	arrivalMillis int64
}

func (r storedLeaves) arrival(int) int64 { return r.arrivalMillis }

func (r storedLeaves) report(problems []problem, reject func(Reject) error) error {
	for _, p := range problems {
		var row any
		for _, leaf := range r.leaves {
			i, has := p.row, true
			if leaf.Rows != nil {
				i, has = slices.BinarySearch(leaf.Rows, uint32(p.row))
			}
			if has {
				row = withMember(row, leaf.Path, valueAt(leaf.Values, i))
			}
		}
		if err := reject(Reject{Origin{Input: r.table}, types.AppendJSON(nil, row), p.reason, p.stored}); err != nil {
			return err
		}
	}
	return nil
}

// storedRows is the provenance of rows from a query. Its rejects show the row as JSON.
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
