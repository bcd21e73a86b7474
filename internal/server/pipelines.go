package server

import (
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/join"
)

func (s *Server) startPipelines() error {
	if s.has(discovery.MiddleManager) {
		s.run(&join.Worker{
			ID: s.self(discovery.MiddleManager).ID, Host: s.middleManager, Catalog: s.catalog, Store: s.store,
			Rules: s.rules, Quotas: s.quotas, SpillDir: s.spillDir, Period: s.config.PublishAge, Log: s.config.Log,
		})
	}
	return nil
}
