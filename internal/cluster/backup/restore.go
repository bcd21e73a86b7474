package backup

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

const maxManifestBytes = 1 << 30

// Verify reads a whole archive, and fails unless it is sound.
func Verify(ctx context.Context, r io.Reader) (Manifest, error) {
	manifest, err := read(ctx, r, func(_ string, content io.Reader) error { _, err := io.Copy(io.Discard, content); return err })
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	return manifest, err
}

// Restore makes a data folder of an archive. The folder must hold no data, and holds none after a failure.
func Restore(ctx context.Context, r io.Reader, dataDir string) (Manifest, error) {
	lock, err := durable.LockDir(dataDir)
	if err != nil {
		return Manifest{}, err
	}
	defer lock.Close()
	for _, name := range []string{catalogName, segmentsFolder, "logs"} {
		if _, err := os.Lstat(filepath.Join(dataDir, name)); !errors.Is(err, fs.ErrNotExist) {
			return Manifest{}, errs.New(errs.Conflict, "%s already holds a server's data: restore into a new folder", dataDir)
		}
	}
	staging := filepath.Join(dataDir, "restoring")
	if err := os.RemoveAll(staging); err != nil {
		return Manifest{}, err
	}
	defer os.RemoveAll(staging)
	manifest, err := unpack(ctx, r, staging)
	for _, name := range []string{segmentsFolder, catalogName} { // a folder counts as a server's once it has the catalog
		if err == nil {
			err = errors.Join(os.Rename(filepath.Join(staging, name), filepath.Join(dataDir, name)), durable.OS.SyncDir(dataDir))
		}
	}
	return manifest, err
}

func unpack(ctx context.Context, r io.Reader, dir string) (Manifest, error) {
	made := filepath.Join(dir, segmentsFolder)
	if err := durable.MkdirAll(durable.OS, made); err != nil {
		return Manifest{}, err
	}
	manifest, err := read(ctx, r, func(name string, content io.Reader) error {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if folder := filepath.Dir(path); folder != made {
			if err := durable.MkdirAll(durable.OS, folder); err != nil {
				return err
			}
			made = folder
		}
		_, err := durable.WriteFile(durable.OS, path, func(w io.Writer) error { _, err := io.Copy(w, content); return err })
		return err
	})
	if err != nil {
		return manifest, err
	}
	catalog, err := metadata.OpenSQLite(ctx, filepath.Join(dir, catalogName), metadata.Options{})
	if err != nil {
		return manifest, err
	}
	return manifest, catalog.Close()
}

// read visits each entry but the manifest, and then checks them against it.
func read(ctx context.Context, r io.Reader, visit func(name string, content io.Reader) error) (manifest Manifest, err error) {
	entries, sums := tar.NewReader(r), map[string]string{}
	for ctx.Err() == nil {
		header, err := entries.Next()
		switch {
		case len(sums) == 0 && (errors.Is(err, tar.ErrHeader) || err == nil && header.Name != catalogName):
			return manifest, errs.Invalid("this is not a backup of Ogham's; if it has been compressed, unpack it first")
		case err != nil:
			return manifest, unreadable(err)
		case header.Name == manifestName:
			return checkManifest(io.LimitReader(entries, maxManifestBytes), sums)
		case !fs.ValidPath(header.Name) || len(sums) > 0 && !strings.HasPrefix(header.Name, segmentsFolder):
			return manifest, errs.New(errs.Corrupt, "the backup has an entry that this release does not know, %q", header.Name)
		}
		hash := sha256.New()
		if err := visit(header.Name, io.TeeReader(entries, hash)); err != nil {
			return manifest, unreadable(err)
		}
		sums[header.Name] = hex.EncodeToString(hash.Sum(nil))
	}
	return manifest, context.Cause(ctx)
}

func checkManifest(r io.Reader, sums map[string]string) (manifest Manifest, err error) {
	switch err := json.NewDecoder(r).Decode(&manifest); {
	case manifest.Version > formatVersion:
		return manifest, errs.New(errs.Unsupported, "the backup's format is version %d, and this release reads up to version %d; use a newer release",
			manifest.Version, formatVersion)
	case err != nil:
		return manifest, errs.New(errs.Corrupt, "the backup's manifest is cut short or damaged: %v", err)
	case !maps.Equal(sums, manifest.SHA256):
		return manifest, errs.New(errs.Corrupt, "the backup is damaged: its files do not match their checksums")
	}
	return manifest, nil
}

func unreadable(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, tar.ErrHeader) {
		return errs.New(errs.Corrupt, "the backup is cut short or damaged")
	}
	return err
}
