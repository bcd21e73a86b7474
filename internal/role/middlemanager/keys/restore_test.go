package keys

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/deletion"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

func TestARestoreLeavesNothingBehind(t *testing.T) {
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	catalog, err := metadata.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "catalog"), metadata.Options{})
	must(err)
	defer catalog.Close()
	table, err := catalog.EnsureTable(t.Context(), metadata.DefaultTenant, "t")
	must(err)
	must(catalog.Define(t.Context(), table.ID, spec.Definition{Columns: types.Schema{{Name: "k", Type: types.String}}, Key: []string{"k"}}))
	tables := New(&staging.Site{Catalog: catalog, Deletions: new(deletion.Files)})
	_, err = tables.Restore(t.Context(), table.Tenant, table.Name, catalog.Now(), nil)
	if _, kept := tables.byID.Load(table.ID); kept || !strings.Contains(fmt.Sprint(err), "had no rows") { // which is found last
		t.Errorf("the restore gave %v, and kept the table's indexes: %v", err, kept)
	}
}
