// Package alertapi serves alerts, service levels, incidents, receivers and silences.
//
// What an alert finds, it finds with its owner's rights, so only those who manage the owner see it.
package alertapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/alert"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

const (
	maxDocumentBytes = 64 << 10

	defaultIncidents, maxIncidents = 100, 10_000
)

// API holds the handlers' dependencies.
type API struct{ *alert.Watcher }

// Routes lists the endpoints. Those that show present states are the leading coordinator's.
func (a API) Routes() []api.Route {
	const leader, here = discovery.Coordinator, api.Here
	route := func(pattern string, level access.Level, on discovery.Role, answer func(*api.Request) (any, error)) api.Route {
		return api.Route{Pattern: pattern, Access: level, On: on, Handle: api.JSON(func(r *api.Request) (any, error) {
			if err := r.Principal.CheckAccess(access.Read); err != nil {
				return nil, err
			}
			if level == access.Write {
				r.Audit("")
			}
			return answer(r)
		})}
	}
	alerts, levels := family{API: a, noun: "alert"}, family{API: a, noun: "service level", objectives: true}
	return []api.Route{
		route("GET /api/v1/alerts", access.Read, leader, alerts.list),
		route("GET /api/v1/alerts/{name}", access.Read, leader, alerts.get),
		route("POST /api/v1/alerts/{name}", access.Write, here, alerts.save),
		route("DELETE /api/v1/alerts/{name}", access.Write, here, alerts.remove),
		route("POST /api/v1/alert-preview", access.Read, here, alerts.preview),

		route("GET /api/v1/service-levels", access.Read, leader, levels.list),
		route("GET /api/v1/service-levels/{name}", access.Read, leader, levels.get),
		route("GET /api/v1/service-levels/{name}/report", access.Read, here, levels.report),
		route("POST /api/v1/service-levels/{name}", access.Write, here, levels.save),
		route("DELETE /api/v1/service-levels/{name}", access.Write, here, levels.remove),
		route("POST /api/v1/service-level-preview", access.Read, here, levels.preview),

		route("GET /api/v1/incidents", access.Read, here, a.listIncidents),

		route("GET /api/v1/receivers", access.Read, leader, a.listReceivers),
		route("POST /api/v1/receivers/{name}", access.Admin, here, a.saveReceiver),
		route("POST /api/v1/receivers/{name}/test", access.Admin, leader, a.testReceiver),
		route("DELETE /api/v1/receivers/{name}", access.Admin, here, a.deleteReceiver),

		route("GET /api/v1/silences", access.Read, here, a.listSilences),
		route("POST /api/v1/silences/{name}", access.Write, here, a.saveSilence),
		route("DELETE /api/v1/silences/{name}", access.Write, here, a.deleteSilence),
	}
}

// readStrictly refuses unknown fields, since a misspelt one could keep an alert quiet.
func readStrictly(r *api.Request, value any) error {
	body, err := r.ReadBody()
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := cmp.Or(json.Unmarshal(body, new(json.RawMessage)), decoder.Decode(value)); err != nil {
		return errs.Invalid("the request's body is not the JSON that this endpoint takes: %v", err)
	}
	return nil
}

// checkSize bounds what every server will hold in memory.
func checkSize(document any) error {
	text, err := json.Marshal(document)
	if len(text) > maxDocumentBytes {
		return errs.New(errs.ResourceLimit, "it is larger than the limit of %d KiB", maxDocumentBytes>>10)
	}
	return err
}

func named(r *api.Request) map[string]string { return map[string]string{"name": r.PathValue("name")} }

func (a API) listIncidents(r *api.Request) (any, error) {
	query := r.URL.Query()
	filter := metadata.IncidentFilter{Alert: query.Get("alert"), OnlyOpen: r.Has("open")}
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(defaultIncidents)))
	if err != nil || limit < 1 || limit > maxIncidents {
		return nil, errs.Invalid("the limit must be a number from 1 to %d", maxIncidents)
	}
	if query.Has("before") {
		if filter.BeforeMillis, err = chrono.ParseISO(query.Get("before"), chrono.UTC); err != nil {
			return nil, err
		}
	}
	return alert.Incidents(r.Context(), a.Catalog, r.Principal, filter, limit)
}
