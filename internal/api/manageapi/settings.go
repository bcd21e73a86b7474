package manageapi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/role/coordinator"
	"github.com/ogham-db/ogham/metadata"
)

const (
	maxSettingBytes = 1 << 20
	maxHistory      = 1000
)

func (a *API) settingRoutes() []api.Route {
	const rules, config = coordinatorPath + "/rules", coordinatorPath + "/config"
	rulesHistory := func(r *api.Request) (any, error) { return a.audits(r, tableSetting(r, coordinator.RulesKind), "rules") }
	return slices.Concat([]api.Route{
		read("GET "+rules, a.allRules),
		read("GET "+rules+"/{table}", a.tableRules),
		change("POST "+rules+"/{table}", a.setRules),
		admin("GET "+rules+"/history", rulesHistory),
		admin("GET "+rules+"/{table}/history", rulesHistory),
	}, needing(access.Monitor,
		read("GET "+config, func(*api.Request) (any, error) { return coordinator.SettingsOf(a.Catalog.Snapshot()), nil }),
		read("GET "+config+"/history", func(r *api.Request) (any, error) { return a.audits(r, coordinator.SettingsKey, "coordinator.config") }),
	), needing(access.Operator,
		change("POST "+config, func(r *api.Request, body []byte) error {
			return a.Catalog.ChangeSetting(r.Context(), coordinator.SettingsKey, auditOf(r), func(stored json.RawMessage) (json.RawMessage, error) {
				return coordinator.ChangeSettings(stored, body)
			})
		}),
	))
}

// change declares an endpoint that changes a setting and, like Druid's, replies with no body.
func change(pattern string, apply func(r *api.Request, body []byte) error) api.Route {
	return api.Route{Pattern: pattern, Access: access.Admin, MaxBodyBytes: maxSettingBytes, Handle: func(_ http.ResponseWriter, r *api.Request) error {
		body, err := r.ReadBody()
		if err != nil {
			return err
		}
		return apply(r, body)
	}}
}

func tableSetting(r *api.Request, kind string) metadata.SettingKey {
	return metadata.SettingKey{Tenant: r.Principal.Tenant, Kind: kind, Name: r.PathValue("table")}
}

// tablesWithSetting lists those that have a setting of a kind, and that the caller may read.
func tablesWithSetting(r *api.Request, snapshot *metadata.Snapshot, kind string) []string {
	return slices.DeleteFunc(snapshot.SettingNames(r.Principal.Tenant, kind), func(name string) bool { return !r.Principal.CanRead(name) })
}

func auditOf(r *api.Request) metadata.Audit {
	ip := access.ClientOf(r.Context()).String()
	return metadata.Audit{
		Author: cmp.Or(r.Header.Get("X-Druid-Author"), r.Principal.Name), Identity: r.Principal.Name, Comment: r.Header.Get("X-Druid-Comment"), IP: ip,
	}
}

func (a *API) putSetting(r *api.Request, key metadata.SettingKey, value any) error {
	if err := spec.CheckName("table name", key.Name); err != nil {
		return err
	}
	return a.Catalog.ChangeSetting(r.Context(), key, auditOf(r), func(json.RawMessage) (json.RawMessage, error) { return json.Marshal(value) })
}

func (a *API) history(r *api.Request, key metadata.SettingKey) ([]metadata.SettingChange, error) {
	within, err := intervalOr(r.URL.Query().Get("interval"))
	if err != nil {
		return nil, err
	}
	count, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("count"), strconv.Itoa(maxHistory)))
	if err != nil || count < 1 {
		return nil, errs.Invalid("count must be a number above zero")
	}
	return a.Catalog.SettingHistory(r.Context(), key, within, min(count, maxHistory))
}

func (a *API) audits(r *api.Request, key metadata.SettingKey, kind string) (any, error) {
	changes, err := a.history(r, key)
	return mapped(changes, func(c metadata.SettingChange) object {
		return object{"key": c.Name, "type": kind, "auditInfo": c.Audit, "payload": string(c.Value), "auditTime": chrono.FormatISO(c.AtMillis)}
	}), err
}

func (a *API) allRules(r *api.Request) (any, error) {
	snapshot, all := a.Catalog.Snapshot(), object{}
	for _, name := range append(tablesWithSetting(r, snapshot, coordinator.RulesKind), coordinator.DefaultRules) {
		all[name] = coordinator.Rules(snapshot, r.Principal.Tenant, name)
	}
	return all, nil
}

func (a *API) tableRules(r *api.Request) (any, error) {
	snapshot, name := a.Catalog.Snapshot(), r.PathValue("table")
	rules := coordinator.Rules(snapshot, r.Principal.Tenant, name)
	if r.Has("full") && name != coordinator.DefaultRules {
		rules = append(rules, coordinator.Rules(snapshot, r.Principal.Tenant, coordinator.DefaultRules)...)
	}
	return rules, nil
}

func (a *API) setRules(r *api.Request, body []byte) error {
	rules, err := coordinator.ParseRules(body)
	switch {
	case err != nil:
		return err
	case len(rules) == 0 && r.PathValue("table") == coordinator.DefaultRules:
		return errs.Invalid("the default rules cannot be empty")
	}
	return a.putSetting(r, tableSetting(r, coordinator.RulesKind), append([]coordinator.Rule{}, rules...))
}
