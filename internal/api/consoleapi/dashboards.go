package consoleapi

import (
	"cmp"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/metadata"
)

const maxDashboardBytes = 1 << 20

// DashboardRoutes lists, reads, saves and deletes dashboards. Changing one takes the right to read as well as to write.
func DashboardRoutes(catalog *metadata.Catalog) []api.Route {
	const all, one = "/api/v1/dashboards", "/api/v1/dashboards/{name}"
	return []api.Route{
		{Pattern: "GET " + all, Access: access.Read, Handle: api.JSON(func(r *api.Request) (any, error) {
			return catalog.Dashboards(r.Context(), r.Principal.Tenant)
		})},
		{Pattern: "GET " + one, Access: access.Read, Handle: api.JSON(func(r *api.Request) (any, error) {
			return catalog.Dashboard(r.Context(), r.Principal.Tenant, r.PathValue("name"))
		})},
		{Pattern: "POST " + one, Access: access.Write, MaxBodyBytes: maxDashboardBytes, Handle: api.JSON(func(r *api.Request) (any, error) {
			var dashboard metadata.Dashboard
			if err := cmp.Or(r.Principal.CheckAccess(access.Read), r.ReadJSON(&dashboard)); err != nil {
				return nil, err
			}
			dashboard.Name = r.PathValue("name")
			return catalog.SaveDashboard(r.Context(), r.Principal.Tenant, dashboard)
		})},
		{Pattern: "DELETE " + one, Access: access.Write, Handle: api.JSON(func(r *api.Request) (any, error) {
			if err := r.Principal.CheckAccess(access.Read); err != nil {
				return nil, err
			}
			name := r.PathValue("name")
			return map[string]string{"name": name}, catalog.DeleteDashboard(r.Context(), r.Principal.Tenant, name)
		})},
	}
}
