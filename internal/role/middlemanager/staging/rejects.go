package staging

import (
	"context"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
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

// Rejects turns rejects into segments. It writes one whenever it holds enough, so that no amount of garbage
// fills memory. One goroutine uses it at a time.
type Rejects struct {
	*Files
	source string
	live   *pipeline.Live

	pending      *vector.BatchBuilder
	offsets      []int64 // of the pending rejects' records
	pendingBytes int
}

// RejectRow is a row of metadata.RejectsSchema, without its table.
type RejectRow struct {
	Millis                        int64
	Source, Origin, Reason, Bytes string
	Stored                        bool
}

func (s *Site) rejectsPipeline() *pipeline.Pipeline {
	s.rejectsOnce.Do(func() {
		var err error
		if s.rejectRows, err = s.Compile(pipeline.Config{Schema: spec.PushSchema("rejects")}, nil); err != nil {
			panic(err) // the schema is a constant
		}
	})
	return s.rejectRows
}

// NewRejects returns an empty sink, which must be released. Source is the name that its rows give.
func (s *Site) NewRejects(table *metadata.Table, source string) *Rejects {
	return &Rejects{Files: s.NewFiles(table), source: source, live: s.rejectsPipeline().NewLive()}
}

// Add takes a new reject.
func (s *Rejects) Add(ctx context.Context, reject pipeline.Reject) error {
	return s.AddRow(ctx, &RejectRow{
		Millis: s.site.Catalog.Now().UnixMilli(), Source: s.source,
		Origin: reject.Origin.String(), Reason: reject.Reason, Bytes: string(reject.Bytes), Stored: reject.Stored,
	}, reject.Origin.Offset)
}

// AddRow takes a reject, and the offset of its record.
func (s *Rejects) AddRow(ctx context.Context, row *RejectRow, offset int64) error {
	if s.pending == nil {
		columns := make([]types.Type, len(metadata.RejectsSchema))
		for i, field := range metadata.RejectsSchema {
			columns[i] = field.Type
		}
		s.pending = vector.NewBatchBuilder(columns)
	}
	s.pending.AppendRow(row.Millis, s.Table.Name, row.Source, row.Origin, row.Reason, types.FromBool(row.Stored), row.Bytes)
	s.offsets = append(s.offsets, offset)
	if s.pendingBytes += len(row.Bytes); s.pending.Len() < vector.BatchRows && s.pendingBytes < maxPendingRejectBytes {
		return nil
	}
	if s.Flush(); s.live.Snapshot().SizeBytes < maxLiveRejectBytes {
		return nil
	}
	return s.Seal(ctx)
}

// Flush makes all rejects so far part of the live snapshot.
func (s *Rejects) Flush() {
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

// Seal moves the rejects from memory to files. After an error it can be tried again.
func (s *Rejects) Seal(ctx context.Context) error {
	s.Flush()
	kept := len(s.Written)
	if err := s.live.Seal(ctx, s.Store); err != nil {
		s.Written = s.Written[:kept]
		return err
	}
	s.live.Release()
	s.live = s.site.rejectsPipeline().NewLive()
	return nil
}

// Snapshot returns the flushed rejects that are in no file yet.
func (s *Rejects) Snapshot() *pipeline.Snapshot { return s.live.Snapshot() }

// Release gives the sink's memory back to the budget.
func (s *Rejects) Release() { s.live.Release() }

// StoreRejects writes what some sinks hold in memory, and leaves them as they are.
func (f *Files) StoreRejects(ctx context.Context, sinks []*Rejects) error {
	held := make([]*pipeline.Live, len(sinks))
	for i, sink := range sinks {
		held[i] = sink.live
	}
	return f.site.rejectsPipeline().SealTogether(ctx, held, f.Store)
}

// EachReject visits the rows of a file of rejects.
func EachReject(reader segment.Reader, visit func(*RejectRow) error) error {
	arena := vector.NewArena()
	defer arena.Release()
	for block := 0; block*vector.BatchRows < reader.Rows(); block++ {
		var columns []*vector.Vector
		for _, field := range metadata.RejectsSchema {
			column, err := reader.Column(field.Name)
			if err != nil {
				return err
			}
			if column == nil {
				return errs.New(errs.Corrupt, "a file of rejects lacks the column [%s]", field.Name)
			}
			columns = append(columns, column.Read(arena, block, nil).Flatten(arena))
		}
		for i := range columns[0].Len {
			err := visit(&RejectRow{
				Millis: columns[0].Longs[i], Source: strings.Clone(columns[2].Strings[i]), Origin: strings.Clone(columns[3].Strings[i]),
				Reason: strings.Clone(columns[4].Strings[i]), Stored: columns[5].Longs[i] != 0, Bytes: strings.Clone(columns[6].Strings[i]),
			})
			if err != nil {
				return err
			}
		}
		arena.Reset()
	}
	return nil
}
