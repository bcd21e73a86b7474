// Package coordinator is the role that looks after published segments: it tells historicals which to keep
// ready, and deletes the files that nothing refers to any more.
//
// No answer depends on it, since any historical can serve any segment.
package coordinator

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/leader"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/metadata"
)

const (
	restPerRound      = 10 // times the round's length, so that a flood of commits cannot keep a core busy
	pauseAfterFailure = time.Second
)

// Config holds a coordinator's dependencies.
type Config struct {
	leader.Seat
	Store       *deepstore.Store
	Historicals *peers.Set[serving.Historical]
}

// Coordinator is the role.
type Coordinator struct {
	config    Config
	placement atomic.Pointer[Placement]
}

// Placement gives the id of the historical that keeps each segment ready.
type Placement map[metadata.SegmentID]string

// New returns a coordinator that does nothing until it is run.
func New(config Config) *Coordinator {
	c := &Coordinator{config: config}
	c.placement.Store(&Placement{})
	return c
}

// Placement returns the outcome of the last round. It must not be changed.
func (c *Coordinator) Placement() Placement { return *c.placement.Load() }

// Run coordinates whenever this server leads, until ctx ends.
func (c *Coordinator) Run(ctx context.Context) error {
	c.config.Run(ctx, func(ctx context.Context, epoch metadata.Epoch) error {
		var duties sync.WaitGroup
		duties.Go(func() { c.keepPlacing(ctx) })
		duties.Go(func() { c.keepSweeping(ctx, epoch) })
		duties.Wait()
		return nil
	})
	return nil
}

func (c *Coordinator) keepPlacing(ctx context.Context) {
	for ctx.Err() == nil {
		snapshot, serversChanged, began := c.config.Catalog.Snapshot(), c.config.Historicals.Changed(), time.Now()
		if err := c.place(ctx, snapshot); err != nil {
			if pause(ctx, pauseAfterFailure) {
				c.config.Log.Warn("cannot assign segments", "error", err)
			}
			continue
		}
		pause(ctx, restPerRound*time.Since(began))
		select {
		case <-snapshot.Replaced():
		case <-serversChanged:
		case <-ctx.Done():
		}
	}
}

// pause reports whether it waited the whole time.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *Coordinator) place(ctx context.Context, snapshot *metadata.Snapshot) error {
	servers, err := c.config.Historicals.All()
	if err != nil {
		return err
	}
	held := map[string][]metadata.SegmentID{}
	for _, server := range servers {
		if held[server.ID], err = server.Client.Assigned(ctx); err != nil {
			return err
		}
	}
	placement, orders := plan(snapshot, servers, held)
	for _, server := range servers {
		if order := orders[server.ID]; len(order.load)+len(order.drop) > 0 {
			if err := server.Client.Assign(ctx, order.load, order.drop); err != nil {
				return err
			}
		}
	}
	c.placement.Store(&placement)
	return nil
}
