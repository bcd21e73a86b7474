package broker

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/metadata"
)

// storage is the segments that one run of a plan borrows. It implements exec.Storage.
type storage struct {
	snapshot *snapshot
	plan     plan.Node // only Parts needs it

	mu       sync.Mutex
	releases []func()
}

// Parts implements exec.Storage.
func (s *storage) Parts(ctx context.Context, name string, within chrono.Interval) ([]exec.Part, error) {
	table, err := s.snapshot.stored(name)
	if err != nil {
		return nil, err
	}
	mayMatch := valueTest(s.plan, name)
	var wanted []*metadata.Segment
	for _, stored := range table.segments {
		if stored.Summary.Times.Overlaps(within) && (!stored.Partial() || stored.Shows(within)) && mayMatch(&stored.Summary) {
			wanted = append(wanted, stored)
		}
	}
	parts, err := s.borrow(ctx, wanted)
	if err != nil {
		return nil, err
	}
	for _, rows := range table.live {
		if rows.Times().Overlaps(within) {
			parts = append(parts, exec.Part{Reader: rows})
		}
	}
	if len(parts) > len(wanted) {
		slices.SortStableFunc(parts, func(a, b exec.Part) int { return cmp.Compare(a.Reader.Times().Start, b.Reader.Times().Start) })
	}
	return parts, nil
}

// borrow asks each historical once, for its share of the segments.
func (s *storage) borrow(ctx context.Context, segments []*metadata.Segment) ([]exec.Part, error) {
	if len(segments) == 0 {
		return nil, nil
	}
	servers, err := s.snapshot.broker.config.Historicals.All()
	if err != nil {
		return nil, err
	}
	parts := make([]exec.Part, len(segments))
	share, positions := make([]*metadata.Segment, 0, len(segments)), make([]int, 0, len(segments))
	for _, server := range servers {
		share, positions = share[:0], positions[:0]
		for i, stored := range segments {
			if peers.Choose(servers, string(stored.ID)).ID == server.ID {
				share, positions = append(share, stored), append(positions, i)
			}
		}
		if len(share) == 0 {
			continue
		}
		loan, err := server.Client.Lend(ctx, share)
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		s.releases = append(s.releases, loan.Release)
		s.mu.Unlock()
		for i, position := range positions {
			if parts[position].Reader = loan.Readers[i]; share[i].Partial() {
				parts[position].Visible = share[i].Visible
			}
		}
	}
	return parts, nil
}

func (s *storage) release() {
	for _, release := range s.releases {
		release()
	}
}
