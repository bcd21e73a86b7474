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
	source   string
	pipeline *pipeline.Pipeline
	live     *pipeline.Live

	pending      *vector.BatchBuilder
	pendingBytes int
}

func (m *MiddleManager) newRejectSink(table *metadata.Table, source string) *rejectSink {
	p, err := m.compile(pipeline.Config{Schema: spec.PushSchema(table.Name)}, nil)
	if err != nil {
		panic(err) // the schema is a constant
	}
	return &rejectSink{output: m.newOutput(table), source: source, pipeline: p, live: p.NewLive()}
}

func (s *rejectSink) add(ctx context.Context, reject pipeline.Reject) error {
	if s.pending == nil {
		columns := make([]types.Type, len(metadata.RejectsSchema))
		for i, field := range metadata.RejectsSchema {
			columns[i] = field.Type
		}
		s.pending = vector.NewBatchBuilder(columns)
	}
	stored := int64(0)
	if reject.Stored {
		stored = 1
	}
	s.pending.AppendRow(s.manager.config.Catalog.Now().UnixMilli(), s.table.Name, s.source,
		reject.Origin.String(), reject.Reason, stored, string(reject.Bytes))
	if s.pendingBytes += len(reject.Bytes); s.pending.Len() < vector.BatchRows && s.pendingBytes < maxPendingRejectBytes {
		return nil
	}
	if err := s.flush(); err != nil || s.live.Snapshot().SizeBytes < maxLiveRejectBytes {
		return err
	}
	return s.seal(ctx)
}

// flush makes all rejects so far part of the live snapshot.
func (s *rejectSink) flush() error {
	if s.pending == nil {
		return nil
	}
	columns := s.pending.Batch().Columns
	s.pending, s.pendingBytes = nil, 0
	batch := segment.Batch{Times: columns[0].Longs}
	for i, field := range metadata.RejectsSchema[1:] {
		batch.Leaves = append(batch.Leaves, segment.Leaf{Path: []string{field.Name}, Values: columns[i+1]})
	}
	return s.live.Append(&batch)
}

// seal moves the rejects from memory to files. After an error it can be tried again.
func (s *rejectSink) seal(ctx context.Context) error {
	if err := s.flush(); err != nil {
		return err
	}
	kept := len(s.files)
	if err := s.live.Seal(ctx, s.store); err != nil {
		s.files = s.files[:kept]
		return err
	}
	s.live.Release()
	s.live = s.pipeline.NewLive()
	return nil
}

func (s *rejectSink) release() { s.live.Release() }
