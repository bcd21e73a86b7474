package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

func (h harness) wantLimited(query, key string, within, beyond int) {
	h.Helper()
	const context = `"useCache":false,"useResultLevelCache":false,%q:%d`
	h.want(h.ask(query, fmt.Sprintf(context, key, within)).status, 200)
	refused := h.ask(query, fmt.Sprintf(context, key, beyond))
	h.wantText(refused.body, "Resource limit exceeded")
	h.wantText(refused.body, key)
}

func TestAQuerysOwnLimits(t *testing.T) {
	h := start(t, Config{})
	h.do(task(events("1:a 1:b 1:c"), "", ""))
	const join = "SELECT COUNT(*) FROM t WHERE k IN (SELECT k FROM t)"
	h.wantLimited(join, "maxSubqueryRows", 3, 2)
	h.wantLimited(join, "maxSubqueryBytes", 1000, 2)
	h.want(h.ask(join, `"maxSubqueryRows":-1,"maxSubqueryBytes":"auto","maxOnDiskStorage":0,"maxScatterGatherBytes":9223372036854775807`).status, 200)

	var lines strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&lines, `{"n":%d,"k":"%d"}`+"\n", i, i*7919)
	}
	h.ok("POST /api/v1/tables/many/events", lines.String())
	others := h.budget.Hold()
	defer others.Release()
	h.want(others.TryResize(h.budget.LimitBytes()-h.budget.UsedBytes()-2<<20), true)
	h.wantLimited("SELECT COUNT(*) FROM many a JOIN many b ON a.k = b.k", "maxOnDiskStorage", 1<<30, 0)
}

func TestTheLimitOnGatheredBytes(t *testing.T) {
	cluster := newCluster(t)
	masters := startRoles(t, cluster, discovery.Coordinator, discovery.Overlord, discovery.Historical, discovery.MiddleManager)
	masters.eventually(func() any { return masters.call("GET /druid/indexer/v1/workers", "").status }, "200")
	masters.do(task(events("1:a 1:b 1:c"), "", ""))
	startRoles(t, cluster, discovery.Broker).wantLimited("SELECT k FROM t", "maxScatterGatherBytes", 1000, 2)
}

func TestStoredBooleansMatchTheirWords(t *testing.T) {
	h := start(t, Config{})
	h.ok("POST /api/v1/tables/t/events", `[{"b":true},{"b":true},{"b":false},{"k":1}]`)
	for _, condition := range []string{"b", "b = TRUE", "b = 'true'", "b = 1", "b IN ('true')", "b <> 'false'"} {
		h.want(h.rows("SELECT COUNT(*) FROM t WHERE "+condition), "[[2]]")
	}
	for _, filter := range []string{
		`"type":"selector","dimension":"b","value":"true"`, `"type":"in","dimension":"b","values":["true"]`,
		`"type":"equals","column":"b","matchValueType":"STRING","matchValue":"true"`,
	} {
		h.wantText(h.ok("POST /druid/v2", `{"queryType":"timeseries","dataSource":"t","intervals":["2000/3000"],"granularity":"all",
			"aggregations":[{"type":"count","name":"n"}],"filter":{`+filter+`}}`).body, "n:2")
	}
}
