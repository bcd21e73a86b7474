// Package limitsapi shows and sets the limits of tenants.
package limitsapi

import (
	"encoding/json"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/metadata"
)

const maxBodyBytes = 64 << 10

type reply struct {
	Given       quota.Limits `json:"given"`
	Effective   quota.Limits `json:"effective"`
	StoredBytes *int64       `json:"storedBytes,omitempty"`
}

// endpoint is the limits of whichever tenant a request is about.
type endpoint struct {
	catalog *metadata.Catalog
	// subject is nil for the defaults.
	subject func(*api.Request) metadata.Tenant
}

// Routes lists the endpoints.
func Routes(catalog *metadata.Catalog) []api.Route {
	own := endpoint{catalog, func(r *api.Request) metadata.Tenant { return r.Principal.Tenant }}
	routes := []api.Route{{Pattern: "GET /api/v1/limits", Access: access.Read, Handle: api.JSON(own.show)}}
	for path, e := range map[string]endpoint{
		"/api/v1/limits/defaults":       {catalog: catalog},
		"/api/v1/tenants/{name}/limits": {catalog, func(r *api.Request) metadata.Tenant { return metadata.Tenant(r.PathValue("name")) }},
	} {
		routes = append(routes,
			api.Route{Pattern: "GET " + path, Access: access.Operator, Handle: api.JSON(e.show)},
			api.Route{Pattern: "POST " + path, Access: access.Operator, Handle: api.JSON(e.change), MaxBodyBytes: maxBodyBytes})
	}
	return routes
}

func (e endpoint) find(r *api.Request) (*metadata.Snapshot, metadata.Tenant, error) {
	snapshot := e.catalog.Current(r.Context())
	if e.subject == nil {
		return snapshot, quota.Defaults, nil
	}
	tenant := e.subject(r)
	if snapshot.Tenant(tenant) == nil {
		return nil, "", metadata.NoSuchTenant(tenant)
	}
	return snapshot, tenant, nil
}

func (e endpoint) show(r *api.Request) (any, error) {
	snapshot, tenant, err := e.find(r)
	if err != nil {
		return nil, err
	}
	shown := reply{Given: quota.Given(snapshot, tenant), Effective: quota.Effective(snapshot, tenant)}
	if tenant != quota.Defaults && r.Principal.Holds(access.Admin) { // it tells of every table
		shown.StoredBytes = new(quota.Stored(snapshot, tenant))
	}
	return shown, nil
}

func (e endpoint) change(r *api.Request) (any, error) {
	_, tenant, err := e.find(r)
	if err != nil {
		return nil, err
	}
	body, err := r.ReadBody()
	if err != nil {
		return nil, err
	}
	var changes map[quota.Limit]*int64
	if err := json.Unmarshal(body, &changes); err != nil {
		return nil, errs.Invalid(`send an object of whole numbers or nulls, such as {"queriesPerSecond": 50}: %v`, err)
	}
	r.Audit(string(body))
	if err := quota.Change(r.Context(), e.catalog, tenant, changes); err != nil {
		return nil, err
	}
	return e.show(r)
}
