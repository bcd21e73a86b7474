package server

import (
	"net/http"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/api/alertapi"
	"github.com/ogham-db/ogham/internal/api/avatica"
	"github.com/ogham-db/ogham/internal/api/consoleapi"
	"github.com/ogham-db/ogham/internal/api/ingestapi"
	"github.com/ogham-db/ogham/internal/api/limitsapi"
	"github.com/ogham-db/ogham/internal/api/manageapi"
	"github.com/ogham-db/ogham/internal/api/queryapi"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
)

func (s *Server) router() *api.Router {
	router := api.NewRouter(s.config.AdminToken, s.config.Log)
	s.secure(router)
	directory := s.newDirectory()
	router.Cluster = directory
	queries := queryapi.New(s.broker, s.statementTasks())
	queries.ShareCancellations(s.calls, s.connections(discovery.Broker), s.catalog)
	manage := &manageapi.API{
		StatementPayload: queries.TaskPayload, StatementReports: queries.TaskReports,
		Address: s.address, Roles: s.config.Roles, Leader: directory.Leader, MemoryBytes: s.config.MemoryBytes, Catalog: s.catalog,
		Overlord: s.overlord, Workers: s.workers, Historicals: s.historicals, Inventory: s.inventory,
		Store: s.store, ScratchDir: s.spillDir, Restore: s.middleManager.Keys.Restore,
	}
	router.Add(manage.Routes()...)
	router.Add(manage.PipelinesRoute())
	router.Add(ingestapi.New(s.catalog, s.intakes, s.config.MemoryBytes/100*pushBufferPercent).Within(s.quotas).Routes()...)
	router.Add(queries.Routes()...)
	router.Add(s.liveRoute())
	router.Add(limitsapi.Routes(s.catalog)...)
	router.Add(s.wireCells()...)
	router.Add(queryapi.SchemaRoutes(s.broker, s.describer())...)
	router.Add(alertapi.API{Watcher: s.watcher}.Routes()...)
	jdbc := avatica.New(s.broker)
	s.onClose(jdbc.Close)
	router.Add(jdbc.Routes()...)
	router.Add(ingestapi.SamplerRoute(s.middleManager))
	router.Add(ingestapi.RuleRoutes(s.ruleCommands())...)
	router.Add(s.wireVerify(), api.MetricsRoute(), api.DescriptionRoute())
	router.Add(consoleapi.FileRoutes()...)
	router.Add(consoleapi.DashboardRoutes(s.catalog)...)
	if s.config.Pprof {
		router.Add(api.ProfileRoutes()...)
	}
	return router
}

func (s *Server) newDirectory() api.Directory {
	servers := map[discovery.Role]*peers.Set[http.RoundTripper]{}
	for _, role := range discovery.Roles {
		servers[role] = follow(s, role, nil, func(_ discovery.Server, conn rpc.Conn) http.RoundTripper { return conn })
	}
	return api.Directory{Catalog: s.catalog, Calls: s.calls, Servers: servers, Cell: s.config.Cell, Roles: s.config.Roles, OverlordReady: s.overlord.Leads}
}
