package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/serving"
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
// The source stays usable.
func (m Migration) Run(ctx context.Context) (_ Migrated, err error) {
	if _, err := os.Stat(filepath.Join(m.DataDir, catalogFile)); err != nil {
		return Migrated{}, errs.Invalid("%s is not the data folder of a server: %v", m.DataDir, err)
	}
	config := Config{DataDir: m.DataDir, DeepStorage: m.FromStorage, Listen: "127.0.0.1:0", Log: m.Log, FS: m.FS, Catalog: m.Catalog}
	if err := config.resolve(); err != nil {
		return Migrated{}, err
	}
	source := newServer(config)
	defer func() { err = errors.Join(err, source.Close()) }()
	if err := source.openStorage(ctx); err != nil {
		return Migrated{}, err
	}
	catalog, err := metadata.OpenPostgres(ctx, m.CatalogURL, m.Catalog)
	if err != nil {
		return Migrated{}, err
	}
	defer catalog.Close()
	if err := catalog.CheckUnused(ctx); err != nil {
		return Migrated{}, err
	}
	store, err := deepstore.OpenOn(ctx, config.FS, m.DeepStorage)
	if err != nil {
		return Migrated{}, err
	}
	defer store.Close()
	if _, err := pairStorage(ctx, catalog, store); err != nil {
		return Migrated{}, err
	}
	if err := source.publishPushes(ctx); err != nil {
		return Migrated{}, err
	}
	copied, err := source.copyFiles(ctx, store)
	if err != nil {
		return Migrated{}, err
	}
	return copied, catalog.CopyFrom(ctx, source.catalog)
}

// publishPushes turns what a crash left in the local logs into segments. It runs the roles only for that long.
func (s *Server) publishPushes(ctx context.Context) (err error) {
	roles := newServer(s.config)
	roles.localLogs = s.localLogs
	roles.catalog, roles.store, roles.address, roles.budget = s.catalog, s.store, s.config.Listen, shareMemory(s.config.MemoryBytes)
	defer func() { err = errors.Join(err, roles.Close()) }()
	if err := roles.join(ctx); err != nil {
		return err
	}
	if err := errors.Join(roles.wireHistorical(), roles.wireMiddleManager()); err != nil {
		return err
	}
	workers, err := roles.workers.All()
	if err != nil {
		return err
	}
	for table := range s.catalog.Snapshot().AllTables() {
		if from, pushed := table.Streams[metadata.PushStream]; pushed {
			if err := workers[0].Client.Publish(ctx, serving.Cut{Table: table.ID, Stream: metadata.PushStream, From: from}); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyFiles copies all that the tables' folders hold, which includes removed segments that can still be restored.
func (s *Server) copyFiles(ctx context.Context, to *deepstore.Store) (copied Migrated, err error) {
	copying, ctx := errgroup.WithContext(ctx)
	copying.SetLimit(parallelCopies)
	for table := range s.catalog.Snapshot().AllTables() {
		copied.Tables++
		missing, err := s.catalog.FileKeys(ctx, table)
		if err != nil {
			return Migrated{}, errors.Join(copying.Wait(), err)
		}
		for object, err := range s.store.List(ctx, table.Folder()) {
			if err != nil {
				return Migrated{}, errors.Join(copying.Wait(), err)
			}
			delete(missing, object.Key)
			copied.Files, copied.SizeBytes = copied.Files+1, copied.SizeBytes+object.SizeBytes
			copying.Go(func() error {
				_, err := to.Put(ctx, object.Key, func(w io.Writer) error { return s.store.Read(ctx, object.Key, w) })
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
