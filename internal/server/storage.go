package server

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

const (
	catalogFile    = "catalog.db"
	segmentsFolder = "segments"
	logsFolder     = "logs"
	cacheFolder    = "cache"
	// markerFolder in deep storage has an object for each cluster that uses it, named by the catalog's identity.
	markerFolder  = "_clusters/"
	markerTimeout = 3 * time.Second
)

func (s *Server) openStorage(ctx context.Context) error {
	lock, err := durable.LockDir(s.config.DataDir)
	if err != nil {
		return err
	}
	s.onClose(lock.Close)
	if err := s.openCatalog(ctx); err != nil {
		return err
	}
	s.onClose(s.catalog.Close)
	if s.store, err = deepstore.OpenOn(ctx, s.config.FS, s.config.storage()); err != nil {
		return err
	}
	s.onClose(s.store.Close)
	if s.config.DeepStorage == "" { // nobody else writes there, and a purge must not miss what a crash left half written
		if err := s.store.DeleteUnfinished(ctx, time.Now().Add(time.Hour)); err != nil {
			s.config.Log.Warn("cannot delete unfinished files", "error", err)
		}
	}
	if s.config.clustered() {
		if s.identity, err = pairStorage(ctx, s.catalog, s.store); err != nil {
			return err
		}
	} else if err := s.takeOverPushLogs(); err != nil {
		return err
	}
	if err := os.RemoveAll(s.spillDir); err != nil {
		return err
	}
	return os.Mkdir(s.spillDir, durable.DirMode)
}

func (c *Config) storage() string {
	return cmp.Or(c.DeepStorage, filepath.Join(c.DataDir, segmentsFolder))
}

// checkCatalogKept refuses a folder that has data but no catalog, which would pass for a new and empty one.
func checkCatalogKept(dataDir string) error {
	if info, err := os.Stat(filepath.Join(dataDir, catalogFile)); err == nil && info.Size() > 0 {
		return nil
	}
	for _, folder := range []string{segmentsFolder, logsFolder} {
		if found, _ := fs.Glob(os.DirFS(dataDir), folder+"/*/*"); len(found) > 0 {
			return errs.New(errs.Corrupt, "%s has tables in %s/, but its %s is missing or empty: put that back, restore a backup, or choose a new folder",
				dataDir, folder, catalogFile)
		}
	}
	return nil
}

func (s *Server) openCatalog(ctx context.Context) (err error) {
	path := filepath.Join(s.config.DataDir, catalogFile)
	if !s.config.clustered() {
		if err = checkCatalogKept(s.config.DataDir); err == nil {
			s.catalog, err = metadata.OpenSQLite(ctx, path, s.config.Catalog)
		}
		return err
	}
	if _, err := os.Stat(path); err == nil {
		s.config.Log.Warn("a cluster does not read the catalog in the data folder; \"ogham migrate\" copies it", "path", path)
	}
	s.catalog, err = metadata.OpenPostgres(ctx, s.config.CatalogURL, s.config.Catalog)
	return err
}

// pairStorage returns the cluster's identity, having checked that this is the deep storage that the cluster began
// with. Segments that a server wrote anywhere else would be lost to all the others.
func pairStorage(ctx context.Context, catalog *metadata.Catalog, store *deepstore.Store) (identity string, err error) {
	if identity, err = catalog.Identity(ctx); err != nil {
		return "", err
	}
	if identity == "" {
		if identity, err = beginCluster(ctx, catalog, store); err != nil {
			return "", err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, markerTimeout)
	defer cancel()
	for _, err := range store.List(ctx, markerFolder+identity) {
		if errs.KindOf(err) != errs.NotFound { // a store that is down must not keep a server from restarting
			return identity, nil
		}
	}
	return "", errs.Invalid("this deep storage is not the one that the catalog's segments are in, as it lacks %s%s: "+
		"give every server the same --deep-storage", markerFolder, identity)
}

func beginCluster(ctx context.Context, catalog *metadata.Catalog, store *deepstore.Store) (identity string, err error) {
	proposed := metadata.NewID()
	_, err = store.Put(ctx, markerFolder+proposed, func(w io.Writer) error {
		_, err := io.WriteString(w, "An Ogham cluster keeps its segments here. Its servers do not start without this file.\n")
		return err
	})
	if err == nil {
		identity, err = catalog.SetIdentity(ctx, proposed)
	}
	if err == nil && identity != proposed {
		err = store.Delete(ctx, markerFolder+proposed)
	}
	return identity, err
}
