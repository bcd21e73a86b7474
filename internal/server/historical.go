package server

import (
	"path/filepath"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/prefetch"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/role/historical"
	"github.com/ogham-db/ogham/internal/server/storage"
)

type historicalRole struct {
	// segments is in every process, for any role that must read a segment itself.
	segments    *historical.Historical
	historicals *peers.Set[serving.Historical]
	inventory   *inventory.View // nil in a process with neither broker nor coordinator
}

func (s *Server) wireHistorical() (err error) {
	config := historical.Config{CacheDir: filepath.Join(s.spillDir, "cache"), CacheBytes: s.config.CacheBytes, Store: s.store, Log: s.config.Log}
	if s.has(discovery.Historical) {
		config.CacheDir = filepath.Join(s.config.DataDir, storage.CacheFolder)
	}
	if s.segments, err = historical.New(config); err != nil {
		return err
	}
	s.run(s.segments)
	if s.has(discovery.Historical) {
		serving.ServeKeeper(s.calls, s.segments)
		s.fetcher().Serve(s.calls)
		self := s.self(discovery.Historical)
		self.CacheBytes, self.Priority = s.segments.CacheBytes(), s.config.Priority
		if err := s.announce(self); err != nil {
			return err
		}
	}
	keepers := follow[serving.Keeper](s, discovery.Historical, s.segments, func(_ discovery.Server, conn rpc.Conn) serving.Keeper {
		return serving.RemoteKeeper{Conn: conn}
	})
	if s.has(discovery.Broker) || s.has(discovery.Coordinator) || s.has(discovery.MiddleManager) { // the last runs the queries of SQL tasks
		s.inventory = inventory.Follow(s.alive, keepers)
	}
	s.historicals = follow[serving.Historical](s, discovery.Historical, s.segments, func(_ discovery.Server, conn rpc.Conn) serving.Historical {
		return serving.RemoteHistorical{Conn: conn, Own: s.segments}
	})
	return nil
}

func (s *Server) fetcher() prefetch.Fetcher {
	return prefetch.Fetcher{Store: s.store, Own: s.segments, Inventory: s.inventory, Cell: s.config.Cell, Processes: s.processes()}
}
