package manageapi

import (
	"encoding/json"
	"slices"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/role/coordinator"
	"github.com/ogham-db/ogham/metadata"
)

func (a *API) compactionRoutes() []api.Route {
	const (
		older, status = coordinatorPath + "/config/compaction", indexerPath + "/compaction/status/datasources"
		cluster, own  = indexerPath + "/compaction/config/cluster", indexerPath + "/compaction/config/datasources"
	)
	routes := []api.Route{
		read("GET "+older, func(r *api.Request) (any, error) {
			return struct {
				Configs []json.RawMessage `json:"compactionConfigs"`
				coordinator.CompactionLimits
			}{a.compactionConfigs(r), coordinator.CompactionLimitsOf(a.Catalog.Snapshot())}, nil
		}),
		change("POST "+older, a.setCompactionConfig),
		read("GET "+coordinatorPath+"/compaction/status", a.compactionStatuses),
		read("GET "+coordinatorPath+"/compaction/progress", func(r *api.Request) (any, error) {
			status, err := a.compactionStatus(r, r.URL.Query().Get("dataSource"))
			return object{"remainingSegmentSize": status["bytesAwaitingCompaction"]}, err
		}),

		read("GET "+cluster, func(*api.Request) (any, error) { return coordinator.CompactionLimitsOf(a.Catalog.Snapshot()), nil }),
		read("GET "+own, func(r *api.Request) (any, error) { return object{"compactionConfigs": a.compactionConfigs(r)}, nil }),
		admin("POST "+own+"/{table}", succeeding(a.setCompactionConfig)),
		read("GET "+status, a.compactionStatuses),
		read("GET "+status+"/{table}", func(r *api.Request) (any, error) { return a.compactionStatus(r, r.PathValue("table")) }),
	}
	for _, path := range []string{older, own} {
		routes = append(routes,
			read("GET "+path+"/{table}", func(r *api.Request) (any, error) { return a.compactionConfig(r) }),
			admin("DELETE "+path+"/{table}", succeeding(a.deleteCompactionConfig)),
			admin("GET "+path+"/{table}/history", a.compactionHistory))
	}
	return append(routes, needing(access.Operator,
		change("POST "+older+"/cluster", a.setCompactionLimits),
		change("POST "+older+"/taskslots", a.setCompactionSlots),
		admin("POST "+cluster, succeeding(a.setCompactionLimits)))...)
}

func succeeding(apply func(*api.Request, []byte) error) func(*api.Request) (any, error) {
	return func(r *api.Request) (any, error) {
		body, err := r.ReadBody()
		if err != nil {
			return nil, err
		}
		return object{"success": true}, apply(r, body)
	}
}

func (a *API) compactionConfigs(r *api.Request) []json.RawMessage {
	snapshot := a.Catalog.Snapshot()
	return mapped(tablesWithSetting(r, snapshot, coordinator.CompactionKind), func(name string) json.RawMessage {
		return snapshot.Setting(metadata.SettingKey{Tenant: r.Principal.Tenant, Kind: coordinator.CompactionKind, Name: name})
	})
}

func (a *API) compactionConfig(r *api.Request) (json.RawMessage, error) {
	if config := a.Catalog.Snapshot().Setting(tableSetting(r, coordinator.CompactionKind)); config != nil {
		return config, nil
	}
	return nil, errs.New(errs.NotFound, "[%s] has no compaction config of its own", r.PathValue("table"))
}

func (a *API) setCompactionConfig(r *api.Request, body []byte) error {
	config, err := coordinator.ParseCompactionConfig(body)
	if err == nil {
		err = config.Check(a.Catalog.Snapshot().Lookups(r.Principal.Tenant))
	}
	if err != nil {
		return unsupportedSpec(err)
	}
	key := tableSetting(r, coordinator.CompactionKind)
	var named struct{ DataSource string }
	if json.Unmarshal(body, &named) != nil || named.DataSource == "" || key.Name != "" && key.Name != named.DataSource {
		return errs.Invalid("the config needs a dataSource, which must be that of the path")
	}
	key.Name = named.DataSource
	return a.putSetting(r, key, json.RawMessage(body))
}

func (a *API) deleteCompactionConfig(r *api.Request, _ []byte) error {
	if _, err := a.compactionConfig(r); err != nil {
		return err
	}
	return a.putSetting(r, tableSetting(r, coordinator.CompactionKind), nil)
}

func (a *API) compactionHistory(r *api.Request) (any, error) {
	changes, err := a.history(r, tableSetting(r, coordinator.CompactionKind))
	limits := coordinator.CompactionLimitsOf(a.Catalog.Snapshot())
	return mapped(changes, func(c metadata.SettingChange) object {
		return object{"globalConfig": limits, "compactionConfig": c.Value, "auditInfo": c.Audit, "auditTime": chrono.FormatISO(c.AtMillis)}
	}), err
}

func (a *API) setCompactionLimits(r *api.Request, body []byte) error {
	return a.Catalog.ChangeSetting(r.Context(), coordinator.CompactionLimitsKey, auditOf(r), func(stored json.RawMessage) (json.RawMessage, error) {
		return coordinator.ChangeCompactionLimits(stored, body)
	})
}

func (a *API) setCompactionSlots(r *api.Request, _ []byte) error {
	fields := map[string]json.Number{}
	for parameter, field := range map[string]string{"ratio": "compactionTaskSlotRatio", "max": "maxCompactionTaskSlots"} {
		if value := r.URL.Query().Get(parameter); value != "" {
			fields[field] = json.Number(value)
		}
	}
	body, err := json.Marshal(fields)
	if err != nil {
		return errs.Invalid("ratio and max must be numbers")
	}
	return a.setCompactionLimits(r, body)
}

func (a *API) compactionStatuses(r *api.Request) (any, error) {
	if name := r.URL.Query().Get("dataSource"); name != "" {
		status, err := a.compactionStatus(r, name)
		return object{"latestStatus": []any{status}}, err
	}
	return object{"latestStatus": mapped(a.tables(r), a.describeCompaction)}, nil
}

func (a *API) compactionStatus(r *api.Request, name string) (object, error) {
	table, err := a.published(r, name)
	if err != nil {
		return nil, err
	}
	return a.describeCompaction(table), nil
}

// describeCompaction counts as compacted whatever needs no more of it.
func (a *API) describeCompaction(table *metadata.Table) object {
	snapshot := a.Catalog.Snapshot()
	plan, status := coordinator.PlanCompaction(snapshot, table, a.Catalog.Now().UnixMilli()), object{"dataSource": table.Name, "scheduleStatus": "RUNNING"}
	if coordinator.CompactionLimitsOf(snapshot).MaxSlots == 0 {
		status["scheduleStatus"] = "NOT_ENABLED"
	}
	stages := map[metadata.SegmentID]string{}
	for _, s := range plan.Skipped {
		stages[s.ID] = "Skipped"
	}
	for _, job := range plan.Jobs {
		for _, id := range job.Segments {
			stages[id] = "AwaitingCompaction"
		}
	}
	for stage, name := range map[string]string{"": "Compacted", "Skipped": "Skipped", "AwaitingCompaction": "AwaitingCompaction"} {
		var (
			sum    totals
			chunks []chrono.Interval
		)
		for _, s := range table.Segments {
			if stages[s.ID] == stage {
				sum, chunks = sum.plus(s), append(chunks, s.Chunk)
			}
		}
		status["bytes"+name], status["segmentCount"+name], status["intervalCount"+name] = sum.Size, sum.Count, len(slices.Compact(chunks))
	}
	return status
}
