package server

import (
	"github.com/ogham-db/ogham/internal/alert"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/role/coordinator"
	"github.com/ogham-db/ogham/metadata"
)

type coordinatorRole struct {
	coordinator *coordinator.Coordinator // never leads in a process without the role
	watcher     *alert.Watcher
}

func (s *Server) wireCoordinator() error {
	s.coordinator = coordinator.New(coordinator.Config{
		Seat: s.seat(discovery.Coordinator), Store: s.store, Inventory: s.inventory, Compactors: s.compactors,
		Alerts: s.newWatcher(),
	})
	if !s.has(discovery.Coordinator) {
		return nil
	}
	s.run(s.coordinator)
	return s.announce(s.self(discovery.Coordinator))
}

func (s *Server) wantedReplicas(snapshot *metadata.Snapshot, table *metadata.Table) func(*metadata.Segment) int64 {
	return coordinator.PolicyOf(snapshot, table, s.catalog.Now().UnixMilli()).Replicas
}
