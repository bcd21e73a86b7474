package queryapi

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/api/queryapi/results"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

// Tasks is what running statements as tasks takes.
type Tasks struct {
	Runner     *statement.Runner
	Schedulers *peers.Set[work.Scheduler]
}

type object = map[string]any

// prepare reads a request and plans it. The statement must be closed.
func (a *API) prepare(r *api.Request, asTask bool) (sqlRequest, *broker.Statement, error) {
	request, err := readSQLRequest(r)
	if err != nil {
		return request, nil, err
	}
	if request.format, err = results.Named(request.resultFormat); err != nil {
		return request, nil, err
	}
	request.Caller, request.AsTask = r.Principal, asTask
	prepared, err := a.broker.Prepare(r.Context(), request.Request)
	return request, prepared, err
}

// submit closes a statement, and queues a task that does it.
func (a *API) submit(r *api.Request, request sqlRequest, prepared *broker.Statement) (metadata.Task, error) {
	prepared.Close()
	if change := prepared.Change; change.Verb != binder.Select && change.Verb != binder.Insert {
		r.Audit(strings.TrimSpace(string(change.Verb) + " " + change.Table))
	}
	if err := a.tasks.Runner.Check(request.Tenant, prepared.Planned()); err != nil {
		return metadata.Task{}, err
	}
	spec := broker.TaskSpec(request.Request, prepared.Change)
	task := metadata.Task{Tenant: request.Tenant, ID: "query-" + uuid.NewString(), Type: work.StatementTask, Table: spec.Table}
	payload, err := spec.Encode()
	if err != nil {
		return task, err
	}
	leader, err := a.tasks.Schedulers.AwaitLeader(r.Context())
	if err != nil {
		return task, err
	}
	return task, leader.Client.QueueTask(r.Context(), task, payload)
}

func (a *API) shutDown(ctx context.Context, task metadata.Task) error {
	leader, err := a.tasks.Schedulers.AwaitLeader(ctx)
	if err != nil {
		return err
	}
	return leader.Client.ShutDownTask(ctx, task.Tenant, task.ID)
}

// queue submits a request's statement as a task, and has accepted write the reply. An EXPLAIN is answered at once.
func (a *API) queue(w http.ResponseWriter, r *api.Request, accepted func(metadata.Task, *broker.Statement) error) error {
	request, prepared, err := a.prepare(r, true)
	if err != nil {
		return err
	}
	defer prepared.Close()
	if prepared.Explains() {
		return a.answer(w, r, request, prepared)
	}
	task, err := a.submit(r, request, prepared)
	if err != nil {
		return err
	}
	return accepted(task, prepared)
}

func (a *API) sqlTask(w http.ResponseWriter, r *api.Request) error {
	return a.queue(w, r, func(task metadata.Task, _ *broker.Statement) error {
		return api.WriteJSON(w, http.StatusAccepted, object{"taskId": task.ID, "state": metadata.TaskRunning})
	})
}

// write runs a statement as a task, and answers with one row of its counts.
func (a *API) write(w http.ResponseWriter, r *api.Request, request sqlRequest, prepared *broker.Statement) error {
	task, err := a.submit(r, request, prepared)
	if err != nil {
		return err
	}
	if task, err = a.await(r.Context(), task); err != nil {
		return err
	}
	report, err := statement.ReportOf(task)
	if err != nil {
		return err
	}
	if task.State == metadata.TaskFailed {
		return errs.New(report.FailureKind, "%s", task.Failure)
	}
	columns, row := types.Schema{{Name: "taskId", Type: types.String}}, vector.Batch{Len: 1, Columns: []*vector.Vector{vector.Of(types.String, task.ID)}}
	count := func(name string, n int64) {
		columns, row.Columns = append(columns, types.Field{Name: name, Type: types.Long}), append(row.Columns, vector.Of(types.Long, n))
	}
	rejected := task.Report.Rows.Unparseable + task.Report.Rows.ProcessedWithError
	switch prepared.Change.Verb {
	case binder.Restore, binder.Clone:
		count("rows", report.Rows)
	case binder.Delete:
		count("rowsDeleted", report.Rows)
	case binder.Update:
		count("rowsUpdated", report.Rows)
	case binder.Purge:
		count("segmentsRewritten", int64(report.Purged.SegmentsRewritten))
		count("filesDeleted", int64(report.Purged.FilesDeleted))
		count("rejectsRemoved", report.Purged.RejectsRemoved)
		columns = append(columns, types.Field{Name: "sharedWith", Type: types.String})
		row.Columns = append(row.Columns, vector.Of(types.String, strings.Join(report.Purged.SharedWith, ", ")))
	case binder.Export:
		count("rowsWritten", report.Rows)
		count("files", int64(len(report.Files)))
		count("escapedCells", report.EscapedCells)
		count("rowsRejected", rejected)
	default:
		count("rowsWritten", report.Rows)
		count("rowsRemoved", task.Report.RowsRemoved)
		count("rowsRejected", rejected)
	}
	request.nameReply(w, prepared.ID)
	w.Header().Set("Content-Type", request.format.ContentType)
	w.Header().Set(completeField, "true")
	printer := results.NewPrinter(request.format, columns, request.printing)
	_, err = w.Write(printer.End(printer.Rows(printer.Begin(nil), nil, row)))
	return err
}

// await returns a task once it has ended and this server sees its rows. If the client leaves, it stops the task.
func (a *API) await(ctx context.Context, task metadata.Task) (metadata.Task, error) {
	const firstPause, longestPause = 2 * time.Millisecond, 500 * time.Millisecond
	catalog := a.tasks.Runner.Catalog
	for pause := firstPause; ; pause = min(pause+pause/4, longestPause) {
		if !wait.For(ctx, pause) {
			_ = a.shutDown(context.WithoutCancel(ctx), task) // nobody is left to tell
			return task, context.Cause(ctx)
		}
		switch latest, err := catalog.Task(ctx, task.Tenant, task.ID); {
		case err == nil && latest.Finished():
			catalog.Current(ctx)
			return latest, nil
		case err != nil && ctx.Err() == nil && errs.KindOf(err) != errs.Unavailable:
			return task, err
		}
	}
}
