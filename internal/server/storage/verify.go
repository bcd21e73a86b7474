package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/pushlog"
	"github.com/ogham-db/ogham/internal/cluster/verify"
	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/join"
	"github.com/ogham-db/ogham/internal/role/historical"
	"github.com/ogham-db/ogham/metadata"
)

// VerifyFolder checks the data folder of a stopped server, with the deep storage that it was given, if any.
// It leaves the folder as it is, even if an earlier release wrote it.
func VerifyFolder(ctx context.Context, dataDir, deepStorage string, send func(verify.Update) error) error {
	config, run := Config{DataDir: dataDir, DeepStorage: deepStorage}, &verify.Run{Send: send}
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dataDir, name))
		return err == nil
	}
	if !slices.ContainsFunc([]string{CatalogFile, segmentsFolder, CacheFolder}, has) {
		return errs.Invalid("%s is not the data folder of a server", dataDir)
	}
	lock, err := durable.LockDir(dataDir)
	if errs.KindOf(err) == errs.Conflict {
		return errs.New(errs.Conflict, "a server is using %s: to check it while it runs, name no folder", dataDir)
	} else if err != nil {
		return err
	}
	defer lock.Close()
	if err = checkCatalogKept(dataDir); err == nil && has(CatalogFile) { // a server of a cluster has only copies
		err = verifyStopped(ctx, config, run)
	}
	if errs.KindOf(err) == errs.Corrupt {
		err = run.Note(verify.Checked{Findings: []verify.Finding{{Problem: err.Error()}}})
	}
	if err == nil {
		err = historical.VerifyCache(ctx, filepath.Join(dataDir, CacheFolder), run)
	}
	if err != nil {
		return err
	}
	return run.Finish()
}

// verifyStopped opens a copy of the catalog, since opening one brings its format up to date.
func verifyStopped(ctx context.Context, config Config, run *verify.Run) error {
	scratchDir, err := os.MkdirTemp("", "ogham-verify-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratchDir)
	for _, name := range []string{CatalogFile, CatalogFile + "-wal"} {
		if err := copyFile(filepath.Join(config.DataDir, name), filepath.Join(scratchDir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	catalog, err := metadata.OpenSQLite(ctx, filepath.Join(scratchDir, CatalogFile), metadata.Options{})
	if err != nil {
		return errs.New(errs.KindOf(err), "cannot open the catalog in %s: %w", config.DataDir, errors.Unwrap(err))
	}
	defer catalog.Close()
	store, err := deepstore.Open(ctx, config.deepStorage())
	if err != nil {
		return err
	}
	defer store.Close()
	shared := verify.Storage{Catalog: catalog, Store: store, ScratchDir: scratchDir, CheckState: join.VerifyFile}
	if err := shared.Check(ctx, run); err != nil {
		return err
	}
	checked, err := verify.Own{Catalog: catalog, PushLogs: pushlog.Inspect(catalog, config.DataDir)}.Check(ctx)
	if err != nil {
		return err
	}
	return run.Note(checked)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	_, err = durable.WriteFile(durable.OS, to, func(w io.Writer) error { _, err := io.Copy(w, source); return err })
	return err
}
