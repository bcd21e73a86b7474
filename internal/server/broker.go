package server

import (
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/role/broker/systables"
)

type brokerRole struct {
	broker *broker.Broker // gets no requests in a process without the role
}

func (s *Server) wireBroker() error {
	s.broker = broker.New(broker.Config{
		Timeout: s.config.QueryTimeout, MaxQueries: s.config.MaxQueries,
		Catalog: s.catalog, Historicals: s.historicals, LiveSources: s.liveSources, Engine: &exec.Engine{Budget: s.budget, SpillDir: s.spillDir},
		Cluster: systables.Cluster{Discovery: s.register, StreamStatus: s.overlord.StreamStatus, Started: s.started, MemoryBytes: s.config.MemoryBytes},
	})
	if !s.has(discovery.Broker) {
		return nil
	}
	return s.announce(s.self(discovery.Broker))
}
