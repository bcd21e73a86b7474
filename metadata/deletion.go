package metadata

import (
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// DeletionsSuffix ends the keys of modification files.
const DeletionsSuffix = ".deletions"

// ErrRowsChanged says that rows were deleted or rewritten after a job had read them. It can start again.
var ErrRowsChanged = errs.New(errs.Conflict, "rows were deleted or rewritten while this job ran")

// RowsChanged returns ErrRowsChanged for a table.
func RowsChanged(table *Table) error {
	return errs.New(errs.Conflict, "in [%s], %w", table.Name, ErrRowsChanged)
}

// Deletions says where in a modification file all of a segment's deleted rows are listed.
type Deletions struct {
	Key       string `json:"key"`
	FileBytes int64  `json:"fileBytes"`
	Offset    int64  `json:"offset"`
	SizeBytes int64  `json:"sizeBytes"`
	Rows      int64  `json:"rows"`
}

// DeletedRows counts the rows that have been deleted from the file.
func (f *File) DeletedRows() int64 {
	if f.Deleted == nil {
		return 0
	}
	return f.Deleted.Rows
}

func (f *File) deletionsKey() string {
	if f.Deleted == nil {
		return ""
	}
	return f.Deleted.Key
}

// Deletion takes visible rows from a segment, which must not have changed.
type Deletion struct {
	From    *Segment
	Deleted *Deletions // with those that it had; nil if no row is left
}

func (w *writing) deleteRows(table *Table, deletions []Deletion) (rowsRemoved int64, err error) {
	current, kept := ByID(table.Segments), table.keptSchema
	var intervals []chrono.Interval
	for _, d := range deletions {
		old := current[d.From.ID]
		if !d.From.showsSame(old) {
			return 0, RowsChanged(table)
		}
		w.removeSegment(table, old, replaced)
		rest := *old
		if rest.Deleted = d.Deleted; d.Deleted == nil {
			rest.Rows, kept = 0, table.Schema
		} else {
			rest.Rows -= rest.DeletedRows() - old.DeletedRows()
			w.addSegment(table, rest)
		}
		rowsRemoved, intervals = rowsRemoved+old.Rows-rest.Rows, append(intervals, old.Visible...)
	}
	w.noteChange(table, intervals, true)
	w.noteAlteredKeeping(table, kept)
	return rowsRemoved, nil
}

// noteAltered moves Table.Altered.
func (w *writing) noteAltered(table *Table) { w.noteAlteredKeeping(table, nil) }

// noteAlteredKeeping also has the table keep columns that none of its segments has.
func (w *writing) noteAlteredKeeping(table *Table, columns types.Schema) {
	w.exec(`INSERT INTO alterations VALUES ($1, $2, $3, $3, 0, $4)
		ON CONFLICT (tenant, table_id) DO UPDATE SET changed = excluded.changed, altered = excluded.altered, schema_id = excluded.schema_id`,
		table.Tenant, table.ID, w.sequence, w.intern(table.Tenant, columns))
}

// noteLoaded moves Table.Loaded.
func (w *writing) noteLoaded(table *Table) {
	w.exec(`INSERT INTO alterations VALUES ($1, $2, $3, 0, $3, $4)
		ON CONFLICT (tenant, table_id) DO UPDATE SET changed = excluded.changed, loaded = excluded.loaded`,
		table.Tenant, table.ID, w.sequence, w.intern(table.Tenant, types.Schema(nil)))
}

func (f *follower) readAlterations() {
	var (
		row    Table
		schema internedID
	)
	schemas := map[*Table]internedID{}
	f.each(`SELECT table_id, changed, altered, loaded, schema_id FROM alterations WHERE changed > $1`, []any{f.after}, func() {
		table := f.edit(row.ID, row.Changed)
		table.Altered, table.Loaded, schemas[table] = row.Altered, row.Loaded, schema
	}, &row.ID, &row.Changed, &row.Altered, &row.Loaded, &schema)
	for table, schema := range schemas {
		table.keptSchema = readInterned(f.statements, f.schemas, table.Tenant, schema)
		table.Schema = table.widestSchema()
	}
}

// withKept adds to the columns that segments have those that went with deleted rows, in their old places.
func (t *Table) withKept(stored types.Schema) types.Schema {
	if len(t.keptSchema) == 0 {
		return stored
	}
	kept, typeOf := slices.Clone(t.keptSchema), make(map[string]types.Type, len(stored))
	for _, field := range stored {
		typeOf[field.Name] = field.Type
	}
	for i, field := range kept {
		if own, has := typeOf[field.Name]; has {
			kept[i].Type = own
		}
	}
	return kept.Widen(stored)
}
