package binder

import (
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// late binds a query whose dialect makes its tree only now.
func (b *binder) late(late *sql.Late, around enclosure) plan.Node {
	lowered, err := late.Lower(sql.Circumstances{NowMillis: b.Env.NowMillis, Zone: b.Env.Zone, Columns: func(table *sql.Table) (schema types.Schema) {
		for _, f := range b.table(table, around).fields {
			schema = append(schema, types.Field{Name: f.name, Type: f.column.Type})
		}
		return schema
	}})
	if err != nil {
		panic(failure{err})
	}
	return b.query(lowered, around)
}
