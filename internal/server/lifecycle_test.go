package server

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/backup"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

const (
	tableT    = "/druid/coordinator/v1/datasources/t"
	appending = `,"appendToExisting":true`
)

// rows prints a query's result.
func (h harness) rows(query string) string {
	h.Helper()
	return fmt.Sprint(h.ok("POST /druid/v2/sql", fmt.Sprintf(`{"query":%q,"resultFormat":"array"}`, query)).body)
}

func (h harness) do(spec string) {
	h.Helper()
	h.finish(h.submit(spec), "SUCCESS")
}

func (h harness) table(name string) *metadata.Table {
	return h.catalog.Snapshot().Table(metadata.DefaultTenant, name)
}

// moment returns a time between the last write and the next.
func (h harness) moment() string {
	time.Sleep(5 * time.Millisecond)
	defer time.Sleep(2 * time.Millisecond)
	return fmt.Sprintf(`{"asOf":%q}`, chrono.FormatISO(time.Now().UnixMilli()))
}

func (h harness) kill(table string) {
	h.do(fmt.Sprintf(`{"type":"kill","dataSource":%q,"interval":"1000/3000"}`, table))
}

func TestMarkingUsedBringsBackNoDuplicate(t *testing.T) {
	h := start(t, Config{})
	h.do(task(events("1:a 2:b 3:c 4:d"), "", ""))
	h.do(task(events("4:e"), "", appending))
	h.do(`{"type":"compact","dataSource":"t","interval":"2024-01-04/2024-01-05"}`)
	h.do(task(events("1:A"), "", ""))
	h.want(h.ok("POST "+tableT+"/markUnused", `{"interval":"2024-01-02/2024-01-05"}`).at("numChangedSegments"), 3.0)
	h.do(task(events("2:B"), "", ""))
	h.want(h.values("t", "k"), words("A B"))
	for _, changed := range []float64{2, 0} {
		h.want(h.ok("POST "+tableT, "").at("numChangedSegments"), changed)
		h.want(h.values("t", "k"), words("A B c d e"))
	}

	first := tableT + "/segments/" + h.table("t").Segments[0].DruidID("t")
	h.ok("DELETE "+first, "")
	h.want(h.values("t", "k"), words("B c d e"))
	h.ok("POST "+first, "")
	h.want(h.values("t", "k"), words("A B c d e"))
	h.want(h.call("POST "+tableT+"/markUsed", `{"segmentIds":["unknown"]}`).status, 400)
	h.want(h.call("POST "+tableT+"/markUnused", `{"segmentIds":[]}`).status, 400)
}

func TestRestore(t *testing.T) {
	h := start(t, Config{})
	const restore = "POST /api/v1/tables/t/restore"
	empty := h.moment()
	h.do(task(events("1:a 2:b"), `,"segmentGranularity":"month"`, ""))
	h.ok("POST /api/v1/tables/t/events", events("1:live"))
	loaded := h.moment()
	h.do(task(events("1:A"), "", ""))
	h.do(task(events("3:c"), "", appending))
	overwritten := h.moment()
	h.do(`{"type":"compact","dataSource":"t","interval":"2024/2025"}`)
	h.ok("POST /api/v1/tables/t/events", events("2:later"))
	h.ok("DELETE "+tableT, "")
	h.want(h.values("t", "k"), []string(nil))

	for _, step := range [][2]string{{loaded, "a b later live"}, {overwritten, "A b c later"}, {loaded, "a b later live"}} {
		h.ok(restore, step[0])
		h.ok("POST "+tableT, "")
		h.want(h.values("t", "k"), words(step[1]))
	}
	h = h.restart()
	h.want(h.rows("SELECT COUNT(*) FROM t"), "[[4]]")
	h.wantText(h.call(restore, `{"asOf":"2020-01-01"}`).body, "7 days")
	h.wantText(h.call(restore, `{"asOf":"2999-01-01"}`).body, "future")
	h.want(h.call("POST /api/v1/tables/absent/restore", empty).status, 404)
	h.kill("t")
	h.wantText(h.call(restore, overwritten).body, "killed")
	h.want(h.values("t", "k"), words("a b later live"))
	h.want(h.segmentFiles(), 3)
}

func TestAClonesFilesOutliveItsSource(t *testing.T) {
	h := start(t, Config{})
	h.do(task(events("1:a 2:b"), "", ""))
	h.ok("POST /api/v1/tables/t/events", events("3:c"))
	h.want(h.ok("POST /api/v1/tables/t/clone", `{"target":"copy"}`).at("rows"), 3.0)
	h.want(h.call("POST /api/v1/tables/t/clone", `{"target":"copy"}`).status, 409)
	h.want(h.segmentFiles(), 3)
	h.want(h.rows("SELECT COUNT(*) FROM t JOIN copy ON t.k = copy.k"), "[[3]]")

	h.ok("DELETE "+tableT, "")
	h.kill("t")
	h = h.restart()
	h.want(h.values("copy", "k"), words("a b c"))
	h.ok("DELETE /druid/coordinator/v1/datasources/copy", "")
	h.kill("copy")
	h.want(h.segmentFiles(), 0)
}

func TestRulesThatWouldDropTooMuchAreRefused(t *testing.T) {
	h := start(t, Config{})
	for _, rules := range []string{
		`[{"type":"dropForever","period":"P1Y"}]`, `[{"type":"dropBeforeByPeriod"}]`, `[{"type":"dropBeforeByPeriod","period":"soon"}]`,
		`[{"type":"loadByInterval"},{"type":"dropForever"}]`, `[{"type":"keep"}]`, `{"type":"dropForever"}`, `[null]`,
	} {
		h.want(h.call("POST /druid/coordinator/v1/rules/t", rules).status, 400)
	}
	h.want(h.ok("GET /druid/coordinator/v1/rules/t", "").body, []any{})
}

func TestColdSegmentsAreStillServed(t *testing.T) {
	h := start(t, Config{})
	h.do(task(events("1:a 2:b"), "", ""))
	warm := func() any { return h.rows("SELECT COUNT(*) FROM sys.server_segments") }
	h.eventually(warm, "[[2]]")
	h.ok("POST /druid/coordinator/v1/rules/t", `[{"type":"loadByInterval","interval":"2024-01-01/P1D","useDefaultTierForNull":false}]`)
	h.eventually(warm, "[[1]]")
	h.want(h.rows("SELECT k FROM t ORDER BY __time"), "[[a] [b]]")
	h.want(h.rows(`SELECT num_replicas, replication_factor FROM sys.segments ORDER BY "start"`), "[[0 0] [1 2]]")
	h.want(h.ok("GET /druid/coordinator/v1/loadstatus", "").at("t"), 100.0)
}

func TestBackupWhileIngesting(t *testing.T) {
	h := start(t, Config{PublishAge: 3 * time.Millisecond})
	h.do(task(events("1:old"), "", ""))
	h.do(task(events("1:new"), "", ""))
	h.ok("POST /druid/coordinator/v1/rules/t", `[{"type":"broadcastForever"}]`)
	var (
		acknowledged atomic.Int64
		stop         atomic.Bool
		pushing      sync.WaitGroup
	)
	pushing.Go(func() {
		for n := 1; !stop.Load() && h.call("POST /api/v1/tables/p/events", fmt.Sprintf(`{"n":%d}`, n), "Idempotency-Key", strconv.Itoa(n)).status == 200; n++ {
			acknowledged.Store(int64(n))
		}
	})
	h.eventually(func() any { return acknowledged.Load() >= 20 }, "true")
	before := acknowledged.Load()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, h.URL()+"/api/v1/backup", nil)
	response, err := http.DefaultClient.Do(request)
	h.want(err, nil)
	defer response.Body.Close()
	archive, err := io.ReadAll(response.Body)
	stop.Store(true)
	pushing.Wait()
	h.want(err, nil)

	dir := filepath.Join(t.TempDir(), "data")
	damaged := slices.Clone(archive)
	damaged[1000] ^= 1
	for _, bad := range [][]byte{archive[:len(archive)/2], archive[:512], damaged} {
		_, err := backup.Restore(t.Context(), bytes.NewReader(bad), dir)
		h.want(errs.KindOf(err), errs.Corrupt)
	}
	_, err = backup.Restore(t.Context(), bytes.NewReader(archive), dir)
	h.want(err, nil)
	_, err = backup.Restore(t.Context(), bytes.NewReader(archive), dir)
	h.want(errs.KindOf(err), errs.Conflict)

	h = start(t, Config{DataDir: dir})
	h.want(h.values("t", "k"), words("new"))
	h.wantText(h.ok("GET /druid/coordinator/v1/rules/t", "").body, "broadcastForever")
	h.want(h.ok("POST /api/v1/tables/p/events", `{"n":1}`, "Idempotency-Key", "1").at("duplicate"), true)
	h.ok("POST /api/v1/tables/p/events", `{"n":0}`)
	h.want(h.rows(fmt.Sprintf("SELECT MAX(n) >= %d, COUNT(*) - MAX(n), COUNT(DISTINCT n) - MAX(n) FROM p", before)), "[[true 1 1]]")
}
