// Package securityapi serves signing in, and the management of tenants, users, API keys and roles: under /api/v1,
// and as Druid's basic-security extension does.
package securityapi

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/internal/tenant"
	"github.com/ogham-db/ogham/metadata"
)

const maxBodyBytes = 1 << 20

// API holds what the handlers need.
type API struct {
	Catalog  *metadata.Catalog
	Gate     *identity.Gate
	Overlord tenant.Overlord
}

// Routes lists the endpoints.
func (a *API) Routes() []api.Route {
	return slices.Concat(a.sessionRoutes(), a.accountRoutes(), a.tenantRoutes(), a.druidRoutes())
}

type object = map[string]any

func route(pattern string, needed access.Level, answer func(*api.Request) (any, error)) api.Route {
	return api.Route{Pattern: pattern, Access: needed, MaxBodyBytes: maxBodyBytes, Handle: api.JSON(answer)}
}

func (a *API) manager(r *api.Request) identity.Manager {
	return identity.Manager{Catalog: a.Catalog, Who: r.Principal}
}

// readStrictly refuses unknown fields, since a misspelt filter or expiry would give more than was meant.
// An empty body sets nothing.
func readStrictly(r *api.Request, value any) error {
	data, err := r.ReadBody()
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(value); err != nil {
		return errs.Invalid("the request's body is not the JSON that this endpoint takes: %v", err)
	}
	return nil
}

// noteForAudit takes a value that holds no secret.
func noteForAudit(r *api.Request, value any) {
	text, _ := json.Marshal(value) // it was decoded from JSON
	r.Audit(string(text))
}

// each converts items, and gives an empty JSON array rather than null for none.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func timeOrNull(millis int64) any {
	if millis == 0 {
		return nil
	}
	return chrono.FormatISO(millis)
}

func (a *API) tenantRoutes() []api.Route {
	const all, one = "/api/v1/tenants", "/api/v1/tenants/{name}"
	remove := route("DELETE "+one, access.Operator, func(r *api.Request) (any, error) {
		return object{"name": r.PathValue("name")}, tenant.Delete(r.Context(), a.Catalog, a.Overlord, metadata.Tenant(r.PathValue("name")))
	})
	remove.On = discovery.Overlord
	return []api.Route{
		route("GET "+all, access.Operator, func(r *api.Request) (any, error) {
			return each(a.Catalog.Current(r.Context()).Tenants(), func(info *metadata.TenantInfo) object {
				return object{"name": info.Name, "created": timeOrNull(info.CreatedMillis)}
			}), nil
		}),
		route("POST "+one, access.Operator, func(r *api.Request) (any, error) {
			return object{"name": r.PathValue("name")}, tenant.Create(r.Context(), a.Catalog, metadata.Tenant(r.PathValue("name")))
		}),
		remove,
	}
}
