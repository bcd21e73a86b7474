package server

import (
	"cmp"
	"context"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/api/cellapi"
	"github.com/ogham-db/ogham/internal/cluster/autoscale"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/quota"
)

// wireCells has the process tell its load and, while its overlord leads, measure that of all. It returns the routes.
func (s *Server) wireCells() []api.Route {
	autoscale.ReadCall.Handle(s.calls, s.reading)
	servers := map[discovery.Role]*peers.Set[autoscale.Gauge]{}
	for _, role := range discovery.CellRoles {
		own := func(ctx context.Context) (autoscale.Reading, error) { return s.reading(ctx, role) }
		servers[role] = follow(s, role, autoscale.Gauge(own), func(_ discovery.Server, conn rpc.Conn) autoscale.Gauge {
			return func(ctx context.Context) (autoscale.Reading, error) { return autoscale.ReadCall.Call(ctx, conn, role) }
		})
	}
	advisor := &autoscale.Advisor{Catalog: s.catalog, Servers: servers, Leads: s.overlord.Leads}
	if s.has(discovery.Overlord) {
		s.run(advisor)
	}
	return (&cellapi.API{Catalog: s.catalog, Servers: servers, Advisor: advisor, Inventory: s.inventory}).Routes()
}

func (s *Server) reading(_ context.Context, role discovery.Role) (autoscale.Reading, error) {
	reading, err := autoscale.ReadProcess()
	switch role {
	case discovery.Broker:
		reading.Queries = float64(s.broker.OpenQueries()) / float64(cmp.Or(s.config.MaxQueries, quota.DefaultMaxQueries))
	case discovery.Historical:
		reading.Cache = s.segments.Fill()
	case discovery.MiddleManager:
		reading.Lag = s.middleManager.Lag()
	}
	return reading, err
}
