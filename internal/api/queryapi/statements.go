package queryapi

import (
	"mime"
	"net/http"
	"regexp"
	"strconv"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/api/queryapi/results"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

// submitted is the task of a statement.
type submitted struct {
	metadata.Task
	spec   statement.Spec
	report statement.Report
}

// find returns the statement that a request's path names, to its owner or an admin.
func (a *API) find(r *api.Request) (s submitted, err error) {
	catalog, id := a.tasks.Runner.Catalog, r.PathValue("id")
	missing := errs.New(errs.NotFound, "there is no statement [%s]", id)
	if s.Task, err = catalog.Task(r.Context(), r.Principal.Tenant, id); errs.KindOf(err) == errs.NotFound || err == nil && s.Type != work.StatementTask {
		return s, missing
	} else if err != nil {
		return s, err
	}
	payload, err := catalog.TaskSpec(r.Context(), s.Tenant, id)
	if err != nil {
		return s, err
	}
	if s.spec, err = statement.ParseSpec(payload); err != nil {
		return s, err
	}
	if !r.Principal.Manages(s.spec.OwnerIn(s.Tenant)) {
		return submitted{}, missing
	}
	s.report, err = statement.ReportOf(s.Task)
	return s, err
}

func (a *API) submitStatement(w http.ResponseWriter, r *api.Request) error {
	return a.queue(w, r, func(task metadata.Task, prepared *broker.Statement) error {
		answer := object{"queryId": task.ID, "state": "ACCEPTED", "createdAt": chrono.FormatISO(a.tasks.Runner.Catalog.Now().UnixMilli()), "durationMs": -1}
		if prepared.Change.Verb == binder.Select {
			answer["schema"] = schemaOf(prepared.Columns)
		}
		return api.WriteJSON(w, http.StatusOK, answer)
	})
}

func schemaOf(columns types.Schema) (schema []object) {
	for _, field := range columns {
		schema = append(schema, object{"name": field.Name, "type": results.SQLTypeName(field.Type), "nativeType": field.Type.Native()})
	}
	return schema
}

func (a *API) statementStatus(r *api.Request) (any, error) {
	s, err := a.find(r)
	if err != nil {
		return nil, err
	}
	answer := object{"queryId": s.ID, "state": s.State, "createdAt": chrono.FormatISO(s.CreatedMillis), "durationMs": s.DurationMillis()}
	switch s.State {
	case metadata.TaskPending:
		answer["state"] = "ACCEPTED"
	case metadata.TaskFailed:
		body := api.ErrorBodyOf(errs.New(s.report.FailureKind, "%s", s.Failure))
		body.ErrorCode, answer["errorDetails"] = s.errorCode(), &body
	case metadata.TaskSuccess:
		return answer, a.addResult(r, s, answer)
	default:
	}
	return answer, nil
}

func (a *API) addResult(r *api.Request, s submitted, answer object) (err error) {
	const sampleRows = 100
	result := object{"numTotalRows": s.report.Rows, "dataSource": s.Table, "totalSizeInBytes": 0}
	if answer["result"] = result; s.warnings() != nil {
		answer["warnings"] = s.warnings()
	}
	kept := s.report.Results
	if kept == nil {
		return nil
	}
	pages, sizeBytes := make([]object, len(kept.Pages)), int64(0)
	for i, page := range kept.Pages {
		pages[i], sizeBytes = object{"id": i, "numRows": page.Rows, "sizeInBytes": page.SizeBytes}, sizeBytes+page.SizeBytes
	}
	answer["schema"], result["pages"], result["totalSizeInBytes"] = schemaOf(kept.Columns), pages, sizeBytes
	result["expiresAt"] = chrono.FormatISO(kept.ExpiresMillis)
	if !a.expired(kept) {
		result["sampleRecords"], _, err = a.firstRows(r, kept, sampleRows)
	}
	return err
}

func (a *API) expired(kept *statement.Results) bool {
	return a.tasks.Runner.Catalog.Now().UnixMilli() >= kept.ExpiresMillis
}

var faultName = regexp.MustCompile(`^[A-Z][a-z]+(?:[A-Z][a-z]+)+:`)

// errorCode returns Druid's name for the fault, with which some messages start.
func (s submitted) errorCode() string {
	switch name := faultName.FindString(s.Failure); {
	case name != "":
		return name[:len(name)-1]
	case s.report.FailureKind == errs.Canceled:
		return "Canceled"
	}
	return "QueryRuntimeError"
}

func (a *API) cancelStatement(w http.ResponseWriter, r *api.Request) error {
	s, err := a.find(r)
	if err != nil || s.Finished() {
		return err
	}
	if err := a.shutDown(r.Context(), s.Task); err != nil {
		return err
	}
	w.WriteHeader(http.StatusAccepted)
	return nil
}

func (a *API) statementResults(w http.ResponseWriter, r *api.Request) error {
	s, err := a.find(r)
	kept, query := s.report.Results, r.URL.Query()
	switch {
	case err != nil:
		return err
	case !s.Finished():
		return errs.Invalid("the statement [%s] has not finished", s.ID)
	case s.State == metadata.TaskFailed:
		return errs.Invalid("the statement [%s] failed: %s", s.ID, s.Failure)
	case kept == nil:
		return nil
	case a.expired(kept):
		return errs.New(errs.NotFound, "the results of [%s] expired at %s", s.ID, chrono.FormatISO(kept.ExpiresMillis))
	}
	from, to := 0, len(kept.Pages)
	if query.Has("page") {
		if from, err = strconv.Atoi(query.Get("page")); err != nil || from < 0 || from >= to {
			return errs.Invalid("the page must be from 0 to %d, not [%s]", to-1, query.Get("page"))
		}
		to = from + 1
	}
	format, err := results.Named(query.Get("resultFormat"))
	if err != nil {
		return err
	}
	zone, err := chrono.LoadZone(kept.Zone)
	if err != nil {
		return err
	}
	options := results.Options{Header: r.Has("header") || format.IsCSV() && !query.Has("header"), Zone: zone, StringifyArrays: kept.StringifyArrays}
	printer := results.NewPrinter(format, kept.Columns, options)
	w.Header().Set("Content-Type", format.ContentType)
	if name := query.Get("filename"); name != "" {
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	}
	pending := printer.Begin(nil)
	for page := from; page < to; page++ {
		err := kept.Read(r.Context(), a.tasks.Runner.Store, page, func(arena *vector.Arena, batch vector.Batch) (err error) {
			if pending = printer.Rows(pending, arena, batch); len(pending) >= sendBytes {
				_, err = w.Write(pending)
				pending = pending[:0]
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	_, err = w.Write(printer.End(pending))
	return err
}
