package statement

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/statement/export"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

// maxConflicts is how often a statement starts again because others changed the rows that it had read.
const maxConflicts = 20

// Runner runs the tasks of statements.
type Runner struct {
	Planner Planner
	Catalog *metadata.Catalog
	Store   *deepstore.Store
	Exports export.Places
	Restore metadata.Restorer
	// Flush publishes a table's live rows, wherever they are.
	Flush func(context.Context, *metadata.Snapshot, *metadata.Table) error
	// Forget has every server drop its copies of rows that no table shows, and the published part of a table's push log.
	Forget func(context.Context, *metadata.Table) error
}

// Load is a change to a table that a middle manager is preparing. It must be closed.
type Load interface {
	// Store turns a query's rows into files, which it marks as rolled up if rollup is not nil.
	Store(ctx context.Context, config pipeline.Config, rollup *metadata.Ingestion, rows pipeline.Query) (pipeline.Counters, error)
	Reject(context.Context, pipeline.Reject) error
	// Commit ends the task. After a failure it keeps only the rejects.
	Commit(ctx context.Context, outcome metadata.TaskOutcome, overwrite *metadata.Overwrite) error
	// Revise starts a DELETE or, given the columns that get new values, an UPDATE, which is committed in place of the load.
	Revise(columns types.Schema) Revision
	// Fold rewrites the table's segments that hide rows, each in a commit of its own, and returns how many.
	Fold(context.Context) (int, error)
	Close(context.Context)
}

// BeginLoad starts a load into a task's table, which it creates if need be.
type BeginLoad func(context.Context, metadata.Task) (Load, error)

// Check says what is wrong with a planned statement, as far as that shows without its rows.
func (r *Runner) Check(tenant metadata.Tenant, p *Planned) (err error) {
	switch p.Verb {
	case binder.Insert, binder.Replace:
		_, err = p.pipelineConfig(tenant)
	case binder.Delete, binder.Update:
		_, err = p.newColumns(tenant)
	case binder.Export:
		_, err = r.Exports.FindFor(tenant, p.Destination, p.Arguments)
	case binder.Clone:
		err = spec.CheckName("table name", p.Table)
	default:
	}
	return err
}

// Run does a started task and records its outcome. After an error the caller must see that the task is failed.
func (r *Runner) Run(ctx context.Context, task metadata.Task, text []byte, begin BeginLoad) error {
	given, err := ParseSpec(text)
	if err != nil {
		return err
	}
	var multiValued []string
	for conflicts := 0; ; {
		err := r.attempt(ctx, task, given, multiValued, begin)
		if multiValued = MoreMultiValued(multiValued, err); multiValued != nil {
			continue
		}
		if errors.Is(err, metadata.ErrRowsChanged) && conflicts < maxConflicts {
			conflicts++
			continue
		}
		if err == nil || ctx.Err() != nil || errs.KindOf(err) == errs.Unavailable {
			return err
		}
		return r.Catalog.FinishTask(ctx, task.Tenant, outcomeOf(task, metadata.TaskReport{}, Report{}, err))
	}
}

func (r *Runner) attempt(ctx context.Context, task metadata.Task, given Spec, multiValued []string, begin BeginLoad) error {
	if given.Verb != binder.Insert && given.Verb != binder.Select && given.Verb != binder.Export {
		if err := r.publishLiveRows(ctx, task.Tenant, task.Table); err != nil {
			return err
		}
	}
	if err := r.Catalog.Refresh(ctx); err != nil {
		return err
	}
	p, err := r.Planner.PlanTask(ctx, task.Tenant, given, multiValued)
	if err != nil {
		return err
	}
	defer p.Close()
	var report Report
	switch p.Verb {
	case binder.Insert, binder.Replace:
		return load(ctx, task, p, begin)
	case binder.Delete, binder.Update:
		return modify(ctx, task, p, begin)
	case binder.Purge:
		report, err = r.purge(ctx, task, p.Change, begin)
	case binder.Select:
		report, err = r.keepResults(ctx, task.Tenant, p)
	case binder.Export:
		report, err = r.export(ctx, task, p)
	case binder.Restore, binder.Clone:
		return r.changeCatalog(ctx, task, p)
	}
	if mustStartAgain(err) {
		return err
	}
	return r.Catalog.FinishTask(ctx, task.Tenant, outcomeOf(task, p.Intake.report(), report, err))
}

// mustStartAgain holds for the failures that another attempt may avoid, here or by the overlord's order.
func mustStartAgain(err error) bool {
	return MoreMultiValued(nil, err) != nil || errs.KindOf(err) == errs.Unavailable
}

func outcomeOf(task metadata.Task, read metadata.TaskReport, report Report, failure error) metadata.TaskOutcome {
	outcome := metadata.TaskOutcome{ID: task.ID, Retries: task.Retries, Report: read}
	if failure != nil {
		outcome.Failure, report = failure.Error(), Report{FailureKind: errs.KindOf(failure)}
	}
	outcome.Report.Statement, _ = json.Marshal(report) // it holds nothing that can fail
	return outcome
}

func (r *Runner) publishLiveRows(ctx context.Context, tenant metadata.Tenant, name string) error {
	snapshot := r.Catalog.Current(ctx)
	return r.Flush(ctx, snapshot, snapshot.Table(tenant, name))
}

// changeCatalog ends the task in the same write, so that no retry repeats a change that was made.
func (r *Runner) changeCatalog(ctx context.Context, task metadata.Task, p *Planned) (err error) {
	ending := func(done metadata.Restored) metadata.TaskOutcome {
		return outcomeOf(task, metadata.TaskReport{}, Report{Rows: done.Rows}, nil)
	}
	if p.Verb == binder.Restore {
		_, err = r.Restore(ctx, task.Tenant, p.Table, time.UnixMilli(p.AsOfMillis), ending)
	} else if err = r.publishLiveRows(ctx, task.Tenant, p.Source); err == nil {
		_, err = r.Catalog.Clone(ctx, task.Tenant, p.Source, p.Table, ending)
	}
	return err
}

func (r *Runner) export(ctx context.Context, task metadata.Task, p *Planned) (Report, error) {
	place, err := r.Exports.FindFor(task.Tenant, p.Destination, p.Arguments)
	if err != nil {
		return Report{}, err
	}
	done, err := export.Run(ctx, export.Job{
		Place: place, Name: task.ID, Format: p.Format, Columns: p.Columns, Rows: p.Run,
		RowsPerFile: p.RowsPerPage, Zone: p.Zone, EscapeFormulas: p.EscapeFormulas,
	})
	return Report{Rows: done.Rows, Files: done.Files, EscapedCells: done.EscapedCells}, err
}
