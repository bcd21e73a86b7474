package middlemanager

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// output collects the files of one future commit in deep storage.
type output struct {
	manager   *MiddleManager
	table     *metadata.Table
	ingestion *metadata.Ingestion // nil for rejects

	mu    sync.Mutex
	files []metadata.File
	began time.Time // zero until the first file is started
}

func (m *MiddleManager) newOutput(table *metadata.Table) *output {
	return &output{manager: m, table: table}
}

func ingestionOf(config pipeline.Config) *metadata.Ingestion {
	schema := config.Schema
	ingestion := &metadata.Ingestion{
		Metrics: schema.Metrics, TimeFormat: schema.Timestamp.Format, QueryGranularity: schema.QueryGranularity, Rollup: schema.Rollup,
		SortBy: schema.SortBy, BitmapIndexes: bitmapIndexes(schema.Dimensions), MaxRowsPerSegment: config.Tuning.MaxRowsPerSegment,
		Partitioning: config.Tuning.Partitioning, Projections: schema.Projections,
	}
	if len(schema.Timestamp.Columns) == 1 {
		ingestion.TimeColumn = schema.Timestamp.Columns[0]
	}
	return ingestion
}

// store is a pipeline.Output.
func (o *output) store(ctx context.Context, chunk chrono.Interval, write func(io.Writer) (segment.Summary, error)) error {
	return o.put(ctx, o.ingestion, chunk, write)
}

// storeAs is store for rows that were made in their own way.
func (o *output) storeAs(ingestion *metadata.Ingestion) pipeline.Output {
	return func(ctx context.Context, chunk chrono.Interval, write func(io.Writer) (segment.Summary, error)) error {
		return o.put(ctx, ingestion, chunk, write)
	}
}

func (o *output) put(ctx context.Context, ingestion *metadata.Ingestion, chunk chrono.Interval, write func(io.Writer) (segment.Summary, error)) (err error) {
	began, file := o.manager.config.Catalog.Now(), metadata.NewFile(o.table)
	file.Chunk, file.Ingestion = chunk, ingestion
	file.SizeBytes, err = o.manager.config.Store.Put(ctx, file.Key, func(w io.Writer) (err error) {
		defer fair.From(ctx).Leave()
		file.Summary, err = write(w)
		return err
	})
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.files, o.began = append(o.files, file), earlier(o.began, began)
	return nil
}

// prefetch comes before a commit that replaces rows which are being served. Without it, their queries would first
// wait for a download, and fail for as long as deep storage was away.
func (o *output) prefetch(ctx context.Context) error {
	if o.manager.config.Prefetch == nil {
		return nil
	}
	return o.manager.config.Prefetch(ctx, o.files)
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// discard deletes the files, which must be sure not to have been committed. The coordinator sweeps any that stay.
func (o *output) discard(ctx context.Context) {
	for _, file := range o.files {
		if err := o.manager.config.Store.Delete(context.WithoutCancel(ctx), file.Key); err != nil {
			o.manager.config.Log.Warn("cannot delete an unused segment", "key", file.Key, "error", err)
		}
	}
	o.files = nil
}

// commitOf returns the commit that adds rows and rejects.
func commitOf(rows, rejects *output) metadata.Commit {
	return metadata.Commit{
		Table: rows.table.ID, Add: slices.Clone(rows.files), Rejects: slices.Clone(rejects.files),
		Began: earlier(rows.began, rejects.began),
	}
}
