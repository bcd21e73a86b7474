package ingestapi

import (
	"bytes"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

func (a *API) replay(r *api.Request) (any, error) {
	intake, err := a.intake(r)
	if err != nil {
		return nil, err
	}
	text, err := r.ReadBody()
	if err != nil {
		return nil, err
	}
	if text = bytes.TrimSpace(text); len(text) > 0 {
		task, err := spec.ParseUpload(text)
		if err == nil {
			err = r.Principal.CheckReach(task.Reach()) // its format may fetch a schema
		}
		if err != nil {
			return nil, err
		}
	}
	return intake.Replay(r.Context(), work.Replay{
		Tenant: r.Principal.Tenant, Table: r.PathValue("table"), Source: r.URL.Query().Get("source"), Spec: text,
	})
}
