package batch

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/role/middlemanager/keys"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/internal/rule"
	"github.com/ogham-db/ogham/metadata"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// helper runs shares as if in another process, or dies after doing the work.
type helper struct {
	work.Worker // only for the methods that are not called
	runner      *Runner
	dies        bool
	shares      int
}

func (h *helper) RunShare(ctx context.Context, share work.Share) (made work.Made, err error) {
	h.shares++
	wire := must(json.Marshal(must(h.runner.RunShare(ctx, share))))
	if h.dies {
		return made, errs.New(errs.Unavailable, "gone")
	}
	return made, json.Unmarshal(wire, &made)
}

func TestABigTaskIsSharedAndCommittedAsOne(t *testing.T) {
	catalog := must(metadata.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "catalog.db"), metadata.Options{}))
	defer catalog.Close()
	epoch := must(catalog.Lead(t.Context(), "overlord"))
	site := &staging.Site{
		Catalog: catalog, Store: must(deepstore.Open(t.Context(), t.TempDir())), Rules: rule.NewBook(catalog),
		Budget: memory.NewBudget(1 << 30), Log: slog.New(slog.DiscardHandler),
	}
	start := func(config Config) *Runner { return New(site, keys.New(site), nil, config) }
	want := func(got any, want string) {
		t.Helper()
		if fmt.Sprint(got) != want {
			t.Fatalf("got %v, want %s", got, want)
		}
	}
	table := func() *metadata.Table { return catalog.Snapshot().Table(metadata.DefaultTenant, "t") }
	rowsIn := func(segments []*metadata.Segment) (rows int64) {
		for _, s := range segments {
			rows += s.Rows
		}
		return rows
	}
	dir := t.TempDir()
	for i, line := range []string{`{"k":"a"}`, `{"k":"b"}`, `not json!`, `not json!`, `{"k":"c"}`, `{"k":"d"}`} {
		must(0, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".json")), []byte(strings.Repeat(line+"\n", 10)), 0o600))
	}
	sound, dying := &helper{runner: start(Config{})}, &helper{runner: start(Config{}), dies: true}
	lead := start(Config{
		ShareBytes: 1,
		Workers: func() ([]peers.Peer[work.Worker], error) {
			return []peers.Peer[work.Worker]{{Server: discovery.Server{ID: "b"}, Client: sound}, {Server: discovery.Server{ID: "c"}, Client: dying}}, nil
		},
	})
	run := func(id, tuning string, retried bool) (metadata.Task, error) {
		order := work.Order{Task: metadata.Task{Tenant: metadata.DefaultTenant, ID: id, Table: "t"}, Helpers: []string{"b", "c"}}
		order.Spec = fmt.Appendf(nil, `{"type":"index_parallel","tuningConfig":{%s},
			"dataSchema":{"dataSource":"t","timestampSpec":{"missingValue":"2024-01-01"},"dimensionsSpec":{"dimensions":["k"]}},
			"ioConfig":{"appendToExisting":true,"inputSource":{"type":"local","baseDir":%q,"filter":"*.json"},"inputFormat":{"type":"json"}}}`, tuning, dir)
		must(0, catalog.AddTask(t.Context(), epoch, order.Task, order.Spec))
		must(0, catalog.StartTask(t.Context(), epoch, order.Task.Tenant, id, "a"))
		if retried {
			must(0, catalog.RetryTask(t.Context(), epoch, order.Task.Tenant, id))
			must(0, catalog.StartTask(t.Context(), epoch, order.Task.Tenant, id, "b"))
		}
		err := lead.RunTask(t.Context(), order)
		return must(catalog.Task(t.Context(), order.Task.Tenant, id)), err
	}

	task := must(run("shared", "", false))
	want([]any{task.State, task.Report.Rows.Processed, task.Report.Rows.Unparseable, sound.shares, dying.shares}, "[SUCCESS 40 20 1 1]")
	want([]int64{rowsIn(table().Segments), rowsIn(table().Rejects), site.Budget.UsedBytes()}, "[40 20 0]")
	want(table().Schema.Names(), "[__time k]")

	_, err := run("taken away", `"maxNumConcurrentSubTasks":1`, true)
	want([]any{errs.KindOf(err) == errs.Conflict, sound.shares}, "[true 1]")
	want([]int64{rowsIn(table().Segments), rowsIn(table().Rejects), site.Budget.UsedBytes()}, "[40 20 0]")
}
