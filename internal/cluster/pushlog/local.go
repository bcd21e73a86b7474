package pushlog

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream/locallog"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// Folder is where a data folder has the logs.
	Folder = "logs"
	// publishedFile is in the data folder of a stopped process that left nothing unpublished in them.
	publishedFile = "PUBLISHED"
)

// Local is the logs of a process outside a cluster.
type Local struct {
	catalog *metadata.Catalog
	disk    durable.FS
	dataDir string
	// beganPublished says that logs which were deleted before the start, as for room, held nothing of value.
	beganPublished bool
}

// Inspect returns the logs of a stopped process, to be verified.
func Inspect(catalog *metadata.Catalog, dataDir string) *Local {
	_, err := os.Stat(filepath.Join(dataDir, publishedFile))
	return &Local{catalog: catalog, dataDir: dataDir, beganPublished: err == nil}
}

// TakeOver returns logs that may be written, until they are handed back.
func TakeOver(catalog *metadata.Catalog, disk durable.FS, dataDir string) (*Local, error) {
	err := disk.Remove(filepath.Join(dataDir, publishedFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l := &Local{catalog: catalog, disk: disk, dataDir: dataDir, beganPublished: err == nil}
	if err := disk.SyncDir(dataDir); err != nil {
		return nil, errors.Join(err, l.HandBack())
	}
	return l, nil
}

// HandBack notes, if it is so, that all is published. No log may be open.
func (l *Local) HandBack() error {
	for table := range l.catalog.Snapshot().AllTables() {
		log, err := l.Verify(context.Background(), table)
		if published, _ := publishedTo(table); err != nil || log.Latest > published {
			return nil
		}
	}
	_, err := durable.WriteFile(l.disk, filepath.Join(l.dataDir, publishedFile), func(w io.Writer) error {
		_, err := io.WriteString(w, "When the server stopped, all pushed events were in segments.\n")
		return err
	})
	return err
}

// Open implements Logs.
func (l *Local) Open(table *metadata.Table) (Log, error) {
	return locallog.Open(l.dir(table), locallog.Options{FS: l.disk, MustExist: l.needed(table.ID)})
}

// Verify implements Logs.
func (l *Local) Verify(ctx context.Context, table *metadata.Table) (locallog.Verified, error) {
	log, err := locallog.Verify(ctx, l.dir(table))
	switch {
	case err != nil:
		return log, err
	case log.Files == 0 && l.needed(table.ID):
		return log, errs.New(errs.Corrupt, "the push log in %s is missing", l.dir(table))
	}
	return log, checkStart(ctx, l.catalog, table, log.Bounds)
}

func (l *Local) dir(table *metadata.Table) string {
	return filepath.Join(l.dataDir, Folder, filepath.FromSlash(table.Folder()))
}

// needed reports whether a table's log, if it is gone, may have taken acknowledged rows with it.
func (l *Local) needed(id metadata.TableID) bool {
	_, begun := publishedTo(l.catalog.Snapshot().TableByID(id))
	return begun && !l.beganPublished
}
