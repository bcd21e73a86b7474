package middlemanager

import (
	"context"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

// storedRows gives a task the published rows of its starting snapshot, and keeps them open until it ends.
type storedRows struct {
	historicals *peers.Set[serving.Historical]
	snapshot    *metadata.Snapshot
	tenant      metadata.Tenant
	loans       []serving.Loan
}

func (s *storedRows) open(ctx context.Context, stored *metadata.Segment) (source.Segment, error) {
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

func (s *storedRows) release() {
	for _, loan := range s.loans {
		loan.Release()
	}
}

// Segments implements source.Tables.
func (s *storedRows) Segments(ctx context.Context, name string, interval chrono.Interval) ([]source.Segment, error) {
	table := s.snapshot.Table(s.tenant, name)
	if table == nil || len(table.Segments) == 0 {
		return nil, errs.Invalid("there is no table [%s] to read from", name)
	}
	var segments []source.Segment
	for _, stored := range table.Segments {
		if !stored.Shows(interval) {
			continue
		}
		opened, err := s.open(ctx, stored)
		if err != nil {
			return nil, err
		}
		segments = append(segments, opened)
	}
	return segments, nil
}

func (s *storedRows) countRows(ctx context.Context, stored *metadata.Segment, intervals []chrono.Interval) (rows int64, err error) {
	opened, err := s.open(ctx, stored)
	if err != nil {
		return 0, err
	}
	opened.Visible = intervals
	times, err := opened.Reader.Column(types.TimeColumn)
	if err != nil {
		return 0, err
	}
	arena := vector.NewArena()
	defer arena.Release()
	for block := 0; block*vector.BatchRows < opened.Reader.Rows(); block++ {
		values := times.Read(arena, block, nil).Flatten(arena)
		rows += int64(opened.Shown(arena, block, values.Longs[:values.Len]).Count())
		arena.Reset()
	}
	return rows, nil
}
