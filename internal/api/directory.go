package api

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// Directory is the Cluster that discovery shows.
type Directory struct {
	Catalog *metadata.Catalog
	Calls   *rpc.Server
	// Servers has every role's. The client of this process is nil.
	Servers map[discovery.Role]*peers.Set[http.RoundTripper]

	// These describe this process.
	Cell          metadata.Cell
	Roles         []discovery.Role
	OverlordReady func() bool
}

// Admit implements Cluster.
func (d Directory) Admit(w http.ResponseWriter, r *http.Request) bool {
	return d.Calls.Admit(w, r)
}

// Cells implements Cluster.
func (d Directory) Cells(tenant metadata.Tenant) (own, tenants metadata.Cell) {
	return d.Cell, d.Catalog.Snapshot().CellOf(tenant)
}

// Locate implements Cluster.
func (d Directory) Locate(ctx context.Context, to Destination) (http.RoundTripper, error) {
	role := to.Role
	if role != discovery.Overlord && role != discovery.Coordinator {
		return d.anyMember(to)
	}
	leader, err := d.Servers[role].Leader()
	if err != nil || leader.Client != nil {
		return leader.Client, err
	}
	if role == discovery.Overlord && !d.OverlordReady() {
		return nil, errs.New(errs.Unavailable, "the leading overlord is not ready")
	}
	d.Catalog.Current(ctx) // the client may have just written through another server
	return nil, nil
}

func (d Directory) anyMember(to Destination) (http.RoundTripper, error) {
	if (to.Role == InCell || slices.Contains(d.Roles, to.Role)) && (to.AnyCell || to.Cell == d.Cell) {
		return nil, nil
	}
	if to.Role == InCell {
		to.Role = discovery.Broker
	}
	members, err := d.Servers[to.Role].In(to.Cell)
	if err != nil && to.AnyCell {
		members, err = d.Servers[to.Role].All()
	}
	if err != nil {
		return nil, err
	}
	if to.Affinity != "" {
		return peers.Choose(members, to.Affinity).Client, nil
	}
	return members[rand.N(len(members))].Client, nil
}

// Leader returns the server that leads a role.
func (d Directory) Leader(role discovery.Role) (discovery.Server, error) {
	leader, err := d.Servers[role].Leader()
	return leader.Server, err
}
