package overlord

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

// SubmitSupervisor adds a supervisor, or changes one in place. It returns the supervisor's id.
func (o *Overlord) SubmitSupervisor(ctx context.Context, tenant metadata.Tenant, text []byte) (string, error) {
	parsed, err := spec.ParseSupervisor(text)
	if err != nil {
		return "", err
	}
	supervisor := &metadata.Supervisor{
		Tenant: tenant, ID: parsed.ID, Type: "kafka", Table: parsed.Schema.Table, Source: parsed.Topic,
		Suspended: parsed.Suspended, Spec: text,
	}
	return supervisor.ID, o.changeSupervisors(ctx, func(t *term) error {
		old := t.Catalog.Snapshot().Supervisor(tenant, supervisor.ID)
		if old != nil && (old.Table != supervisor.Table || old.Source != supervisor.Source) {
			return errs.Invalid("the supervisor [%s] reads the topic [%s] into [%s]; terminate it before changing either",
				old.ID, old.Source, old.Table)
		}
		workers, err := t.Workers.All()
		if err != nil {
			return err
		}
		if err := owner(workers, supervisor).Client.CheckSupervisor(ctx, supervisor); err != nil {
			return err
		}
		if _, err := t.Catalog.EnsureTable(ctx, tenant, supervisor.Table); err != nil {
			return err
		}
		return t.Catalog.PutSupervisor(ctx, t.epoch, supervisor)
	})
}

// SuspendSupervisor publishes a supervisor's rows and stops it reading, or lets it read again.
func (o *Overlord) SuspendSupervisor(ctx context.Context, tenant metadata.Tenant, id string, suspended bool) error {
	return o.changeSupervisor(ctx, tenant, id, func(t *term, supervisor metadata.Supervisor) error {
		supervisor.Suspended = suspended
		return t.Catalog.PutSupervisor(ctx, t.epoch, &supervisor)
	})
}

// TerminateSupervisor publishes a supervisor's rows and removes it. Its offsets stay.
func (o *Overlord) TerminateSupervisor(ctx context.Context, tenant metadata.Tenant, id string) error {
	return o.changeSupervisor(ctx, tenant, id, func(t *term, _ metadata.Supervisor) error {
		return t.Catalog.DeleteSupervisor(ctx, t.epoch, tenant, id)
	})
}

// ResetSupervisor moves the given partitions to other offsets or, given none, forgets all offsets so that
// reading starts afresh where the spec says. Either can skip or repeat rows, as the caller intends.
func (o *Overlord) ResetSupervisor(ctx context.Context, tenant metadata.Tenant, id string, offsets metadata.Offsets) error {
	return o.changeSupervisor(ctx, tenant, id, func(t *term, supervisor metadata.Supervisor) error {
		if err := t.assign(ctx, &supervisor); err != nil {
			return err
		}
		table := t.Catalog.Snapshot().Table(tenant, supervisor.Table)
		advance := metadata.Advance{Stream: supervisor.Stream(), From: table.Streams[supervisor.Stream()], To: metadata.Offsets{}}
		if len(offsets) > 0 {
			maps.Copy(advance.To, advance.From)
			maps.Copy(advance.To, offsets)
		}
		_, err := t.Catalog.Commit(ctx, metadata.Commit{Table: table.ID, Advance: &advance})
		return err
	})
}

// StreamStatus asks a supervisor's consumer how it is doing. A suspended supervisor has only its offsets.
func (o *Overlord) StreamStatus(ctx context.Context, supervisor *metadata.Supervisor) work.StreamStatus {
	committed := o.config.Catalog.Snapshot().Table(supervisor.Tenant, supervisor.Table).Streams[supervisor.Stream()]
	if supervisor.Suspended {
		return work.StreamStatus{Current: committed}
	}
	var status work.StreamStatus
	workers, err := o.config.Workers.All()
	if err == nil {
		status, err = owner(workers, supervisor).Client.StreamStatus(ctx, supervisor)
	}
	if err != nil {
		return work.StreamStatus{Current: committed, Problems: []string{err.Error()}}
	}
	return status
}

func owner(workers []peers.Peer[work.Worker], supervisor *metadata.Supervisor) peers.Peer[work.Worker] {
	return peers.Choose(workers, string(supervisor.Tenant)+"/"+supervisor.ID)
}

func (o *Overlord) changeSupervisor(ctx context.Context, tenant metadata.Tenant, id string, change func(*term, metadata.Supervisor) error) error {
	return o.changeSupervisors(ctx, func(t *term) error {
		supervisor := t.Catalog.Snapshot().Supervisor(tenant, id)
		if supervisor == nil {
			return errs.New(errs.NotFound, "there is no supervisor [%s]", id)
		}
		return change(t, *supervisor)
	})
}

// changeSupervisors runs change, and then brings the workers into line with the catalog.
func (o *Overlord) changeSupervisors(ctx context.Context, change func(*term) error) error {
	t, err := o.leading()
	if err != nil {
		return err
	}
	t.supervising.Lock()
	defer t.supervising.Unlock()
	defer t.assignOrRetry(ctx)
	return change(t)
}

func (t *term) assignOrRetry(ctx context.Context) {
	if err := t.assign(ctx, nil); err != nil {
		t.Log.Warn("cannot assign supervisors", "error", err)
		time.AfterFunc(pauseAfterFailure, func() { signal(t.reassign) })
	}
}

// assign tells every worker its supervisors, leaving out the suspended ones and except, which may be nil.
func (t *term) assign(ctx context.Context, except *metadata.Supervisor) error {
	workers, err := t.Workers.All()
	if err != nil {
		return err
	}
	assigned := map[string][]*metadata.Supervisor{}
	for s := range t.Catalog.Snapshot().AllSupervisors() {
		if !s.Suspended && (except == nil || s.Tenant != except.Tenant || s.ID != except.ID) {
			id := owner(workers, s).ID
			assigned[id] = append(assigned[id], s)
		}
	}
	for _, worker := range workers {
		err = errors.Join(err, worker.Client.Supervise(ctx, assigned[worker.ID]))
	}
	return err
}

func (t *term) keepAssigning(ctx context.Context) {
	for ctx.Err() == nil {
		workersChanged := t.Workers.Changed()
		t.supervising.Lock()
		t.assignOrRetry(ctx)
		t.supervising.Unlock()
		select {
		case <-t.reassign:
		case <-workersChanged:
		case <-ctx.Done():
		}
	}
}
