package middlemanager

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// helper runs shares as if in another process, or dies after doing the work.
type helper struct {
	work.Worker
	dies   bool
	shares int
}

func (h *helper) RunShare(ctx context.Context, share work.Share) (made work.Made, err error) {
	h.shares++
	wire := must(json.Marshal(must(h.Worker.RunShare(ctx, share))))
	if h.dies {
		return made, errs.New(errs.Unavailable, "gone")
	}
	return made, json.Unmarshal(wire, &made)
}

func TestABigTaskIsSharedAndCommittedAsOne(t *testing.T) {
	c := newCluster(t, 0)
	dir := t.TempDir()
	for i, line := range []string{`{"k":"a"}`, `{"k":"b"}`, `not json!`, `not json!`, `{"k":"c"}`, `{"k":"d"}`} {
		must(0, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".json")), []byte(strings.Repeat(line+"\n", 10)), 0o600))
	}
	sound, dying := &helper{Worker: c.start("b")}, &helper{Worker: c.start("c"), dies: true}
	lead := c.start("a", func(m *MiddleManager) {
		m.config.ShareBytes = 1
		m.config.Workers = func() ([]peers.Peer[work.Worker], error) {
			return []peers.Peer[work.Worker]{{Server: discovery.Server{ID: "b"}, Client: sound}, {Server: discovery.Server{ID: "c"}, Client: dying}}, nil
		}
	})
	run := func(id, tuning string, retried bool) (metadata.Task, error) {
		order := work.Order{Task: metadata.Task{Tenant: metadata.DefaultTenant, ID: id, Table: "t"}, Helpers: on("b", "c")}
		order.Spec = fmt.Appendf(nil, `{"type":"index_parallel","tuningConfig":{%s},
			"dataSchema":{"dataSource":"t","timestampSpec":{"missingValue":"2024-01-01"},"dimensionsSpec":{"dimensions":["k"]}},
			"ioConfig":{"appendToExisting":true,"inputSource":{"type":"local","baseDir":%q,"filter":"*.json"},"inputFormat":{"type":"json"}}}`, tuning, dir)
		must(0, c.catalog.AddTask(t.Context(), c.epoch, order.Task, order.Spec))
		must(0, c.catalog.StartTask(t.Context(), c.epoch, order.Task.Tenant, id, "a"))
		if retried {
			must(0, c.catalog.RetryTask(t.Context(), c.epoch, order.Task.Tenant, id))
			must(0, c.catalog.StartTask(t.Context(), c.epoch, order.Task.Tenant, id, "b"))
		}
		err := lead.RunTask(t.Context(), order)
		return must(c.catalog.Task(t.Context(), order.Task.Tenant, id)), err
	}

	task := must(run("shared", "", false))
	c.want([]any{task.State, task.Report.Rows.Processed, task.Report.Rows.Unparseable, sound.shares, dying.shares}, "[SUCCESS 40 20 1 1]")
	c.want(c.counts(lead)(), "40 rows, 20 rejects")
	c.want(c.table().Schema.Names(), "[__time k]")

	_, err := run("taken away", `"maxNumConcurrentSubTasks":1`, true)
	c.want([]any{errs.KindOf(err) == errs.Conflict, sound.shares}, "[true 1]")
	c.want(c.counts(lead)(), "40 rows, 20 rejects")
}
