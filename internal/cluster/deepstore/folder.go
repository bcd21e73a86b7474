package deepstore

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"gocloud.dev/blob/fileblob"

	"github.com/ogham-db/ogham/internal/durable"
)

// openFolder uses fileblob only to read, since it never syncs what it changes.
func openFolder(fs durable.FS, dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = durable.MkdirAll(fs, dir)
	}
	if err != nil {
		return nil, storeError("open", "the folder", err)
	}
	bucket, err := fileblob.OpenBucket(dir, nil)
	if err != nil {
		return nil, storeError("open", dir, err)
	}
	return &Store{bucket: bucket, dir: dir, fs: fs}, nil
}

func (s *Store) putFile(ctx context.Context, key, path string, write func(io.Writer) error) (int64, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, durable.DirMode); err != nil {
		return 0, storeError("write", key, err)
	}
	var callers error
	sizeBytes, err := durable.WriteFile(s.fs, path, func(w io.Writer) error {
		callers = write(objectWriter{w, key})
		return cmp.Or(callers, ctx.Err())
	})
	for err == nil && dir != s.dir { // its folders may be new too
		dir = filepath.Dir(dir)
		err = s.fs.SyncDir(dir)
	}
	return sizeBytes, cmp.Or(callers, storeError("write", key, err))
}

// removeFile syncs the folder, so that no power cut brings purged rows back.
func (s *Store) removeFile(key string) error {
	path := filepath.Join(s.dir, filepath.FromSlash(key))
	err := s.fs.Remove(path)
	if err == nil {
		err = s.fs.SyncDir(filepath.Dir(path))
	}
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}

// SettleDeletions sees to it that what a folder no longer lists stays gone, even where Delete failed halfway.
func (s *Store) SettleDeletions(folder string) error {
	if s.dir == "" {
		return nil
	}
	if err := s.fs.SyncDir(filepath.Join(s.dir, filepath.FromSlash(folder))); !errors.Is(err, os.ErrNotExist) {
		return storeError("delete from", folder, err)
	}
	return nil
}
