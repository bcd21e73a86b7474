package metadata

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
)

// The kinds of document: small named settings that every snapshot holds whole.
const (
	lookupKind     = "lookup"
	supervisorKind = "supervisor"
)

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

func putDocument[T any](w *writing, kind string, n name, document *T) {
	w.exec(`INSERT INTO documents VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (tenant, kind, name) DO UPDATE SET body = excluded.body, changed = excluded.changed`,
		n.tenant, kind, n.text, asJSON(&document), w.sequence)
}

// readDocuments returns known, or a copy of it with the changes made after a write.
func readDocuments[T any](s *statements, kind string, after Sequence, known map[name]*T) map[name]*T {
	var (
		n        name
		document *T
		copied   bool
	)
	s.each(`SELECT tenant, name, body FROM documents WHERE changed > $1 AND kind = $2`, []any{after, kind}, func() {
		if !copied {
			known, copied = maps.Clone(known), true
		}
		if known[n] = document; document == nil {
			delete(known, n)
		}
	}, &n.tenant, &n.text, asJSON(&document))
	return known
}
