package upgrade

import (
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/cluster/backup"
	"github.com/ogham-db/ogham/internal/server"
	"github.com/ogham-db/ogham/internal/server/storage"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/metadata/postgrestest"
)

// These tests use the latest folder to show that whatever moves or tidies data knows of every feature.

func checkFolder(t *testing.T, dir string, written manifest) {
	if problems := problemsIn(t, dir); problems != nil {
		t.Fatal(problems)
	}
	s, _, err := start(t, dir, written, metadata.Options{})
	must(t, err)
	s.check(written)
}

func TestABackupCarriesEverything(t *testing.T) {
	dir, written := unpack(t, latest)
	s, _, err := start(t, dir, written, metadata.Options{})
	must(t, err)
	archive := mustGet(mustGet(client.New(s.url, adminToken))(t).Backup(t.Context()))(t)
	defer archive.Close()
	restored := t.TempDir()
	mustGet(backup.Restore(t.Context(), archive, restored))(t)
	checkFolder(t, restored, written)
}

func TestAMigrationCarriesEverything(t *testing.T) {
	url := postgrestest.New(t)
	dir, written := unpack(t, latest)
	moved := t.TempDir()
	mustGet(storage.Migration{DataDir: dir, CatalogURL: url, DeepStorage: filepath.Join(moved, "segments"), Log: slog.New(slog.DiscardHandler)}.Run(t.Context(), server.PublishPushes))(t)
	catalog := mustGet(metadata.OpenPostgres(t.Context(), url, metadata.Options{}))(t)
	defer catalog.Close()
	mustGet(catalog.Export(t.Context(), filepath.Join(moved, "catalog.db")))(t)
	checkFolder(t, moved, written)
}

func TestASweepSparesAllThatIsInUse(t *testing.T) {
	dir, _ := unpack(t, latest)
	later := func() time.Time { return time.Now().Add(2 * metadata.RejectRetention) }
	catalog := mustGet(metadata.OpenSQLite(t.Context(), filepath.Join(dir, "catalog.db"), metadata.Options{Now: later}))(t)
	mustGet(catalog.Expire(t.Context(), mustGet(catalog.Lead(t.Context(), "coordinator"))(t)))(t)
	for table := range catalog.Snapshot().AllTables() {
		wanted := mustGet(catalog.FileKeys(t.Context(), table))(t)
		for _, path := range mustGet(fs.Glob(os.DirFS(filepath.Join(dir, "segments")), table.Folder()+"*.*"))(t) {
			if !wanted[path] {
				must(t, os.Remove(filepath.Join(dir, "segments", path)))
			}
		}
	}
	must(t, catalog.Close())
	if problems := problemsIn(t, dir); problems != nil {
		t.Error(problems)
	}
}
