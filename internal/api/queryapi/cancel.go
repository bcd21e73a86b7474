package queryapi

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/metadata"
)

type cancellation struct {
	Caller access.Principal
	ID     string
}

const cancelCall = rpc.Unary[cancellation, bool]("broker.cancel")

// ShareCancellations lets other brokers cancel this one's queries, and this one theirs.
// Among brokers, the connection to this process is nil.
func (a *API) ShareCancellations(calls *rpc.Server, brokers *peers.Set[*rpc.Conn], catalog *metadata.Catalog) {
	cancelCall.Handle(calls, func(_ context.Context, c cancellation) (bool, error) { return a.broker.Cancel(c.Caller, c.ID), nil })
	a.cancelElsewhere = func(ctx context.Context, caller access.Principal, id string) (bool, error) {
		var asking errgroup.Group
		var found atomic.Bool
		all, _ := brokers.In(catalog.Snapshot().CellOf(caller.Tenant)) // with none, there is nobody to ask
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
