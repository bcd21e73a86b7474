package join

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/metadata"
)

// heartbeat is the longest that a running pipeline goes without a checkpoint.
const heartbeat = 30 * time.Second

// runner is one attempt at running a pipeline, from a checkpoint until something fails or changes.
type runner struct {
	*Worker
	tenant     metadata.Tenant
	definition *definition
	state      *state
	compiled   *compiled
	quota      *quota.Tenant
	engine     *exec.Engine
	// hiding is those of the table's rules that remove text, which events pass through as they are read.
	hiding     *pipeline.Rules
	hidingFrom *pipeline.Rules // all of the table's, as they were then
	// stepRows is about the most events that a step takes in, and the most leading ones that it joins.
	stepRows   int
	reach      spec.Reach
	checkpoint *metadata.Checkpoint // the last that was committed
	progress   progress
	// started says that events may have been read, and stepped that a step has been committed.
	started, stepped bool
}

func (r *runner) nowMillis() int64 { return r.Catalog.Now().UnixMilli() }

func (r *runner) rules() *pipeline.Rules {
	return r.Rules.For(r.Catalog.Snapshot(), r.tenant, r.definition.Table)
}

// guarded turns a panic into a failure of only this pipeline.
func guarded(work func() error) func() error {
	return func() error { return bug.Contain("the pipeline", work) }
}

func (r *runner) run(ctx context.Context) error {
	if err := r.claim(ctx); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	var from *intake
	group.Go(guarded(func() (err error) {
		if from, err = r.openIntake(ctx); err != nil {
			return err
		}
		r.started = true
		return r.keepStepping(ctx, from, group)
	}))
	failure := group.Wait()
	if from != nil {
		return cmp.Or(failure, from.close())
	}
	return failure
}

// claim commits the checkpoint again, which stops any earlier runner from committing. So of the files that were there
// before, none will ever be wanted but those that it lists.
func (r *runner) claim(ctx context.Context) (err error) {
	create, err := parseDefinition(r.definition)
	if err != nil {
		return err
	}
	if r.compiled, err = compile(r.Catalog.Snapshot(), r.tenant, create); err != nil {
		return err
	}
	r.hidingFrom = r.rules()
	r.hiding = r.hidingFrom.Hiding()
	if err := r.compiled.checkHiding(r.hiding); err != nil {
		return err
	}
	if r.progress, err = progressOf(r.checkpoint, len(r.compiled.inputs)); err != nil {
		return err
	}
	var listed []string
	for object, err := range r.Store.List(ctx, r.state.folder) {
		if err != nil {
			return err
		}
		listed = append(listed, object.Key)
	}
	if err := r.commitAlone(ctx, *r.checkpoint); err != nil {
		return err
	}
	return r.state.resume(r.checkpoint, listed, r.Catalog.Now())
}

// commitAlone makes a checkpoint the next, without any rows.
func (r *runner) commitAlone(ctx context.Context, next metadata.Checkpoint) error {
	next.Number++
	_, err := r.Catalog.Commit(ctx, metadata.Commit{Table: next.Table, Checkpoint: &next})
	if err == nil {
		r.checkpoint = &next
	}
	return err
}

// checkOwner refuses to go on if the pipeline's owner could not make it now.
func (r *runner) checkOwner(reach spec.Reach) error {
	r.reach = max(r.reach, reach)
	who, err := identity.Rights(r.Catalog.Snapshot(), r.definition.Owner)
	if err != nil {
		return err
	}
	return cmp.Or(who.CheckWrite(r.definition.Table), who.CheckReach(r.reach))
}

func (r *runner) keepStepping(ctx context.Context, from *intake, lanes *errgroup.Group) error {
	for {
		next := time.After(r.period())
		added, err := from.survey(ctx)
		if err != nil {
			return err
		}
		// New partitions are read only once their first offsets are committed: the latest would be elsewhere after a crash.
		behind, err := r.step(ctx, from, len(added) > 0)
		if err != nil {
			return err
		}
		// A lookup that the rules use has changed. Waiting for a step that could read lets one that never rests stop nothing.
		if len(added) == 0 && r.hiding.Hides() && r.rules() != r.hidingFrom {
			return metadata.ErrCheckpointMoved
		}
		for _, l := range added {
			lanes.Go(guarded(func() error { return l.run(ctx) }))
		}
		if behind {
			continue
		}
		select {
		case <-next:
		case <-from.full:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// step does one, and commits it if it must, if anything came of it, or if it is time to show that the pipeline lives.
func (r *runner) step(ctx context.Context, from *intake, must bool) (behind bool, err error) {
	ctx, end := r.quota.Working(ctx)
	defer end()
	snapshot := r.Catalog.Snapshot()
	if err := r.checkOwner(spec.Inside); err != nil {
		return false, err
	}
	if !slices.Equal(snapshot.Lookups(r.tenant), r.compiled.lookups) {
		if r.compiled, err = compile(snapshot, r.tenant, r.compiled.create); err != nil {
			return false, err
		}
	}
	s := &step{runner: r, atMillis: r.nowMillis(), load: r.Host.BeginLoad(snapshot.TableByID(r.checkpoint.Table), r.definition.source())}
	defer s.load.Close(ctx)
	s.rejects = rejectWriter{to: r.state.newWriter(rejectsLayout), nowMillis: s.atMillis, discreet: r.hiding.Hides()}
	defer s.rejects.to.discard()
	if err := s.run(ctx, from); err != nil {
		return false, err
	}
	if r.rules().Version() != r.hiding.Version() { // what was read may hold what a new rule hides
		return false, metadata.ErrCheckpointMoved
	}
	next := *r.checkpoint
	if !must && !s.moved && next.Failure == "" && s.atMillis-r.progress.AtMillis < heartbeat.Milliseconds() {
		return s.behind, nil
	}
	if next.Number++; !must { // the first step reads nothing, and so does not show that a failure has passed
		next.Failure, r.stepped = "", true
	}
	r.progress.AtMillis = s.atMillis
	if next.Progress, err = json.Marshal(r.progress); err != nil {
		return false, err
	}
	if next.Files, err = r.state.persist(ctx); err != nil {
		return false, err
	}
	if err := s.load.Checkpoint(ctx, &next); err != nil {
		return false, err
	}
	r.checkpoint = &next
	return s.behind, r.state.committed(ctx, r.Catalog.Now())
}
