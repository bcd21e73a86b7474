// Package monitor records a server's queries and ingestion in ordinary tables, by pushing them in batches.
//
// Recording only appends to a bounded buffer, and drops what does not fit. With nothing to record, nothing is
// written, and work on the monitoring tables is never recorded, so an idle server stays idle.
package monitor

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/metrics"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

// Limits on one batch. Even with every byte escaped, it fits in a push.
const (
	maxRecords    = 10_000
	maxBatchBytes = 2 << 20 // of text
	pushTimeout   = 10 * time.Second
)

// MaxTextBytes is how much of a query's text is kept.
const MaxTextBytes = 2 << 10

var dropped = metrics.Counter("monitoring_dropped_total", "Records left out of the monitoring tables.").WithLabelValues()

// Recorder is safe for concurrent use. A nil one records nothing.
type Recorder struct {
	Server   string        // the address that records show
	Interval time.Duration // between batches
	Log      *slog.Logger
	// Push stores events. Sample, if set, is called before each batch.
	Push   func(context.Context, work.Push) (work.Pushed, error)
	Sample func()

	mu        sync.Mutex
	queries   []Query
	textBytes int
	ingested  map[Source]Amounts

	off     atomic.Bool // there is nowhere to push to
	failing bool        // the last push failed, and that was logged
}

// Query records a query that has ended.
func (r *Recorder) Query(q Query) {
	if r == nil || r.off.Load() || metadata.IsMonitoring(q.Table) {
		return
	}
	q.Text, q.ID = clip(q.Text), clip(q.ID)
	sizeBytes := len(q.Text) + len(q.ID)
	if q.Failure != nil {
		sizeBytes += MaxTextBytes
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.queries) == maxRecords || r.textBytes+sizeBytes > maxBatchBytes {
		dropped.Inc()
		return
	}
	r.queries, r.textBytes = append(r.queries, q), r.textBytes+sizeBytes
}

// clip copies the start of a long text, so that the rest can be freed.
func clip(text string) string {
	if len(text) <= MaxTextBytes {
		return text
	}
	return strings.Clone(text[:MaxTextBytes])
}

// Ingested adds to what the next batch says of a source.
func (r *Recorder) Ingested(source Source, more Amounts) {
	if r == nil || r.off.Load() || more == (Amounts{}) || metadata.IsMonitoring(source.Table) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	sum, known := r.ingested[source]
	if !known && len(r.ingested) == maxRecords {
		dropped.Inc()
		return
	}
	if r.ingested == nil {
		r.ingested = map[Source]Amounts{}
	}
	r.ingested[source] = sum.plus(more)
}

// Run pushes batches until ctx ends. What has gathered since the last one is then lost.
func (r *Recorder) Run(ctx context.Context) error {
	for wait.For(ctx, r.Interval) {
		if r.Sample != nil {
			r.Sample()
		}
		r.flush(ctx)
	}
	return nil
}

func (r *Recorder) flush(ctx context.Context) {
	r.mu.Lock()
	queries, ingested := r.queries, r.ingested
	r.queries, r.textBytes, r.ingested = nil, 0, nil
	r.mu.Unlock()

	type destination struct {
		tenant metadata.Tenant
		table  string
	}
	batches := map[destination][]byte{}
	add := func(to destination, row any) {
		line, _ := json.Marshal(row) // it holds only text and finite numbers
		batches[to] = append(append(batches[to], line...), '\n')
	}
	for _, q := range queries {
		add(destination{q.Tenant, metadata.QueriesTable}, q.row(r.Server))
	}
	nowMillis := time.Now().UnixMilli()
	for source, amounts := range ingested {
		add(destination{source.Tenant, metadata.IngestionTable}, ingestionRow{nowMillis, r.Server, source, amounts})
	}
	for to, events := range batches {
		r.push(ctx, work.Push{Tenant: to.tenant, Table: to.table, Events: events})
	}
}

// push tries once: records are not worth a queue.
func (r *Recorder) push(ctx context.Context, push work.Push) {
	briefly, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	_, err := r.Push(briefly, push)
	if err != nil {
		dropped.Add(float64(bytes.Count(push.Events, []byte{'\n'})))
	}
	switch {
	case errs.KindOf(err) == errs.Unsupported:
		r.off.Store(true)
		r.Log.Info("the monitoring tables are off", "reason", err)
	case err != nil && !r.failing && ctx.Err() == nil:
		r.Log.Warn("dropping monitoring records", "error", err)
	}
	r.failing = err != nil
}
