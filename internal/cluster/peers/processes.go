package peers

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
)

// Processes is all of a cluster's, whatever their roles.
type Processes struct {
	Self     string // this one's address
	Register discovery.Discovery
	Dial     func(address string) rpc.Conn
}

// Each visits all at once, and returns the first error when all are done. The connection to this one is nil.
func (p Processes) Each(ctx context.Context, visit func(address string, conn *rpc.Conn) error) error {
	var visits errgroup.Group
	for address := range p.others(ctx) {
		visits.Go(func() error { return visit(address, new(p.Dial(address))) })
	}
	visits.Go(func() error { return visit(p.Self, nil) })
	return visits.Wait()
}

// Leaves reports whether a process that does not answer turns out to be dead.
func (p Processes) Leaves(ctx context.Context, address string) bool {
	const patience, pause = 15 * time.Second, 200 * time.Millisecond
	for deadline := time.Now().Add(patience); p.others(ctx)[address]; time.Sleep(pause) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return ctx.Err() == nil
}

// others returns the addresses of the cluster's other processes.
func (p Processes) others(ctx context.Context) map[string]bool {
	others := map[string]bool{}
	for _, role := range discovery.Roles {
		for view := range p.Register.Watch(ctx, role) {
			for _, server := range view.Members {
				others[server.Address] = true
			}
			break
		}
	}
	delete(others, p.Self)
	return others
}
