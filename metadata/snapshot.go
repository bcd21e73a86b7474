package metadata

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// Snapshot is the catalog after one write. Neither it nor anything reached from it ever changes.
type Snapshot struct {
	Sequence Sequence

	tables    map[TableID]*Table
	tableIDs  map[name]TableID
	documents map[string]any // by kind, its shelf
	replaced  chan struct{}
	reads     *Reads // nil, except from Noting
}

// name is a name within a tenant.
type name struct {
	tenant Tenant
	text   string
}

func emptySnapshot() *Snapshot {
	return &Snapshot{
		tables: map[TableID]*Table{}, tableIDs: map[name]TableID{},
		documents: map[string]any{},
		replaced:  make(chan struct{}),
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
	var tables []*Table
	for n, id := range s.tableIDs {
		if n.tenant == tenant {
			tables = append(tables, s.tables[id])
		}
	}
	slices.SortFunc(tables, func(a, b *Table) int { return cmp.Compare(a.Name, b.Name) })
	return tables
}

// AllTables yields the tables of every tenant, in no order.
func (s *Snapshot) AllTables() iter.Seq[*Table] { return maps.Values(s.tables) }
