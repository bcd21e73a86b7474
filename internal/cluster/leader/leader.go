// Package leader runs a role's work for as long as its server leads, under an epoch that fences its writes.
package leader

import (
	"context"
	"log/slog"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

const (
	pauseAfterFailure = time.Second
	fenceCheckPeriod  = time.Second
)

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
			wait.For(ctx, pauseAfterFailure)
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
	go s.resignIfFenced(leading, epoch, resign)
	return lead(leading, epoch)
}

// resignIfFenced ends a term whose writes can no longer succeed. That happens when an earlier winner, paused
// before it could begin its epoch, begins it after this one.
func (s Seat) resignIfFenced(ctx context.Context, epoch metadata.Epoch, resign func()) {
	for checked := int64(0); wait.For(ctx, fenceCheckPeriod); {
		seen := s.Catalog.Seen()
		if seen == checked {
			continue
		}
		if err := s.Catalog.CheckEpoch(ctx, epoch); err == nil {
			checked = seen
		} else if errs.KindOf(err) == errs.Conflict {
			resign()
		}
	}
}
