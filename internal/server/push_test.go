package server

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/metadata"
)

const push = "POST /api/v1/tables/t/events"

func gzipped(text string) string {
	var buffer bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&buffer, gzip.BestSpeed)
	_, _ = writer.Write([]byte(text))
	writer.Close()
	return buffer.String()
}

func (h harness) segments(table string) int {
	return len(h.catalog.Snapshot().Table(metadata.DefaultTenant, table).Segments)
}

func TestPush(t *testing.T) {
	h := start(t, Config{})
	h.want(fmt.Sprint(h.ok(push, events("1:a 2:b")).body), "map[accepted:2 rejected:0]")
	h.ok(push, `[{"k":"c"}, {"k":"d"}]`)
	h.ok(push, gzipped(events("1:e")), "Content-Encoding", "gzip")
	mixed := h.ok(push, gzipped(events("1:f")+"\xff garbage\n"))
	h.want([]any{mixed.at("accepted"), mixed.at("rejected")}, []any{1.0, 1.0})
	h.wantText(mixed.at("errors"), "line 2")

	for _, c := range []struct {
		request, body string
		status        int
	}{
		{push, "", 400},
		{push, gzipped(events("1:cut 1:short"))[:30], 400},
		{push, gzipped(strings.Repeat(" ", work.MaxPushBytes+1)), 413},
		{"POST /api/v1/tables/..%2Fup/events", events("1:x"), 400},
		{"POST /api/v1/tables/%2E%2E/events", events("1:x"), 400},
	} {
		h.want(h.call(c.request, c.body).status, c.status)
	}
	for _, h := range []func() harness{func() harness { return h }, h.crash, h.restart} {
		h := h()
		h.want(h.values("t", "k"), words("a b c d e f"))
		h.want(h.rejects("t", "bytes"), []string{"\xff garbage"})
	}
}

func TestIdempotencyKey(t *testing.T) {
	h := start(t, Config{})
	h.want(h.ok(push, events("1:a 1:b"), "Idempotency-Key", "one").at("duplicate"), nil)
	for _, next := range []func() harness{func() harness { return h }, h.crash, h.restart} {
		h := next()
		h.want(fmt.Sprint(h.ok(push, events("1:a 1:b"), "Idempotency-Key", "one").body), "map[accepted:2 duplicate:true rejected:0]")
		h.want(h.call(push, events("1:other"), "Idempotency-Key", "one").status, 409)
		h.want(h.values("t", "k"), words("a b"))
	}
}

func TestHandOffHasNoGapAndNoDoubleCount(t *testing.T) {
	const writers, each = 4, 60
	h := start(t, Config{PublishAge: 3 * time.Millisecond})
	var (
		acknowledged atomic.Int64
		writing      sync.WaitGroup
	)
	for writer := range writers {
		writing.Go(func() {
			for i := range each {
				if r := h.call(push, events(fmt.Sprintf("%d:%d-%d", 1+i%2, writer, i))); r.status != 200 {
					t.Error(r)
				}
				acknowledged.Add(1)
			}
		})
	}
	for least := 0; least < writers*each; {
		least = int(acknowledged.Load())
		values := h.values("t", "k")
		if len(values) < least || len(slices.Compact(slices.Clone(values))) != len(values) {
			t.Fatalf("%d rows were acknowledged, and a reader saw %v", least, values)
		}
	}
	writing.Wait()
	h.eventually(func() any {
		return h.catalog.Snapshot().Table(metadata.DefaultTenant, "t").Streams[metadata.PushStream]["0"]
	}, fmt.Sprint(writers*each))
}

func TestPublishingTrimsTheLog(t *testing.T) {
	h := start(t, Config{PublishBytes: 1})
	h.ok(push, events(strings.Repeat("1:a ", 1000)))
	h.eventually(func() any {
		files, _ := filepath.Glob(filepath.Join(h.config.DataDir, "logs", "*", "*", "*"))
		return len(files) > 0 && !slices.ContainsFunc(files, func(file string) bool {
			info, err := os.Stat(file)
			return err == nil && info.Size() > 1000
		})
	}, "true")
	h.want(h.segments("t"), 1)
}

func TestPushesCarryOnAfterTheLogsWereDeleted(t *testing.T) {
	h := start(t, Config{})
	h.ok(push, events("1:a"))
	h.want(h.Close(), nil)
	h.want(os.RemoveAll(filepath.Join(h.config.DataDir, "logs")), nil)
	h = start(t, h.config)
	h.ok(push, events("1:b"))
	h.want(h.crash().values("t", "k"), words("a b"))
}

func TestRowsStayWhileDeepStorageIsAway(t *testing.T) {
	h := start(t, Config{PublishBytes: 1})
	obstacle := filepath.Join(h.config.DataDir, "segments", string(metadata.DefaultTenant))
	h.want(os.WriteFile(obstacle, nil, 0o600), nil)
	h.ok(push, events("1:a"))
	h.ok(push, events("1:b"))
	h.wantText(h.call(push, events("1:refused")).at("errorMessage"), "cannot publish")
	h.want(h.values("t", "k"), words("a b"))

	h.want(os.Remove(obstacle), nil)
	h.eventually(func() any { return h.segments("t") }, "2")
	h.ok(push, events("1:c"))
	h.want(h.values("t", "k"), words("a b c"))
}

func TestAFloodOfGarbageIsKept(t *testing.T) {
	const lines = 20_000
	h := start(t, Config{})
	var garbage strings.Builder
	for i := range lines {
		fmt.Fprintf(&garbage, "%01000d!\n", i)
	}
	h.want(h.ok(push, garbage.String()+events("1:a")).at("rejected"), float64(lines))
	h.eventually(func() any { return len(h.rejects("t", "stored")) }, fmt.Sprint(lines))
	h.want(len(h.catalog.Snapshot().Table(metadata.DefaultTenant, "t").Rejects), 2)
}

func TestDropTakesLiveRowsToo(t *testing.T) {
	h := start(t, Config{})
	h.finish(h.submit(task(events("1:a"), "", "")), "SUCCESS")
	h.ok(push, events("1:b")+"garbage")
	h.want(h.ok("DELETE /druid/coordinator/v1/datasources/t", "").at("numChangedSegments"), 2.0)
	h.want(len(h.values("t", "k"))+len(h.rejects("t", "bytes")), 0)
	h.ok(push, events("1:c"))
	h.want(h.crash().values("t", "k"), words("c"))
}
