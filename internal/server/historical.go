package server

import (
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/role/historical"
)

type historicalRole struct {
	// segments is in every process, for any role that must read a segment itself.
	segments    *historical.Historical
	historicals *peers.Set[serving.Historical]
}

func (s *Server) wireHistorical() error {
	s.segments = historical.New(historical.Config{CacheDir: s.spillDir, Store: s.store, Log: s.config.Log})
	s.run(s.segments)
	if s.has(discovery.Historical) {
		serving.ServeHistorical(s.calls, s.segments)
		if err := s.announce(s.self(discovery.Historical)); err != nil {
			return err
		}
	}
	s.historicals = follow[serving.Historical](s, discovery.Historical, s.segments, func(_ discovery.Server, conn rpc.Conn) serving.Historical {
		return serving.RemoteHistorical{Conn: conn, Own: s.segments}
	})
	return nil
}
