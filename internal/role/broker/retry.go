package broker

import (
	"context"
	"errors"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/scatter"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// maxSnapshots bounds how often one query finds that rows were published in the last instant.
	maxSnapshots = 20
	// serverWait is how long a query waits for others to take the place of servers that are gone.
	serverWait  = 20 * time.Second
	serverPause = 250 * time.Millisecond
)

// withSnapshot calls use, and again with a newer snapshot for as long as that may help.
func (b *Broker) withSnapshot(ctx context.Context, tenant metadata.Tenant, use func(*snapshot) error) error {
	return b.newSnapshot(ctx, tenant).orNewer(use)
}

func (b *Broker) newSnapshot(ctx context.Context, tenant metadata.Tenant) *snapshot {
	return &snapshot{ctx: ctx, broker: b, tenant: tenant, commit: b.config.Catalog.Current(ctx), tables: map[string]*storedTable{}}
}

func (s *snapshot) orNewer(use func(*snapshot) error) error {
	var unserved time.Time
	for stale := 0; ; s = s.broker.newSnapshot(s.ctx, s.tenant) {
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
