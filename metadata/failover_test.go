package metadata

import (
	"fmt"
	"strings"
	"testing"
)

func TestACatalogThatLostWritesIsNotWrittenTo(t *testing.T) {
	f := newFixture(t)
	f.add(f.file(0, 1))
	for _, step := range []int{-1, 5} { // then servers that were restarted write on
		_, err := f.db.ExecContext(t.Context(), `UPDATE catalog SET sequence = sequence + $1`, step)
		f.want(err, nil)
		if _, err = f.EnsureTable(t.Context(), DefaultTenant, "other"); !strings.Contains(fmt.Sprint(err), "gone back") {
			t.Errorf("after a step of %d: %v", step, err)
		}
	}
	f.want(len(f.table().Segments), 1)
}

func TestAStandbyIsNotTakenForTheCatalog(t *testing.T) {
	f := newSharedFixture(t)
	if _, err := OpenPostgres(t.Context(), f.url+"&default_transaction_read_only=on", Options{}); !strings.Contains(fmt.Sprint(err), "read only connection") {
		t.Errorf("got %v", err)
	}
}

func TestSQLiteSyncsFullyAndShrinksItsJournal(t *testing.T) {
	t.Setenv("OGHAM_TEST_POSTGRES", "")
	f := newFixture(t)
	for pragma, want := range map[string]int{"synchronous": 2, "fullfsync": 1, "journal_size_limit": 8e6} {
		var got int
		f.want(f.db.QueryRowContext(t.Context(), "PRAGMA "+pragma).Scan(&got), nil)
		f.want(got, want)
	}
}
