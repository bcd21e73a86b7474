package server

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/role/middlemanager"
	"github.com/ogham-db/ogham/metadata"
)

const forgetCall = rpc.Unary[metadata.TableID, rpc.None]("server.forget")

func (s *Server) wirePurge() error {
	s.statements.Forget = s.forgetEverywhere
	forgetCall.Handle(s.calls, rpc.NoReply(s.forget))
	return nil
}

// forget answers forgetCall: it lets go of all that this process keeps of rows which no table shows.
func (s *Server) forget(ctx context.Context, id metadata.TableID) error {
	shown := map[metadata.SegmentID]bool{}
	for table := range s.catalog.Current(ctx).AllTables() {
		for _, segments := range [][]*metadata.Segment{table.Segments, table.Rejects} {
			for _, stored := range segments {
				shown[stored.ID] = true
			}
		}
	}
	s.segments.KeepOnly(shown)
	memory.DropCaches()
	return s.liveRows.(*middlemanager.MiddleManager).TrimPushLog(ctx, id)
}

// forgetEverywhere has every process of the cluster forget.
func (s *Server) forgetEverywhere(ctx context.Context, table *metadata.Table) error {
	others := map[string]bool{}
	for _, role := range discovery.Roles {
		for view := range s.register.Watch(ctx, role) {
			for _, server := range view.Members {
				others[server.Address] = true
			}
			break
		}
	}
	delete(others, s.address)
	var calls errgroup.Group
	for address := range others {
		calls.Go(func() error {
			if err := forgetCall.Do(ctx, s.client.To(address), table.ID); err != nil {
				return fmt.Errorf("cannot empty the caches of %s: %w", address, err)
			}
			return nil
		})
	}
	calls.Go(func() error { return s.forget(ctx, table.ID) })
	return calls.Wait()
}
