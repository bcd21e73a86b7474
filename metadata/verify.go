package metadata

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// Verify checks the pages of an embedded catalog, and that a server which started now could read all of any.
func (c *Catalog) Verify(ctx context.Context) error {
	tx, err := c.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return unavailable(err)
	}
	defer rollBack(tx)
	s := &statements{ctx: ctx, on: tx}
	if c.watch == nil {
		if faults := s.texts(`PRAGMA integrity_check(5)`); s.err == nil && !slices.Equal(faults, []string{"ok"}) {
			return errs.New(errs.Corrupt, "the catalog is damaged: %s", strings.Join(faults, "; "))
		}
	}
	var latest Sequence
	s.row(`SELECT sequence FROM catalog`, nil, &latest)
	fresh := Catalog{interned: interned{map[internedID]types.Schema{}, map[internedID]*Ingestion{}}}
	fresh.advance(s, emptySnapshot(), latest)
	return s.err
}

// StoredFile is what the catalog expects of a file in deep storage.
type StoredFile struct {
	Key       string
	SizeBytes int64
	Table     TableID // one that shows it or, failing that, one that did
	Shown     bool    // else it is kept only for undoing a change
	Rows      int     // of a segment
	// Entries is the parts of a modification file that are in use. It is nil for any other file.
	Entries []Deletions
	State   *StateFile // nil unless it is a pipeline's
}

// StoredFiles lists, by key, every file to which a table or a pipeline refers, if only for the grace period.
func (c *Catalog) StoredFiles(ctx context.Context) ([]*StoredFile, error) {
	files, listed := map[string]*StoredFile{}, map[Deletions]bool{}
	note := func(row span, key string, sizeBytes int64) *StoredFile {
		if files[key] == nil {
			files[key] = &StoredFile{Key: key, SizeBytes: sizeBytes, Table: row.table}
		}
		if row.state == used {
			files[key].Table, files[key].Shown = row.table, true
		}
		return files[key]
	}
	s := c.read(ctx)
	s.eachSpan("summary", "1 = 1", nil, func(row span) {
		if note(row, row.Key, row.SizeBytes).Rows = row.Summary.Rows; row.Deleted == nil {
			return
		}
		if file := note(row, row.Deleted.Key, row.Deleted.FileBytes); !listed[*row.Deleted] {
			file.Entries, listed[*row.Deleted] = append(file.Entries, *row.Deleted), true
		}
	})
	for _, checkpoint := range Checkpoints.All(c.Current(ctx)) {
		for file := range checkpoint.AllFiles() {
			files[file.Key] = &StoredFile{Key: file.Key, SizeBytes: file.SizeBytes, Table: checkpoint.Table, Shown: true, State: &file}
		}
	}
	return slices.SortedFunc(maps.Values(files), func(a, b *StoredFile) int { return strings.Compare(a.Key, b.Key) }), s.err
}

// RefersTo reports whether any table or pipeline refers to a file, if only for the grace period.
func (c *Catalog) RefersTo(ctx context.Context, key string) (bool, error) {
	s := c.read(ctx)
	found := s.row(`SELECT 1 FROM segments WHERE file_key = $1 OR deletions_key = $1 LIMIT 1`, []any{key}, new(int))
	_, isState := s.stateFiles()[key]
	return found || isState, s.err
}
