package manageapi

import (
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/metadata"
)

// externalTableRoutes lists the external tables that the caller may read, without their options, which hold passwords.
func (a *API) externalTableRoutes() []api.Route {
	return []api.Route{read("GET /api/v1/external-tables", func(r *api.Request) (any, error) {
		listed := []object{}
		for _, table := range metadata.ExternalTables.List(a.Catalog.Current(r.Context()), r.Principal.Tenant) {
			if !r.Principal.CanSee(table.Name) {
				continue
			}
			columns := make([]object, len(table.Columns))
			for i, column := range table.Columns {
				columns[i] = object{"name": column.Name, "type": column.Type.SQL()}
			}
			listed = append(listed, object{
				"name": table.Name, "connector": table.Connector, "location": table.Location, "columns": columns, "estimatedRows": table.EstimatedRows,
				"timeoutSeconds": table.TimeoutSeconds, "createdBy": table.CreatedBy, "createdAt": chrono.FormatISO(table.CreatedMillis),
			})
		}
		return listed, nil
	})}
}
