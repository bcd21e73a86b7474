package staging

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// Files collects the files of one future commit in deep storage. Several goroutines may store at once; the fields
// are for when none does.
type Files struct {
	Table     *metadata.Table
	Ingestion *metadata.Ingestion // how the next files are made; nil for rejects
	Written   []metadata.File
	Began     time.Time // zero until the first file is started

	site *Site
	mu   sync.Mutex
}

// NewFiles begins an empty collection.
func (s *Site) NewFiles(table *metadata.Table) *Files { return &Files{Table: table, site: s} }

// IngestionOf describes the files that a pipeline makes.
func IngestionOf(config pipeline.Config) *metadata.Ingestion {
	schema := config.Schema
	ingestion := &metadata.Ingestion{
		Metrics: schema.Metrics, TimeFormat: schema.Timestamp.Format, QueryGranularity: schema.QueryGranularity, Rollup: schema.Rollup,
		SortBy: schema.SortBy, BitmapIndexes: BitmapIndexes(schema.Dimensions), MaxRowsPerSegment: config.Tuning.MaxRowsPerSegment,
		Partitioning: config.Tuning.Partitioning, Projections: schema.Projections,
	}
	if len(schema.Timestamp.Columns) == 1 {
		ingestion.TimeColumn = schema.Timestamp.Columns[0]
	}
	return ingestion
}

// Store is a pipeline.Output.
func (f *Files) Store(ctx context.Context, chunk chrono.Interval, write func(io.Writer) (segment.Summary, error)) error {
	return f.put(ctx, f.Ingestion, chunk, write)
}

// StoreAs is Store for rows that were made in their own way.
func (f *Files) StoreAs(ingestion *metadata.Ingestion) pipeline.Output {
	return func(ctx context.Context, chunk chrono.Interval, write func(io.Writer) (segment.Summary, error)) error {
		return f.put(ctx, ingestion, chunk, write)
	}
}

func (f *Files) put(ctx context.Context, ingestion *metadata.Ingestion, chunk chrono.Interval, write func(io.Writer) (segment.Summary, error)) (err error) {
	began, file := f.site.Catalog.Now(), metadata.NewFile(f.Table)
	file.Chunk, file.Ingestion = chunk, ingestion
	file.SizeBytes, err = f.site.Store.Put(ctx, file.Key, func(w io.Writer) (err error) {
		defer fair.From(ctx).Leave()
		file.Summary, err = write(w)
		return err
	})
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.Written, f.Began = append(f.Written, file), Earlier(f.Began, began)
	return nil
}

// Prefetch comes before a commit that replaces rows which are being served. Without it, their queries would first
// wait for a download, and fail for as long as deep storage was away.
func (f *Files) Prefetch(ctx context.Context) error {
	if f.site.Prefetch == nil {
		return nil
	}
	return f.site.Prefetch(ctx, f.Written)
}

// Earlier returns the first of two times, of which a zero one does not count.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Discard deletes the files, which must be sure not to have been committed. The coordinator sweeps any that stay.
func (f *Files) Discard(ctx context.Context) {
	for _, file := range f.Written {
		if err := f.site.Store.Delete(context.WithoutCancel(ctx), file.Key); err != nil {
			f.site.Log.Warn("cannot delete an unused segment", "key", file.Key, "error", err)
		}
	}
	f.Written = nil
}

// CommitOf returns the commit that adds rows and rejects.
func CommitOf(rows, rejects *Files) metadata.Commit {
	return metadata.Commit{
		Table: rows.Table.ID, Add: slices.Clone(rows.Written), Rejects: slices.Clone(rejects.Written),
		Began: Earlier(rows.Began, rejects.Began),
	}
}

// BitmapIndexes names the dimensions that ask for one.
func BitmapIndexes(dimensions []spec.Dimension) (names []string) {
	for _, dimension := range dimensions {
		if dimension.BitmapIndex {
			names = append(names, dimension.Name)
		}
	}
	return names
}
