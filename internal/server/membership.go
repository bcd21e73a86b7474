package server

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/discovery/zookeeper"
	"github.com/ogham-db/ogham/internal/cluster/leader"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/version"
)

const announceTimeout = 30 * time.Second

// membership is the process's place among others.
type membership struct {
	alive    context.Context // ends when the process leaves the cluster
	started  time.Time
	register discovery.Discovery
	calls    *rpc.Server // what other processes may ask of this one
	client   *rpc.Client
	withdraw map[discovery.Role]func()
}

func (s *Server) join(ctx context.Context) error {
	s.started, s.register, s.withdraw = time.Now(), discovery.NewMemory(), map[discovery.Role]func(){}
	cluster := rpc.Cluster{TLS: s.clientTLS, Catalog: s.catalog}
	if s.config.clustered() {
		cluster.Secret = s.config.ClusterSecret
		register, err := zookeeper.Open(ctx, zookeeper.Config{
			Address: s.config.ZooKeeper, Cluster: s.identity, Login: s.config.ZooKeeperLogin, TLS: s.zooKeeperTLS(), Log: s.config.Log,
		})
		if err != nil {
			return err
		}
		s.register = register
		s.onClose(func() error { register.Close(); return nil })
	} else if err := s.catalog.MergeCells(ctx); err != nil { // the catalog may be a cluster's, from a backup
		return err
	}
	s.calls, s.client = rpc.NewServer(cluster, s.address), rpc.NewClient(cluster)
	alive, leave := context.WithCancel(context.Background())
	s.alive = alive
	s.onClose(func() error {
		leave()
		s.client.Close()
		return nil
	})
	return nil
}

// has reports whether this process runs a role.
func (s *Server) has(role discovery.Role) bool { return slices.Contains(s.config.Roles, role) }

// self describes this process as a server of a role.
func (s *Server) self(role discovery.Role) discovery.Server {
	self := discovery.Server{
		ID: s.address, Role: role, Address: s.address, Rack: s.config.Rack, StartedMillis: s.started.UnixMilli(),
		Release: version.Release(), Revision: version.Revision(), Processors: runtime.GOMAXPROCS(0), MemoryBytes: s.config.MemoryBytes,
		TLS: s.serverTLS != nil,
	}
	if slices.Contains(discovery.CellRoles, role) {
		self.Cell = s.config.Cell
	}
	if role == discovery.Historical {
		self.Tier, self.CacheBytes = s.config.Tier, s.config.CacheBytes
	}
	return self
}

// announce makes a role known. It is withdrawn before the roles that were started earlier stop.
func (s *Server) announce(self discovery.Server) error {
	announced, withdraw := context.WithCancel(s.alive)
	s.withdraw[self.Role] = sync.OnceFunc(func() {
		// A query tries another historical by itself, but a request or a push that was refused is not sent again.
		if withdraw(); s.config.clustered() && (self.Role == discovery.Broker || self.Role == discovery.MiddleManager) {
			time.Sleep(noticeTime)
		}
	})
	s.onClose(func() error { s.withdraw[self.Role](); return nil })
	defer time.AfterFunc(announceTimeout, withdraw).Stop()
	if err := s.register.Announce(announced, self); err != nil {
		return fmt.Errorf("cannot announce this %s: %v", self.Role, err) //nolint:errorlint // a timeout must not look like an interrupt
	}
	return nil
}

func (s *Server) seat(role discovery.Role) leader.Seat {
	return leader.Seat{Self: s.self(role), Discovery: s.register, Catalog: s.catalog, Log: s.config.Log}
}

func (s *Server) processes() peers.Processes {
	return peers.Processes{Self: s.address, Register: s.register, Dial: s.client.To}
}

// connections follows a role's servers. The connection to this process is nil.
func (s *Server) connections(role discovery.Role) *peers.Set[*rpc.Conn] {
	return follow(s, role, nil, func(_ discovery.Server, conn rpc.Conn) *rpc.Conn { return &conn })
}

// leads reports whether this process is the leader among connections.
func leads(servers *peers.Set[*rpc.Conn]) bool {
	leader, err := servers.Leader()
	return err == nil && leader.Client == nil
}

// follow keeps clients for a role's servers: local for this process, and what remote makes for any other.
// Announce this process first, so that the set holds it from the start.
func follow[Client any](s *Server, role discovery.Role, local Client, remote func(discovery.Server, rpc.Conn) Client) *peers.Set[Client] {
	return peers.Follow(s.alive, s.register, role, func(server discovery.Server) Client {
		if server.Address == s.address && s.has(role) {
			return local
		}
		return remote(server, s.client.To(server.Address))
	})
}
