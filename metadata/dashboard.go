package metadata

import (
	"context"
	"encoding/json"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

const (
	dashboardFormat = 1
	maxDashboards   = 1000 // for each tenant
	maxTiles        = 100
)

// Dashboard is a named set of the console's saved views.
type Dashboard struct {
	Name           string `json:"name"`
	Format         int    `json:"format"`   // of the tiles' views
	Revision       int64  `json:"revision"` // counts its saves
	UpdatedMillis  int64  `json:"updatedMillis"`
	RefreshSeconds uint32 `json:"refreshSeconds"` // zero means never
	Tiles          []Tile `json:"tiles"`
}

// Tile is one view on a dashboard. Only the console gives Show and View a meaning.
type Tile struct {
	Title string                     `json:"title"`
	Show  string                     `json:"show"`
	View  map[string]json.RawMessage `json:"view"`
}

// Dashboards lists a tenant's dashboards by name.
func (c *Catalog) Dashboards(ctx context.Context, tenant Tenant) ([]Dashboard, error) {
	var dashboard Dashboard
	s, all := c.read(ctx), []Dashboard{}
	s.each(`SELECT body FROM dashboards WHERE tenant = $1 ORDER BY name`, []any{tenant}, func() { all = append(all, dashboard) }, asJSON(&dashboard))
	return all, s.err
}

// Dashboard returns one dashboard.
func (c *Catalog) Dashboard(ctx context.Context, tenant Tenant, name string) (Dashboard, error) {
	s := c.read(ctx)
	dashboard, found := s.dashboard(tenant, name)
	if !found && s.err == nil {
		return dashboard, noSuchDashboard(name)
	}
	return dashboard, s.err
}

func (s *statements) dashboard(tenant Tenant, name string) (dashboard Dashboard, found bool) {
	found = s.row(`SELECT body FROM dashboards WHERE tenant = $1 AND name = $2`, []any{tenant, name}, asJSON(&dashboard))
	return dashboard, found
}

func noSuchDashboard(name string) error {
	return errs.New(errs.NotFound, "there is no dashboard [%s]", name)
}

// SaveDashboard stores a dashboard and returns it as stored. Its Revision must be the one that it replaces, or zero
// for a new one, so that nobody's change is overwritten unseen.
func (c *Catalog) SaveDashboard(ctx context.Context, tenant Tenant, dashboard Dashboard) (saved Dashboard, err error) {
	switch err := spec.CheckName("dashboard name", dashboard.Name); {
	case err != nil:
		return saved, err
	case dashboard.Format > dashboardFormat:
		return saved, errs.Invalid("the dashboard's format is version %d, and this release reads up to version %d", dashboard.Format, dashboardFormat)
	case len(dashboard.Tiles) > maxTiles:
		return saved, errs.Invalid("a dashboard can have at most %d tiles", maxTiles)
	}
	err = c.write(ctx, func(w *writing) error {
		var count int
		w.row(`SELECT COUNT(*) FROM dashboards WHERE tenant = $1`, []any{tenant}, &count)
		switch old, found := w.dashboard(tenant, dashboard.Name); {
		case w.err != nil:
			return w.err
		case old.Revision != dashboard.Revision:
			return errs.New(errs.Conflict, "the dashboard [%s] has changed since it was read: read it again", dashboard.Name)
		case !found && count >= maxDashboards:
			return errs.New(errs.ResourceLimit, "there can be at most %d dashboards", maxDashboards)
		}
		saved = dashboard
		saved.Format, saved.Revision, saved.UpdatedMillis = dashboardFormat, dashboard.Revision+1, w.atMillis
		saved.Tiles = append([]Tile{}, dashboard.Tiles...)
		w.exec(`INSERT INTO dashboards VALUES ($1, $2, $3) ON CONFLICT (tenant, name) DO UPDATE SET body = excluded.body`,
			tenant, saved.Name, asJSON(&saved))
		return nil
	})
	return saved, err
}

// DeleteDashboard removes a dashboard.
func (c *Catalog) DeleteDashboard(ctx context.Context, tenant Tenant, name string) error {
	return c.write(ctx, func(w *writing) error {
		if w.exec(`DELETE FROM dashboards WHERE tenant = $1 AND name = $2`, tenant, name) == 0 && w.err == nil {
			return noSuchDashboard(name)
		}
		return nil
	})
}
