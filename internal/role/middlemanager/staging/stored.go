package staging

import (
	"context"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

// StoredTimes is the timestamp of a pipeline that reads segments.
var StoredTimes = spec.Timestamp{Columns: []string{types.TimeColumn}, Format: "millis"}

// Stored opens published segments for one job, and keeps them open until it is released.
type Stored struct {
	historicals *peers.Set[serving.Historical]
	loans       []serving.Loan
}

// NewStored returns one that has nothing open.
func (s *Site) NewStored() *Stored { return &Stored{historicals: s.Historicals} }

// Open returns a segment with the rows that its table shows of it.
func (s *Stored) Open(ctx context.Context, stored *metadata.Segment) (source.Segment, error) {
	servers, err := s.historicals.All()
	if err != nil {
		return source.Segment{}, err
	}
	loan, err := peers.Choose(servers, string(stored.ID)).Client.Lend(ctx, []*metadata.Segment{stored})
	if err != nil {
		return source.Segment{}, err
	}
	s.loans = append(s.loans, loan)
	return source.Segment{Reader: loan.Readers[0], Visible: stored.Visible, Deleted: loan.Deleted[0]}, nil
}

// Release closes all that was opened.
func (s *Stored) Release() {
	for _, loan := range s.loans {
		loan.Release()
	}
}

// EachShown gives, for each block in order, the rows of a segment that are in some intervals and not deleted.
// A mask lasts only for the call.
func (s *Stored) EachShown(ctx context.Context, stored *metadata.Segment, intervals []chrono.Interval, visit func(vector.Mask)) error {
	opened, err := s.Open(ctx, stored)
	if err != nil {
		return err
	}
	opened.Visible = intervals
	times, err := opened.Reader.Column(types.TimeColumn)
	if err != nil {
		return err
	}
	arena := vector.NewArena()
	defer arena.Release()
	for block := 0; block*vector.BatchRows < opened.Reader.Rows(); block++ {
		values := times.Read(arena, block, nil).Flatten(arena)
		visit(opened.Shown(arena, block, values.Longs[:values.Len]))
		arena.Reset()
	}
	return nil
}

// CountRows serves a metadata.Overwrite.
func (s *Stored) CountRows(ctx context.Context, stored *metadata.Segment, intervals []chrono.Interval) (rows int64, err error) {
	err = s.EachShown(ctx, stored, intervals, func(shown vector.Mask) { rows += int64(shown.Count()) })
	return rows, err
}

// Tables gives a task's input source the tables that a tenant has in a snapshot.
func (s *Stored) Tables(snapshot *metadata.Snapshot, tenant metadata.Tenant) source.Tables {
	return tables{s, snapshot, tenant}
}

type tables struct {
	*Stored
	snapshot *metadata.Snapshot
	tenant   metadata.Tenant
}

func (t tables) Segments(ctx context.Context, name string, interval chrono.Interval) ([]source.Segment, error) {
	table := t.snapshot.Table(t.tenant, name)
	if table == nil || len(table.Segments) == 0 {
		return nil, errs.Invalid("there is no table [%s] to read from", name)
	}
	var segments []source.Segment
	for _, stored := range table.Segments {
		if !stored.Shows(interval) {
			continue
		}
		opened, err := t.Open(ctx, stored)
		if err != nil {
			return nil, err
		}
		segments = append(segments, opened)
	}
	return segments, nil
}
