// Package peers turns discovery's view of a role into clients for its servers.
// In one process a client is the role itself. Clients are made anew at each change, so they hold no state.
package peers

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// ElectionPatience is how long a request waits for a leader.
const ElectionPatience = 12 * time.Second

// Peer is a live server and the way to call it.
type Peer[Client any] struct {
	discovery.Server
	Client Client
}

// Set is the live servers of one role. It is safe for concurrent use.
type Set[Client any] struct {
	role discovery.Role
	view atomic.Pointer[view[Client]]
}

type view[Client any] struct {
	peers    []Peer[Client]
	byCell   map[metadata.Cell][]Peer[Client]
	leader   *Peer[Client]
	replaced chan struct{}
}

// Follow keeps a set up to date until ctx ends. It returns once the set holds the role's present members.
func Follow[Client any](ctx context.Context, register discovery.Discovery, role discovery.Role, dial func(discovery.Server) Client) *Set[Client] {
	set := &Set[Client]{role: role}
	first := &view[Client]{replaced: make(chan struct{})}
	set.view.Store(first)
	go func() {
		for seen := range register.Watch(ctx, role) {
			next := &view[Client]{byCell: map[metadata.Cell][]Peer[Client]{}, replaced: make(chan struct{})}
			for _, server := range seen.Members {
				peer := Peer[Client]{server, dial(server)}
				next.peers, next.byCell[server.Cell] = append(next.peers, peer), append(next.byCell[server.Cell], peer)
			}
			if seen.Leader != nil {
				next.leader = &Peer[Client]{*seen.Leader, dial(*seen.Leader)}
			}
			close(set.view.Swap(next).replaced)
		}
	}()
	select {
	case <-first.replaced:
	case <-ctx.Done():
	}
	return set
}

// All returns the servers in order of id, or errs.Unavailable if there is none. The result must not be changed.
func (s *Set[Client]) All() ([]Peer[Client], error) {
	peers := s.view.Load().peers
	if len(peers) == 0 {
		return nil, errs.New(errs.Unavailable, "no %s is running", s.role)
	}
	return peers, nil
}

// In is All, for the servers of one cell.
func (s *Set[Client]) In(cell metadata.Cell) ([]Peer[Client], error) {
	switch view := s.view.Load(); {
	case len(view.byCell[cell]) > 0:
		return view.byCell[cell], nil
	case len(view.peers) == 0:
		return nil, errs.New(errs.Unavailable, "no %s is running", s.role)
	}
	return nil, errs.New(errs.Unavailable, "no %s is running in the cell [%s]", s.role, cell)
}

// Leader returns the server that leads the role, or errs.Unavailable if none does.
func (s *Set[Client]) Leader() (Peer[Client], error) {
	if leader := s.view.Load().leader; leader != nil {
		return *leader, nil
	}
	return Peer[Client]{}, errs.New(errs.Unavailable, "no %s leads", s.role)
}

// AwaitLeader is Leader for a caller that can wait out an election.
func (s *Set[Client]) AwaitLeader(ctx context.Context) (Peer[Client], error) {
	ctx, cancel := context.WithTimeout(ctx, ElectionPatience)
	defer cancel()
	for {
		changed := s.Changed()
		leader, err := s.Leader()
		if err == nil {
			return leader, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return leader, err
		}
	}
}

// Changed returns a channel that closes at the next change. Take it before calling All.
func (s *Set[Client]) Changed() <-chan struct{} { return s.view.Load().replaced }
