package middlemanager

import (
	"context"

	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

const (
	maxPendingRejectBytes = 1 << 20
	maxLiveRejectBytes    = 16 << 20
)

// rejectSink turns rejects into segments. It writes one whenever it holds enough, so that no amount of garbage
// fills memory. One goroutine uses it at a time.
type rejectSink struct {
	*output
	source string
	live   *pipeline.Live

	pending      *vector.BatchBuilder
	offsets      []int64 // of the pending rejects' records
	pendingBytes int
}

// rejectRow is a row of metadata.RejectsSchema, without its table.
type rejectRow struct {
	millis                        int64
	source, origin, reason, bytes string
	stored                        bool
}

func (m *MiddleManager) compileRejects() *pipeline.Pipeline {
	p, err := m.compile(pipeline.Config{Schema: spec.PushSchema("rejects")}, nil)
	if err != nil {
		panic(err) // the schema is a constant
	}
	return p
}

func (m *MiddleManager) newRejectSink(table *metadata.Table, source string) *rejectSink {
	return &rejectSink{output: m.newOutput(table), source: source, live: m.rejectRows.NewLive()}
}

func (s *rejectSink) add(ctx context.Context, reject pipeline.Reject) error {
	return s.addRow(ctx, &rejectRow{
		millis: s.manager.config.Catalog.Now().UnixMilli(), source: s.source,
		origin: reject.Origin.String(), reason: reject.Reason, bytes: string(reject.Bytes), stored: reject.Stored,
	}, reject.Origin.Offset)
}

func (s *rejectSink) addRow(ctx context.Context, row *rejectRow, offset int64) error {
	if s.pending == nil {
		columns := make([]types.Type, len(metadata.RejectsSchema))
		for i, field := range metadata.RejectsSchema {
			columns[i] = field.Type
		}
		s.pending = vector.NewBatchBuilder(columns)
	}
	s.pending.AppendRow(row.millis, s.table.Name, row.source, row.origin, row.reason, types.FromBool(row.stored), row.bytes)
	s.offsets = append(s.offsets, offset)
	if s.pendingBytes += len(row.bytes); s.pending.Len() < vector.BatchRows && s.pendingBytes < maxPendingRejectBytes {
		return nil
	}
	if s.flush(); s.live.Snapshot().SizeBytes < maxLiveRejectBytes {
		return nil
	}
	return s.seal(ctx)
}

// flush makes all rejects so far part of the live snapshot.
func (s *rejectSink) flush() {
	if s.pending == nil {
		return
	}
	columns := s.pending.Batch().Columns
	batch := segment.Batch{Times: columns[0].Longs}
	for i, field := range metadata.RejectsSchema[1:] {
		batch.Leaves = append(batch.Leaves, segment.Leaf{Path: []string{field.Name}, Values: columns[i+1]})
	}
	s.live.AppendAt(&batch, s.offsets)
	s.pending, s.offsets, s.pendingBytes = nil, s.offsets[:0], 0
}

// seal moves the rejects from memory to files. After an error it can be tried again.
func (s *rejectSink) seal(ctx context.Context) error {
	s.flush()
	kept := len(s.files)
	if err := s.live.Seal(ctx, s.store); err != nil {
		s.files = s.files[:kept]
		return err
	}
	s.live.Release()
	s.live = s.manager.rejectRows.NewLive()
	return nil
}

func (s *rejectSink) release() { s.live.Release() }
