package manageapi

import (
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/join"
)

// PipelinesRoute lists the pipelines whose tables the caller may read.
func (a *API) PipelinesRoute() api.Route {
	return read("GET /api/v1/pipelines", func(r *api.Request) (any, error) {
		return join.Statuses(a.Catalog.Current(r.Context()), r.Principal, a.Catalog.Now())
	})
}
