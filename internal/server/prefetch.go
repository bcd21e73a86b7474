package server

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/metadata"
)

const (
	prefetchCall = rpc.Unary[serving.Stored, rpc.None]("historical.prefetch")

	prefetchTimeout = 30 * time.Second
	maxPrefetches   = 8
)

// cacheSegment answers prefetchCall.
func (s *Server) cacheSegment(ctx context.Context, stored serving.Stored) error {
	loan, err := s.segments.Lend(ctx, []*metadata.Segment{{File: metadata.File{ID: stored.ID, Key: stored.Key, SizeBytes: stored.SizeBytes}}})
	if err == nil {
		loan.Release()
	}
	return err
}

func (s *Server) cacheOn(ctx context.Context, address string, stored serving.Stored) error {
	if address == s.address {
		return s.cacheSegment(ctx, stored)
	}
	return prefetchCall.Do(ctx, s.client.To(address), stored)
}

// prefetch has each new file cached by the historical that brokers will ask first. Where that cannot be done,
// it fails only if deep storage is away, so that ingestion never depends on historicals.
func (s *Server) prefetch(ctx context.Context, files []metadata.File) error {
	timely, cancel := context.WithTimeout(ctx, prefetchTimeout)
	defer cancel()
	var fetching errgroup.Group
	fetching.SetLimit(maxPrefetches)
	for _, file := range files {
		if _, inPlace := s.store.LocalPath(file.Key); inPlace {
			continue
		}
		fetching.Go(func() error {
			stored := serving.Stored{ID: file.ID, Key: file.Key, SizeBytes: file.SizeBytes}
			if first, _ := s.inventory.Route(nil, s.config.Cell, file.ID, 1); len(first) > 0 && s.cacheOn(timely, first[0].Address, stored) == nil {
				return nil
			}
			_, err := s.store.ReadRange(ctx, file.Key, 0, 1)
			return err
		})
	}
	return fetching.Wait()
}
