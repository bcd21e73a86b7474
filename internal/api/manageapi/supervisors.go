package manageapi

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/kinesis"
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
		read("GET "+all+"/history", a.allHistory),
		read("GET "+one+"/history", a.oneHistory),
		read("GET "+one+"/status", a.describe(a.supervisorStatus)),
		read("GET "+one+"/stats", a.describe(supervisorStats)),
		read("GET "+one+"/health", a.describe(supervisorHealth)),
		admin("POST "+one+"/taskGroups/handoff", onOne(func(r *api.Request, id string) error {
			return a.Overlord.PublishSupervisor(r.Context(), r.Principal.Tenant, id)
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
	if s := a.Catalog.Snapshot().Supervisor(r.Principal.Tenant, r.PathValue("id")); s != nil && r.Principal.CanRead(s.Table) {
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
	text, err := r.ReadBody()
	if err != nil {
		return nil, err
	}
	parsed, err := spec.ParseSupervisor(text)
	if err != nil {
		return nil, unsupportedSpec(err)
	}
	r.Audit("the supervisor " + parsed.ID + " of " + parsed.Schema.Table)
	if err := r.Principal.CheckReach(parsed.Reach()); err != nil {
		return nil, err
	}
	id, err := a.Overlord.SubmitSupervisor(r.Context(), r.Principal.Tenant, text)
	return object{"id": id}, unsupportedSpec(err)
}

func (a *API) resetOffsets(r *api.Request, id string) error {
	var body struct {
		Partitions struct {
			Stream                                         string
			PartitionOffsetMap, PartitionSequenceNumberMap map[stream.Partition]json.RawMessage
		}
	}
	s, err := a.supervisor(r)
	if err != nil {
		return err
	}
	if err := r.ReadJSON(&body); err != nil {
		return err
	}
	given := body.Partitions.PartitionOffsetMap
	if len(given) == 0 {
		given = body.Partitions.PartitionSequenceNumberMap
	}
	if body.Partitions.Stream != s.Source || len(given) == 0 {
		return errs.Invalid("give partitions.stream, which is [%s], and partitions.partitionOffsetMap", s.Source)
	}
	known, offsets := a.Catalog.Snapshot().Table(s.Tenant, s.Table).Streams[s.Stream()], metadata.Offsets{}
	for partition, text := range given {
		if _, isKnown := known[partition]; !isKnown && len(known) > 0 {
			return errs.Invalid("the supervisor has no partition [%s]; it has %v", partition, slices.Sorted(maps.Keys(known)))
		}
		if offsets[partition], err = parsePosition(s, strings.Trim(string(text), `"`)); err != nil {
			return err
		}
	}
	return a.Overlord.ResetSupervisor(r.Context(), r.Principal.Tenant, id, offsets)
}

func parsePosition(s *metadata.Supervisor, text string) (stream.Position, error) {
	if s.Type == "kinesis" {
		return kinesis.ParsePosition(text)
	}
	offset, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return stream.Position{}, errs.Invalid("an offset must be a whole number and not negative, unlike [%s]", text)
	}
	return stream.At(stream.Offset(offset)), nil
}

func (a *API) allHistory(r *api.Request) (any, error) { return a.revisions(r, "") }

func (a *API) oneHistory(r *api.Request) (any, error) {
	history, err := a.revisions(r, r.PathValue("id"))
	if err == nil && len(history) == 0 {
		err = errs.New(errs.NotFound, "there is no history of a supervisor [%s]", r.PathValue("id"))
	}
	return history[r.PathValue("id")], err
}

// revisions lists each supervisor's specs, newest first. As in Druid, a NoopSupervisorSpec marks a termination.
func (a *API) revisions(r *api.Request, id string) (map[string][]object, error) {
	most := uint64(math.MaxInt32)
	if r.Has("count") {
		if most, _ = strconv.ParseUint(r.URL.Query().Get("count"), 10, 31); most == 0 {
			return nil, errs.Invalid("count must be a whole number above zero")
		}
	}
	revisions, err := a.Catalog.SupervisorHistory(r.Context(), r.Principal.Tenant, id)
	history := map[string][]object{}
	for _, revision := range revisions {
		if s := revision.Supervisor; !r.Principal.Holds(access.Admin) && (s == nil || !r.Principal.CanRead(s.Table)) {
			continue
		}
		var shown any = object{"type": "NoopSupervisorSpec", "id": revision.ID}
		if revision.Supervisor != nil {
			shown = revision.Supervisor.PublicSpec()
		}
		if len(history[revision.ID]) < int(most) {
			history[revision.ID] = append(history[revision.ID], object{"spec": shown, "version": chrono.FormatISO(revision.AtMillis)})
		}
	}
	return history, err
}

func (a *API) listSupervisors(r *api.Request) (any, error) {
	hidden := func(s *metadata.Supervisor) bool { return !r.Principal.CanRead(s.Table) }
	return mapped(slices.DeleteFunc(a.Catalog.Snapshot().Supervisors(r.Principal.Tenant), hidden), func(s *metadata.Supervisor) any {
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
