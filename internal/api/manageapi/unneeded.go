package manageapi

import (
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/errs"
)

// unneededRoutes answer for parts of Druid that Ogham does without: they show nothing, and refuse to be set.
func unneededRoutes() []api.Route {
	const worker, broker = indexerPath + "/worker", coordinatorPath + "/broker/config"
	always := func(reply any) func(*api.Request) (any, error) {
		return func(*api.Request) (any, error) { return reply, nil }
	}
	refused := func(pattern, reason string) api.Route {
		return admin(pattern, func(*api.Request) (any, error) {
			return nil, errs.New(errs.Unsupported, "the endpoint [%s] is not supported: %s", pattern, reason)
		})
	}
	return []api.Route{
		// A segment gets its id when it is committed, so none is ever pending.
		admin("DELETE "+indexerPath+"/pendingSegments/{table}", always(object{"numDeleted": 0})),
		read("GET "+worker, always(object{})),
		read("GET "+worker+"/history", always([]any{})),
		refused("POST "+worker, "the overlord has no worker selection strategy or autoscaler to set"),
		read("GET "+broker, always(object{})),
		read("GET "+broker+"/history", always([]any{})),
		refused("POST "+broker, "brokers have no blocklist or default context; their settings are flags"),
	}
}
