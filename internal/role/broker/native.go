package broker

import (
	"cmp"
	"context"
	"io"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/scatter"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/native"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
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
		return nil, b.refuse(caller, "", body, err)
	}
	options, err := b.nativeOptions(parsed.Context)
	if err != nil {
		return nil, b.refuse(caller, "", body, err)
	}
	query, err := b.start(ctx, caller, options.queryID, "", body, options)
	if err != nil {
		return nil, err
	}
	return &NativeQuery{Query: query, parsed: parsed}, nil
}

// Run writes the answer in Druid's JSON.
func (q *NativeQuery) Run(w io.Writer) error {
	out := &countingWriter{to: w}
	return q.blame(q.broker.withSnapshot(q.ctx, q.caller, func(s *snapshot) error {
		q.seen.Store(s)
		err := q.parsed.Run(q.ctx, &runner{snapshot: s, options: q.Options, text: fragment.Recipe{Language: fragment.Native, Text: q.native}}, out)
		if out.sizeBytes > 0 {
			return tooLate(err)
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
func (r *runner) Segments(_ context.Context, name string) (segments []native.Segment, err error) {
	if !r.caller.CanRead(name) {
		return r.filteredSegments(name)
	}
	table, err := r.stored(name)
	if err != nil {
		return nil, err
	}
	add := func(s *metadata.Segment, task func() scatter.Task, part int) {
		described := native.Segment{ID: s.DruidID(name), Interval: s.Chunk, Rows: s.Rows, SizeBytes: s.SizeBytes, Schema: s.Summary.Schema}
		described.Summarise = func(ctx context.Context, question native.TextQuestion) (map[string]native.TextSummary, error) {
			return r.broker.config.Scatter.Summarise(ctx, task(), part, question)
		}
		if made := s.Ingestion; made != nil {
			described.Metrics, described.QueryGranularity, described.Rollup = made.Metrics, &made.QueryGranularity, &made.Rollup
			described.TimestampSpec = types.AppendJSON(nil, map[string]any{
				"column": cmp.Or(made.TimeColumn, types.TimeColumn), "format": cmp.Or(made.TimeFormat, "auto"), "missingValue": nil,
			})
		}
		segments = append(segments, described)
	}
	for i, stored := range table.segments {
		add(stored, func() scatter.Task {
			tasks := table.tasks(table.segments[i:i+1], chrono.Interval{})
			r.route(tasks)
			return tasks[0]
		}, 0)
	}
	described := r.describeLive(table)
	for _, live := range table.live {
		for part := range live.parts {
			add(described[0], live.task, part)
			described = described[1:]
		}
	}
	return segments, nil
}
