package server

import (
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/api/ingestapi"
	"github.com/ogham-db/ogham/internal/api/manageapi"
	"github.com/ogham-db/ogham/internal/api/queryapi"
)

func (s *Server) router() *api.Router {
	router := api.NewRouter(s.config.AdminToken, s.config.Log)
	manage := &manageapi.API{
		Address: s.address, MemoryBytes: s.config.MemoryBytes, Catalog: s.catalog,
		Overlord: s.overlord, Coordinator: s.coordinator, Workers: s.workers, Historicals: s.historicals,
	}
	router.Add(manage.Routes()...)
	router.Add(ingestapi.New(s.intakes, s.config.MemoryBytes/100*pushBufferPercent).Routes()...)
	router.Add(queryapi.New(s.broker).Routes()...)
	if s.config.Pprof {
		router.Add(profileRoutes()...)
	}
	return router
}
