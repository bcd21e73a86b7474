// Package deepstore keeps segment files in a local folder or an object store.
//
// An object appears whole or not at all, and is durable once Put returns. Callers never write one key twice.
// Keys are relative paths with forward slashes. Only the driver for local folders is linked in here:
// a program that wants s3://, gs:// or azblob:// imports that driver of gocloud.dev/blob.
package deepstore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"
	"unicode"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/gcerrors"

	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
)

// Store is deep storage. It is safe for concurrent use.
type Store struct {
	bucket *blob.Bucket
	dir    string // absolute; empty unless the store is a local folder
	fs     durable.FS
}

// Open opens a folder, which it creates if need be, or a URL such as file:///data or s3://bucket?prefix=ogham/.
func Open(ctx context.Context, location string) (*Store, error) {
	return OpenOn(ctx, durable.OS, location)
}

// OpenOn is Open with the file system through which a local folder is changed.
func OpenOn(ctx context.Context, fs durable.FS, location string) (*Store, error) {
	if location == "" {
		return nil, errs.Invalid("deep storage needs a folder or a URL")
	}
	if !strings.Contains(location, "://") {
		return openFolder(fs, location)
	}
	address, err := url.Parse(location)
	if err != nil {
		return nil, errs.Invalid("deep storage is not a valid URL: %w", errors.Unwrap(err))
	}
	if address.Scheme == fileblob.Scheme {
		if address.Host != "" || address.Path == "" || address.RawQuery != "" || address.Fragment != "" {
			return nil, errs.Invalid("deep storage %s must have the form file:///absolute/path, with no options", address.Redacted())
		}
		return openFolder(fs, address.Path)
	}
	if mux := blob.DefaultURLMux(); !mux.ValidBucketScheme(address.Scheme) {
		return nil, errs.New(errs.Unsupported, "deep storage cannot use %s://; it takes a folder, or a URL of the kinds %v", address.Scheme, mux.BucketSchemes())
	}
	// Segments have checksums of their own, and the SDK would print a line for each object that lacks one of S3's.
	if options := address.Query(); address.Scheme == "s3" && !options.Has("response_checksum_validation") {
		options.Set("response_checksum_validation", "when_required")
		address.RawQuery = options.Encode()
	}
	bucket, err := blob.OpenBucket(ctx, address.String())
	if err != nil {
		return nil, errs.Invalid("open deep storage: %w", err)
	}
	return &Store{bucket: bucket}, nil
}

// Close releases the store.
func (s *Store) Close() error { return s.bucket.Close() }

// Put stores what write produces under key, and returns its size. If write fails, nothing is stored and its
// error is returned. The writer is buffered.
func (s *Store) Put(ctx context.Context, key string, write func(io.Writer) error) (sizeBytes int64, err error) {
	if err := checkKey(key); err != nil {
		return 0, err
	}
	if path, local := s.LocalPath(key); local {
		return s.putFile(ctx, key, path, write)
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	// Without a content type, the first bytes are held back to guess one from.
	writer, err := s.bucket.NewWriter(ctx, key, &blob.WriterOptions{ContentType: "application/octet-stream"})
	if err != nil {
		return 0, storeError("write", key, err)
	}
	if sizeBytes, err = durable.WriteBuffered(objectWriter{writer, key}, write); err != nil {
		abandon() // closing publishes what was written, unless the context has ended
		_ = writer.Close()
		return 0, err
	}
	return sizeBytes, storeError("write", key, writer.Close())
}

// objectWriter marks the store's failures, which reach the caller mixed with its own.
type objectWriter struct {
	to  io.Writer
	key string
}

func (w objectWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	return n, storeError("write", w.key, err)
}

// LocalPath says where key's file is, or would be, when the store is a local folder. It must only be read.
func (s *Store) LocalPath(key string) (path string, ok bool) {
	if s.dir == "" || checkKey(key) != nil {
		return "", false
	}
	return filepath.Join(s.dir, filepath.FromSlash(key)), true
}

// Download copies an object to a local file, whole or not at all, and returns its size.
// A missing object gives errs.NotFound.
func (s *Store) Download(ctx context.Context, key, path string) (sizeBytes int64, err error) {
	if err := checkKey(key); err != nil {
		return 0, err
	}
	if err := durable.MkdirAll(durable.OS, filepath.Dir(path)); err != nil {
		return 0, err
	}
	return durable.WriteFile(durable.OS, path, func(w io.Writer) error { return s.Read(ctx, key, w) })
}

// Read copies an object to w. A missing object gives errs.NotFound.
func (s *Store) Read(ctx context.Context, key string, w io.Writer) error {
	if err := checkKey(key); err != nil {
		return err
	}
	return storeError("download", key, s.bucket.Download(ctx, key, w, nil))
}

// ReadRange returns some bytes of an object, or fewer if it ends first.
func (s *Store) ReadRange(ctx context.Context, key string, offset, sizeBytes int64) ([]byte, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	reader, err := s.bucket.NewRangeReader(ctx, key, offset, sizeBytes, nil)
	if err != nil {
		return nil, storeError("read", key, err)
	}
	defer reader.Close()
	data, err := io.ReadAll(reader)
	return data, storeError("read", key, err)
}

// Delete removes an object for good. One that is already gone is no error.
func (s *Store) Delete(ctx context.Context, key string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	return s.remove(ctx, key)
}

func (s *Store) remove(ctx context.Context, key string) error {
	if s.dir != "" {
		return storeError("delete", key, s.removeFile(key))
	}
	if err := s.bucket.Delete(ctx, key); gcerrors.Code(err) != gcerrors.NotFound {
		return storeError("delete", key, err)
	}
	return nil
}

// checkKey refuses keys that leave the store, or that a driver would escape or reserves,
// so that an object has the same name in every kind of store.
func checkKey(key string) error {
	switch {
	case !fs.ValidPath(key), key == ".", strings.ContainsFunc(key, unicode.IsControl),
		strings.Contains(key, `\`), strings.Contains(key, "../"), strings.Contains(key, "__0x"),
		strings.HasSuffix(key, durable.TempSuffix), strings.HasSuffix(key, ".attrs"):
		return errs.Invalid("%q cannot be a key in deep storage", key)
	}
	return nil
}

// storeError gives a driver's error its kind. Nil stays nil.
func storeError(action, object string, err error) error {
	if err == nil {
		return nil
	}
	kind := errs.KindOf(err)
	if gcerrors.Code(err) == gcerrors.NotFound {
		kind = errs.NotFound
	} else if kind == errs.Internal {
		kind = errs.Unavailable
	}
	return errs.New(kind, "deep storage: %s %s: %w", action, object, err)
}
