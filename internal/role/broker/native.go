package broker

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/native"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// NativeQuery is a JSON query that is ready to run. It must be closed.
type NativeQuery struct {
	*Query
	parsed *native.Query
}

// PrepareNative starts a query: it takes its turn, and its timeout begins to run.
func (b *Broker) PrepareNative(ctx context.Context, caller Caller, body []byte) (*NativeQuery, error) {
	parsed, err := native.Parse(body)
	if err != nil {
		return nil, err
	}
	options, err := b.nativeOptions(parsed.Context)
	if err != nil {
		return nil, err
	}
	query, err := b.start(ctx, caller, options.queryID, "", options)
	if err != nil {
		return nil, err
	}
	return &NativeQuery{Query: query, parsed: parsed}, nil
}

// Run writes the answer in Druid's JSON.
func (q *NativeQuery) Run(w io.Writer) error {
	out := &countingWriter{to: w}
	return q.blame(q.broker.withSnapshot(q.ctx, q.caller.Tenant, func(s *snapshot) error {
		err := q.parsed.Run(q.ctx, runner{s, q.Options}, out)
		if out.sizeBytes > 0 && errors.Is(err, serving.ErrStale) {
			return errs.New(errs.Unavailable, "rows were published while the answer was being sent; try again")
		}
		return err
	}))
}

type countingWriter struct {
	to        io.Writer
	sizeBytes int
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.sizeBytes += len(p)
	return w.to.Write(p)
}

// Segments implements native.Runner.
func (r runner) Segments(_ context.Context, name string) (segments []native.Segment, err error) {
	table, err := r.stored(name)
	if err != nil {
		return nil, err
	}
	add := func(s *metadata.Segment, read func(context.Context, func(segment.Reader) error) error) {
		described := native.Segment{ID: s.DruidID(name), Interval: s.Chunk, Rows: s.Rows, SizeBytes: s.SizeBytes, Schema: s.Summary.Schema, Read: read}
		if made := s.Ingestion; made != nil {
			described.Metrics, described.QueryGranularity, described.Rollup = made.Metrics, &made.QueryGranularity, &made.Rollup
			described.TimestampSpec = types.AppendJSON(nil, map[string]any{
				"column": cmp.Or(made.TimeColumn, types.TimeColumn), "format": cmp.Or(made.TimeFormat, "auto"), "missingValue": nil,
			})
		}
		segments = append(segments, described)
	}
	for _, stored := range table.segments {
		add(stored, func(ctx context.Context, use func(segment.Reader) error) error {
			borrowed := &storage{snapshot: r.snapshot}
			defer borrowed.release()
			parts, err := borrowed.borrow(ctx, []*metadata.Segment{stored})
			if err != nil {
				return err
			}
			return use(parts[0].Reader)
		})
	}
	for i, live := range r.describeLive(table) {
		add(live, func(_ context.Context, use func(segment.Reader) error) error { return use(table.live[i]) })
	}
	return segments, nil
}
