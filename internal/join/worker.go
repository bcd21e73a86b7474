package join

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/crew"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/internal/rule"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

const (
	stepPeriod                   = 2 * time.Second
	firstBackoff, longestBackoff = 200 * time.Millisecond, 30 * time.Second
)

// Host is a middle manager as a pipeline sees it.
type Host interface {
	OpenLog(spec.StreamConnection) (stream.Log, error)
	// BeginLoad starts a change to a table. Source is for its rejects.
	BeginLoad(table *metadata.Table, source string) Load
}

// Load is the rows and rejects of one step.
type Load interface {
	statement.Load
	// Checkpoint commits them with the checkpoint that follows the present one.
	Checkpoint(ctx context.Context, next *metadata.Checkpoint) error
}

// Worker runs the pipelines that the overlord gives to one middle manager, each by itself.
type Worker struct {
	ID       string // as the middle manager is announced
	Host     Host
	Catalog  *metadata.Catalog
	Store    *deepstore.Store
	Rules    *rule.Book
	Quotas   *quota.Service
	SpillDir string
	// Period, unless zero, shortens the time between steps.
	Period time.Duration
	Log    *slog.Logger
}

func (w *Worker) period() time.Duration {
	if w.Period > 0 {
		return min(w.Period, stepPeriod)
	}
	return stepPeriod
}

// Run follows the catalog until ctx ends. What was read since the last checkpoint is then read again, by someone.
func (w *Worker) Run(ctx context.Context) error {
	runners := crew.Crew[pipelineKey, *metadata.Checkpoint]{
		Wanted: w.assigned,
		Work: func(ctx context.Context, key pipelineKey, first *metadata.Checkpoint) {
			w.keepRunning(ctx, key.tenant, first)
		},
	}
	runners.Run(ctx, w.Catalog)
	return nil
}

// pipelineKey tells a pipeline from an earlier one of its name.
type pipelineKey struct {
	tenant metadata.Tenant
	id     string
}

func (w *Worker) assigned(snapshot *metadata.Snapshot) map[pipelineKey]*metadata.Checkpoint {
	own := map[pipelineKey]*metadata.Checkpoint{}
	for tenant, c := range metadata.Checkpoints.All(snapshot) {
		if w.runs(c) {
			own[pipelineKey{tenant, c.ID}] = c
		}
	}
	return own
}

func (w *Worker) runs(c *metadata.Checkpoint) bool { return c.Server == w.ID && !c.Suspended }

// keepRunning starts a pipeline again after each failure, ever more slowly.
func (w *Worker) keepRunning(ctx context.Context, tenant metadata.Tenant, first *metadata.Checkpoint) {
	files := &state{store: w.Store, folder: folderOf(w.Catalog.Snapshot().TableByID(first.Table), first)}
	defer func() { _ = os.RemoveAll(files.dir) }() // the next start empties the scratch folder anyway
	const bytesPerRow, fewestRows, mostRows = 1 << 10, 1 << 10, 1 << 20
	account := w.Quotas.For(tenant)
	engine := &exec.Engine{Budget: account.Memory(), SpillDir: w.SpillDir}
	stepRows := int(min(max(engine.Budget.LimitBytes()/bytesPerRow, fewestRows), mostRows))
	backoff := wait.Backoff{First: firstBackoff, Longest: longestBackoff}
	for ctx.Err() == nil {
		snapshot := w.Catalog.Current(ctx)
		r := &runner{
			Worker: w, tenant: tenant, state: files, stepRows: stepRows, quota: account, engine: engine,
			definition: pipelines.Get(snapshot, tenant, first.Pipeline), checkpoint: metadata.Checkpoints.Get(snapshot, tenant, first.Pipeline),
		}
		if c := r.checkpoint; c == nil || c.ID != first.ID || !w.runs(c) {
			select {
			case <-snapshot.Replaced():
			case <-ctx.Done():
			}
			continue
		}
		failure := r.attempt(ctx)
		if r.stepped {
			backoff.Reset()
		}
		if errs.KindOf(failure) == errs.ResourceLimit { // as when each event matches very many
			stepRows = max(r.stepRows/4, fewestRows)
		}
		if ctx.Err() != nil || errors.Is(failure, metadata.ErrCheckpointMoved) {
			continue
		}
		r.report(ctx, failure)
		waiting, done := context.WithTimeout(ctx, backoff.Next())
		r.awaitRedefinition(waiting, snapshot)
		done()
	}
}

// attempt runs the pipeline until it fails, or its definition or that of a stream changes.
func (r *runner) attempt(ctx context.Context) (err error) {
	if r.state.dir == "" {
		if r.state.dir, err = os.MkdirTemp(r.SpillDir, "pipeline-"); err != nil {
			return err
		}
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	began := r.Catalog.Snapshot()
	go func() {
		r.awaitRedefinition(ctx, began)
		stop(metadata.ErrCheckpointMoved)
	}()
	if err = guarded(func() error { return r.run(ctx) })(); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// awaitRedefinition returns when ctx ends, or the pipeline or one of its streams is not as it was in a snapshot.
func (r *runner) awaitRedefinition(ctx context.Context, before *metadata.Snapshot) {
	for now := before; ctx.Err() == nil && pipelines.Get(now, r.tenant, r.definition.Name) == r.definition; now = r.Catalog.Snapshot() {
		for _, name := range r.definition.Streams {
			if streams.Get(now, r.tenant, name) != streams.Get(before, r.tenant, name) {
				return
			}
		}
		select {
		case <-now.Replaced():
		case <-ctx.Done():
		}
	}
}

// report puts a new failure where every server can show it.
func (r *runner) report(ctx context.Context, failure error) {
	const mostBytes = 2000
	if r.rules().Hides() && r.started {
		failure = pipeline.DiscreetError(failure)
	}
	next, text := *r.checkpoint, failure.Error()
	if text = strings.ToValidUTF8(text[:min(len(text), mostBytes)], ""); text == next.Failure {
		return
	}
	r.Log.Warn("a pipeline is held up", "pipeline", next.Pipeline, "error", failure)
	next.Failure = text
	if err := r.commitAlone(ctx, next); err != nil && !errors.Is(err, metadata.ErrCheckpointMoved) && ctx.Err() == nil {
		r.Log.Warn("cannot record a pipeline's failure", "pipeline", next.Pipeline, "error", err)
	}
}
