package manageapi

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

func (a *API) taskRoutes() []api.Route {
	const task = indexerPath + "/task/{id}"
	routes := []api.Route{
		admin("POST "+indexerPath+"/task", a.submitTask),
		admin("GET "+task, a.taskPayload),
		admin("POST "+task+"/shutdown", func(r *api.Request) (any, error) {
			return object{"task": r.PathValue("id")}, a.Overlord.ShutDownTask(r.Context(), r.Principal.Tenant, r.PathValue("id"))
		}),
		admin("POST "+indexerPath+"/datasources/{table}/shutdownAllTasks", a.shutDownAllTasks),
		read("GET "+task+"/status", func(r *api.Request) (any, error) {
			task, err := a.task(r)
			return object{"task": task.ID, "status": taskStatus(task)}, err
		}),
		read("GET "+task+"/reports", func(r *api.Request) (any, error) {
			task, err := a.task(r)
			if task.Type == work.StatementTask {
				return a.StatementReports(r)
			}
			return taskReports(task), err
		}),
		{Pattern: "GET " + task + "/log", Access: access.Read, Handle: a.taskLog},
		read("POST "+indexerPath+"/taskStatus", a.taskStatuses),
		read("GET "+indexerPath+"/tasks", func(r *api.Request) (any, error) { return a.listTasks(r, r.URL.Query().Get("state")) }),
	}
	for _, state := range []string{"complete", "running", "pending", "waiting"} {
		routes = append(routes, read("GET "+indexerPath+"/"+state+"Tasks", func(r *api.Request) (any, error) { return a.listTasks(r, state) }))
	}
	return routes
}

// task treats one that the caller may not see as one that does not exist.
func (a *API) task(r *api.Request) (metadata.Task, error) {
	task, err := a.Catalog.Task(r.Context(), r.Principal.Tenant, r.PathValue("id"))
	if err != nil || work.IsListedFor(r.Principal, task) {
		return task, err
	}
	if _, err := a.StatementPayload(r); errs.KindOf(err) != errs.NotFound { // it is the caller's own statement
		return task, err
	}
	return metadata.Task{}, errs.New(errs.NotFound, "there is no task [%s]", task.ID)
}

func (a *API) submitTask(r *api.Request) (any, error) {
	text, err := r.ReadBody()
	if err != nil {
		return nil, err
	}
	task, err := spec.ParseTask(text)
	if err != nil {
		return nil, unsupportedSpec(err)
	}
	r.Audit(task.Type + " on " + task.Schema.Table)
	if err := r.Principal.CheckReach(task.Reach()); err != nil {
		return nil, err
	}
	id, err := a.Overlord.SubmitTask(r.Context(), r.Principal.Tenant, text)
	return object{"task": id}, unsupportedSpec(err)
}

// unsupportedSpec follows Druid, where a spec that names something unknown is a bad request.
func unsupportedSpec(err error) error {
	if errs.KindOf(err) == errs.Unsupported {
		return errs.Invalid("%w", err)
	}
	return err
}

func (a *API) taskPayload(r *api.Request) (any, error) {
	if task, err := a.task(r); err != nil {
		return nil, err
	} else if task.Type == work.StatementTask {
		return a.StatementPayload(r)
	}
	spec, err := a.Catalog.TaskSpec(r.Context(), r.Principal.Tenant, r.PathValue("id"))
	return object{"task": r.PathValue("id"), "payload": metadata.PublicJSON(spec)}, err
}

func (a *API) shutDownAllTasks(r *api.Request) (any, error) {
	table := r.PathValue("table")
	tasks, err := a.Catalog.Tasks(r.Context(), metadata.TaskFilter{Tenant: r.Principal.Tenant, Table: table})
	if err != nil {
		return nil, err
	}
	if tasks = slices.DeleteFunc(tasks, func(t metadata.Task) bool { return t.Finished() }); len(tasks) == 0 {
		return nil, errs.New(errs.NotFound, "no task is waiting or running for [%s]", table)
	}
	for _, task := range tasks { // newest first, so that none starts in place of another
		if err := a.Overlord.ShutDownTask(r.Context(), task.Tenant, task.ID); err != nil {
			return nil, err
		}
	}
	return object{"dataSource": table}, nil
}

func (a *API) taskStatuses(r *api.Request) (any, error) {
	var ids []string
	if err := r.ReadJSON(&ids); err != nil {
		return nil, err
	}
	statuses := object{}
	for _, id := range ids {
		r.SetPathValue("id", id)
		if task, err := a.task(r); err == nil {
			statuses[id] = taskStatus(task)
		} else if errs.KindOf(err) != errs.NotFound {
			return nil, err
		}
	}
	return statuses, nil
}

func (a *API) listTasks(r *api.Request, state string) (any, error) {
	query := r.URL.Query()
	state = strings.ToLower(state)
	if !slices.Contains([]string{"", "complete", "running", "pending", "waiting"}, state) {
		return nil, errs.Invalid("the state [%s] is not one of complete, running, pending and waiting", state)
	}
	created, err := intervalOr(query.Get("createdTimeInterval"))
	if err != nil {
		return nil, err
	}
	room, err := finishedTaskLimit(query)
	if err != nil {
		return nil, err
	}
	tasks, err := a.Catalog.Tasks(r.Context(),
		metadata.TaskFilter{Tenant: r.Principal.Tenant, Table: query.Get("datasource"), Type: query.Get("type")})
	tasks = slices.DeleteFunc(tasks, func(t metadata.Task) bool {
		if !work.IsListedFor(r.Principal, t) {
			return true
		}
		if !t.Finished() {
			return state != "" && !strings.EqualFold(state, string(t.State))
		}
		if state != "" && state != "complete" || !created.Contains(t.CreatedMillis) || room == 0 {
			return true
		}
		room--
		return false
	})
	return mapped(tasks, taskStatus), err
}

// finishedTaskLimit returns -1 for no limit.
func finishedTaskLimit(query url.Values) (int, error) {
	for _, name := range []string{"max", "n"} {
		if query.Has(name) {
			limit, err := strconv.Atoi(query.Get(name))
			if err != nil || limit < 0 {
				return 0, errs.Invalid("%s must be a number of tasks, not [%s]", name, query.Get(name))
			}
			return limit, nil
		}
	}
	return -1, nil
}

// intervalOr reads an interval as URLs spell it, with a slash or an underscore. No text means all time.
func intervalOr(text string) (chrono.Interval, error) {
	if text == "" {
		return chrono.Eternity, nil
	}
	return chrono.ParseInterval(strings.ReplaceAll(text, "_", "/"), nil)
}

func taskStatus(t metadata.Task) object {
	created := chrono.FormatISO(t.CreatedMillis)
	host, port := object{"host": nil}, -1
	if worker := (&url.URL{Host: t.Worker}); t.Worker != "" {
		host["host"] = worker.Hostname()
		port, _ = strconv.Atoi(worker.Port())
	}
	host["port"], host["tlsPort"] = port, -1
	return object{
		"id": t.ID, "groupId": t.ID, "type": t.Type, "dataSource": t.Table,
		"createdTime": created, "queueInsertionTime": created,
		"statusCode": t.Status(), "status": t.Status(), "runnerStatusCode": t.RunnerStatus(),
		"duration": t.DurationMillis(), "location": host, "errorMsg": textOrNull(t.Failure),
		"rowStats": t.Report.Rows, "rowsRemoved": t.Report.RowsRemoved,
	}
}

func textOrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func taskReports(t metadata.Task) object {
	state := "BUILD_SEGMENTS"
	switch t.State {
	case metadata.TaskPending:
		state = "NOT_STARTED"
	case metadata.TaskSuccess:
		state = "COMPLETED"
	}
	return object{"ingestionStatsAndErrors": object{
		"type":   "ingestionStatsAndErrors",
		"taskId": t.ID,
		"payload": object{
			"ingestionState":               state,
			"rowStats":                     object{"determinePartitions": spec.RowStats{}, "buildSegments": t.Report.Rows},
			"unparseableEvents":            object{"buildSegments": mapped(t.Report.Rejects, unparseableEvent)},
			"errorMsg":                     textOrNull(t.Failure),
			"segmentAvailabilityConfirmed": t.State == metadata.TaskSuccess,
			"segmentsPublished":            t.Report.Segments,
			"rowsRemoved":                  t.Report.RowsRemoved,
		},
	}}
}

func unparseableEvent(r metadata.RejectSample) object {
	kind := "unparseable"
	if r.Stored {
		kind = "processedWithError"
	}
	return object{"input": r.Input, "errorType": kind, "details": []string{r.Origin + ": " + r.Reason}}
}

// taskLog tells a task's story from its record.
func (a *API) taskLog(w http.ResponseWriter, r *api.Request) error {
	t, err := a.task(r)
	if err != nil {
		return err
	}
	var log strings.Builder
	line := func(millis int64, format string, args ...any) {
		if millis != 0 {
			fmt.Fprintln(&log, chrono.FormatISO(millis), fmt.Sprintf(format, args...))
		}
	}
	rows := t.Report.Rows
	line(t.CreatedMillis, "submitted: %s task for the table %q", t.Type, t.Table)
	line(t.StartedMillis, "started on %s", t.Worker)
	line(t.FinishedMillis, "rows: %d read, %d read without a field, %d unreadable, %d filtered out",
		rows.Processed, rows.ProcessedWithError, rows.Unparseable, rows.ThrownAway)
	if t.Failure != "" {
		line(t.FinishedMillis, "failed: %s", t.Failure)
	} else {
		line(t.FinishedMillis, "succeeded: %d segments added, %d old rows removed", t.Report.Segments, t.Report.RowsRemoved)
	}
	return writeText(w, log.String())
}
