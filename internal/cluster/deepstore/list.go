package deepstore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"strings"
	"time"

	"gocloud.dev/blob"

	"github.com/ogham-db/ogham/internal/durable"
)

// Object describes a stored file.
type Object struct {
	Key       string
	SizeBytes int64
	Modified  time.Time
}

// List yields the objects whose keys start with prefix, in no set order. An error ends the sequence.
// Objects may be put and deleted meanwhile.
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		var err error
		if visit := func(object Object) bool { return unfinished(object) || yield(object, nil) }; s.dir == "" {
			err = s.walkBucket(ctx, prefix, visit)
		} else {
			err = s.walkFolder(ctx, prefix, "", visit)
		}
		if err != nil {
			yield(Object{}, storeError("list", prefix+"*", err))
		}
	}
}

// DeleteUnfinished removes what crashed writers left in a local folder, if it was last written before the given time.
func (s *Store) DeleteUnfinished(ctx context.Context, before time.Time) error {
	if s.dir == "" {
		return nil // an object store does not list unfinished uploads
	}
	var removeErr error
	err := s.walkFolder(ctx, "", durable.TempSuffix, func(object Object) bool {
		if object.Modified.Before(before) {
			removeErr = s.remove(ctx, object.Key)
		}
		return removeErr == nil
	})
	return errors.Join(removeErr, storeError("list", s.dir, err))
}

func unfinished(object Object) bool { return strings.HasSuffix(object.Key, durable.TempSuffix) }

func (s *Store) walkBucket(ctx context.Context, prefix string, visit func(Object) bool) error {
	objects := s.bucket.List(&blob.ListOptions{Prefix: prefix})
	for {
		object, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || !visit(Object{Key: object.Key, SizeBytes: object.Size, Modified: object.ModTime}) {
			return err
		}
	}
}

// walkFolder stands in for fileblob's listing, which starts its walk again for every page,
// hides unreadable folders, and fails when a file is renamed under it.
func (s *Store) walkFolder(ctx context.Context, prefix, suffix string, visit func(Object) bool) error {
	return fs.WalkDir(os.DirFS(s.dir), path.Dir(prefix), func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasPrefix(key, prefix) && strings.HasSuffix(key, suffix) {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil && !visit(Object{Key: key, SizeBytes: info.Size(), Modified: info.ModTime()}) {
				return fs.SkipAll
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return ctx.Err()
	})
}
