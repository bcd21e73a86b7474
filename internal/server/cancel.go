package server

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
)

type cancellation struct {
	Caller access.Principal
	ID     string
}

const cancelCall = rpc.Unary[cancellation, bool]("broker.cancel")

// shareCancellations lets other brokers cancel this one's queries, and returns the way to cancel those of a cell's brokers.
func (s *Server) shareCancellations() func(context.Context, access.Principal, string) (bool, error) {
	cancelCall.Handle(s.calls, func(_ context.Context, c cancellation) (bool, error) { return s.broker.Cancel(c.Caller, c.ID), nil })
	brokers := s.connections(discovery.Broker)
	return func(ctx context.Context, caller access.Principal, id string) (bool, error) {
		var asking errgroup.Group
		var found atomic.Bool
		all, _ := brokers.In(s.catalog.Snapshot().CellOf(caller.Tenant)) // with none, there is nobody to ask
		for _, other := range all {
			if other.Client != nil {
				asking.Go(func() error {
					running, err := cancelCall.Call(ctx, *other.Client, cancellation{caller, id})
					found.CompareAndSwap(false, running)
					return err
				})
			}
		}
		err := asking.Wait()
		return found.Load(), err
	}
}
