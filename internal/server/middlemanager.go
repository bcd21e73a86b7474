package server

import (
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream/kafka"
	"github.com/ogham-db/ogham/internal/ingest/stream/locallog"
	"github.com/ogham-db/ogham/internal/role/middlemanager"
	"github.com/ogham-db/ogham/metadata"
)

type middleManagerRole struct {
	localLogs
	// middleManager is in every process, since sampling and restoring need no role.
	middleManager  *middlemanager.MiddleManager
	middleManagers *peers.Set[serving.LiveHolder] // only this process has a client
	workers        *peers.Set[work.Worker]
	compactors     *peers.Set[work.Compactor]
	intakes        *peers.Set[work.Intake]
}

func (s *Server) wireMiddleManager() error {
	const role = discovery.MiddleManager
	manager := middlemanager.New(middlemanager.Config{
		ID: s.self(role).ID, Clustered: s.config.clustered(), Workers: func() ([]peers.Peer[work.Worker], error) { return s.workers.All() },
		Statements: s.newStatementRunner(), Monitor: s.monitor, Rules: s.rules, Deletions: s.segments.Deletions(),
		Catalog: s.catalog, Store: s.store, Historicals: s.historicals, Prefetch: s.prefetch, OpenPushLog: s.openPushLog,
		Quotas: s.quotas, Budget: s.budget, SpillDir: s.spillDir, PublishBytes: s.config.PublishBytes, PublishAge: s.config.PublishAge, Log: s.config.Log,
	})
	s.middleManager, s.statements.Restore = manager, manager.Restore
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

func (s *Server) openPushLog(table *metadata.Table) (middlemanager.PushLog, error) {
	if s.config.clustered() {
		if len(s.config.Kafka) == 0 {
			return nil, errs.New(errs.Unsupported, "a cluster takes pushes only through Kafka: start its middle managers with --kafka")
		}
		return kafka.OpenOwned(s.pushKafka.connection, kafka.PushPrefix+string(table.ID), work.MaxPushBytes)
	}
	return locallog.Open(s.pushLogDir(table), locallog.Options{FS: s.config.FS, MustExist: s.needsPushLog(table.ID)})
}
