package broker

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

const (
	// filterFetches is how many Bloom filters one query fetches at a time.
	filterFetches = 16
	// filterTimeout is how long it goes on doing so. A filter that is missing only costs a segment's scan.
	filterTimeout    = 3 * time.Second
	filterEntryBytes = 256
)

type filterKey struct {
	segment metadata.SegmentID
	column  string
}

type cachedFilter struct {
	filter   atomic.Pointer[segment.Filter]
	fetching atomic.Bool
}

// withValues drops the segments whose Bloom filters lack a value that a scan needs. It waits for the filters of
// cold segments, which is quicker than fetching those; the others arrive for later queries.
func (b *Broker) withValues(ctx context.Context, scan *plan.Scan, segments []*metadata.Segment) []*metadata.Segment {
	var cold, warm []func(context.Context)
	mayMatch := conditionTest(scan, scan.Filter, func(s *metadata.Segment, column string) segment.Filter {
		place, exists := s.Summary.Filters[column]
		if !exists {
			return nil
		}
		key := filterKey{s.ID, column}
		entry := memory.Keep(&b.filters, key, func() *cachedFilter { return new(cachedFilter) })
		if filter := entry.filter.Load(); filter != nil {
			return *filter
		}
		b.filters.Weigh(key, filterEntryBytes)
		fetch := func(ctx context.Context) { b.fetchFilter(ctx, s, place, key, entry) }
		if len(b.config.Cluster.Inventory.Warm(s.ID)) == 0 {
			cold = append(cold, fetch)
		} else {
			warm = append(warm, fetch)
		}
		return nil
	})
	cannotMatch := func(s *metadata.Segment) bool { return !mayMatch(s) }
	segments = slices.DeleteFunc(segments, cannotMatch)
	if len(warm) > 0 && !b.prefetching.Swap(true) {
		go func(fetches []func(context.Context)) {
			defer b.prefetching.Store(false)
			fetchAll(context.WithoutCancel(ctx), fetches)
		}(slices.Clip(warm))
	}
	if len(cold) == 0 {
		return segments
	}
	fetchAll(ctx, cold)
	return slices.DeleteFunc(segments, cannotMatch)
}

func fetchAll(ctx context.Context, fetches []func(context.Context)) {
	ctx, cancel := context.WithTimeout(ctx, filterTimeout)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(filterFetches)
	for _, fetch := range fetches {
		group.Go(func() error {
			fetch(ctx)
			return nil
		})
	}
	_ = group.Wait() // none fails
}

func (b *Broker) fetchFilter(ctx context.Context, s *metadata.Segment, place segment.FilterPlace, key filterKey, entry *cachedFilter) {
	if ctx.Err() != nil || entry.filter.Load() != nil || entry.fetching.Swap(true) {
		return
	}
	defer entry.fetching.Store(false)
	data, err := b.config.Store.ReadRange(ctx, s.Key, place.Offset, place.SizeBytes)
	if err != nil {
		return // whoever scans the segment reports what is wrong with it
	}
	if filter, err := place.Read(data); err == nil {
		entry.filter.Store(&filter)
		b.filters.Weigh(key, filterEntryBytes+place.SizeBytes)
	}
}
