package server

import (
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/api/liveapi"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/standing"
	"github.com/ogham-db/ogham/internal/standing/arrival"
)

// newStandingHub offers this process's new rows to the standing queries of others, and returns the hub of its own.
func (s *Server) newStandingHub(engine *exec.Engine, shown *serving.Shown) *standing.Hub {
	own := &arrival.Server{Lanes: s.middleManager, Engine: engine}
	if s.has(discovery.MiddleManager) {
		arrival.Serve(s.calls, own)
	}
	holders := follow[arrival.Holder](s, discovery.MiddleManager, own, func(_ discovery.Server, conn rpc.Conn) arrival.Holder {
		return arrival.Remote{Conn: conn}
	})
	s.standing = standing.NewHub(standing.Config{Self: s.address, Catalog: s.catalog, Holders: holders, Shown: shown, Engine: engine, Quotas: s.quotas, Log: s.config.Log})
	s.onClose(func() error { s.standing.Close(); return nil })
	return s.standing
}

func (s *Server) liveRoute() api.Route {
	return (&liveapi.API{Broker: s.broker, Hub: s.standing}).Route()
}
