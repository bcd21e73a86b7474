package ingestapi

import (
	"bytes"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/work"
)

func (a *API) replay(r *api.Request) (any, error) {
	intake, err := a.intake(r)
	if err != nil {
		return nil, err
	}
	spec, err := r.ReadBody()
	if err != nil {
		return nil, err
	}
	return intake.Replay(r.Context(), work.Replay{
		Tenant: r.Principal.Tenant, Table: r.PathValue("table"), Source: r.URL.Query().Get("source"), Spec: bytes.TrimSpace(spec),
	})
}
