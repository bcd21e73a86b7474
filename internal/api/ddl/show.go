package ddl

import (
	"cmp"
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/role/coordinator"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

var (
	tableColumns = types.Schema{
		{Name: "name", Type: types.String},
		{Name: "kind", Type: types.String},
		{Name: "columns", Type: types.Long},
		{Name: "rows", Type: types.Long},
		{Name: "segments", Type: types.Long},
		{Name: "size_bytes", Type: types.Long},
		{Name: "retention", Type: types.String},
	}
	statementColumns = types.Schema{{Name: "statement", Type: types.String}}
)

func (c Commands) showTables(ctx context.Context, who access.Principal, _ *sql.ShowTables) (rows command.Rows, err error) {
	tables, err := c.Broker.StoredTables(ctx, who)
	snapshot := c.Catalog.Snapshot()
	for _, table := range tables {
		if metadata.IsMonitoring(table.Name) {
			continue
		}
		kind, retention := "events", "by rules"
		if snapshot.Table(who.Tenant, table.Name).Keyed() {
			kind = "keyed"
		}
		if rules := rulesOf(snapshot, who.Tenant, table.Name); !rules.irregular {
			retention = cmp.Or(periodText(rules.retention), "forever")
		}
		var rowCount, segments, size any // which would tell of rows that a row filter hides
		if who.CanRead(table.Name) {
			var sizeBytes int64
			for _, s := range table.Segments {
				sizeBytes += s.SizeBytes
			}
			rowCount, segments, size = countRows(table.Segments)+countRows(table.Live), int64(len(table.Segments)), sizeBytes
		}
		rows = append(rows, []any{table.Name, kind, int64(len(table.Schema)), rowCount, segments, size, retention})
	}
	for _, table := range metadata.ExternalTables.List(snapshot, who.Tenant) {
		if who.CanSee(table.Name) {
			rows = append(rows, []any{table.Name, "external", int64(len(table.Columns)), nil, nil, nil, nil})
		}
	}
	slices.SortFunc(rows, func(a, b []any) int { return cmp.Compare(a[0].(string), b[0].(string)) })
	return rows, err
}

// showCreate gives a row for each of the statements that would make a table like this one, without its rows.
func (c Commands) showCreate(ctx context.Context, who access.Principal, given *sql.ShowCreateTable) (command.Rows, error) {
	table, err := c.find(ctx, who, given.Table)
	if err != nil {
		return nil, err
	}
	snapshot, named := c.Catalog.Snapshot(), &sql.Table{Path: []string{table.Name}}
	create := &sql.CreateTable{Table: named}
	if known := snapshot.Table(who.Tenant, table.Name); known != nil && known.Definition != nil {
		create.Key, create.Version = known.Definition.Key, known.Definition.Version
		for _, column := range known.Definition.Columns {
			create.Columns = append(create.Columns, sql.DeclaredColumn{Name: column.Name, Type: declaredType(column.Type)})
		}
	}
	rows := command.Rows{{text(create) + ";"}}
	rules, wholeRules := rulesOf(snapshot, who.Tenant, table.Name).statements()
	config, wholeConfig := configStatements(snapshot.Setting(metadata.SettingKey{Tenant: who.Tenant, Kind: coordinator.CompactionKind, Name: table.Name}))
	for _, setting := range slices.Concat(rules, config) {
		setting.Table = named
		rows = append(rows, []any{text(setting) + ";"})
	}
	if !wholeRules {
		rows = append(rows, []any{"-- Its rules say more: see /druid/coordinator/v1/rules"})
	}
	if !wholeConfig {
		rows = append(rows, []any{"-- Its compaction config says more: see /druid/indexer/v1/compaction/config/datasources"})
	}
	return rows, nil
}

func declaredType(t types.Type) (declared sql.Type) {
	for ; t.Kind() == types.KindArray; t = t.Element() {
		declared.Arrays++
	}
	if declared.Name = t.SQL(); t == types.JSON {
		declared.Name = "JSON"
	}
	return declared
}
