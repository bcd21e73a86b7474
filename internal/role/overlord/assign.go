package overlord

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// handoverTimeout bounds how long a move waits for the old readers to publish. The new ones can read it all again.
	handoverTimeout = 5 * time.Second
	// farewellTimeout bounds one attempt to publish the last rows of a stream that is no longer to be read.
	farewellTimeout = time.Minute
)

// handover is a stream's readers publishing their rows before they lose its partitions.
type handover struct {
	supervisor *metadata.Supervisor // as it was at the start, which tells whether the readers had paused
	done       chan struct{}
	err        error // set before done closes
}

func (t *term) keepAssigning(ctx context.Context) {
	defer func() {
		t.assigning.Lock() // no handover begins after this
		defer t.assigning.Unlock()
		t.handingOver.Wait()
	}()
	for ctx.Err() == nil {
		workersChanged, catalogChanged := t.Workers.Changed(), t.Catalog.Snapshot().Replaced()
		if err := t.assign(); err != nil && ctx.Err() == nil {
			t.Log.Warn("cannot assign streams", "error", err)
			time.AfterFunc(pauseAfterFailure, func() { signal(t.reassign) })
		}
		select {
		case <-t.reassign:
		case <-workersChanged:
		case <-catalogChanged:
		case <-ctx.Done():
		}
	}
}

// assign brings the catalog's assignments into line with the plan. It waits for no worker: a change that would
// strand live rows is made by a later call, after a handover.
func (t *term) assign() error {
	t.assigning.Lock()
	defer t.assigning.Unlock()
	if t.leads.Err() != nil {
		return errs.New(errs.Unavailable, "this overlord no longer leads")
	}
	workers, _ := t.Workers.All() // with none, streams can still be ended
	cells := idsByCell(workers)
	servers := slices.Concat(slices.Collect(maps.Values(cells))...)
	snapshot, current := t.Catalog.Snapshot(), map[streamKey]readers{}
	for _, assignment := range snapshot.Assignments() {
		current[streamKey{assignment.Table, assignment.Stream}] = assignment.Groups
	}
	demands, planned := demandsOf(snapshot), map[streamKey]readers{}
	follows := joinKeyed(snapshot, demands)
	for cell, own := range byCell(snapshot, demands) {
		if len(cells[cell]) > 0 {
			maps.Copy(planned, plan(own, current, cells[cell]))
		}
	}
	for key := range current {
		if _, wanted := demands[key]; !wanted && follows[key].table == "" {
			planned[key] = nil
		}
	}
	for key, lead := range follows {
		if groups := planned[lead]; groups != nil {
			planned[key] = groups
		}
	}

	var changes []*metadata.Assignment
	awaited := map[streamKey]bool{}
	for key, groups := range planned {
		switch {
		case slices.EqualFunc(current[key], groups, slices.Equal):
		case strands(current[key], groups, servers) && !t.handedOver(snapshot, key, groups == nil):
			awaited[key] = true
		default:
			changes = append(changes, &metadata.Assignment{Table: key.table, Stream: key.stream, Groups: groups})
		}
	}
	maps.DeleteFunc(t.handovers, func(key streamKey, _ *handover) bool { return !awaited[key] })
	if len(changes) == 0 {
		return nil
	}
	return t.Catalog.Assign(t.leads, t.epoch, changes...)
}

// handedOver reports whether a stream's handover is over, and begins one if need be. The caller holds assigning.
func (t *term) handedOver(snapshot *metadata.Snapshot, key streamKey, ending bool) bool {
	table := snapshot.TableByID(key.table)
	supervisor, pause, timeout := snapshot.SupervisorOf(table, key.stream), time.Duration(0), handoverTimeout
	if h := t.handovers[key]; h != nil && h.supervisor == supervisor {
		select {
		case <-h.done:
		default:
			return false
		}
		if h.err == nil || !ending { // else the rows stay queryable until they can be published
			return true
		}
		pause = pauseAfterFailure
	}
	if ending {
		timeout = farewellTimeout
	}
	h := &handover{supervisor: supervisor, done: make(chan struct{})}
	t.handovers[key] = h
	t.handingOver.Go(func() {
		defer signal(t.reassign)
		defer close(h.done)
		ctx, cancel := context.WithTimeout(t.leads, timeout)
		defer cancel()
		wait.For(ctx, pause)
		if h.err = t.publishStream(ctx, key); h.err != nil && pause == 0 && t.leads.Err() == nil {
			t.Log.Warn("a stream's live rows are not published yet", "table", table.Name, "stream", key.stream, "error", h.err)
		}
	})
	return false
}

// publishStream publishes what running servers hold of a stream.
func (t *term) publishStream(ctx context.Context, key streamKey) (err error) {
	workers, _ := t.Workers.All()
	snapshot := t.Catalog.Snapshot()
	for _, group := range serving.LiveGroups(snapshot, snapshot.TableByID(key.table)) {
		if group.Cut.Stream == key.stream && len(serving.Holders(group, workers)) > 0 {
			err = errors.Join(err, work.PublishGroup(ctx, workers, group))
		}
	}
	return err
}

// settle returns once a change to a stream has taken effect, or been held up by a failure that is being retried.
func (t *term) settle(ctx context.Context, key streamKey) error {
	for {
		if err := t.assign(); err != nil {
			return err
		}
		t.assigning.Lock()
		h := t.handovers[key]
		t.assigning.Unlock()
		if h == nil {
			return nil
		}
		select {
		case <-h.done:
			if h.err != nil {
				return t.assign()
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
