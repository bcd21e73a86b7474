package coordinator

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/leader"
	"github.com/ogham-db/ogham/metadata"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestSweep(t *testing.T) {
	ctx, began := t.Context(), time.Now()
	clock := began
	catalog := must(metadata.OpenSQLite(ctx, filepath.Join(t.TempDir(), "catalog.db"), metadata.Options{Now: func() time.Time { return clock }}))
	defer catalog.Close()
	store := must(deepstore.Open(ctx, t.TempDir()))
	defer store.Close()
	coordinator := New(Config{Seat: leader.Seat{Catalog: catalog, Log: slog.New(slog.DiscardHandler)}, Store: store})
	epoch := must(catalog.Lead(ctx, "coordinator"))

	table := must(catalog.EnsureTable(ctx, metadata.DefaultTenant, "events"))
	files := map[string]metadata.File{
		"used": metadata.NewFile(table), "dropped": metadata.NewFile(table), "orphan": metadata.NewFile(table),
		"foreign": metadata.NewFile(&metadata.Table{Tenant: metadata.DefaultTenant, ID: "unknown"}),
	}
	for _, file := range files {
		must(store.Put(ctx, file.Key, func(io.Writer) error { return nil }))
	}
	must(catalog.Commit(ctx, metadata.Commit{Table: table.ID, Began: began, Add: []metadata.File{files["dropped"]}}))
	must(catalog.Drop(ctx, table.ID))
	must(catalog.Commit(ctx, metadata.Commit{Table: table.ID, Began: began, Add: []metadata.File{files["used"]}}))

	for _, step := range []struct {
		after time.Duration
		want  []string
	}{
		{time.Hour, []string{"dropped", "foreign", "orphan", "used"}},
		{metadata.GracePeriod - time.Hour, []string{"dropped", "foreign", "used"}},
		{metadata.GracePeriod + time.Hour, []string{"foreign", "used"}},
	} {
		clock = began.Add(step.after)
		if err := coordinator.sweep(ctx, epoch); err != nil {
			t.Fatal(err)
		}
		var left []string
		for name, file := range files {
			path, _ := store.LocalPath(file.Key)
			if _, err := os.Stat(path); err == nil {
				left = append(left, name)
			}
		}
		if slices.Sort(left); !slices.Equal(left, step.want) {
			t.Errorf("after %v: got %v, want %v", step.after, left, step.want)
		}
	}
}
