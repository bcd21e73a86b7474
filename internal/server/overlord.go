package server

import (
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/role/overlord"
)

type overlordRole struct {
	overlord *overlord.Overlord // never leads in a process without the role
}

func (s *Server) wireOverlord() error {
	s.overlord = overlord.New(overlord.Config{Seat: s.seat(discovery.Overlord), Workers: s.workers})
	if !s.has(discovery.Overlord) {
		return nil
	}
	s.run(s.overlord)
	work.ServeScheduler(s.calls, s.overlord)
	return s.announce(s.self(discovery.Overlord))
}
