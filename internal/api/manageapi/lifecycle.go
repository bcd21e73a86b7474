package manageapi

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/backup"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

type marker = func(context.Context, metadata.TableID, metadata.Selection) (int, error)

func (a *API) lifecycleRoutes() []api.Route {
	routes := []api.Route{
		admin("DELETE "+coordinatorPath+"/datasources/{table}/intervals/{interval}", a.killInterval),
		admin("POST /api/v1/tables/{table}/restore", a.restoreTable),
		admin("POST /api/v1/tables/{table}/clone", a.cloneTable),
		{Pattern: "POST /api/v1/backup", Access: access.Operator, Handle: a.backUp},
	}
	for _, path := range []string{coordinatorPath, indexerPath} {
		table := path + "/datasources/{table}"
		routes = append(routes,
			admin("POST "+table, a.marking(a.Catalog.MarkUsed, selectionInPath)),
			admin("POST "+table+"/markUsed", a.marking(a.Catalog.MarkUsed, selectionInBody)),
			admin("POST "+table+"/markUnused", a.marking(a.Catalog.MarkUnused, selectionInBody)),
			admin("POST "+table+"/segments/{id}", a.marking(a.Catalog.MarkUsed, selectionInPath)),
			admin("DELETE "+table+"/segments/{id}", a.marking(a.Catalog.MarkUnused, selectionInPath)))
	}
	return mapped(routes, onOverlord)
}

func selectionInPath(r *api.Request) (selection metadata.Selection, err error) {
	if id := r.PathValue("id"); id != "" {
		selection.IDs = []string{id}
	}
	return selection, nil
}

func selectionInBody(r *api.Request) (metadata.Selection, error) {
	var body struct {
		Interval             *chrono.Interval
		SegmentIDs, Versions []string
	}
	switch err := r.ReadJSON(&body); {
	case err != nil:
		return metadata.Selection{}, err
	case (body.Interval == nil) == (len(body.SegmentIDs) == 0), body.Versions != nil && (body.Interval == nil || len(body.Versions) == 0):
		return metadata.Selection{}, errs.Invalid("give either an interval, perhaps with some versions, or some segmentIds")
	}
	return metadata.Selection{Interval: body.Interval, IDs: body.SegmentIDs, Versions: body.Versions}, nil
}

func (a *API) marking(mark marker, choose func(*api.Request) (metadata.Selection, error)) func(*api.Request) (any, error) {
	return func(r *api.Request) (any, error) {
		selection, err := choose(r)
		if err != nil {
			return nil, err
		}
		count := 0
		if table := a.Catalog.Snapshot().Table(r.Principal.Tenant, r.PathValue("table")); table != nil {
			if err = a.Overlord.Flush(r.Context(), table); err == nil {
				count, err = mark(r.Context(), table.ID, selection)
			}
		}
		return changedSegments(count), err
	}
}

func changedSegments(count int) object {
	return object{"numChangedSegments": count, "segmentStateChanged": count > 0}
}

func (a *API) killInterval(r *api.Request) (any, error) {
	interval, err := intervalOr(r.PathValue("interval"))
	if err != nil {
		return nil, err
	}
	spec, err := json.Marshal(object{"type": "kill", "dataSource": r.PathValue("table"), "interval": interval})
	if err != nil {
		return nil, err
	}
	id, err := a.Overlord.SubmitTask(r.Context(), r.Principal.Tenant, spec)
	return object{"task": id}, err
}

func (a *API) restoreTable(r *api.Request) (any, error) {
	var body struct{ AsOf string }
	if err := r.ReadJSON(&body); err != nil {
		return nil, err
	}
	millis, err := chrono.ParseISO(body.AsOf, nil)
	if err != nil {
		return nil, errs.Invalid("asOf must be a time such as 2024-05-01T09:30:00Z: %w", err)
	}
	return a.Restore(r.Context(), r.Principal.Tenant, r.PathValue("table"), time.UnixMilli(millis), nil)
}

func (a *API) cloneTable(r *api.Request) (any, error) {
	var body struct{ Target string }
	if err := r.ReadJSON(&body); err != nil {
		return nil, err
	}
	if body.Target == "" {
		return nil, errs.Invalid(`name the new table, as in {"target": "copy"}`)
	}
	snapshot, tenant, source := a.Catalog.Snapshot(), r.Principal.Tenant, r.PathValue("table")
	if err := a.Overlord.Flush(r.Context(), snapshot.Table(tenant, source), snapshot.Table(tenant, body.Target)); err != nil {
		return nil, err
	}
	return a.Catalog.Clone(r.Context(), tenant, source, body.Target, nil)
}

func (a *API) backUp(w http.ResponseWriter, r *api.Request) error {
	if err := a.Overlord.Flush(r.Context(), slices.Collect(a.Catalog.Snapshot().AllTables())...); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-tar")
	return backup.Write(r.Context(), w, a.Catalog, a.Store, a.ScratchDir)
}
