package server

import (
	"context"
	"math/rand/v2"
	"net/http"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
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

func (d directory) Cells(tenant metadata.Tenant) (own, tenants metadata.Cell) {
	return d.server.config.Cell, d.server.catalog.Snapshot().CellOf(tenant)
}

func (d directory) Locate(ctx context.Context, to api.Destination) (http.RoundTripper, error) {
	role := to.Role
	if role != discovery.Overlord && role != discovery.Coordinator {
		return d.anyMember(to)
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

func (d directory) anyMember(to api.Destination) (http.RoundTripper, error) {
	if (to.Role == api.InCell || d.server.has(to.Role)) && (to.AnyCell || to.Cell == d.server.config.Cell) {
		return nil, nil
	}
	if to.Role == api.InCell {
		to.Role = discovery.Broker
	}
	members, err := d.byRole[to.Role].In(to.Cell)
	if err != nil && to.AnyCell {
		members, err = d.byRole[to.Role].All()
	}
	if err != nil {
		return nil, err
	}
	if to.Affinity != "" {
		return peers.Choose(members, to.Affinity).Client, nil
	}
	return members[rand.N(len(members))].Client, nil
}

func (d directory) leader(role discovery.Role) (discovery.Server, error) {
	leader, err := d.byRole[role].Leader()
	return leader.Server, err
}
