package binder

import (
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// BindColumns returns the table and the columns that a CREATE TABLE names.
func BindColumns(create *sql.CreateTable) (table string, columns types.Schema, err error) {
	err = attempt(func() {
		table = targetName(create.Table)
		for _, column := range create.Columns {
			columns = append(columns, types.Field{Name: column.Name, Type: castType(&sql.Cast{At: column.At, Type: column.Type})})
		}
	})
	return table, columns, err
}

// BindTableName returns the name of a table that a command is about.
func BindTableName(table *sql.Table) (name string, err error) {
	err = attempt(func() { name = targetName(table) })
	return name, err
}
