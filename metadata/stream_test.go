package metadata

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
)

func TestRejectsExpireAndRowsDoNot(t *testing.T) {
	now := time.Now()
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	catalog, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "catalog.db"), Options{Now: func() time.Time { return now }})
	check(nil, err)
	defer catalog.Close()
	table, err := catalog.EnsureTable(t.Context(), DefaultTenant, "t")
	check(nil, err)
	epoch, err := catalog.Lead(t.Context(), "coordinator")
	check(nil, err)
	for range 2 {
		rows, rejects := NewFile(table), NewFile(table)
		rows.Chunk, rejects.Chunk = chrono.Eternity, chrono.Eternity
		check(catalog.Commit(t.Context(), Commit{Table: table.ID, Began: now, Add: []File{rows}, Rejects: []File{rejects}}))
		now = now.Add(RejectRetention * 2 / 3)
	}
	check(catalog.Expire(t.Context(), epoch))
	if table = catalog.Snapshot().TableByID(table.ID); len(table.Segments) != 2 || len(table.Rejects) != 1 {
		t.Errorf("%d segments and %d files of rejects are left", len(table.Segments), len(table.Rejects))
	}
}
