// Package backup writes all of an installation's data to one archive, and makes a data folder of such an archive.
//
// An archive is a tar file laid out like a single process's data folder: the catalog as of one moment, and the
// segments that it refers to. Its last entry is a manifest with a checksum of each other, so a cut or damaged
// archive is always told from a sound one.
package backup

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

const (
	formatVersion = 1

	manifestName   = "ogham-backup.json"
	catalogName    = "catalog.db"
	segmentsFolder = "segments/"
)

// Manifest describes an archive.
type Manifest struct {
	Version   int               `json:"version"`
	Taken     time.Time         `json:"taken"`
	Segments  int               `json:"segments"`
	SizeBytes int64             `json:"sizeBytes"` // of the segments and their modification files
	SHA256    map[string]string `json:"sha256"`    // by entry
}

// Write sends an archive of the published rows. Commits may go on meanwhile, and are left out.
func Write(ctx context.Context, w io.Writer, catalog *metadata.Catalog, store *deepstore.Store, scratchDir string) error {
	dir, err := os.MkdirTemp(scratchDir, "backup")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	a := &archive{tar.NewWriter(w), Manifest{Version: formatVersion, Taken: catalog.Now().UTC(), SHA256: map[string]string{}}}
	files, err := catalog.Export(ctx, filepath.Join(dir, catalogName))
	if err != nil {
		return err
	}
	if err := a.addFile(catalogName, dir); err != nil {
		return err
	}
	keys := slices.Sorted(maps.Keys(files))
	// Pipelines' files go first, since they last only for minutes once a later checkpoint has dropped them.
	isState := func(key string) bool { return strings.HasSuffix(key, metadata.StateFileSuffix) }
	keys = append(slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !isState(key) }), slices.DeleteFunc(keys, isState)...)
	for _, key := range keys {
		err := a.add(segmentsFolder+key, files[key], func(w io.Writer) error { return store.Read(ctx, key, w) })
		if err != nil {
			return errs.New(errs.KindOf(err), "cannot back up the segment [%s]: %w", key, err)
		}
		if a.SizeBytes += files[key]; !strings.HasSuffix(key, metadata.DeletionsSuffix) {
			a.Segments++
		}
	}
	manifest, err := json.Marshal(a.Manifest)
	if err != nil {
		return err
	}
	if err := a.add(manifestName, int64(len(manifest)), func(w io.Writer) error { _, err := w.Write(manifest); return err }); err != nil {
		return err
	}
	return a.to.Close()
}

type archive struct {
	to *tar.Writer
	Manifest
}

func (a *archive) add(name string, sizeBytes int64, write func(io.Writer) error) error {
	if err := a.to.WriteHeader(&tar.Header{Name: name, Size: sizeBytes, Mode: int64(durable.FileMode), ModTime: a.Taken}); err != nil {
		return err
	}
	hash := sha256.New()
	if err := write(io.MultiWriter(a.to, hash)); err != nil {
		return err
	}
	a.SHA256[name] = hex.EncodeToString(hash.Sum(nil))
	return a.to.Flush()
}

func (a *archive) addFile(name, dir string) error {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return a.add(name, info.Size(), func(w io.Writer) error { _, err := io.Copy(w, file); return err })
}
