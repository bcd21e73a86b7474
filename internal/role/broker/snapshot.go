package broker

import (
	"context"
	"errors"
	"sync"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/connector"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/role/broker/systables"
	"github.com/ogham-db/ogham/metadata"
)

const (
	rejectsTable = "rejects"
	// rejectsScan is what plans call sys.rejects. No user's table has a slash in its name.
	rejectsScan = plan.SystemSchema + "/" + rejectsTable
)

// snapshot is what one query sees, and implements plan.Catalog. A table's live rows are fixed when it is first named.
type snapshot struct {
	ctx    context.Context
	broker *Broker
	caller Caller
	tenant metadata.Tenant
	commit *metadata.Snapshot
	// takenMillis is the present, as row filters see it.
	takenMillis int64
	// publishedOnly names a table whose live rows the query does not see.
	publishedOnly string

	mu      sync.Mutex
	tables  map[string]*storedTable // those named so far, with or without rows
	planned fragment.Recipe         // has the tables that planning saw
	subject subject
}

// storedTable is a table's rows in one snapshot.
type storedTable struct {
	plan.Table
	segments []*metadata.Segment
	live     []liveRows
	// liveRejects came with the live rows.
	liveRejects   []liveRows
	liveIngestion *metadata.Ingestion
}

func (s *snapshot) lookups() fragment.Lookups {
	return s.broker.config.Scatter.Own.Lookups(s.commit, s.tenant)
}

func (s *snapshot) env(o Options) *expr.Env {
	return &expr.Env{Zone: o.Zone, NowMillis: o.nowMillis, Lookups: s.lookups().Entries}
}

// Table implements plan.Catalog.
func (s *snapshot) Table(schema, name string) (*plan.Table, error) {
	table, err := s.permitted(schema, name)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.planned.Saw(schema, name, table)
	s.subject.saw(schema, name)
	return table, err
}

func (s *snapshot) find(schema, name string) (*plan.Table, error) {
	switch {
	case schema == plan.DataSchema:
		return s.dataTable(name)
	case schema == plan.SystemSchema && name == rejectsTable:
		return s.rejects()
	}
	return s.system().Table(s.ctx, schema, name)
}

// TableNames implements plan.Catalog.
func (s *snapshot) TableNames(schema string) (names []string) {
	if schema != plan.DataSchema {
		return s.system().Names(schema)
	}
	for _, table := range s.tablesWhere(s.caller.CanSee) {
		if (table.Exists() || len(table.Streams) > 0) && !metadata.IsMonitoring(table.Name) {
			names = append(names, table.Name)
		}
	}
	for _, table := range s.system().External() {
		names = append(names, table.Name)
	}
	return names
}

func (s *snapshot) system() *systables.Source {
	config := s.broker.config
	return &systables.Source{
		Cluster: config.Cluster, Catalog: config.Catalog, Caller: s.caller, Tenant: s.tenant, Commit: s.commit, Quotas: config.Quotas,
		Tables: s.allTables, Queries: func() []systables.Query { return s.broker.openQueries(s.caller) },
	}
}

// dataTable returns nil for a table that does not exist for users.
func (s *snapshot) dataTable(name string) (*plan.Table, error) {
	if external := metadata.ExternalTables.Get(s.commit, s.tenant, name); external != nil {
		return connector.Table(external, s.broker.config.Engine.SpillDir, s.caller.CanRead(name))
	}
	table, err := s.stored(name)
	if err != nil || !table.exists() {
		return nil, err
	}
	return &table.Table, nil
}

// allTables returns the tables that have rows, by name.
func (s *snapshot) allTables() (tables []systables.Table, err error) {
	for _, known := range s.tablesWhere(s.caller.CanSee) {
		table, err := s.listed(known.Name)
		if err != nil {
			return nil, err
		}
		if table.exists() {
			tables = append(tables, systables.Table{Name: table.Name, Schema: table.Schema, Segments: table.segments, Live: s.describeLive(table)})
		}
	}
	return tables, nil
}

// listed is stored, for a look at all tables. A monitoring table that is out of reach must not fail that, and seems empty.
func (s *snapshot) listed(name string) (*storedTable, error) {
	table, err := s.stored(name)
	if err != nil && metadata.IsMonitoring(name) && !errors.Is(err, serving.ErrStale) {
		return new(storedTable), nil
	}
	return table, err
}

func (s *snapshot) stored(name string) (*storedTable, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if table := s.tables[name]; table != nil {
		return table, nil
	}
	table := &storedTable{Table: plan.Table{Name: name}}
	if known := s.commit.Table(s.tenant, name); known != nil {
		table.Schema, table.segments = known.Schema, known.Segments
		table.Forms = table.formsFrom(s.commit.PathHistory(known))
		if err := s.addLive(table, known); err != nil {
			return nil, err
		}
	}
	table.Schema = table.Schema.Queried()
	table.measure()
	s.tables[name] = table
	return table, nil
}

// rejects gathers the rejects of all tables into one.
func (s *snapshot) rejects() (*plan.Table, error) {
	all := &storedTable{Table: plan.Table{Name: rejectsScan, Schema: metadata.RejectsSchema}}
	for _, known := range s.tablesWhere(s.caller.CanRead) {
		table, err := s.listed(known.Name)
		if err != nil {
			return nil, err
		}
		all.segments, all.live = append(all.segments, known.Rejects...), append(all.live, table.liveRejects...)
	}
	all.measure()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tables[rejectsScan] = all
	return &all.Table, nil
}

// exists reports whether the table has rows or columns.
func (t *storedTable) exists() bool { return t.PartCount > 0 || len(t.Schema) > 0 }

func (t *storedTable) measure() {
	add := func(rows int64, times chrono.Interval) {
		if t.PartCount > 0 {
			times = chrono.Interval{Start: min(times.Start, t.Times.Start), End: max(times.End, t.Times.End)}
		}
		t.Times, t.RowCount, t.PartCount = times, t.RowCount+rows, t.PartCount+1
	}
	for _, s := range t.segments {
		add(s.Rows, visibleTimes(s))
	}
	for _, live := range t.live {
		for _, part := range live.parts {
			add(part.Rows, part.Times)
		}
	}
}

func visibleTimes(s *metadata.Segment) chrono.Interval {
	if !s.Partial() {
		return s.Summary.Times
	}
	return s.Summary.Times.Intersect(chrono.Interval{Start: s.Visible[0].Start, End: s.Visible[len(s.Visible)-1].End})
}
