package durable_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/durable/durabletest"
	"github.com/ogham-db/ogham/internal/errs"
)

func TestWriteFileIsWholeOrAbsent(t *testing.T) {
	steps := []durabletest.Op{durabletest.Open, durabletest.Write, durabletest.Sync, durabletest.Rename, durabletest.SyncDir}
	for _, failing := range append(steps, "nothing") {
		t.Run(string(failing), func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "file")
			if err := os.WriteFile(path, []byte("old"), durable.FileMode); err != nil {
				t.Fatal(err)
			}
			var seen []durabletest.Op
			fault := errors.New("fault")
			size, err := durable.WriteFile(durabletest.FS(func(op durabletest.Op, _ string) error {
				if seen = append(seen, op); op == failing {
					return fault
				}
				return nil
			}), path, func(w io.Writer) error {
				_, err := io.WriteString(w, "newer")
				return err
			})
			if failing == "nothing" {
				if err != nil || size != 5 || !slices.Equal(seen, steps) {
					t.Errorf("wrote %d bytes by %v: %v", size, seen, err)
				}
			} else if !errors.Is(err, fault) {
				t.Errorf("got %v, want the fault", err)
			}
			want := "old"
			if slices.Contains(seen, durabletest.SyncDir) {
				want = "newer"
			}
			got, _ := os.ReadFile(path)
			if entries, _ := os.ReadDir(dir); string(got) != want || len(entries) != 1 {
				t.Errorf("the file holds %q, want %q, in a folder of %v", got, want, entries)
			}
		})
	}
}

func TestMkdirAllSyncsEachParent(t *testing.T) {
	root := t.TempDir()
	var synced []string
	err := durable.MkdirAll(durabletest.FS(func(_ durabletest.Op, dir string) error {
		synced = append(synced, dir)
		return nil
	}), filepath.Join(root, "a", "b"))
	if err != nil || !slices.Contains(synced, root) || !slices.Contains(synced, filepath.Join(root, "a")) {
		t.Errorf("synced %v: %v", synced, err)
	}
}

func TestLockDirRefusesASecondServer(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	for range 2 {
		lock, err := durable.LockDir(dir)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := durable.LockDir(dir); errs.KindOf(err) != errs.Conflict || !strings.Contains(err.Error(), dir) {
			t.Errorf("a second lock gave %v", err)
		}
		if err := lock.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
