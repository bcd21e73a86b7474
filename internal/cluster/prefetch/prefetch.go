// Package prefetch has new segments cached before they are committed, so that no query waits for their download.
package prefetch

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/metadata"
)

const (
	prefetchCall = rpc.Unary[serving.Stored, rpc.None]("historical.prefetch")

	prefetchTimeout = 30 * time.Second
	maxPrefetches   = 8
)

// Fetcher is one process's part in it.
type Fetcher struct {
	Store     *deepstore.Store
	Own       serving.Historical
	Inventory *inventory.View
	Cell      metadata.Cell
	Processes peers.Processes
}

// Serve lets other processes fill this one's cache.
func (f Fetcher) Serve(calls *rpc.Server) { prefetchCall.Handle(calls, rpc.NoReply(f.cacheSegment)) }

func (f Fetcher) cacheSegment(ctx context.Context, stored serving.Stored) error {
	loan, err := f.Own.Lend(ctx, []*metadata.Segment{{File: metadata.File{ID: stored.ID, Key: stored.Key, SizeBytes: stored.SizeBytes}}})
	if err == nil {
		loan.Release()
	}
	return err
}

func (f Fetcher) cacheOn(ctx context.Context, address string, stored serving.Stored) error {
	if address == f.Processes.Self {
		return f.cacheSegment(ctx, stored)
	}
	return prefetchCall.Do(ctx, f.Processes.Dial(address), stored)
}

// Fetch has each new file cached by the historical that brokers will ask first. Where that cannot be done,
// it fails only if deep storage is away, so that ingestion never depends on historicals.
func (f Fetcher) Fetch(ctx context.Context, files []metadata.File) error {
	timely, cancel := context.WithTimeout(ctx, prefetchTimeout)
	defer cancel()
	var fetching errgroup.Group
	fetching.SetLimit(maxPrefetches)
	for _, file := range files {
		if _, inPlace := f.Store.LocalPath(file.Key); inPlace {
			continue
		}
		fetching.Go(func() error {
			stored := serving.Stored{ID: file.ID, Key: file.Key, SizeBytes: file.SizeBytes}
			if first, _ := f.Inventory.Route(nil, f.Cell, file.ID, 1); len(first) > 0 && f.cacheOn(timely, first[0].Address, stored) == nil {
				return nil
			}
			_, err := f.Store.ReadRange(ctx, file.Key, 0, 1)
			return err
		})
	}
	return fetching.Wait()
}
