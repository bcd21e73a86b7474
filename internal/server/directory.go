package server

import (
	"context"
	"math/rand/v2"
	"net/http"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/errs"
)

// directory implements api.Cluster.
type directory struct {
	server *Server
	// The client of this process is nil.
	byRole map[discovery.Role]*peers.Set[http.RoundTripper]
}

func (s *Server) newDirectory() directory {
	d := directory{s, map[discovery.Role]*peers.Set[http.RoundTripper]{}}
	for _, role := range discovery.Roles {
		d.byRole[role] = follow(s, role, nil, func(_ discovery.Server, conn rpc.Conn) http.RoundTripper { return conn })
	}
	return d
}

func (d directory) Admit(w http.ResponseWriter, r *http.Request) bool {
	return d.server.calls.Admit(w, r)
}

func (d directory) Locate(ctx context.Context, role discovery.Role, affinity string) (http.RoundTripper, error) {
	if role != discovery.Overlord && role != discovery.Coordinator {
		return d.anyMember(role, affinity)
	}
	leader, err := d.byRole[role].Leader()
	if err != nil || leader.Client != nil {
		return leader.Client, err
	}
	if role == discovery.Overlord && !d.server.overlord.Leads() {
		return nil, errs.New(errs.Unavailable, "the leading overlord is not ready")
	}
	d.server.catalog.Current(ctx) // the client may have just written through another server
	return nil, nil
}

func (d directory) anyMember(role discovery.Role, affinity string) (http.RoundTripper, error) {
	if d.server.has(role) {
		return nil, nil
	}
	members, err := d.byRole[role].All()
	if err != nil {
		return nil, err
	}
	if affinity != "" {
		return peers.Choose(members, affinity).Client, nil
	}
	return members[rand.N(len(members))].Client, nil
}

func (d directory) leader(role discovery.Role) (discovery.Server, error) {
	leader, err := d.byRole[role].Leader()
	return leader.Server, err
}
