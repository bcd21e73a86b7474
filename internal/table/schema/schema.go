// Package schema tells what a table's rows hold: each path with its types, and when those came and went.
//
// The counts come from a query, so they cover live rows, and leave out those that are deleted or hidden from the caller.
package schema

import (
	"context"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

// Describer describes tables.
type Describer struct {
	Catalog *metadata.Catalog
	// Survey returns a table's columns, and the one row of some SQL in which %s stands for its name.
	Survey func(ctx context.Context, who access.Principal, table, format string) (types.Schema, []any, error)
}

// Table is what a table holds.
type Table struct {
	Table      string   `json:"table"`
	Rows       int64    `json:"rows"`
	PrimaryKey []string `json:"primaryKey,omitempty"`
	VersionBy  string   `json:"versionBy,omitempty"`
	// External marks a table that lives elsewhere, of which nothing is counted.
	External bool `json:"external,omitempty"`
	// Paths are in the order of the columns, each followed by what is inside it.
	Paths []Path `json:"paths"`
}

// Path is a column, or a place inside one.
type Path struct {
	Path string `json:"path"`
	// SQLType is the type that queries see there.
	SQLType string `json:"sqlType"`
	Types   []Type `json:"types"`
}

// Type is the values of one type at a path, and the times of the earliest and the latest row that has any.
type Type struct {
	Type      string `json:"type"`
	Count     int64  `json:"count"`
	FirstSeen Time   `json:"firstSeen"`
	LastSeen  Time   `json:"lastSeen"`
}

// Time is in milliseconds, and prints as ISO 8601.
type Time int64

// MarshalText implements encoding.TextMarshaler.
func (t Time) MarshalText() ([]byte, error) { return []byte(chrono.FormatISO(int64(t))), nil }

func (d Describer) count(ctx context.Context, who access.Principal, table string) (columns types.Schema, shapes []types.Shape, err error) {
	if external := metadata.ExternalTables.Get(d.Catalog.Current(ctx), who.Tenant, table); external != nil && who.CanSee(table) {
		return external.Columns, nil, nil // its source is not read just to be counted
	}
	columns, row, err := d.Survey(ctx, who, table, "SELECT PATH_TYPES(AS_SENT(*)) FROM druid.%s")
	if err == nil {
		shapes, err = aggregate.Shapes(row[0])
	}
	return columns, shapes, err
}

// Describe counts a table's values.
func (d Describer) Describe(ctx context.Context, who access.Principal, name string) (Table, error) {
	columns, shapes, err := d.count(ctx, who, name)
	if err != nil {
		return Table{}, err
	}
	table := Table{Table: name, Paths: pathsOf(columns, shapes)}
	table.External = metadata.ExternalTables.Get(d.Catalog.Snapshot(), who.Tenant, name) != nil
	if at := slices.IndexFunc(shapes, func(s types.Shape) bool { return s.Path == types.TimeColumn }); at >= 0 {
		table.Rows = shapes[at].Count
	}
	if known := d.Catalog.Snapshot().Table(who.Tenant, name); known != nil && known.Definition != nil {
		table.PrimaryKey, table.VersionBy = known.Definition.Key, known.Definition.Version
	}
	return table, nil
}

// pathsOf takes shapes in the order of their paths.
func pathsOf(columns types.Schema, shapes []types.Shape) []Path {
	forms, byColumn := map[string]types.Forms{}, map[string][]Path{}
	var unlisted []string
	for _, shape := range shapes {
		column := columnOf(shape.Path)
		if byColumn[column] == nil {
			unlisted = append(unlisted, column)
		}
		if forms[shape.Path] == 0 {
			byColumn[column] = append(byColumn[column], Path{Path: shape.Path})
		}
		forms[shape.Path] = forms[shape.Path].With(shape.Form)
		last := &byColumn[column][len(byColumn[column])-1]
		last.Types = append(last.Types, Type{typeName(shape.Path, shape.Form), shape.Count, Time(shape.FirstMillis), Time(shape.LastMillis)})
	}
	paths := []Path{}
	for _, column := range columns {
		name := types.PathToKey("", column.Name)
		own := byColumn[name]
		if own == nil || own[0].Path != name {
			own = slices.Insert(own, 0, Path{Path: name, Types: []Type{}})
		}
		own[0].SQLType = sqlName(column.Type)
		paths = append(paths, own...)
		delete(byColumn, name)
	}
	for _, name := range unlisted {
		paths = append(paths, byColumn[name]...)
	}
	for i, p := range paths {
		if p.SQLType == "" {
			paths[i].SQLType = sqlName(types.Natural(p.Path, func(path string) types.Forms { return forms[path] }))
		}
	}
	return paths
}

// columnOf returns the first name of a path, as it is written there.
func columnOf(path string) string {
	quoted := false
	end := strings.IndexFunc(path, func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && (r == '.' || r == '[')
	})
	if end < 0 {
		return path
	}
	return path[:end]
}

func typeName(path string, form types.Form) string {
	if path == types.TimeColumn {
		return types.Timestamp.String()
	}
	return form.String()
}

func sqlName(t types.Type) string {
	if t.Kind() == types.KindArray {
		return sqlName(t.Element()) + " ARRAY"
	}
	return t.SQL()
}
