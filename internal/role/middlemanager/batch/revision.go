package batch

import (
	"cmp"
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/deletion"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// maxOpenRevisers bounds an UPDATE's memory. Rows come much in the order of their segments, so few are needed.
const maxOpenRevisers = 16

// revision implements statement.Revision. The rows of each segment are laid out as that segment's were.
type revision struct {
	runner  *Runner
	job     *batchJob
	columns types.Schema
	open    []*openReviser // the longest unused first
}

type openReviser struct {
	*pipeline.Reviser
	id     metadata.SegmentID
	stored *staging.Stored
}

func (o *openReviser) close() {
	o.Close()
	o.stored.Release()
}

func (l statementLoad) Revise(columns types.Schema) statement.Revision {
	return &revision{runner: l.runner, job: l.job, columns: columns}
}

func (r *revision) Rewrite(ctx context.Context, from *metadata.Segment, block int, rows []uint32, values []*vector.Vector) (err error) {
	var reviser *openReviser
	if at := slices.IndexFunc(r.open, func(o *openReviser) bool { return o.id == from.ID }); at >= 0 {
		reviser = r.open[at]
		r.open = slices.Delete(r.open, at, at+1)
	} else if err = r.finishDownTo(ctx, maxOpenRevisers-1); err != nil {
		return err
	} else if reviser, err = r.newReviser(ctx, from); err != nil {
		return err
	}
	r.open = append(r.open, reviser)
	return reviser.Add(ctx, block, rows, values)
}

func (r *revision) newReviser(ctx context.Context, from *metadata.Segment) (_ *openReviser, err error) {
	o := &openReviser{id: from.ID, stored: r.runner.site.NewStored()}
	defer func() {
		if err != nil {
			o.stored.Release()
		}
	}()
	opened, err := o.stored.Open(ctx, from)
	if err != nil {
		return nil, err
	}
	made := from.Made()
	schema := spec.Schema{
		Table: r.job.rows.Table.Name, Timestamp: staging.StoredTimes, SortBy: made.SortBy, Projections: made.Projections,
		SegmentGranularity: granularityOf(from.Chunk), QueryGranularity: made.QueryGranularity,
	}
	if schema.Dimensions, err = r.dimensions(opened.Reader, made); err != nil {
		return nil, err
	}
	p, err := r.runner.site.Compile(pipeline.Config{Schema: schema, Tuning: spec.Tuning{MaxRowsPerSegment: made.MaxRowsPerSegment}}, nil)
	if err != nil {
		return nil, err
	}
	o.Reviser = p.NewReviser(opened.Reader, r.columns.Names(), r.job.rows.StoreAs(from.Ingestion))
	return o, nil
}

func (r *revision) dimensions(reader segment.Reader, made metadata.Ingestion) ([]spec.Dimension, error) {
	dimensions, err := pipeline.StoredDimensions([]segment.Reader{reader})
	for _, column := range r.columns {
		if at := slices.IndexFunc(dimensions, func(d spec.Dimension) bool { return d.Name == column.Name }); at >= 0 {
			dimensions[at] = pipeline.DimensionOf(column)
		} else if column.Name != types.TimeColumn {
			dimensions = append(dimensions, pipeline.DimensionOf(column))
		}
	}
	for i, d := range dimensions {
		dimensions[i].BitmapIndex = slices.Contains(made.BitmapIndexes, d.Name)
	}
	return dimensions, err
}

// granularityOf returns one that has the chunk for a bucket.
func granularityOf(chunk chrono.Interval) chrono.Granularity {
	for _, g := range []chrono.Granularity{chrono.All, chrono.ByYear, chrono.ByQuarter, chrono.ByMonth} {
		if g.Bucket(chunk.Start) == chunk {
			return g
		}
	}
	if even, err := chrono.NewDurationGranularity(chunk.End-chunk.Start, chunk.Start); err == nil {
		return even
	}
	return chrono.ByDay
}

func (r *revision) finishDownTo(ctx context.Context, count int) (err error) {
	for ; len(r.open) > count && err == nil; r.open = r.open[1:] {
		err = r.open[0].Finish(ctx)
		r.open[0].close()
	}
	return err
}

func (r *revision) Commit(ctx context.Context, outcome metadata.TaskOutcome, seen *metadata.Table, rows deletion.Rows) error {
	if err := cmp.Or(r.finishDownTo(ctx, 0), r.job.rows.Prefetch(ctx)); err != nil {
		return err
	}
	commit := r.job.staged()
	commit.Task = &outcome
	_, err := r.runner.site.Deletions.Commit(ctx, r.runner.site.Catalog, commit, seen, rows)
	r.job.keep = err == nil || errs.KindOf(err) == errs.Unavailable
	return err
}

func (r *revision) Close() {
	for _, o := range r.open {
		o.close()
	}
}
