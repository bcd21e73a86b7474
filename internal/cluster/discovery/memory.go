package discovery

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/errs"
)

// Memory is the Discovery of roles that share one process.
type Memory struct {
	mu    sync.Mutex
	roles map[Role]*roleState
}

type roleState struct {
	members    []*claim
	candidates []*claim      // in order of arrival; the first leads
	changed    chan struct{} // closed and replaced at each change
}

// A claim lasts as long as its context.
type claim struct {
	server Server
	ctx    context.Context
}

// NewMemory returns a register with nobody in it.
func NewMemory() *Memory {
	return &Memory{roles: map[Role]*roleState{}}
}

// Announce implements Discovery.
func (m *Memory) Announce(ctx context.Context, server Server) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	state := m.current(server.Role)
	if slices.ContainsFunc(state.members, func(c *claim) bool { return c.server.ID == server.ID }) {
		return errs.New(errs.Conflict, "a %s with the id %q is already running", server.Role, server.ID)
	}
	state.members = append(state.members, m.newClaim(ctx, server))
	state.notify()
	return ctx.Err()
}

// Watch implements Discovery.
func (m *Memory) Watch(ctx context.Context, role Role) iter.Seq[View] {
	return func(yield func(View) bool) {
		for ctx.Err() == nil {
			m.mu.Lock()
			state := m.current(role)
			view, changed := state.view(), state.changed
			m.mu.Unlock()
			if !yield(view) {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
}

// Campaign implements Discovery. In one process, only resigning loses the lead.
func (m *Memory) Campaign(ctx context.Context, server Server) (context.Context, error) {
	m.mu.Lock()
	state := m.current(server.Role)
	candidate := m.newClaim(ctx, server)
	state.candidates = append(state.candidates, candidate)
	state.notify()
	m.mu.Unlock()

	for range m.Watch(ctx, server.Role) {
		m.mu.Lock()
		leads := slices.Index(state.candidates, candidate) == 0
		m.mu.Unlock()
		if leads {
			return ctx, nil
		}
	}
	return nil, ctx.Err()
}

func (m *Memory) newClaim(ctx context.Context, server Server) *claim {
	context.AfterFunc(ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.current(server.Role)
	})
	return &claim{server: server, ctx: ctx}
}

// current returns a role's state, after dropping the claims that have ended. The caller holds m.mu.
func (m *Memory) current(role Role) *roleState {
	state := m.roles[role]
	if state == nil {
		state = &roleState{changed: make(chan struct{})}
		m.roles[role] = state
	}
	ended := func(c *claim) bool { return c.ctx.Err() != nil }
	before := len(state.members) + len(state.candidates)
	state.members = slices.DeleteFunc(state.members, ended)
	state.candidates = slices.DeleteFunc(state.candidates, ended)
	if len(state.members)+len(state.candidates) < before {
		state.notify()
	}
	return state
}

func (s *roleState) notify() {
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *roleState) view() View {
	var view View
	for _, member := range s.members {
		view.Members = append(view.Members, member.server)
	}
	slices.SortFunc(view.Members, func(a, b Server) int { return cmp.Compare(a.ID, b.ID) })
	if len(s.candidates) > 0 {
		view.Leader = new(s.candidates[0].server)
	}
	return view
}
