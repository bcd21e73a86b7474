package binder

import (
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// BindStream returns the columns that a CREATE STREAM declares, and the values of its arguments by name.
func BindStream(create *sql.CreateStream, parameters ...string) (columns types.Schema, arguments map[string]any, err error) {
	err = attempt(func() {
		columns, arguments = declaredColumns(create.Source), newBinder(Options{}).arguments(create.Source, 0, parameters...)
		checkExternalColumns(create, columns)
	})
	return columns, arguments, err
}
