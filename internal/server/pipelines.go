package server

import (
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/join"
)

func (s *Server) wirePipelines() {
	join.Commands{Catalog: s.catalog, Store: s.store, Rules: s.rules, Log: s.config.Log}.Offer(&s.commands)
	if s.has(discovery.MiddleManager) {
		s.run(&join.Worker{
			ID: s.self(discovery.MiddleManager).ID, Host: s.liveRows.(join.Host), Catalog: s.catalog, Store: s.store,
			Rules: s.rules, Quotas: s.quotas, SpillDir: s.spillDir, Period: s.config.PublishAge, Log: s.config.Log,
		})
	}
}
