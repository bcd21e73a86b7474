package overlord

import (
	"context"
	"maps"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

const statusTimeout = 3 * time.Second

// SubmitSupervisor adds a supervisor, or changes one in place. It returns the supervisor's id.
func (o *Overlord) SubmitSupervisor(ctx context.Context, tenant metadata.Tenant, text []byte) (string, error) {
	parsed, err := spec.ParseSupervisor(text)
	if err != nil {
		return "", err
	}
	t, err := o.leading(ctx)
	if err != nil {
		return "", err
	}
	supervisor := &metadata.Supervisor{
		Tenant: tenant, ID: parsed.ID, Type: parsed.Connection.Type, Table: parsed.Schema.Table, Source: parsed.Connection.Source,
		IsPattern: parsed.Connection.IsPattern, TaskCount: parsed.TaskCount, Replicas: parsed.Replicas, Suspended: parsed.Suspended, Spec: text,
	}
	if err := startScaled(t.Catalog.Snapshot(), supervisor); err != nil {
		return "", err
	}
	workers, err := t.workersOf(tenant)
	if err != nil {
		return "", err
	}
	if err := peers.Choose(workers, supervisor.ID).Client.CheckSupervisor(ctx, supervisor); err != nil {
		return "", err
	}
	return supervisor.ID, t.changeStream(ctx, func() (*metadata.Supervisor, error) {
		if old := t.Catalog.Snapshot().Supervisor(tenant, supervisor.ID); old != nil && (old.Table != supervisor.Table || old.Stream() != supervisor.Stream()) {
			return nil, errs.Invalid("the supervisor [%s] reads [%s] into [%s]; terminate it before changing either", old.ID, old.Source, old.Table)
		}
		if _, err := t.Catalog.EnsureTable(ctx, tenant, supervisor.Table); err != nil {
			return nil, err
		}
		return supervisor, t.Catalog.PutSupervisor(ctx, t.epoch, supervisor)
	})
}

// SuspendSupervisor publishes a supervisor's rows and stops it reading, or lets it read again.
func (o *Overlord) SuspendSupervisor(ctx context.Context, tenant metadata.Tenant, id string, suspended bool) error {
	return o.changeSupervisor(ctx, tenant, id, func(t *term, supervisor metadata.Supervisor) error {
		if supervisor.Suspended && suspended {
			return nil
		}
		supervisor.Suspended = suspended
		return t.Catalog.PutSupervisor(ctx, t.epoch, &supervisor)
	})
}

// TerminateSupervisor publishes a supervisor's rows and removes it. Its offsets stay.
func (o *Overlord) TerminateSupervisor(ctx context.Context, tenant metadata.Tenant, id string) error {
	return o.changeSupervisor(ctx, tenant, id, func(t *term, supervisor metadata.Supervisor) error {
		if err := t.putScaledCount(ctx, &supervisor, nil); err != nil {
			return err
		}
		return t.Catalog.DeleteSupervisor(ctx, t.epoch, tenant, id)
	})
}

// PublishSupervisor publishes a supervisor's rows now.
func (o *Overlord) PublishSupervisor(ctx context.Context, tenant metadata.Tenant, id string) error {
	return o.changeSupervisor(ctx, tenant, id, func(t *term, supervisor metadata.Supervisor) error {
		return t.publishStream(ctx, t.keyOf(&supervisor))
	})
}

// ResetSupervisor moves the given partitions to other offsets or, given none, forgets all offsets so that
// reading starts afresh where the spec says. Either can skip or repeat rows, as the caller intends.
func (o *Overlord) ResetSupervisor(ctx context.Context, tenant metadata.Tenant, id string, offsets metadata.Offsets) error {
	return o.changeSupervisor(ctx, tenant, id, func(t *term, supervisor metadata.Supervisor) error {
		key := t.keyOf(&supervisor)
		if err := t.publishStream(ctx, key); err != nil {
			return err
		}
		return t.Catalog.ResetOffsets(ctx, t.epoch, key.table, key.stream, offsets)
	})
}

func (t *term) keyOf(supervisor *metadata.Supervisor) streamKey {
	return streamKey{t.Catalog.Snapshot().Table(supervisor.Tenant, supervisor.Table).ID, supervisor.Stream()}
}

func (o *Overlord) changeSupervisor(ctx context.Context, tenant metadata.Tenant, id string, change func(*term, metadata.Supervisor) error) error {
	t, err := o.leading(ctx)
	if err != nil {
		return err
	}
	return t.changeStream(ctx, func() (*metadata.Supervisor, error) {
		supervisor := t.Catalog.Snapshot().Supervisor(tenant, id)
		if supervisor == nil {
			return nil, errs.New(errs.NotFound, "there is no supervisor [%s]", id)
		}
		return supervisor, change(t, *supervisor)
	})
}

// changeStream runs one change at a time, and waits for the readers of the supervisor that it returns to follow.
func (t *term) changeStream(ctx context.Context, change func() (*metadata.Supervisor, error)) error {
	t.supervising.Lock()
	supervisor, err := change()
	t.supervising.Unlock()
	if err != nil {
		return err
	}
	return t.settle(ctx, t.keyOf(supervisor))
}

// StreamStatus asks a supervisor's readers how they are doing. It needs no leader.
func (o *Overlord) StreamStatus(ctx context.Context, supervisor *metadata.Supervisor) work.StreamStatus {
	return o.config.streamStatus(ctx, supervisor)
}

func (c *Config) streamStatus(ctx context.Context, supervisor *metadata.Supervisor) work.StreamStatus {
	snapshot := c.Catalog.Snapshot()
	table := snapshot.Table(supervisor.Tenant, supervisor.Table)
	committed, assignment := table.Streams[supervisor.Stream()], snapshot.Assignment(table.ID, supervisor.Stream())
	status := work.StreamStatus{Connected: assignment != nil, Partitions: map[stream.Partition]work.Progress{}}
	for partition, at := range committed {
		status.Partitions[partition] = work.Progress{Start: at, Current: at}
	}
	fail := func(err error) {
		status.AddProblem(work.Problem{SinceMillis: c.Catalog.Now().UnixMilli(), Message: err.Error()})
	}
	if _, err := c.Workers.In(snapshot.CellOf(supervisor.Tenant)); err != nil && !supervisor.Suspended {
		fail(err)
	}
	workers, _ := c.Workers.All() // the readers of a tenant that is moving are in another cell
	if assignment == nil {
		return status
	}
	for number, servers := range assignment.Groups {
		group := serving.LiveGroup{Cut: serving.Cut{Table: table.ID, Stream: assignment.Stream, From: assignment.Select(committed, number)}, Servers: servers}
		answered := false
		for _, holder := range serving.Holders(group, workers) {
			briefly, cancel := context.WithTimeout(ctx, statusTimeout)
			reader, err := holder.Client.ReaderStatus(briefly, group.Cut)
			if cancel(); err != nil {
				fail(errs.New(errs.Unavailable, "the reader on %s does not report: %v", holder.Address, err))
				continue
			}
			reader.Group, reader.Server = number, holder.Address
			status.Readers = append(status.Readers, reader)
			for _, problem := range reader.Problems {
				status.AddProblem(problem)
			}
			if !answered {
				answered, status.Connected = true, status.Connected && reader.Connected
				maps.Copy(status.Partitions, reader.Partitions)
				status.Rows.Add(reader.Rows)
			}
		}
		if !answered {
			fail(errs.New(errs.Unavailable, "no middle manager is reading group %d of the partitions", number))
		}
	}
	return status
}
