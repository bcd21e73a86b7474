package server

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/memory"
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
	return s.middleManager.TrimPushLog(ctx, id)
}

// others returns the addresses of the cluster's other processes.
func (s *Server) others(ctx context.Context) map[string]bool {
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
	return others
}

// leaves reports whether a process that does not answer turns out to be dead.
func (s *Server) leaves(ctx context.Context, address string) bool {
	const patience, pause = 15 * time.Second, 200 * time.Millisecond
	for deadline := time.Now().Add(patience); s.others(ctx)[address]; time.Sleep(pause) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return ctx.Err() == nil
}

// forgetEverywhere has every process of the cluster forget, since the tenant may have been in any cell.
func (s *Server) forgetEverywhere(ctx context.Context, table *metadata.Table) error {
	var calls errgroup.Group
	for address := range s.others(ctx) {
		calls.Go(func() error {
			if err := forgetCall.Do(ctx, s.client.To(address), table.ID); err != nil && !s.leaves(ctx, address) {
				return fmt.Errorf("cannot empty the caches of %s: %w", address, err)
			}
			return nil
		})
	}
	calls.Go(func() error { return s.forget(ctx, table.ID) })
	return calls.Wait()
}
