package verify

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/deletion"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// parallelFiles is small, so that queries keep most of the disk and the processors.
const parallelFiles = 4

// Storage is what all servers share.
type Storage struct {
	Catalog    *metadata.Catalog
	Store      *deepstore.Store
	ScratchDir string // for downloads
	// CheckState checks a local copy of a pipeline's state file.
	CheckState func(path string, file metadata.StateFile) error
}

// TableName names a table for an operator, who sees those of every tenant.
func TableName(table *metadata.Table) string {
	if table.Tenant == metadata.DefaultTenant {
		return table.Name
	}
	return string(table.Tenant) + "/" + table.Name
}

// Check checks the catalog, and deep storage against it. It fails if either cannot be reached.
func (s Storage) Check(ctx context.Context, run *Run) error {
	if err := s.Catalog.Verify(ctx); errs.KindOf(err) == errs.Corrupt {
		return run.Note(Checked{Findings: []Finding{{Problem: err.Error() + "; so deep storage was not checked"}}})
	} else if err != nil {
		return err
	}
	files, err := s.Catalog.StoredFiles(ctx)
	if err != nil {
		return err
	}
	snapshot := s.Catalog.Current(ctx)
	sizes, err := s.list(ctx, snapshot)
	if err != nil {
		return err
	}
	run.update.Unreferenced = len(sizes)
	for _, file := range files {
		run.update.StoredBytes += file.SizeBytes
		if _, listed := sizes[file.Key]; listed {
			run.update.Unreferenced--
		}
	}
	checks, checking := errgroup.WithContext(ctx)
	checks.SetLimit(parallelFiles)
	for _, file := range files {
		checks.Go(func() error {
			problem, err := s.problemOf(checking, file, sizes)
			if err != nil {
				return err
			}
			checked := Checked{Files: 1, SizeBytes: file.SizeBytes}
			if problem != "" {
				checked.Findings = []Finding{{Problem: problem}}
				if table := snapshot.TableByID(file.Table); table != nil {
					checked.Findings[0].Table = TableName(table)
				}
			}
			return run.Note(checked)
		})
	}
	return checks.Wait()
}

// list returns the size of each file in the tables' folders.
func (s Storage) list(ctx context.Context, snapshot *metadata.Snapshot) (map[string]int64, error) {
	sizes := map[string]int64{}
	for table := range snapshot.AllTables() {
		for object, err := range s.Store.List(ctx, table.Folder()) {
			if err != nil {
				return nil, err
			}
			sizes[object.Key] = object.SizeBytes
		}
	}
	return sizes, nil
}

// problemOf returns "" for a file that is sound, or no longer wanted.
func (s Storage) problemOf(ctx context.Context, file *metadata.StoredFile, sizes map[string]int64) (string, error) {
	var fault error
	switch sizeBytes, listed := sizes[file.Key]; {
	case ctx.Err() != nil:
	case listed && sizeBytes != file.SizeBytes:
		fault = wrongSize(sizeBytes, file.SizeBytes)
	case file.Entries != nil:
		fault = s.checkDeletions(ctx, file)
	default:
		fault = s.checkWhole(ctx, file)
	}
	if fault == nil || ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if errs.KindOf(fault) == errs.Unavailable {
		return "", fault
	}
	if wanted, err := s.Catalog.RefersTo(ctx, file.Key); !wanted {
		return "", err
	}
	if !file.Shown {
		return fmt.Sprintf("%s, which is kept only for undoing a change: %v", file.Key, fault), nil
	}
	return fmt.Sprintf("%s: %v", file.Key, fault), nil
}

func (s Storage) checkDeletions(ctx context.Context, file *metadata.StoredFile) error {
	for _, entry := range file.Entries {
		if _, err := deletion.Fetch(ctx, s.Store, &entry); err != nil {
			return err
		}
	}
	return nil
}

func (s Storage) checkWhole(ctx context.Context, file *metadata.StoredFile) error {
	path, local := s.Store.LocalPath(file.Key)
	if !local {
		path = filepath.Join(s.ScratchDir, "verify-"+metadata.NewID())
		defer os.Remove(path)
		if _, err := s.Store.Download(ctx, file.Key, path); errs.KindOf(err) == errs.NotFound {
			return errMissing
		} else if err != nil {
			return errs.New(errs.Unavailable, "cannot fetch %s to check it: %w", file.Key, err)
		}
	}
	if file.State != nil {
		return s.CheckState(path, *file.State)
	}
	rows, err := Segment(path, file.SizeBytes)
	if err == nil && rows != file.Rows {
		return errs.New(errs.Corrupt, "it has %d rows, and the catalog says %d", rows, file.Rows)
	}
	return err
}
