// Package cellapi serves the operator's view of cells, and the placing of tenants in them.
package cellapi

import (
	"math"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/autoscale"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// API holds what the handlers need.
type API struct {
	Catalog   *metadata.Catalog
	Servers   map[discovery.Role]*peers.Set[autoscale.Gauge]
	Advisor   *autoscale.Advisor
	Inventory *inventory.View
}

// Routes lists the endpoints. A move needs only the catalog, so that it works when much else does not.
func (a *API) Routes() []api.Route {
	const placement = " /api/v1/tenants/{name}/cell"
	return []api.Route{
		{Pattern: "GET /api/v1/cells", Access: access.Monitor, On: discovery.Overlord, Handle: api.JSON(a.cells)},
		{Pattern: "GET" + placement, Access: access.Operator, On: discovery.Coordinator, Handle: api.JSON(a.progress)},
		{Pattern: "POST" + placement, Access: access.Operator, Handle: api.JSON(a.move)},
	}
}

type cellJSON struct {
	Name    string     `json:"name"`
	Tenants int        `json:"tenants"`
	Roles   []roleJSON `json:"roles"`
}

type roleJSON struct {
	Role    discovery.Role `json:"role"`
	Tier    string         `json:"tier,omitempty"`
	Running int            `json:"running"`
	Wanted  int            `json:"wanted"`
	Need    float64        `json:"need"`
	Cause   string         `json:"cause,omitempty"`
}

func (a *API) cells(*api.Request) (any, error) {
	snapshot, tenants := a.Catalog.Snapshot(), map[metadata.Cell]int{}
	for _, tenant := range snapshot.Tenants() {
		tenants[snapshot.CellOf(tenant.Name)]++
	}
	var cells []*cellJSON
	for _, advice := range a.Advisor.Advice() {
		if len(cells) == 0 || cells[len(cells)-1].Name != advice.Cell.String() {
			cells = append(cells, &cellJSON{Name: advice.Cell.String(), Tenants: tenants[advice.Cell]})
		}
		cell := cells[len(cells)-1]
		cell.Roles = append(cell.Roles, roleJSON{advice.Role, advice.Tier, advice.Running, advice.Wanted, math.Round(advice.Need.Servers*100) / 100, advice.Need.Cause})
	}
	return cells, nil
}

func (a *API) move(r *api.Request) (any, error) {
	var asked struct{ Cell string }
	if err := r.ReadJSON(&asked); err != nil {
		return nil, err
	}
	cell, err := metadata.ParseCell(asked.Cell)
	if err != nil {
		return nil, err
	}
	r.Audit("to the cell " + cell.String())
	var lacking []string
	for _, role := range discovery.CellRoles {
		if _, err := a.Servers[role].In(cell); err != nil {
			lacking = append(lacking, string(role))
		}
	}
	if lacking != nil {
		return nil, errs.Invalid("the cell [%s] cannot take a tenant, as it has no %s running", cell, strings.Join(lacking, " or "))
	}
	name := r.PathValue("name")
	return map[string]string{"name": name, "cell": cell.String()}, a.Catalog.PlaceTenant(r.Context(), metadata.Tenant(name), cell)
}

// progress counts what servers of other cells still do for a tenant.
func (a *API) progress(r *api.Request) (any, error) {
	snapshot, name := a.Catalog.Snapshot(), metadata.Tenant(r.PathValue("name"))
	if snapshot.Tenant(name) == nil {
		return nil, metadata.NoSuchTenant(name)
	}
	cell, readers, segments, streams := snapshot.CellOf(name), map[string]bool{}, 0, 0
	own, _ := a.Servers[discovery.MiddleManager].In(cell) // with none, every stream has yet to move
	for _, server := range own {
		readers[server.ID] = true
	}
	for _, table := range snapshot.Tables(name) {
		for _, segment := range table.Segments {
			if slices.ContainsFunc(a.Inventory.Warm(segment.ID), func(server discovery.Server) bool { return server.Cell != cell }) {
				segments++
			}
		}
		for stream := range table.Streams {
			assignment := snapshot.Assignment(table.ID, stream)
			if assignment != nil && slices.ContainsFunc(slices.Concat(assignment.Groups...), func(id string) bool { return !readers[id] }) {
				streams++
			}
		}
	}
	return map[string]any{"name": name, "cell": cell.String(), "segmentsToMove": segments, "streamsToMove": streams}, nil
}
