package server

import (
	"net/http"
	"net/http/pprof"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
)

func profileRoutes() (routes []api.Route) {
	for path, handle := range map[string]http.HandlerFunc{"": pprof.Index, "/{name}": pprof.Index, "/profile": pprof.Profile, "/trace": pprof.Trace} {
		routes = append(routes, api.Route{Pattern: "GET /debug/pprof" + path, Access: access.Operator, Handle: func(w http.ResponseWriter, r *api.Request) error {
			handle(w, r.Request)
			return nil
		}})
	}
	return routes
}
