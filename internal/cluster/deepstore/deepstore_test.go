package deepstore

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "gocloud.dev/blob/memblob"
	_ "gocloud.dev/blob/s3blob"

	"github.com/ogham-db/ogham/internal/errs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func text(contents string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, contents)
		return err
	}
}

func keys(t *testing.T, store *Store, prefix string) string {
	var found []string
	for object, err := range store.List(t.Context(), prefix) {
		if err != nil || object.SizeBytes == 0 || object.Modified.IsZero() {
			t.Fatalf("listed %+v: %v", object, err)
		}
		found = append(found, object.Key)
	}
	slices.Sort(found)
	return strings.Join(found, " ")
}

func eachStore(t *testing.T, test func(*testing.T, *Store)) {
	for name, location := range map[string]string{
		"folder": filepath.Join(t.TempDir(), "new folder"), "file": "file://" + t.TempDir(), "bucket": "mem://",
		"s3": os.Getenv("OGHAM_TEST_S3"),
	} {
		t.Run(name, func(t *testing.T) {
			if location == "" {
				t.Skip("OGHAM_TEST_S3 names no bucket")
			} else if name == "s3" {
				location += "&prefix=test-" + rand.Text() + "/"
			}
			store := must(Open(t.Context(), location))
			defer store.Close()
			test(t, store)
		})
	}
}

func TestLifeOfAnObject(t *testing.T) {
	eachStore(t, func(t *testing.T, store *Store) {
		ctx := t.Context()
		for _, key := range []string{"t/a/1", "t/ab/é 2", "u"} {
			if size := must(store.Put(ctx, key, text(key))); size != int64(len(key)) {
				t.Errorf("%s has size %d", key, size)
			}
			copied := filepath.Join(t.TempDir(), "cache", "copy")
			if size := must(store.Download(ctx, key, copied)); size != int64(len(key)) || string(must(os.ReadFile(copied))) != key {
				t.Errorf("%s came back changed", key)
			}
			if path, local := store.LocalPath(key); local != (store.dir != "") || local && string(must(os.ReadFile(path))) != key {
				t.Errorf("%s is not at %q", key, path)
			}
		}
		for prefix, want := range map[string]string{"": "t/a/1 t/ab/é 2 u", "t/a": "t/a/1 t/ab/é 2", "t/a/": "t/a/1", "v/": ""} {
			if got := keys(t, store, prefix); got != want {
				t.Errorf("under %q: got %q, want %q", prefix, got, want)
			}
		}
		if err := errors.Join(store.Delete(ctx, "u"), store.Delete(ctx, "u")); err != nil {
			t.Error(err)
		}
		cache := t.TempDir()
		if _, err := store.Download(ctx, "u", filepath.Join(cache, "u")); errs.KindOf(err) != errs.NotFound || len(must(os.ReadDir(cache))) > 0 {
			t.Errorf("downloading a deleted object gave %v, or left a file", err)
		}
	})
}

func TestPartialObjectsNeverAppear(t *testing.T) {
	eachStore(t, func(t *testing.T, store *Store) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		fault := errors.New("fault")
		for _, ending := range []error{fault, context.Canceled} {
			_, err := store.Put(ctx, "key", func(w io.Writer) error {
				must(w.Write(make([]byte, 1<<20)))
				if got := keys(t, store, ""); got != "" {
					t.Errorf("%q is listed while it is written", got)
				}
				if errors.Is(ending, fault) {
					return fault
				}
				cancel()
				return nil
			})
			if got := keys(t, store, ""); !errors.Is(err, ending) || got != "" {
				t.Errorf("after %v: got %v, and the keys %q", ending, err, got)
			}
		}
		if store.dir != "" && len(must(os.ReadDir(store.dir))) > 0 {
			t.Error("a temporary file is left")
		}
	})
}

func TestDeleteUnfinishedSparesRecentAndFinishedFiles(t *testing.T) {
	dir := t.TempDir()
	store := must(Open(t.Context(), dir))
	defer store.Close()
	for name, age := range map[string]time.Duration{"done": 2 * time.Hour, "old.1.tmp": 2 * time.Hour, "recent.1.tmp": 0} {
		path, modified := filepath.Join(dir, name), time.Now().Add(-age)
		if err := errors.Join(os.WriteFile(path, []byte("x"), 0o600), os.Chtimes(path, modified, modified)); err != nil {
			t.Fatal(err)
		}
	}
	err := store.DeleteUnfinished(t.Context(), time.Now().Add(-time.Hour))
	if left := must(os.ReadDir(dir)); err != nil || len(left) != 2 || left[0].Name() != "done" || left[1].Name() != "recent.1.tmp" {
		t.Errorf("left %v: %v", left, err)
	}
}

func TestBadNamesAreRefused(t *testing.T) {
	store := must(Open(t.Context(), t.TempDir()))
	defer store.Close()
	for _, key := range []string{"", ".", "../x", "/x", "a//b", "a/", "a\nb", "a../b", "a.tmp", "a.attrs"} {
		_, local := store.LocalPath(key)
		if _, err := store.Put(t.Context(), key, text("x")); errs.KindOf(err) != errs.BadRequest || local {
			t.Errorf("the key %q gave %v", key, err)
		}
	}
	for location, want := range map[string]errs.Kind{"": errs.BadRequest, "file://relative/path": errs.BadRequest, "nosuch://x": errs.Unsupported} {
		if _, err := Open(t.Context(), location); errs.KindOf(err) != want {
			t.Errorf("the location %q gave %v", location, err)
		}
	}
}
