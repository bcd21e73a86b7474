package source

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/external"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

// Store is a kind of object store.
type Store struct {
	Scheme string // as gocloud.dev/blob has it
	// Open returns a bucket that holds nothing that needs closing.
	Open func(context.Context, spec.Location, spec.Connection) (*blob.Bucket, error)
}

// Stores holds the kinds by their type of inputSource. Their drivers are large, so only programs add them,
// by importing package cloud.
var Stores = map[string]Store{}

func listObjects(ctx context.Context, kind string, given spec.Objects) ([]Input, error) {
	store, known := Stores[kind]
	if !known {
		return nil, errs.New(errs.Unsupported, "this program cannot read an inputSource of type [%s]", kind)
	}
	// In Druid's globs ** crosses folders wherever it stands, as in **.json.
	glob := looseStars.ReplaceAllString(given.Glob, "{*,*/**/*}$1")
	var inputs []Input
	buckets, seen := map[spec.Location]*blob.Bucket{}, map[spec.Location]bool{}
	for _, location := range given.Locations {
		where, name := spec.Location{Account: location.Account, Bucket: location.Bucket}, store.Scheme+"://"+location.Bucket+"/"
		if buckets[where] == nil {
			var err error
			if buckets[where], err = store.Open(ctx, where, given.Connection); err != nil {
				return nil, errs.Invalid("cannot open %s: %w", name, err)
			}
		}
		bucket := buckets[where]
		err := eachObject(ctx, bucket, location.Key, given.ArePrefix, func(o blob.ListObject) error {
			if where.Key = o.Key; seen[where] || glob != "" && !doublestar.MatchUnvalidated(glob, o.Key) {
				return nil
			}
			if len(inputs) == maxFiles {
				return errs.New(errs.ResourceLimit, "more than %d objects match: load them in several tasks", maxFiles)
			}
			seen[where] = true
			ranges := &objectRanges{ctx: ctx, bucket: bucket, key: o.Key, sizeBytes: o.Size}
			inputs = append(inputs, Input{Name: name + o.Key, SizeBytes: o.Size, Modified: o.ModTime, ranges: ranges, Open: func() (io.ReadCloser, error) {
				return &resumingReader{ctx: ctx, openAt: objectOpener(bucket, o.Key)}, nil
			}})
			return external.CheckObject(store.Scheme, location.Bucket, o.Key)
		})
		if err != nil {
			return nil, errs.New(errs.KindOf(err), "%s%s: %w", name, location.Key, err)
		}
	}
	if len(inputs) == 0 {
		return nil, errs.Invalid("no object matches the inputSource's locations and its objectGlob, which is compared with the whole key, as in **.json")
	}
	return inputs, nil
}

var looseStars = regexp.MustCompile(`\*\*([^/*])`)

// eachObject visits one object, or those under a prefix. The latter leaves out empty ones, such as markers of folders.
func eachObject(ctx context.Context, bucket *blob.Bucket, key string, isPrefix bool, visit func(blob.ListObject) error) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	stalled := time.AfterFunc(stallTimeout, abandon)
	defer stalled.Stop()
	if !isPrefix {
		attributes, err := bucket.Attributes(ctx, key)
		if err != nil {
			return storeError(err)
		}
		return visit(blob.ListObject{Key: key, Size: attributes.Size, ModTime: attributes.ModTime})
	}
	for objects := bucket.List(&blob.ListOptions{Prefix: key}); ; stalled.Reset(stallTimeout) {
		object, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return storeError(err)
		}
		if object.Size > 0 && !strings.HasSuffix(object.Key, "/") {
			if err := visit(blob.ListObject{Key: object.Key, Size: object.Size, ModTime: object.ModTime}); err != nil {
				return err
			}
		}
	}
}

func objectOpener(bucket *blob.Bucket, key string) func(context.Context, int64) (io.ReadCloser, error) {
	var modified time.Time
	var sizeBytes int64
	return func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		if offset > 0 && offset == sizeBytes {
			return io.NopCloser(strings.NewReader("")), nil
		}
		// An object stored with a Content-Encoding can arrive decoded. It then has no size, and ranges are ignored.
		from := offset
		if sizeBytes <= 0 {
			from = 0
		}
		r, err := openRange(ctx, bucket, key, from, -1)
		switch {
		case err != nil:
			return nil, err
		case offset == 0:
			modified, sizeBytes = r.ModTime(), r.Size()
		case !r.ModTime().Equal(modified) || r.Size() != sizeBytes:
			r.Close()
			return nil, errChanged
		}
		if _, err := io.CopyN(io.Discard, r, offset-from); err != nil {
			r.Close()
			return nil, err
		}
		return r, nil
	}
}

// openRange needs a context that ends once the reader is closed.
func openRange(ctx context.Context, bucket *blob.Bucket, key string, offset, sizeBytes int64) (*blob.Reader, error) {
	ctx, abandon := context.WithCancel(ctx)
	defer time.AfterFunc(stallTimeout, abandon).Stop()
	r, err := bucket.NewRangeReader(ctx, key, offset, sizeBytes, nil)
	if err != nil {
		return nil, storeError(err)
	}
	return r, nil
}

func storeError(err error) error {
	if refusal, ok := errors.AsType[*errs.Error](err); ok {
		return refusal
	}
	switch gcerrors.Code(err) {
	case gcerrors.NotFound:
		return errs.Invalid("there is no such object or bucket")
	case gcerrors.PermissionDenied, gcerrors.InvalidArgument:
		return errs.Invalid("%v", external.WithoutURL(err))
	}
	return errs.New(errs.Unavailable, "%w", external.WithoutURL(err))
}
