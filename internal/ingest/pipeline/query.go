package pipeline

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// Query is input that a query gives.
type Query struct {
	Columns []string
	// Run passes the rows to emit, which it may call from several goroutines at once.
	Run func(emit func(*vector.Arena, vector.Batch) error) error
}

// Store is Run for the rows of a query, of which there may be none.
func (p *Pipeline) Store(ctx context.Context, query Query, output Output) (Counters, error) {
	job := Job{Output: output, Progress: new(Progress), Workers: runtime.GOMAXPROCS(0)}
	r := &run{Pipeline: p, Job: job, sink: newBatchSink(p, job)}
	defer r.sink.close()
	var numbered atomic.Int64
	idle := make(chan *shaper, job.Workers)
	for worker := range job.Workers {
		idle <- r.newShaper(func(batch *segment.Batch) error { return r.sink.add(ctx, worker, batch) }, r.reject)
	}
	err := query.Run(func(a *vector.Arena, batch vector.Batch) error {
		s := <-idle
		defer func() { idle <- s }()
		defer r.count(s)
		s.order = numbered.Add(vector.BatchRows)
		var leaves []segment.Leaf
		for i, name := range query.Columns {
			leaves = appendValues(a, leaves, name, nil, batch.Columns[i])
		}
		return s.shape(batch.Len, leaves, storedRows{"the query's result", query.Columns, batch, 0})
	})
	if err == nil {
		r.sink.endInput()
		err = inParallel(ctx, job.Workers, r.sink.finish)
	}
	return job.Progress.Counters(), err
}

// Scan is a reading of inputs as batches for a query. The pipeline's schema must list its columns as dimensions.
type Scan struct {
	Inputs []source.Input
	// Columns gives each dimension's type. Where that is String, a row with several values goes to SeveralValues.
	Columns       types.Schema
	SeveralValues func(columns []string) error
	Reject        func(Reject) error
	Workers       int // at most
	// Open is called for each worker before any row is read, and returns what takes its batches.
	Open func() func(*vector.Arena, vector.Batch) error
}

// Read does a scan, and returns its counts, also when it fails.
func (p *Pipeline) Read(ctx context.Context, scan Scan) (Counters, error) {
	job := Job{
		Inputs: scan.Inputs, Progress: new(Progress), ArrivalMillis: time.Now().UnixMilli(),
		Workers: min(scan.Workers, workersFor(scan.Inputs)),
	}
	r := &run{Pipeline: p, Job: job, feed: newFeed(p, job)}
	defer r.feed.close()
	shapers := make([]*shaper, job.Workers)
	for i := range shapers {
		s, push := r.newShaper(nil, scan.Reject), scan.Open()
		s.tabulate = func(from provenance) error { return s.giveColumns(scan, from, push) }
		shapers[i] = s
	}
	err := inParallel(ctx, job.Workers, func(ctx context.Context, worker int) error { return r.readAll(ctx, shapers[worker]) })
	return job.Progress.Counters(), err
}

// giveColumns passes the loaded batch on as vectors.
func (s *shaper) giveColumns(scan Scan, from provenance, push visitor) error {
	batch := vector.Batch{Len: s.rows, Columns: s.arena.Vectors(len(scan.Columns))}
	if s.rows == 0 {
		return s.account(from)
	}
	s.applyFilter(s.inputFilter)
	var several []string
	for i, field := range scan.Columns {
		leaves := s.leavesOf(field.Name)
		if field.Type != types.JSON {
			leaves = s.convert(s.Schema.Dimensions[i], s.prepare(s.Schema.Dimensions[i], leaves))
		}
		leaves = s.whole(leaves)
		if field.Type == types.String && slices.ContainsFunc(leaves, func(leaf segment.Leaf) bool { return leaf.Values.Type.IsList() }) {
			several = append(several, field.Name)
			continue
		}
		batch.Columns[i] = lasting(s.arena, s.vectorOf(field.Type, leaves))
	}
	if several != nil {
		return scan.SeveralValues(several)
	}
	return s.passOn(batch, from, push)
}

// vectorOf joins a column's leaves, whose values fit the type.
func (s *shaper) vectorOf(t types.Type, leaves []segment.Leaf) *vector.Vector {
	switch {
	case len(leaves) == 0:
		return vector.Constant(t, nil, s.rows)
	case len(leaves) == 1 && leaves[0].Values.Type == t:
		return spread(s.arena, leaves[0], s.rows)
	case len(leaves) == 1 && leaves[0].Values.Type == types.String && t == types.MultiString:
		lists := s.arena.Flat(t, leaves[0].Values.Len)
		lists.Elements = leaves[0].Values
		for i := range lists.Offsets {
			lists.Offsets[i] = uint32(i)
		}
		return spread(s.arena, segment.Leaf{Rows: leaves[0].Rows, Values: lists}, s.rows)
	}
	values := make([]any, s.rows)
	for _, leaf := range leaves {
		for i, row := range rowsOf(s.arena, leaf) {
			if values[row] = valueAt(leaf.Values, i); t == types.MultiString && leaf.Values.Type == types.String {
				values[row] = []any{values[row]}
			}
		}
	}
	return vector.Of(t, values...)
}

// DimensionOf returns the dimension that holds values of a type as they are.
func DimensionOf(field types.Field) spec.Dimension {
	switch field.Type {
	case types.String, types.MultiString:
		return spec.Dimension{Name: field.Name, Type: types.String, MultiValues: spec.Array}
	case types.JSON:
		return spec.Dimension{Name: field.Name}
	}
	return spec.Dimension{Name: field.Name, Type: field.Type}
}

// TooManyRejects returns the error, if any, with which a job ends at its latest reject.
func TooManyRejects(latest Reject, count, limit int64) error {
	switch {
	case limit == 0:
		return errs.Invalid("%s: %s", latest.Origin, latest.Reason)
	case limit > 0 && count > limit:
		return errs.Invalid("more than %d rows were rejected (maxParseExceptions); the last was at %s: %s", limit, latest.Origin, latest.Reason)
	}
	return nil
}
