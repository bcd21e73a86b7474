package deepstore

import (
	"context"
	"errors"
	"io"
	"iter"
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

// List yields the objects whose keys start with prefix. An error ends the sequence.
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[Object, error] {
	return s.list(ctx, prefix, false)
}

// DeleteUnfinished removes what crashed writers left in a local folder, if it was last written before the given time.
func (s *Store) DeleteUnfinished(ctx context.Context, before time.Time) error {
	if s.dir == "" {
		return nil // an object store does not list unfinished uploads
	}
	for object, err := range s.list(ctx, "", true) {
		if err == nil && object.Modified.Before(before) {
			err = s.remove(ctx, object.Key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// list yields either the finished objects or the unfinished ones.
func (s *Store) list(ctx context.Context, prefix string, unfinished bool) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		objects := s.bucket.List(&blob.ListOptions{Prefix: prefix})
		for {
			object, err := objects.Next(ctx)
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(Object{}, storeError("list", prefix+"*", err))
				return
			}
			if strings.HasSuffix(object.Key, durable.TempSuffix) == unfinished &&
				!yield(Object{Key: object.Key, SizeBytes: object.Size, Modified: object.ModTime}, nil) {
				return
			}
		}
	}
}
