// Package storage opens what a process keeps its data in: its folder, the catalog and deep storage. It also verifies
// and migrates those of a process that is stopped.
//
// The data folder is locked by whoever uses it. It holds spill/ (scratch files, emptied at each start), cache/ (copies
// of segments) and any generated admin-token. Outside a cluster it also holds catalog.db, segments/ (deep storage) and
// logs/ (pushed events not yet published).
package storage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/pushlog"
	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// Names in the data folder.
const (
	CatalogFile    = "catalog.db"
	CacheFolder    = "cache"
	segmentsFolder = "segments"
	spillFolder    = "spill"
)

// Config says where the data is.
type Config struct {
	DataDir     string
	CatalogURL  string // of a cluster's PostgreSQL
	DeepStorage string // default in the data folder
	Log         *slog.Logger

	FS      durable.FS
	Catalog metadata.Options
}

func (c Config) deepStorage() string {
	return cmp.Or(c.DeepStorage, filepath.Join(c.DataDir, segmentsFolder))
}

// Storage is a process's, while it is open.
type Storage struct {
	DataDir  string
	Catalog  *metadata.Catalog
	Store    *deepstore.Store
	SpillDir string
	Identity string         // of the cluster, in one
	PushLogs *pushlog.Local // outside one

	closers []func() error // run last to first
}

// Open takes the data folder, and makes what it lacks.
func Open(ctx context.Context, config Config) (*Storage, error) {
	s := &Storage{DataDir: config.DataDir, SpillDir: filepath.Join(config.DataDir, spillFolder)}
	if err := s.open(ctx, config); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close releases the folder.
func (s *Storage) Close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (s *Storage) open(ctx context.Context, config Config) error {
	lock, err := durable.LockDir(config.DataDir)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, lock.Close)
	if s.Catalog, err = openCatalog(ctx, config); err != nil {
		return err
	}
	s.closers = append(s.closers, s.Catalog.Close)
	if s.Store, err = deepstore.OpenOn(ctx, config.FS, config.deepStorage()); err != nil {
		return err
	}
	s.closers = append(s.closers, s.Store.Close)
	if config.DeepStorage == "" { // nobody else writes there, and a purge must not miss what a crash left half written
		if err := s.Store.DeleteUnfinished(ctx, time.Now().Add(time.Hour)); err != nil {
			config.Log.Warn("cannot delete unfinished files", "error", err)
		}
	}
	if config.CatalogURL != "" {
		s.Identity, err = pair(ctx, s.Catalog, s.Store)
	} else if s.PushLogs, err = pushlog.TakeOver(s.Catalog, config.FS, config.DataDir); err == nil {
		s.closers = append(s.closers, s.PushLogs.HandBack)
	}
	if err != nil {
		return err
	}
	if err := os.RemoveAll(s.SpillDir); err != nil {
		return err
	}
	return os.Mkdir(s.SpillDir, durable.DirMode)
}

func openCatalog(ctx context.Context, config Config) (*metadata.Catalog, error) {
	path := filepath.Join(config.DataDir, CatalogFile)
	if config.CatalogURL == "" {
		if err := checkCatalogKept(config.DataDir); err != nil {
			return nil, err
		}
		return metadata.OpenSQLite(ctx, path, config.Catalog)
	}
	if _, err := os.Stat(path); err == nil {
		config.Log.Warn("a cluster does not read the catalog in the data folder; \"ogham migrate\" copies it", "path", path)
	}
	return metadata.OpenPostgres(ctx, config.CatalogURL, config.Catalog)
}

// checkCatalogKept refuses a folder that has data but no catalog, which would pass for a new and empty one.
func checkCatalogKept(dataDir string) error {
	if info, err := os.Stat(filepath.Join(dataDir, CatalogFile)); err == nil && info.Size() > 0 {
		return nil
	}
	for _, folder := range []string{segmentsFolder, pushlog.Folder} {
		if found, _ := fs.Glob(os.DirFS(dataDir), folder+"/*/*"); len(found) > 0 {
			return errs.New(errs.Corrupt, "%s has tables in %s/, but its %s is missing or empty: put that back, restore a backup, or choose a new folder",
				dataDir, folder, CatalogFile)
		}
	}
	return nil
}
