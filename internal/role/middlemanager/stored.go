package middlemanager

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// storedRows gives a task the published rows of its starting snapshot, and keeps them open until it ends.
type storedRows struct {
	historicals *peers.Set[serving.Historical]
	snapshot    *metadata.Snapshot
	tenant      metadata.Tenant
	loans       []serving.Loan
}

func (s *storedRows) open(ctx context.Context, stored *metadata.Segment) (segment.Reader, error) {
	servers, err := s.historicals.All()
	if err != nil {
		return nil, err
	}
	loan, err := peers.Choose(servers, string(stored.ID)).Client.Lend(ctx, []*metadata.Segment{stored})
	if err != nil {
		return nil, err
	}
	s.loans = append(s.loans, loan)
	return loan.Readers[0], nil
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
		reader, err := s.open(ctx, stored)
		if err != nil {
			return nil, err
		}
		segments = append(segments, source.Segment{Reader: reader, Visible: slices.Clone(stored.Visible)})
	}
	return segments, nil
}

func (s *storedRows) countRows(ctx context.Context, stored *metadata.Segment, intervals []chrono.Interval) (rows int64, err error) {
	reader, err := s.open(ctx, stored)
	if err != nil {
		return 0, err
	}
	times, err := reader.Column(types.TimeColumn)
	if err != nil {
		return 0, err
	}
	arena := vector.NewArena()
	defer arena.Release()
	for block := 0; block*vector.BatchRows < reader.Rows(); block++ {
		values := times.Read(arena, block, nil).Flatten(arena)
		for _, millis := range values.Longs[:values.Len] {
			if slices.ContainsFunc(intervals, func(i chrono.Interval) bool { return i.Contains(millis) }) {
				rows++
			}
		}
		arena.Reset()
	}
	return rows, nil
}
