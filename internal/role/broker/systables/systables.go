// Package systables makes the tables of the schemas INFORMATION_SCHEMA, sys and lookup, with Druid's columns.
// A table's rows are gathered when a query names it, from that query's snapshot.
package systables

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

// Cluster is what the tables know of other servers.
type Cluster struct {
	Discovery discovery.Discovery
	Inventory *inventory.View
	// Replicas says how many replicas the rules ask for, of each of a table's segments.
	Replicas     func(*metadata.Snapshot, *metadata.Table) func(*metadata.Segment) int64
	StreamStatus func(context.Context, *metadata.Supervisor) work.StreamStatus
	Started      time.Time // of this server
}

// Source is one query's view of the system.
type Source struct {
	Cluster
	Catalog *metadata.Catalog
	Quotas  *quota.Service
	Caller  access.Principal
	Tenant  metadata.Tenant
	Commit  *metadata.Snapshot
	Tables  func() ([]Table, error) // those that have rows and that the caller may query, by name
	Queries func() []Query
}

// Table is a stored table.
type Table struct {
	Name     string
	Schema   types.Schema
	Segments []*metadata.Segment
	Live     []*metadata.Segment // its sets of live rows
}

// Query is a query that has not ended.
type Query struct {
	ID, Identity string
	SQL          string // empty for a native query
	Started      time.Time
	Waiting      bool
	Standing     bool
}

// addRow takes boxed values, in the order of the table's columns.
type addRow func(values ...any)

// definition is a system table. One without a fill is stored, and the broker reads it.
type definition struct {
	schema, name string
	columns      types.Schema
	fill         func(s *Source, ctx context.Context, add addRow) error
}

// definitions are in the order in which INFORMATION_SCHEMA lists them.
var definitions []definition

// columns reads names separated by spaces. Those that start with # are longs, and the rest text.
func columns(names string) (schema types.Schema) {
	for name := range strings.FieldsSeq(names) {
		field := types.Field{Name: name, Type: types.String}
		if number, is := strings.CutPrefix(name, "#"); is {
			field = types.Field{Name: number, Type: types.Long}
		}
		schema = append(schema, field)
	}
	return schema
}

var lookupColumns = columns("k v")

// Table returns a table with its rows, or nil if there is none of that name.
func (s *Source) Table(ctx context.Context, schema, name string) (*plan.Table, error) {
	d, found := s.find(schema, name)
	if !found {
		return nil, nil
	}
	columnTypes := make([]types.Type, len(d.columns))
	for i, field := range d.columns {
		columnTypes[i] = field.Type
	}
	rows := vector.NewBatchBuilder(columnTypes)
	if err := d.fill(s, ctx, rows.AppendRow); err != nil {
		return nil, err
	}
	return &plan.Table{Schema: d.columns, Name: name, RowCount: int64(rows.Len()), Rows: new(rows.Batch())}, nil
}

func (s *Source) find(schema, name string) (definition, bool) {
	if lookup := s.Commit.Lookup(s.Tenant, name); schema == plan.LookupSchema && lookup != nil {
		return definition{columns: lookupColumns, fill: func(_ *Source, _ context.Context, add addRow) error {
			for _, key := range slices.Sorted(maps.Keys(lookup.Entries)) {
				add(key, lookup.Entries[key])
			}
			return nil
		}}, true
	}
	for _, d := range definitions {
		if d.schema == schema && d.name == name {
			return d, d.fill != nil
		}
	}
	return definition{}, false
}

// Names lists the tables of a schema.
func (s *Source) Names(schema string) (names []string) {
	for _, d := range s.unstored() {
		if d.schema == schema {
			names = append(names, d.name)
		}
	}
	return names
}

// unstored describes all tables but the users' own.
func (s *Source) unstored() []definition {
	all := slices.Clone(definitions)
	for _, lookup := range s.Commit.Lookups(s.Tenant) {
		all = append(all, definition{schema: plan.LookupSchema, name: lookup.Name, columns: lookupColumns})
	}
	return all
}

// orNull turns empty text into null.
func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
