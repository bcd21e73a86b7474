// Package ingestapi serves the ways in that need no spec: pushed events, OpenTelemetry and uploaded files; and the sampler.
package ingestapi

import (
	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/metadata"
)

// API holds what the handlers need.
type API struct {
	catalog *metadata.Catalog
	intakes *peers.Set[work.Intake]
	// The two buffers are apart so that slow uploads never hold up a small push.
	uploading, storing buffer
	quotas             *quota.Service // optional
}

// New returns the API. The bodies of pushes under way hold about bufferBytes at most; further pushes are refused.
func New(catalog *metadata.Catalog, intakes *peers.Set[work.Intake], bufferBytes int64) *API {
	return &API{catalog: catalog, intakes: intakes, uploading: newBuffer(bufferBytes / 2), storing: newBuffer(bufferBytes / 2)}
}

// Routes lists the endpoints.
func (a *API) Routes() []api.Route {
	return append(a.telemetryRoutes(), []api.Route{
		{Pattern: "POST /api/v1/events", Access: access.Write, Handle: a.pushByType, MaxBodyBytes: work.MaxPushBytes},
		{Pattern: "POST /api/v1/tables/{table}/events", Access: access.Write, Handle: a.push, MaxBodyBytes: work.MaxPushBytes},
		{Pattern: "POST /api/v1/tables/{table}/load", Access: access.Write, Handle: api.JSON(a.load), MaxBodyBytes: api.Streamed},
		{Pattern: "POST /api/v1/tables/{table}/rejects/replay", Access: access.Admin, Handle: api.JSON(a.replay)},
	}...)
}

// intake returns the best middle manager for the request's table.
func (a *API) intake(r *api.Request) (work.Intake, error) {
	if err := r.Principal.CheckWrite(r.PathValue("table")); err != nil {
		return nil, err
	}
	intakes, err := a.intakesFor(r.Principal.Tenant, r.PathValue("table"))
	if err != nil {
		return nil, err
	}
	return intakes[0].Client, nil
}

// intakesFor returns at least one middle manager: if possible, those that already read the table's pushes.
func (a *API) intakesFor(tenant metadata.Tenant, name string) ([]peers.Peer[work.Intake], error) {
	if err := spec.CheckName("table name", name); err != nil {
		return nil, err
	}
	snapshot := a.catalog.Snapshot()
	cell, table := snapshot.CellOf(tenant), snapshot.Table(tenant, name)
	running, err := a.intakes.In(cell)
	if err != nil || len(running) == 1 {
		return running, err
	}
	if table == nil {
		return []peers.Peer[work.Intake]{peers.Choose(running, string(tenant)+"/"+name)}, nil
	}
	group := serving.LiveGroup{Cut: serving.Cut{Table: table.ID, Stream: metadata.PushStream}, Cell: cell}
	if assignment := snapshot.Assignment(table.ID, metadata.PushStream); assignment != nil {
		group.Servers = assignment.Groups[0]
	}
	return serving.Holders(group, running), nil
}
