package compaction

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// rewriting takes some segments through the pipeline again, and swaps the result in with one commit.
type rewriting struct {
	*Compactor
	table   *metadata.Table
	rewrite spec.Rewrite
	workers int // zero means one for each core

	rows     *staging.Files
	counters pipeline.Counters
}

// batch is segments of overlapping time that one pipeline can read together.
type batch struct {
	chunk    chrono.Interval
	segments []*metadata.Segment
}

func (c *rewriting) run(ctx context.Context, swap metadata.Compaction, task *metadata.TaskOutcome) error {
	c.rows, swap.Lossy = c.site.NewFiles(c.table), c.rewrite.Lossy()
	err := c.checkKeepsKeys()
	for _, b := range c.batches(swap.Inputs) {
		if err == nil {
			err = bug.Contain("ingestion", func() error { return c.merge(ctx, b) })
		}
	}
	if err == nil {
		err = c.rows.Prefetch(ctx)
	}
	if err != nil {
		c.rows.Discard(ctx)
		return err
	}
	if task != nil {
		task.Report.Rows = c.counters
	}
	commit := metadata.Commit{Table: c.table.ID, Add: c.rows.Written, Began: c.rows.Began, Compaction: &swap, Task: task}
	if err = c.commit(ctx, commit); err == nil {
		c.site.Log.Info("compacted", "table", c.table.Name, "from", len(swap.Inputs), "to", len(commit.Add))
	} else if errs.KindOf(err) != errs.Unavailable {
		c.rows.Discard(ctx)
	}
	return err
}

// batches takes segments in order of time.
func (c *rewriting) batches(segments []*metadata.Segment) (batches []batch) {
	var spans []chrono.Interval
	for _, s := range segments {
		span := s.Chunk
		if g := c.rewrite.SegmentGranularity; g != nil {
			span = chrono.Interval{Start: g.Floor(s.Summary.Times.Start), End: g.Ceil(s.Summary.Times.End)}
		}
		spans = append(spans, span)
	}
	order := make([]int, len(segments))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(spans[a].Start, spans[b].Start) })
	for len(order) > 0 {
		chunk, count := spans[order[0]], 1
		for ; count < len(order) && spans[order[count]].Start < chunk.End; count++ {
			chunk.End = max(chunk.End, spans[order[count]].End)
		}
		first := len(batches)
		for _, i := range order[:count] {
			at := slices.IndexFunc(batches[first:], func(b batch) bool { return c.alike(b.segments[0], segments[i]) })
			if at < 0 {
				at, batches = len(batches)-first, append(batches, batch{chunk: chunk})
			}
			batches[first+at].segments = append(batches[first+at].segments, segments[i])
		}
		order = order[count:]
	}
	return batches
}

func (c *rewriting) alike(a, b *metadata.Segment) bool {
	one, other := a.Made(), b.Made()
	if c.rewrite.Rollup != nil {
		one.Rollup = other.Rollup
	}
	return one.Merges(other) && c.filtered(a) == c.filtered(b)
}

// filtered reports whether a segment has been through the filter. A second pass could find its columns gone.
func (c *rewriting) filtered(s *metadata.Segment) bool {
	var had spec.Changes
	return c.rewrite.Filter == nil || json.Unmarshal(s.Made().Compaction, &had) == nil &&
		bytes.Equal(spec.Changes{Filter: had.Filter}.Mark(), spec.Changes{Filter: c.rewrite.Filter}.Mark())
}

func (c *rewriting) merge(ctx context.Context, b batch) error {
	servers, err := c.site.Historicals.All()
	if err != nil {
		return err
	}
	loan, err := servers[0].Client.Lend(ctx, b.segments) // in one loan, they are fetched side by side
	if err != nil {
		return err
	}
	defer loan.Release()
	var (
		inputs []source.Input
		rows   int64
	)
	for i, s := range b.segments {
		inputs = append(inputs, source.Input{Name: "table " + c.table.Name, Segment: source.Segment{Reader: loan.Readers[i], Visible: s.Visible, Deleted: loan.Deleted[i]}})
		rows += s.Rows
	}
	c.rows.Ingestion = c.ingestion(b.segments)
	p, err := c.pipeline(b, loan.Readers)
	if err != nil {
		return err
	}
	job := pipeline.Job{Inputs: inputs, Workers: c.workers, Output: c.rows.Store}
	if c.rewrite.SegmentGranularity == nil {
		job.Output = func(ctx context.Context, _ chrono.Interval, write func(io.Writer) (segment.Summary, error)) error {
			return c.rows.Store(ctx, b.chunk, write)
		}
	}
	ctx, end := c.site.Quotas.For(c.table.Tenant).Working(ctx)
	defer end()
	counters, err := p.Run(ctx, job)
	if c.counters.Add(counters); err == nil && counters.Processed+counters.ThrownAway != rows {
		return errs.New(errs.Corrupt, "the segments of [%s] in %s should have %d rows, and gave %d", c.table.Name, b.chunk, rows, counters.Processed)
	}
	return err
}

// ingestion describes what will be made of some segments.
func (c *rewriting) ingestion(segments []*metadata.Segment) *metadata.Ingestion {
	made := slices.MaxFunc(segments, func(a, b *metadata.Segment) int { return cmp.Compare(a.Added, b.Added) }).Made()
	r, mark := c.rewrite, c.rewrite.Mark()
	for _, s := range segments {
		if !s.Made().QueryGranularity.Equal(made.QueryGranularity) {
			made.QueryGranularity = chrono.None
		}
		if !bytes.Equal(s.Made().Compaction, made.Compaction) {
			made.Compaction = nil
		}
	}
	keepLayout(&made, segments, r)
	if made.Compaction == nil || !r.None() {
		made.Compaction = mark
	}
	if r.QueryGranularity != nil && !r.QueryGranularity.IsNone() {
		made.QueryGranularity = *r.QueryGranularity
	}
	if r.Metrics != nil {
		made.Metrics = r.Metrics
	}
	if len(r.Dimensions.Dimensions) > 0 {
		made.SortBy, made.BitmapIndexes = r.Dimensions.SortBy, staging.BitmapIndexes(r.Dimensions.Dimensions)
	}
	made.Rollup, made.MaxRowsPerSegment = r.Rollup.Or(made.Rollup), cmp.Or(r.MaxRowsPerSegment, spec.DefaultRowsPerSegment)
	return &made
}

// keepLayout takes the partitioning and the projections from the rewrite, or else from the newest segment that has any.
func keepLayout(made *metadata.Ingestion, segments []*metadata.Segment, r spec.Rewrite) {
	for _, s := range slices.SortedStableFunc(slices.Values(segments), func(a, b *metadata.Segment) int { return cmp.Compare(a.Added, b.Added) }) {
		if own := s.Made().Partitioning; !own.IsZero() {
			made.Partitioning = own
		}
		if own := s.Made().Projections; len(own) > 0 {
			made.Projections = own
		}
	}
	if !r.Partitioning.IsZero() {
		made.Partitioning = r.Partitioning
	}
	if r.Projections != nil {
		made.Projections = r.Projections
	}
}

// pipeline turns a batch's rows into those that the output's ingestion describes. Any reject fails it.
func (c *rewriting) pipeline(b batch, readers []segment.Reader) (*pipeline.Pipeline, error) {
	made := c.rows.Ingestion
	schema := spec.Schema{
		Table: c.table.Name, Timestamp: staging.StoredTimes, SortBy: made.SortBy, Rollup: made.Rollup, Projections: made.Projections,
		SegmentGranularity: chrono.All, QueryGranularity: chrono.None,
	}
	if !c.filtered(b.segments[0]) {
		schema.Filter = c.rewrite.Filter
	}
	var err error
	if c.rewrite.QueryGranularity != nil {
		schema.QueryGranularity = *c.rewrite.QueryGranularity
	}
	if c.rewrite.SegmentGranularity != nil {
		schema.SegmentGranularity = *c.rewrite.SegmentGranularity
	} else if !schema.QueryGranularity.IsNone() && b.chunk != chrono.Eternity { // so that no row is moved out of the chunk
		if schema.SegmentGranularity, err = chrono.NewDurationGranularity(b.chunk.End-b.chunk.Start, b.chunk.Start); err != nil {
			return nil, err
		}
	}
	if err := c.addColumns(&schema, b.segments[0].Made().Metrics, readers); err != nil {
		return nil, err
	}
	return c.compile(pipeline.Config{Schema: schema, Tuning: spec.Tuning{
		MaxRowsPerSegment: made.MaxRowsPerSegment, PerfectRollup: true, Partitioning: made.Partitioning,
	}})
}

func (c *rewriting) compile(config pipeline.Config) (*pipeline.Pipeline, error) {
	config.Budget = c.site.Quotas.For(c.table.Tenant).Memory()
	return c.site.Compile(config, c.site.Catalog.Snapshot().Lookups(c.table.Tenant))
}

func (c *rewriting) describe(metrics []json.RawMessage) ([]pipeline.Metric, error) {
	p, err := c.compile(pipeline.Config{Schema: spec.Schema{Timestamp: staging.StoredTimes, Metrics: metrics}})
	if err != nil {
		return nil, err
	}
	return p.Metrics(), nil
}

// addColumns fills in the dimensions and metrics. A metric that the rows already have is merged, not made anew.
func (c *rewriting) addColumns(schema *spec.Schema, storedMetrics []json.RawMessage, readers []segment.Reader) error {
	made, given := c.rows.Ingestion, c.rewrite.Dimensions
	had, err := c.describe(storedMetrics)
	if err != nil {
		return err
	}
	wanted, err := c.describe(made.Metrics)
	if err != nil {
		return err
	}
	among := func(metrics []pipeline.Metric, name string) bool {
		return slices.ContainsFunc(metrics, func(m pipeline.Metric) bool { return m.Name == name })
	}
	for i, metric := range wanted {
		if among(had, metric.Name) {
			schema.Metrics = append(schema.Metrics, metric.Combining)
		} else {
			schema.Metrics = append(schema.Metrics, made.Metrics[i])
		}
	}

	stored, err := pipeline.StoredDimensions(readers)
	schema.Dimensions = slices.Clone(given.Dimensions)
	for _, d := range stored {
		listed := slices.ContainsFunc(given.Dimensions, func(other spec.Dimension) bool { return other.Name == d.Name })
		left := listed || among(had, d.Name) || among(wanted, d.Name) || slices.Contains(given.Exclusions, d.Name)
		if !left && (len(given.Dimensions) == 0 || given.Discovery != spec.DiscoverNothing) {
			d.BitmapIndex = slices.Contains(made.BitmapIndexes, d.Name)
			if schema.Dimensions = append(schema.Dimensions, d); d.Name == types.OverflowColumn {
				schema.Discovery, schema.Exclusions = spec.DiscoverTypes, slices.Clone(given.Exclusions)
				for _, metric := range had {
					schema.Exclusions = append(schema.Exclusions, metric.Name)
				}
			}
		}
	}
	return err
}
