// Package manageapi serves Druid's management endpoints: status, tasks, supervisors, datasources and lookups.
package manageapi

import (
	"net/http"
	"slices"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/role/overlord"
	"github.com/ogham-db/ogham/metadata"
)

const (
	indexerPath     = "/druid/indexer/v1"
	coordinatorPath = "/druid/coordinator/v1"
	maxSpecBytes    = 64 << 20 // specs may hold inline data or a lookup's entries
)

// API holds what the handlers need.
type API struct {
	Address     string // of this server
	Roles       []discovery.Role
	Leader      func(discovery.Role) (discovery.Server, error)
	MemoryBytes int64
	Catalog     *metadata.Catalog
	Overlord    *overlord.Overlord
	Workers     *peers.Set[work.Worker]
	Historicals *peers.Set[serving.Historical]
	Inventory   *inventory.View
	Store       *deepstore.Store
	ScratchDir  string
	Restore     metadata.Restorer
	// These answer for the tasks that run SQL.
	StatementPayload, StatementReports func(*api.Request) (any, error)
}

// Routes lists the endpoints.
func (a *API) Routes() []api.Route {
	return slices.Concat(a.statusRoutes(), needing(access.Monitor, a.serverRoutes()...), a.taskRoutes(), a.supervisorRoutes(), a.datasourceRoutes(), a.segmentRoutes(), a.lookupRoutes(),
		a.settingRoutes(), a.compactionRoutes(), a.lifecycleRoutes(), a.externalTableRoutes(), unneededRoutes())
}

// object is a JSON object whose keys need no particular order.
type object = map[string]any

func read(pattern string, answer func(*api.Request) (any, error)) api.Route {
	return api.Route{Pattern: pattern, Access: access.Read, Handle: api.JSON(answer)}
}

func admin(pattern string, answer func(*api.Request) (any, error)) api.Route {
	return api.Route{Pattern: pattern, Access: access.Admin, Handle: api.JSON(answer), MaxBodyBytes: maxSpecBytes}
}

// needing gives routes another level of access, as those need that tell of the whole cluster or change it.
func needing(level access.Level, routes ...api.Route) []api.Route {
	for i := range routes {
		routes[i].Access = level
	}
	return routes
}

// onOverlord sends a route to the leading overlord, whatever its path.
func onOverlord(route api.Route) api.Route {
	route.On = discovery.Overlord
	return route
}

func writeText(w http.ResponseWriter, text string) error {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, err := w.Write([]byte(text))
	return err
}

// mapped converts each item, and gives an empty JSON array rather than null for none.
func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
