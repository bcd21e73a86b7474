package server

import (
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/scatter"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/role/broker/systables"
	"github.com/ogham-db/ogham/internal/standing"
)

type brokerRole struct {
	commands command.Set
	broker   *broker.Broker // gets no requests in a process without the role
	standing *standing.Hub
}

func (s *Server) wireBroker() error {
	engine := &exec.Engine{Budget: s.budget, SpillDir: s.spillDir}
	rows := &scatter.Server{Engine: engine, Commit: s.catalog.Snapshot, Segments: s.segments, Live: s.middleManager, Quotas: s.quotas}
	if s.has(discovery.Historical) || s.has(discovery.MiddleManager) {
		rows.Serve(s.calls)
	}
	shown := new(serving.Shown)
	s.broker = broker.New(broker.Config{
		Timeout: s.config.QueryTimeout, Quotas: s.quotas, Monitor: s.monitor, Commands: &s.commands, Standing: s.newStandingHub(engine, shown), Shown: shown,
		Catalog: s.catalog, Historicals: s.historicals, MiddleManagers: s.middleManagers, Engine: engine,
		Scatter: &scatter.Client{Self: s.address, Own: rows, Dial: s.client.To, Log: s.config.Log}, Store: s.store,
		Cluster: systables.Cluster{Inventory: s.inventory, Replicas: s.wantedReplicas, Discovery: s.register, StreamStatus: s.overlord.StreamStatus, Started: s.started},
	})
	if !s.has(discovery.Broker) {
		return nil
	}
	return s.announce(s.self(discovery.Broker))
}
