// Package queryapi serves Druid's query endpoints: SQL, native JSON, cancellation, and the list of tables.
package queryapi

import (
	"context"
	"net/http"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/role/broker"
)

// API holds what the handlers need.
type API struct {
	broker *broker.Broker
	tasks  Tasks
	// cancelElsewhere, if set, has the other brokers cancel a query, and reports whether any was running it.
	cancelElsewhere func(ctx context.Context, caller access.Principal, id string) (bool, error)
}

// New returns the endpoints of a broker.
func New(b *broker.Broker, tasks Tasks) *API { return &API{broker: b, tasks: tasks} }

// Routes lists the endpoints.
func (a *API) Routes() (routes []api.Route) {
	const table = "GET /druid/v2/datasources/{table}"
	for pattern, handle := range map[string]api.Handler{
		"POST /druid/v2/sql":                        a.sql,
		"DELETE /druid/v2/sql/{id}":                 a.cancelSQL,
		"POST /druid/v2/sql/task":                   a.sqlTask,
		"POST /druid/v2/sql/statements":             a.submitStatement,
		"GET /druid/v2/sql/statements/{id}":         api.JSON(a.statementStatus),
		"DELETE /druid/v2/sql/statements/{id}":      a.cancelStatement,
		"GET /druid/v2/sql/statements/{id}/results": a.statementResults,
		"POST /druid/v2":                            a.native,
		"DELETE /druid/v2/{id}":                     a.cancelNative,
		"GET /druid/v2/datasources":                 api.JSON(func(r *api.Request) (any, error) { return a.broker.Tables(r.Context(), r.Principal) }),
		table:                                       a.onTable(func(c columns) any { return c }),
		table + "/dimensions":                       a.onTable(func(c columns) any { return c.Dimensions }),
		table + "/metrics":                          a.onTable(func(c columns) any { return c.Metrics }),
	} {
		routes = append(routes, api.Route{Pattern: pattern, Access: access.Read, FiltersRows: true, Handle: handle})
	}
	return append(routes, api.Route{Pattern: "POST /api/v1/progressive", Access: access.Read, On: discovery.Broker, Handle: a.progressive})
}

func (a *API) native(w http.ResponseWriter, r *api.Request) error {
	if mediaType(r) == "application/x-jackson-smile" {
		return errs.New(errs.Unsupported, "the Smile encoding is not supported; send JSON")
	}
	body, err := r.ReadBody()
	if err != nil {
		return err
	}
	query, err := a.broker.PrepareNative(r.Context(), r.Principal, body)
	if err != nil {
		return err
	}
	defer query.Close()
	w.Header().Set("X-Druid-Query-Id", query.ID)
	out := newReply(w, query.Query, "application/json")
	return out.end(query.Run(out))
}

// cancel fails only if the query was not found and some broker could not be asked.
func (a *API) cancel(r *api.Request) (found bool, err error) {
	caller, id := r.Principal, r.PathValue("id")
	here := a.broker.Cancel(caller, id)
	if a.cancelElsewhere != nil {
		found, err = a.cancelElsewhere(r.Context(), caller, id)
	}
	if here || found {
		return true, nil
	}
	return false, err
}

func (a *API) cancelSQL(w http.ResponseWriter, r *api.Request) error {
	if found, err := a.cancel(r); err != nil {
		return err
	} else if !found {
		return errs.New(errs.NotFound, "no query with the id [%s] is running", r.PathValue("id"))
	}
	w.WriteHeader(http.StatusAccepted)
	return nil
}

// cancelNative accepts an unknown id, as Druid does.
func (a *API) cancelNative(w http.ResponseWriter, r *api.Request) error {
	if _, err := a.cancel(r); err != nil {
		return err
	}
	w.WriteHeader(http.StatusAccepted)
	return nil
}

// columns is a table's columns as Druid divides them.
type columns struct {
	Dimensions []string `json:"dimensions"`
	Metrics    []string `json:"metrics"`
}

func (a *API) onTable(pick func(columns) any) api.Handler {
	return api.JSON(func(r *api.Request) (any, error) {
		dimensions, metrics, err := a.broker.Columns(r.Context(), r.Principal, r.PathValue("table"))
		return pick(columns{dimensions, metrics}), err
	})
}
