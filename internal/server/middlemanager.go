package server

import (
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/role/middlemanager"
	"github.com/ogham-db/ogham/internal/role/middlemanager/batch"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/internal/role/middlemanager/streaming"
)

type middleManagerRole struct {
	// middleManager is in every process, since sampling and restoring need no role.
	middleManager  *middlemanager.MiddleManager
	middleManagers *peers.Set[serving.LiveHolder] // only this process has a client
	workers        *peers.Set[work.Worker]
	compactors     *peers.Set[work.Compactor]
	intakes        *peers.Set[work.Intake]
}

func (s *Server) wireMiddleManager() error {
	const role = discovery.MiddleManager
	site := &staging.Site{
		Catalog: s.catalog, Store: s.store, Deletions: s.segments.Deletions(), Historicals: s.historicals, Prefetch: s.fetcher().Fetch,
		Rules: s.rules, Budget: s.budget, SpillDir: s.spillDir, Quotas: s.quotas, Monitor: s.monitor, Log: s.config.Log,
	}
	manager := middlemanager.New(site, streaming.Config{
		ID: s.self(role).ID, Clustered: s.config.clustered(), PublishBytes: s.config.PublishBytes, PublishAge: s.config.PublishAge, OpenPushLog: s.pushLogs.Open,
	}, batch.Config{
		Statements: s.newStatementRunner(), Workers: func() ([]peers.Peer[work.Worker], error) { return s.workers.All() },
	})
	s.middleManager, s.statements.Restore = manager, manager.Keys.Restore
	if s.has(role) {
		s.run(manager)
		work.ServeWorker(s.calls, manager)
		work.ServeCompactor(s.calls, manager)
		work.ServeIntake(s.calls, manager)
		self := s.self(role)
		self.Capacity = manager.Capacity()
		if err := s.announce(self); err != nil {
			return err
		}
	}
	s.middleManagers = follow[serving.LiveHolder](s, role, manager, func(discovery.Server, rpc.Conn) serving.LiveHolder { return nil })
	s.workers = follow[work.Worker](s, role, manager, func(server discovery.Server, conn rpc.Conn) work.Worker {
		return work.RemoteWorker{Conn: conn, Slots: server.Capacity}
	})
	s.compactors = follow[work.Compactor](s, role, manager, func(_ discovery.Server, conn rpc.Conn) work.Compactor {
		return work.RemoteCompactor{Conn: conn}
	})
	s.intakes = follow[work.Intake](s, role, manager, func(_ discovery.Server, conn rpc.Conn) work.Intake {
		return work.RemoteIntake{Conn: conn}
	})
	return nil
}
