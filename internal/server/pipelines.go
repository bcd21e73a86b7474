package server

import (
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/join"
	"github.com/ogham-db/ogham/internal/query/exec"
)

func (s *Server) wirePipelines() {
	join.Commands{Catalog: s.catalog, Store: s.store, Log: s.config.Log}.Offer(&s.commands)
	if s.has(discovery.MiddleManager) {
		s.run(&join.Worker{
			ID: s.self(discovery.MiddleManager).ID, Host: s.liveRows.(join.Host), Catalog: s.catalog, Store: s.store,
			Engine: &exec.Engine{Budget: s.budget, SpillDir: s.spillDir}, Period: s.config.PublishAge, Log: s.config.Log,
		})
	}
}
