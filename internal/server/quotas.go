package server

import (
	"context"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/quota"
)

const settleCall = rpc.Unary[quota.Report, quota.Standings]("quota.settle")

type limiting struct {
	quotas *quota.Service
}

// wireQuotas comes before the roles, so that it records all that they do. The leading coordinator keeps the accounts.
func (s *Server) wireQuotas() error {
	config := quota.Config{
		Self: s.address, MaxQueries: s.config.MaxQueries, Catalog: s.catalog, Budget: s.budget, Log: s.config.Log, Leads: func() bool { return true },
	}
	if s.config.clustered() {
		coordinators := s.connections(discovery.Coordinator)
		config.Leads = func() bool { return leads(coordinators) }
		config.Tell = func(ctx context.Context, report quota.Report) (quota.Standings, error) {
			leader, err := coordinators.Leader()
			if leader.Client == nil {
				return quota.Standings{}, err
			}
			return settleCall.Call(ctx, *leader.Client, report)
		}
	}
	s.quotas = quota.New(config)
	settleCall.Handle(s.calls, s.quotas.Settle)
	s.run(s.quotas)
	return nil
}
