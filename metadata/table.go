package metadata

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
)

// TableID identifies a table for good. Paths are made from it, never from the name.
type TableID string

// Table is a table as of one snapshot.
type Table struct {
	Tenant Tenant
	ID     TableID
	Name   string
	// Changed is the last write that touched the table.
	Changed Sequence
	// Altered is the last write that removed or changed rows, or brought old ones back. Loaded is the last that
	// added rows which were not live before, or moved offsets by hand. Merging segments moves neither.
	Altered, Loaded Sequence
	// Definition is nil unless CREATE TABLE made the table.
	Definition *spec.Definition
	// Schema has the declared columns, and can show the rows of all the segments.
	Schema types.Schema
	// Segments are in order of time chunk, and within a chunk in the order added.
	Segments []*Segment
	// Rejects hold the input that could not be stored as it came, in the columns of RejectsSchema.
	Rejects []*Segment
	// Tombstones list the keys that events have deleted from a keyed table.
	Tombstones []*Segment
	// Streams says, by name, how far the segments reach into each stream that has fed the table.
	Streams map[string]Offsets

	keptSchema types.Schema // from before a deletion last emptied a segment
}

// RejectsSchema is the columns of a table's rejects: when the input was read, the table and task or stream
// that it was meant for, the file and line or the offset that it came from, what was wrong, whether the row
// was stored without the faulty field, and the input itself.
var RejectsSchema = types.Schema{
	{Name: types.TimeColumn, Type: types.Timestamp},
	{Name: "datasource", Type: types.String},
	{Name: "source", Type: types.String},
	{Name: "origin", Type: types.String},
	{Name: "reason", Type: types.String},
	{Name: "stored", Type: types.Boolean},
	{Name: "bytes", Type: types.String},
}

// Folder returns the relative path under which the table's files are kept, ending in a slash.
func (t *Table) Folder() string { return string(t.Tenant) + "/" + string(t.ID) + "/" }

// NewID returns random text that is unique, and safe in a path on any file system.
func NewID() string { return strings.ToLower(rand.Text()) }

// EnsureTable returns the named table, which it creates without rows if need be.
func (c *Catalog) EnsureTable(ctx context.Context, tenant Tenant, table string) (*Table, error) {
	if err := c.Snapshot().checkNotExternal(tenant, table); err != nil {
		return nil, err
	}
	if found := c.Snapshot().Table(tenant, table); found != nil {
		return found, nil
	}
	if err := spec.CheckName("table name", table); err != nil {
		return nil, err
	}
	err := c.write(ctx, func(w *writing) error {
		w.exec(`INSERT INTO tables (tenant, id, name, changed) VALUES ($1, $2, $3, $4) ON CONFLICT (tenant, name) DO NOTHING`, tenant, NewID(), table, w.sequence)
		return nil
	})
	return c.Snapshot().Table(tenant, table), err
}

func (w *writing) table(id TableID) (*Table, error) {
	if table := w.before.TableByID(id); table != nil {
		return table, nil
	}
	return nil, errs.New(errs.NotFound, "there is no table with the id [%s]", id)
}
