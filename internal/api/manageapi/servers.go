package manageapi

import (
	"math"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
)

type historical = peers.Peer[serving.Historical]

// share is the segments that belong on one historical.
type share struct{ assigned, queued totals }

func (a *API) serverRoutes() []api.Route {
	return []api.Route{
		read("GET "+coordinatorPath+"/servers", a.onShares(func(r *api.Request, servers []historical, shares map[string]share) (any, error) {
			if r.Has("full") {
				return nil, errs.New(errs.Unsupported, "servers?full is not supported: use ?simple")
			}
			return mapped(servers, func(server historical) any {
				if !r.Has("simple") {
					return server.Address
				}
				return object{
					"host": server.Address, "tier": defaultTier, "type": server.Role, "priority": 0,
					"currSize": shares[server.ID].assigned.Size, "maxSize": int64(math.MaxInt64), // historicals have no limit
				}
			}), nil
		})),
		read("GET "+coordinatorPath+"/loadqueue", a.onShares(func(r *api.Request, servers []historical, shares map[string]share) (any, error) {
			if !r.Has("simple") {
				return nil, errs.New(errs.Unsupported, "loadqueue is supported only with ?simple")
			}
			queues := object{}
			for _, server := range servers { // a drop is never queued
				queued := shares[server.ID].queued
				queues[server.Address] = object{
					"segmentsToLoad": queued.Count, "segmentsToLoadSize": queued.Size, "segmentsToDrop": 0, "segmentsToDropSize": 0,
				}
			}
			return queues, nil
		})),
	}
}

func (a *API) onShares(answer func(*api.Request, []historical, map[string]share) (any, error)) func(*api.Request) (any, error) {
	return func(r *api.Request) (any, error) {
		servers, err := a.Historicals.All()
		if err != nil {
			return nil, err
		}
		placement, shares := a.Coordinator.Placement(), map[string]share{}
		for _, table := range a.tables(r) {
			for _, s := range table.Segments {
				id := peers.Choose(servers, string(s.ID)).ID
				sum := shares[id]
				if placement[s.ID] == id {
					sum.assigned = sum.assigned.plus(s)
				} else {
					sum.queued = sum.queued.plus(s)
				}
				shares[id] = sum
			}
		}
		return answer(r, servers, shares)
	}
}
