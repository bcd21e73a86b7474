package manageapi

import (
	"maps"
	"strings"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

// supervisorAction changes one supervisor.
type supervisorAction func(r *api.Request, id string) error

func (a *API) supervisorRoutes() []api.Route {
	const all, one = indexerPath + "/supervisor", indexerPath + "/supervisor/{id}"
	suspend := func(suspended bool) supervisorAction {
		return func(r *api.Request, id string) error {
			return a.Overlord.SuspendSupervisor(r.Context(), r.Principal.Tenant, id, suspended)
		}
	}
	terminate := func(r *api.Request, id string) error {
		return a.Overlord.TerminateSupervisor(r.Context(), r.Principal.Tenant, id)
	}
	reset := func(r *api.Request, id string) error {
		return a.Overlord.ResetSupervisor(r.Context(), r.Principal.Tenant, id, nil)
	}
	return []api.Route{
		admin("POST "+all, a.submitSupervisor),
		read("GET "+all, a.listSupervisors),
		read("GET "+one, func(r *api.Request) (any, error) {
			s, err := a.supervisor(r)
			if err != nil {
				return nil, err
			}
			return s.PublicSpec(), nil
		}),
		read("GET "+all+"/history", func(*api.Request) (any, error) {
			return nil, errs.New(errs.Unsupported, "the history of supervisors is not supported")
		}),
		read("GET "+one+"/status", a.describe(a.supervisorStatus)),
		read("GET "+one+"/health", a.describe(func(_ *metadata.Supervisor, status work.StreamStatus) (any, error) {
			if len(status.Problems) > 0 {
				return nil, errs.New(errs.Unavailable, "%s", strings.Join(status.Problems, "; "))
			}
			return object{"healthy": true}, nil
		})),
		admin("POST "+one+"/suspend", onOne(suspend(true))),
		admin("POST "+one+"/resume", onOne(suspend(false))),
		admin("POST "+one+"/terminate", onOne(terminate)),
		admin("POST "+one+"/shutdown", onOne(terminate)),
		admin("POST "+one+"/reset", onOne(reset)),
		admin("POST "+one+"/resetOffsets", onOne(a.resetOffsets)),
		admin("POST "+all+"/suspendAll", a.onAll(suspend(true))),
		admin("POST "+all+"/resumeAll", a.onAll(suspend(false))),
		admin("POST "+all+"/terminateAll", a.onAll(terminate)),
	}
}

func onOne(act supervisorAction) func(*api.Request) (any, error) {
	return func(r *api.Request) (any, error) { return object{"id": r.PathValue("id")}, act(r, r.PathValue("id")) }
}

func (a *API) onAll(act supervisorAction) func(*api.Request) (any, error) {
	return func(r *api.Request) (any, error) {
		for _, s := range a.Catalog.Snapshot().Supervisors(r.Principal.Tenant) {
			if err := act(r, s.ID); err != nil {
				return nil, err
			}
		}
		return object{"status": "success"}, nil
	}
}

func (a *API) supervisor(r *api.Request) (*metadata.Supervisor, error) {
	if s := a.Catalog.Snapshot().Supervisor(r.Principal.Tenant, r.PathValue("id")); s != nil {
		return s, nil
	}
	return nil, errs.New(errs.NotFound, "there is no supervisor [%s]", r.PathValue("id"))
}

func (a *API) describe(answer func(*metadata.Supervisor, work.StreamStatus) (any, error)) func(*api.Request) (any, error) {
	return func(r *api.Request) (any, error) {
		s, err := a.supervisor(r)
		if err != nil {
			return nil, err
		}
		return answer(s, a.Overlord.StreamStatus(r.Context(), s))
	}
}

func (a *API) submitSupervisor(r *api.Request) (any, error) {
	spec, err := r.ReadBody()
	if err != nil {
		return nil, err
	}
	id, err := a.Overlord.SubmitSupervisor(r.Context(), r.Principal.Tenant, spec)
	return object{"id": id}, unsupportedSpec(err)
}

func (a *API) resetOffsets(r *api.Request, id string) error {
	var body struct {
		Partitions struct {
			Stream             string
			PartitionOffsetMap metadata.Offsets
		}
	}
	s, err := a.supervisor(r)
	if err != nil {
		return err
	}
	if err := r.ReadJSON(&body); err != nil {
		return err
	}
	if body.Partitions.Stream != s.Source || len(body.Partitions.PartitionOffsetMap) == 0 {
		return errs.Invalid("give partitions.stream, which is [%s], and partitions.partitionOffsetMap", s.Source)
	}
	for partition, offset := range body.Partitions.PartitionOffsetMap {
		if partition < 0 || offset < 0 {
			return errs.Invalid("partitions and offsets cannot be negative")
		}
	}
	return a.Overlord.ResetSupervisor(r.Context(), r.Principal.Tenant, id, body.Partitions.PartitionOffsetMap)
}

func (a *API) listSupervisors(r *api.Request) (any, error) {
	return mapped(a.Catalog.Snapshot().Supervisors(r.Principal.Tenant), func(s *metadata.Supervisor) any {
		if !r.Has("full") && !r.Has("state") && !r.Has("system") {
			return s.ID
		}
		described := supervisorState(s, a.Overlord.StreamStatus(r.Context(), s))
		if r.Has("full") {
			described["spec"] = s.PublicSpec()
		}
		if r.Has("system") {
			described["type"], described["source"], described["specString"] = s.Type, s.Source, string(s.PublicSpec())
		}
		return described
	}), nil
}

func supervisorState(s *metadata.Supervisor, status work.StreamStatus) object {
	state, detailed := status.State(s)
	return object{
		"id": s.ID, "dataSource": s.Table, "state": state, "detailedState": detailed,
		"healthy": len(status.Problems) == 0, "suspended": s.Suspended,
	}
}

func (a *API) supervisorStatus(s *metadata.Supervisor, status work.StreamStatus) (any, error) {
	now := chrono.FormatISO(a.Catalog.Now().UnixMilli())
	lag, aggregateLag := map[stream.Partition]int64{}, int64(0)
	for partition, latest := range status.Latest {
		lag[partition] = int64(max(0, latest-status.Current[partition]))
		aggregateLag += lag[partition]
	}
	active := []object{}
	if !s.Suspended {
		active = append(active, object{"id": "index_" + s.Type + "_" + s.ID, "type": "ACTIVE", "currentOffsets": status.Current, "lag": lag})
	}
	payload := supervisorState(s, status)
	maps.Copy(payload, object{
		"stream": s.Source, "partitions": len(status.Current), "replicas": 1,
		"activeTasks": active, "publishingTasks": []object{}, "rowStats": status.Rows,
		"currentOffsets": status.Current, "latestOffsets": status.Latest, "minimumLag": lag, "aggregateLag": aggregateLag,
		"recentErrors": mapped(status.Problems, func(problem string) object { return object{"timestamp": now, "message": problem} }),
	})
	return object{"id": s.ID, "generationTime": now, "payload": payload}, nil
}
