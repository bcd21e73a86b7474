package schema

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

var describeColumns = types.Schema{
	{Name: "path", Type: types.String},
	{Name: "type", Type: types.String},
	{Name: "count", Type: types.Long},
	{Name: "sql_type", Type: types.String},
	{Name: "key", Type: types.String},
	{Name: "first_seen", Type: types.Timestamp},
	{Name: "last_seen", Type: types.Timestamp},
}

// Offer adds DESCRIBE to a server's commands.
func (d Describer) Offer(commands *command.Set) {
	command.Offer(commands, access.Read, describeColumns, func(ctx context.Context, who access.Principal, c *sql.Describe) (command.Rows, error) {
		schemas, name := c.Table.Path[:len(c.Table.Path)-1], c.Table.Path[len(c.Table.Path)-1]
		if slices.ContainsFunc(schemas, func(schema string) bool { return schema != plan.DataSchema }) {
			return nil, errs.At(c.Table.Pos(), errs.Invalid("DESCRIBE takes a table of events; INFORMATION_SCHEMA.COLUMNS lists the columns of others"))
		}
		table, err := d.Describe(ctx, who, name)
		return table.rows(), err
	})
}

// rows has one for each path and type, and one for each column without values.
func (t Table) rows() (rows command.Rows) {
	keys := map[string]any{}
	if t.VersionBy != "" {
		keys[types.PathToKey("", t.VersionBy)] = "VERSION"
	}
	for _, column := range t.PrimaryKey {
		keys[types.PathToKey("", column)] = "PRIMARY"
	}
	for _, p := range t.Paths {
		if t.External {
			rows = append(rows, []any{p.Path, nil, nil, p.SQLType, nil, nil, nil})
		} else if len(p.Types) == 0 {
			rows = append(rows, []any{p.Path, nil, int64(0), p.SQLType, keys[p.Path], nil, nil})
		}
		for _, of := range p.Types {
			rows = append(rows, []any{p.Path, of.Type, of.Count, p.SQLType, keys[p.Path], int64(of.FirstSeen), int64(of.LastSeen)})
		}
	}
	return rows
}
