package broker

import (
	"context"
	"errors"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/scatter"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
)

const (
	// maxSnapshots bounds how often one query finds that rows were published in the last instant.
	maxSnapshots = 20
	// serverWait is how long a query waits for others to take the place of servers that are gone.
	serverWait  = 20 * time.Second
	serverPause = 250 * time.Millisecond
)

// withSnapshot calls use, and again with a newer snapshot for as long as that may help.
func (b *Broker) withSnapshot(ctx context.Context, caller Caller, use func(*snapshot) error) error {
	return b.newSnapshot(ctx, caller).orNewer(use)
}

func (b *Broker) newSnapshot(ctx context.Context, caller Caller) *snapshot {
	return &snapshot{
		ctx: ctx, broker: b, caller: caller, tenant: caller.Tenant, commit: b.config.Catalog.Current(ctx),
		takenMillis: b.config.Catalog.Now().UnixMilli(), tables: map[string]*storedTable{},
	}
}

func (s *snapshot) orNewer(use func(*snapshot) error) error {
	var unserved time.Time
	for stale := 0; ; s = s.broker.newSnapshot(s.ctx, s.caller) {
		switch err := use(s); {
		case errors.Is(err, serving.ErrStale) && stale < maxSnapshots:
			stale++
			if err := s.broker.config.Catalog.Refresh(s.ctx); err != nil {
				return err
			}
		case errors.Is(err, scatter.ErrUnserved) && (unserved.IsZero() || time.Since(unserved) < serverWait):
			if unserved.IsZero() {
				unserved = time.Now()
			}
			select {
			case <-s.commit.Replaced():
			case <-time.After(serverPause):
			case <-s.ctx.Done():
				return context.Cause(s.ctx)
			}
		default:
			return err
		}
	}
}

// tooLate keeps a query from starting again once some of its answer has gone out.
func tooLate(err error) error {
	if errors.Is(err, serving.ErrStale) || errors.Is(err, scatter.ErrUnserved) {
		return errs.New(errs.Unavailable, "the answer broke off, so try again: %v", err)
	}
	return err
}
