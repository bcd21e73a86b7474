package spec

import (
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// OperationField is the field in which an event for a keyed table says what it does. It is never stored.
const OperationField = "__op"

// maxDeclaredColumns keeps a definition, which every server holds, small.
const maxDeclaredColumns = 2000

// Definition is what CREATE TABLE says of a table. It binds all that writes to the table, whatever its spec.
// Its JSON is part of the catalog's format.
type Definition struct {
	// Columns have their values converted to these types. Other fields are stored as the writer's spec says.
	Columns types.Schema `json:"columns,omitempty"`
	// Key, unless empty, names the columns that no two rows have in common.
	Key []string `json:"key,omitempty"`
	// Version, unless empty, names the column whose greatest value wins among the events of a key.
	Version string `json:"version,omitempty"`
	// SinceMillis is when the table got the definition. Rows from before need not obey it.
	SinceMillis int64 `json:"sinceMillis"`
}

// Keyed reports whether there is a key. The definition may be nil.
func (d *Definition) Keyed() bool { return d != nil && len(d.Key) > 0 }

// Schema returns the columns that the table has even without rows. The definition may be nil.
func (d *Definition) Schema() types.Schema {
	if d == nil {
		return nil
	}
	return types.Schema{{Name: types.TimeColumn, Type: types.Timestamp}}.Widen(d.Columns)
}

// TypeOf returns a column's declared type, or types.Null.
func (d *Definition) TypeOf(column string) types.Type {
	if column == types.TimeColumn {
		return types.Timestamp
	}
	if at := d.Columns.Index(column); at >= 0 {
		return d.Columns[at].Type
	}
	return types.Null
}

// Identifies reports whether a column is the version or part of the key. The definition may be nil.
func (d *Definition) Identifies(column string) bool {
	return d.Keyed() && (slices.Contains(d.Key, column) || column == d.Version && column != "")
}

// Check says what is wrong with a definition.
func (d *Definition) Check() error {
	if len(d.Columns) > maxDeclaredColumns {
		return errs.New(errs.ResourceLimit, "at most %d columns can be declared; others need no declaration", maxDeclaredColumns)
	}
	for i, column := range d.Columns {
		switch {
		case column.Name == "" || column.Name == OperationField:
			return errs.Invalid("a column cannot be named [%s]", column.Name)
		case d.Columns.Index(column.Name) != i:
			return errs.Invalid("the column [%s] is declared twice", column.Name)
		case column.Name == types.TimeColumn && column.Type != types.Timestamp:
			return errs.Invalid("the column [%s] must be a TIMESTAMP", column.Name)
		case column.Type == types.Null || column.Type.Element().Kind() == types.KindSketch:
			return errs.Invalid("the column [%s] cannot be declared as %s; leave it out", column.Name, column.Type.SQL())
		}
	}
	for i, name := range d.Key {
		switch t := d.TypeOf(name); {
		case t == types.Null:
			return errs.Invalid("the key's column [%s] must be declared, with its type", name)
		case slices.Index(d.Key, name) != i:
			return errs.Invalid("the key has the column [%s] twice", name)
		case t != types.String && t != types.Long && !t.IsTime():
			return errs.Invalid("the key's column [%s] is %s, and must be VARCHAR, BIGINT, TIMESTAMP or DATE", name, t.SQL())
		}
	}
	return d.checkVersion()
}

func (d *Definition) checkVersion() error {
	switch t := d.TypeOf(d.Version); {
	case d.Version == "":
	case !d.Keyed():
		return errs.Invalid("VERSION BY needs a PRIMARY KEY")
	case slices.Contains(d.Key, d.Version):
		return errs.Invalid("the version [%s] cannot be part of the key", d.Version)
	case !t.IsNumeric() && !t.IsTime():
		return errs.Invalid("the version [%s] must be __time, or be declared as a number or a time", d.Version)
	}
	return nil
}
