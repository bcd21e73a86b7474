package binder

import (
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// late binds a query whose dialect makes its tree only now.
func (b *binder) late(late *sql.Late, around enclosure) plan.Node {
	bound := map[*sql.Table][]field{}
	fieldsOf := func(table *sql.Table) []field {
		if bound[table] == nil {
			bound[table] = b.table(table, around).fields
		}
		return bound[table]
	}
	lowered, err := late.Lower(sql.Circumstances{
		NowMillis: b.Env.NowMillis, Zone: b.Env.Zone,
		Columns: func(table *sql.Table) (schema types.Schema) {
			for _, f := range fieldsOf(table) {
				schema = append(schema, types.Field{Name: f.name, Type: f.column.Type})
			}
			return schema
		},
		PathType: func(table *sql.Table, path []string) (types.Type, bool) {
			o := origin{table: fieldsOf(table)[0].stored}
			if path[0] == types.OverflowColumn {
				path = path[1:]
			}
			for _, key := range path {
				o.path = types.PathToKey(o.path, key)
			}
			return types.Natural(o.path, o.forms), o.forms(o.path) != 0
		},
	})
	if err != nil {
		panic(failure{err})
	}
	return b.query(lowered, around)
}
