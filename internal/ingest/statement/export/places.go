package export

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
)

// Places is where exports may go.
type Places struct {
	Folder string
	// Buckets lists URLs such as s3://bucket/prefix?region=eu-west-1, with the options of gocloud.dev/blob.
	Buckets []string
}

// Place is an allowed destination.
type Place struct {
	uri  string // ends in a slash
	open func(context.Context) (folder, error)
}

// folder is a destination that was empty when it was opened.
type folder interface {
	io.Closer
	// create fails, at the latest on closing, if the file exists.
	create(ctx context.Context, name string) (io.WriteCloser, error)
	remove(ctx context.Context, name string) error
}

// Find checks a statement's destination, LOCAL or S3.
func (p Places) Find(kind string, arguments map[string]any) (Place, error) {
	text := func(name string) string {
		value, _ := arguments[name].(string)
		return value
	}
	if kind == "S3" {
		return p.findBucket(text("bucket"), text("prefix"))
	}
	return p.findFolder(text("exportPath"))
}

func (p Places) findFolder(given string) (Place, error) {
	if p.Folder == "" {
		return Place{}, errs.Invalid("this server exports no local files; start it with --export-dir")
	}
	base, err := filepath.Abs(p.Folder)
	inside := given
	if err == nil && filepath.IsAbs(given) {
		inside, err = filepath.Rel(base, given)
	}
	if err != nil || !filepath.IsLocal(inside) {
		return Place{}, errs.Invalid("exportPath must name a folder inside the server's export folder, %s, but is [%s]", base, given)
	}
	place := Place{uri: "file:" + filepath.ToSlash(filepath.Join(base, inside)) + "/"}
	place.open = func(context.Context) (folder, error) {
		f, err := openFolder(base, inside)
		if err != nil {
			return nil, errs.Invalid("cannot export to %s: %w", place.uri, err)
		}
		return f, nil
	}
	return place, nil
}

var errNotEmpty = errors.New("it is not empty, and an export never overwrites")

// localFolder stays inside the export folder, whatever links that has.
type localFolder struct{ *os.Root }

func openFolder(base, inside string) (folder, error) {
	if err := os.MkdirAll(base, durable.DirMode); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(base)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := root.MkdirAll(inside, durable.DirMode); err != nil {
		return nil, err
	}
	if entries, err := fs.ReadDir(root.FS(), filepath.ToSlash(filepath.Clean(inside))); err != nil || len(entries) > 0 {
		return nil, cmp.Or(err, errNotEmpty)
	}
	own, err := root.OpenRoot(inside)
	return localFolder{own}, err
}

func (f localFolder) create(_ context.Context, name string) (io.WriteCloser, error) {
	if err := f.MkdirAll(path.Dir(name), durable.DirMode); err != nil {
		return nil, err
	}
	file, err := f.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	return syncedFile{file}, err
}

func (f localFolder) remove(_ context.Context, name string) error { return f.Remove(name) }

type syncedFile struct{ *os.File }

func (f syncedFile) Close() error { return errors.Join(f.Sync(), f.File.Close()) }

func (p Places) findBucket(bucket, prefix string) (Place, error) {
	if prefix = strings.Trim(prefix, "/"); bucket == "" || !fs.ValidPath(prefix) || prefix == "." {
		return Place{}, errs.Invalid("an export to S3 needs a bucket and a prefix, as in s3(bucket => 'b', prefix => 'exports/today')")
	}
	place := Place{uri: "s3://" + bucket + "/" + prefix + "/"}
	for _, text := range p.Buckets {
		allowed, err := url.Parse(text)
		if err != nil || allowed.Host != bucket || !strings.HasPrefix("/"+prefix+"/", strings.TrimSuffix(allowed.Path, "/")+"/") {
			continue
		}
		allowed.Path = ""
		place.open = func(ctx context.Context) (folder, error) {
			f, err := openBucket(ctx, allowed.String(), prefix+"/")
			if err != nil {
				return nil, errs.Invalid("cannot export to %s: %w", place.uri, err)
			}
			return f, nil
		}
		return place, nil
	}
	return Place{}, errs.Invalid("this server may not export to %s; allow it with --export-bucket", place.uri)
}

type bucketFolder struct{ *blob.Bucket }

func openBucket(ctx context.Context, location, prefix string) (folder, error) {
	bucket, err := blob.OpenBucket(ctx, location)
	if err != nil {
		return nil, err
	}
	bucket = blob.PrefixedBucket(bucket, prefix)
	if _, err := bucket.List(nil).Next(ctx); !errors.Is(err, io.EOF) {
		return nil, errors.Join(cmp.Or(err, errNotEmpty), bucket.Close())
	}
	return bucketFolder{bucket}, nil
}

func (f bucketFolder) create(ctx context.Context, name string) (io.WriteCloser, error) {
	return f.NewWriter(ctx, name, &blob.WriterOptions{IfNotExist: true, ContentType: "application/octet-stream"})
}

func (f bucketFolder) remove(ctx context.Context, name string) error {
	// Only a file of rows has a name that is this export's alone.
	if strings.HasPrefix(name, manifestFolder) {
		return nil
	}
	if err := f.Delete(ctx, name); gcerrors.Code(err) != gcerrors.NotFound {
		return err
	}
	return nil
}
