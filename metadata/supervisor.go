package metadata

import (
	"context"
	"encoding/json"
	"iter"
	"strings"
)

var supervisors = NewKind[Supervisor]("supervisor", 0)

// Supervisor is the standing order to read a stream into a table.
type Supervisor struct {
	Tenant    Tenant          `json:"tenant"`
	ID        string          `json:"id"`
	Type      string          `json:"type"`
	Table     string          `json:"table"`
	Source    string          `json:"source"` // the topic, pattern or stream
	IsPattern bool            `json:"isPattern"`
	TaskCount int             `json:"taskCount"`
	Replicas  int             `json:"replicas"`
	Suspended bool            `json:"suspended"`
	Spec      json.RawMessage `json:"spec"` // as submitted, passwords included: show PublicSpec instead
}

// Stream returns the name of the supervisor's offsets in Table.Streams. They outlive the supervisor.
func (s *Supervisor) Stream() string {
	if s.IsPattern { // its partitions have other names
		return s.Type + "/" + s.ID + "//" + s.Source
	}
	return s.Type + "/" + s.ID + "/" + s.Source
}

// SupervisorOf returns the supervisor that feeds a table from one of its streams, or nil.
func (s *Snapshot) SupervisorOf(table *Table, streamName string) *Supervisor {
	_, rest, _ := strings.Cut(streamName, "/")
	id, _, _ := strings.Cut(rest, "/")
	if found := s.Supervisor(table.Tenant, id); found != nil && found.Table == table.Name && found.Stream() == streamName {
		return found
	}
	return nil
}

// PutSupervisor adds or replaces a supervisor.
func (c *Catalog) PutSupervisor(ctx context.Context, epoch Epoch, supervisor *Supervisor) error {
	return c.writeAsLeader(ctx, epoch, func(w *writing) error {
		w.putSupervisor(name{supervisor.Tenant, supervisor.ID}, supervisor)
		return nil
	})
}

// DeleteSupervisor removes a supervisor, and keeps its offsets.
func (c *Catalog) DeleteSupervisor(ctx context.Context, epoch Epoch, tenant Tenant, id string) error {
	return c.writeAsLeader(ctx, epoch, func(w *writing) error {
		w.putSupervisor(name{tenant, id}, nil)
		return nil
	})
}

// Supervisor returns a supervisor, or nil.
func (s *Snapshot) Supervisor(tenant Tenant, id string) *Supervisor {
	return supervisors.Get(s, tenant, id)
}

// Supervisors lists a tenant's supervisors by id.
func (s *Snapshot) Supervisors(tenant Tenant) []*Supervisor { return supervisors.List(s, tenant) }

// AllSupervisors yields the supervisors of every tenant, in no order.
func (s *Snapshot) AllSupervisors() iter.Seq[*Supervisor] {
	return func(yield func(*Supervisor) bool) {
		supervisors.All(s)(func(_ Tenant, supervisor *Supervisor) bool { return yield(supervisor) })
	}
}
