// Package leader runs a role's work for as long as its server leads, under an epoch that fences its writes.
package leader

import (
	"context"
	"log/slog"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/metadata"
)

const pauseAfterFailure = time.Second

// Seat is a server's place in the contest to lead its role.
type Seat struct {
	Self      discovery.Server
	Discovery discovery.Discovery
	Catalog   *metadata.Catalog
	Log       *slog.Logger
}

// Run calls lead for each term that the server wins, until ctx ends. Lead's context ends with the term;
// by returning sooner, it resigns.
func (s Seat) Run(ctx context.Context, lead func(context.Context, metadata.Epoch) error) {
	for ctx.Err() == nil {
		if err := s.term(ctx, lead); err != nil && ctx.Err() == nil {
			s.Log.Warn("cannot lead", "role", s.Self.Role, "error", err)
			select {
			case <-time.After(pauseAfterFailure):
			case <-ctx.Done():
			}
		}
	}
}

func (s Seat) term(ctx context.Context, lead func(context.Context, metadata.Epoch) error) error {
	ctx, resign := context.WithCancel(ctx)
	defer resign()
	leading, err := s.Discovery.Campaign(ctx, s.Self)
	if err != nil {
		return err
	}
	epoch, err := s.Catalog.Lead(leading, string(s.Self.Role))
	if err != nil {
		return err
	}
	return lead(leading, epoch)
}
