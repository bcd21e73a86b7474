package storage

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

const parallelCopies = 8

// Migration copies a stopped single process's data into a cluster that has none and is not running.
type Migration struct {
	DataDir     string
	FromStorage string // the process's deep storage, if it was given one
	CatalogURL  string
	DeepStorage string
	Log         *slog.Logger

	// Tests replace these, for the source and the cluster alike.
	FS      durable.FS
	Catalog metadata.Options
}

// Migrated counts what was copied.
type Migrated struct {
	Tables, Files int
	SizeBytes     int64
}

// Run copies the files first and the catalog last, in one transaction, so after a failure it can be run again.
// The source stays usable. Before that, publish must turn what a crash left in its push logs into segments.
func (m Migration) Run(ctx context.Context, publish func(context.Context, *Storage, *slog.Logger) error) (_ Migrated, err error) {
	if _, err := os.Stat(filepath.Join(m.DataDir, CatalogFile)); err != nil {
		return Migrated{}, errs.Invalid("%s is not the data folder of a server: %v", m.DataDir, err)
	}
	disk, log := cmp.Or[durable.FS](m.FS, durable.OS), cmp.Or(m.Log, slog.Default())
	source, err := Open(ctx, Config{DataDir: m.DataDir, DeepStorage: m.FromStorage, Log: log, FS: disk, Catalog: m.Catalog})
	if err != nil {
		return Migrated{}, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	catalog, err := metadata.OpenPostgres(ctx, m.CatalogURL, m.Catalog)
	if err != nil {
		return Migrated{}, err
	}
	defer catalog.Close()
	if err := catalog.CheckUnused(ctx); err != nil {
		return Migrated{}, err
	}
	store, err := deepstore.OpenOn(ctx, disk, m.DeepStorage)
	if err != nil {
		return Migrated{}, err
	}
	defer store.Close()
	if _, err := pair(ctx, catalog, store); err != nil {
		return Migrated{}, err
	}
	if err := publish(ctx, source, log); err != nil {
		return Migrated{}, err
	}
	copied, err := source.copyFiles(ctx, store)
	if err != nil {
		return Migrated{}, err
	}
	return copied, catalog.CopyFrom(ctx, source.Catalog)
}

// copyFiles copies all that the tables' folders hold, which includes removed segments that can still be restored.
func (s *Storage) copyFiles(ctx context.Context, to *deepstore.Store) (copied Migrated, err error) {
	copying, ctx := errgroup.WithContext(ctx)
	copying.SetLimit(parallelCopies)
	for table := range s.Catalog.Snapshot().AllTables() {
		copied.Tables++
		missing, err := s.Catalog.FileKeys(ctx, table)
		if err != nil {
			return Migrated{}, errors.Join(copying.Wait(), err)
		}
		for object, err := range s.Store.List(ctx, table.Folder()) {
			if err != nil {
				return Migrated{}, errors.Join(copying.Wait(), err)
			}
			delete(missing, object.Key)
			copied.Files, copied.SizeBytes = copied.Files+1, copied.SizeBytes+object.SizeBytes
			copying.Go(func() error {
				_, err := to.Put(ctx, object.Key, func(w io.Writer) error { return s.Store.Read(ctx, object.Key, w) })
				return err
			})
		}
		if len(missing) > 0 {
			return Migrated{}, errors.Join(copying.Wait(), errs.New(errs.NotFound,
				"the server's deep storage lacks %d files of the table [%s]; if it was given one, name it in --from-storage", len(missing), table.Name))
		}
	}
	return copied, copying.Wait()
}
