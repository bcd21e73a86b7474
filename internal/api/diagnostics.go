package api

import (
	"net/http"
	"net/http/pprof"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/metrics"
)

// MetricsRoute serves the process's metrics to Prometheus.
func MetricsRoute() Route {
	return plainRoute("GET /metrics", access.Monitor, metrics.Handler().ServeHTTP)
}

// ProfileRoutes serves Go's profiles.
func ProfileRoutes() (routes []Route) {
	for path, handle := range map[string]http.HandlerFunc{"": pprof.Index, "/{name}": pprof.Index, "/profile": pprof.Profile, "/trace": pprof.Trace} {
		routes = append(routes, plainRoute("GET /debug/pprof"+path, access.Operator, handle))
	}
	return routes
}

func plainRoute(pattern string, needed access.Level, handle http.HandlerFunc) Route {
	return Route{Pattern: pattern, Access: needed, Handle: func(w http.ResponseWriter, r *Request) error {
		handle(w, r.Request)
		return nil
	}}
}
