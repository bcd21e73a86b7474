package server

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/leader"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/version"
)

// membership is the process's place among others.
type membership struct {
	alive    context.Context // ends when the process leaves the cluster
	started  time.Time
	register discovery.Discovery
	calls    *rpc.Server // what other processes may ask of this one
	client   *rpc.Client
}

func (s *Server) join(context.Context) error {
	cluster := rpc.Cluster{Secret: s.config.ClusterSecret, Catalog: s.catalog}
	s.started, s.register, s.calls, s.client = time.Now(), discovery.NewMemory(), rpc.NewServer(cluster, s.address), rpc.NewClient(cluster)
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
	}
	if role == discovery.Historical {
		self.Tier, self.CacheBytes = s.config.Tier, s.config.CacheBytes
	}
	return self
}

func (s *Server) announce(self discovery.Server) error { return s.register.Announce(s.alive, self) }

func (s *Server) seat(role discovery.Role) leader.Seat {
	return leader.Seat{Self: s.self(role), Discovery: s.register, Catalog: s.catalog, Log: s.config.Log}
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
