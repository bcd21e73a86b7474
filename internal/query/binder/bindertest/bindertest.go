// Package bindertest gives tests of plans a small catalog to bind against.
package bindertest

import (
	"maps"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// Catalog holds stored tables by name.
type Catalog map[string]*plan.Table

// Tables is a large table of events, and two smaller ones to join it with.
var Tables = Catalog{
	"events": Table("events", 1_000_000, "__time:timestamp page:string uid:long n:long price:double tags:multistring nums:array<long> doc:json"),
	"users":  Table("users", 50_000, "id:long name:string cid:long"),
	"cities": Table("cities", 2_000, "cid:long city:string"),
}

// Table returns a stored table whose columns are written as name:type.
func Table(name string, rows int64, columns string) *plan.Table {
	table := &plan.Table{Name: name, RowCount: rows}
	for column := range strings.FieldsSeq(columns) {
		name, typeName, _ := strings.Cut(column, ":")
		t, err := types.Parse(typeName)
		if err != nil {
			panic(err)
		}
		table.Schema = append(table.Schema, types.Field{Name: name, Type: t})
	}
	return table
}

// Table implements plan.Catalog. Every schema has the same tables.
func (c Catalog) Table(_, name string) (*plan.Table, error) { return c[name], nil }

// TableNames implements plan.Catalog.
func (c Catalog) TableNames(string) []string { return slices.Sorted(maps.Keys(c)) }

// Bind parses and binds a query.
func (c Catalog) Bind(query string) (plan.Node, error) {
	statement, err := sql.Parse(query)
	if err != nil {
		return nil, err
	}
	return binder.Bind(statement, binder.Options{Catalog: c})
}
