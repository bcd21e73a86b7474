package metadata

import (
	"context"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

// Exists reports whether users see the table even if it has no live rows.
func (t *Table) Exists() bool {
	return len(t.Segments) > 0 || len(t.Schema) > 0 || len(t.keptSchema) > 0
}

// Keyed reports whether the table has a primary key. The table may be nil.
func (t *Table) Keyed() bool { return t != nil && t.Definition.Keyed() }

// Define gives a table its definition, and fails with errs.Conflict if it exists for users. Publish its live rows first.
func (c *Catalog) Define(ctx context.Context, id TableID, definition spec.Definition) error {
	_, err := c.changeTable(ctx, id, func(w *writing, table *Table) (int, error) {
		if table.Exists() {
			return 0, errs.New(errs.Conflict, "the table [%s] already exists", table.Name)
		}
		if definition.Keyed() { // what the name held before must not come back
			w.exec(`UPDATE segments SET state = $1 WHERE tenant = $2 AND table_id = $3 AND state = $4`, replaced, table.Tenant, id, disabled)
		}
		w.define(table, &definition)
		return 0, nil
	})
	return err
}

func (w *writing) define(table *Table, definition *spec.Definition) {
	if definition != nil {
		definition = new(*definition)
		definition.SinceMillis = w.atMillis
	}
	w.exec(`UPDATE tables SET definition = $1, changed = $2 WHERE tenant = $3 AND id = $4`, asJSON(&definition), w.sequence, table.Tenant, table.ID)
}
