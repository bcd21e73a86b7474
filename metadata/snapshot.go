package metadata

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"slices"
)

// Snapshot is the catalog after one write. Neither it nor anything reached from it ever changes.
type Snapshot struct {
	Sequence Sequence

	tables      map[TableID]*Table
	tableIDs    map[name]TableID
	lookups     map[name]*Lookup
	supervisors map[name]*Supervisor
	assignments map[name]*Assignment
	settings    map[name]*json.RawMessage
	replaced    chan struct{}
}

// name is a name within a tenant.
type name struct {
	tenant Tenant
	text   string
}

func emptySnapshot() *Snapshot {
	return &Snapshot{
		tables: map[TableID]*Table{}, tableIDs: map[name]TableID{},
		lookups: map[name]*Lookup{}, supervisors: map[name]*Supervisor{},
		assignments: map[name]*Assignment{},
		settings:    map[name]*json.RawMessage{},
		replaced:    make(chan struct{}),
	}
}

// Replaced returns a channel that closes once the catalog has a newer snapshot.
func (s *Snapshot) Replaced() <-chan struct{} { return s.replaced }

// Table returns the named table, or nil. It may be one without rows, which users should not see.
func (s *Snapshot) Table(tenant Tenant, table string) *Table {
	return s.tables[s.tableIDs[name{tenant, table}]]
}

// TableByID returns a table, or nil.
func (s *Snapshot) TableByID(id TableID) *Table { return s.tables[id] }

// Tables lists a tenant's tables by name, those without rows too.
func (s *Snapshot) Tables(tenant Tenant) []*Table {
	ids := ofTenant(s.tableIDs, tenant)
	tables := make([]*Table, len(ids))
	for i, id := range ids {
		tables[i] = s.tables[id]
	}
	return tables
}

// AllTables yields the tables of every tenant, in no order.
func (s *Snapshot) AllTables() iter.Seq[*Table] { return maps.Values(s.tables) }

// Lookup returns the named lookup, or nil.
func (s *Snapshot) Lookup(tenant Tenant, lookup string) *Lookup {
	return s.lookups[name{tenant, lookup}]
}

// Lookups lists a tenant's lookups by name.
func (s *Snapshot) Lookups(tenant Tenant) []*Lookup { return ofTenant(s.lookups, tenant) }

// Supervisor returns a supervisor, or nil.
func (s *Snapshot) Supervisor(tenant Tenant, id string) *Supervisor {
	return s.supervisors[name{tenant, id}]
}

// Supervisors lists a tenant's supervisors by id.
func (s *Snapshot) Supervisors(tenant Tenant) []*Supervisor { return ofTenant(s.supervisors, tenant) }

// AllSupervisors yields the supervisors of every tenant, in no order.
func (s *Snapshot) AllSupervisors() iter.Seq[*Supervisor] { return maps.Values(s.supervisors) }

func ofTenant[T any](all map[name]T, tenant Tenant) []T {
	var names []name
	for n := range all {
		if n.tenant == tenant {
			names = append(names, n)
		}
	}
	slices.SortFunc(names, func(a, b name) int { return cmp.Compare(a.text, b.text) })
	values := make([]T, len(names))
	for i, n := range names {
		values[i] = all[n]
	}
	return values
}
