package server

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

const acmeLimits = "POST /api/v1/tenants/acme/limits"

func init() {
	featureChecks = append(featureChecks, func(d described) {
		const asJSON = "application/json"
		d.authorization = "Bearer " + d.adminToken
		d.check(200, "POST /api/v1/limits/defaults", asJSON, `{"queriesPerSecond": 1000, "storedBytes": null}`)
		d.check(400, "POST /api/v1/limits/defaults", asJSON, `{"weight": "heavy"}`)
		d.check(200, "GET /api/v1/limits/defaults", "", "")
		d.check(200, "GET /api/v1/limits", "", "")
		for _, method := range []string{"POST", "GET"} {
			pattern := method + " /api/v1/tenants/{name}/limits"
			d.routes[pattern].Path = "/api/v1/tenants/default/limits"
			d.check(200, pattern, asJSON, map[string]string{"POST": `{"weight": 2}`}[method])
		}
	})
}

// withAcme makes the tenant acme, whose table t has three published rows, and returns the operator and its admin.
func (h harness) withAcme() (operator, acme caller) {
	operator = h.bearing(operatorToken)
	operator.must("POST /api/v1/tenants/acme", "")
	acme = h.operatorIn("acme")
	acme.must("POST /druid/v2/sql", insertThree)
	return operator, acme
}

const (
	insertThree = `INSERT INTO t SELECT TIMESTAMP '2024-01-01' AS __time, k FROM (VALUES ('a'), ('b'), ('c')) v(k) PARTITIONED BY DAY`
	scanning    = `SET useCache = FALSE; SET useResultLevelCache = FALSE; SELECT k FROM t`
)

// isRefused checks that a request fails for a limit, and returns how many seconds it is told to wait.
func (c caller) isRefused(status int, limit, request, body string) int {
	c.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, _ := http.NewRequestWithContext(c.Context(), method, c.URL()+path, strings.NewReader(body))
	for i := 0; i < len(c.headers); i += 2 {
		r.Header.Set(c.headers[i], c.headers[i+1])
	}
	r.Header.Set("Content-Type", map[bool]string{true: "application/json", false: "text/plain"}[strings.HasPrefix(body, "{")])
	response, err := http.DefaultClient.Do(r)
	c.want(err, nil)
	defer response.Body.Close()
	var text strings.Builder
	c.want(response.Write(&text), nil)
	c.wantText(text.String(), "["+limit+"]")
	wait, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	c.want([]any{response.StatusCode, wait > 0}, []any{status, status == 429})
	return wait
}

func TestEachLimitRefusesByName(t *testing.T) {
	h := start(t, Config{AdminToken: operatorToken})
	operator, acme := h.withAcme()
	const query, push = "POST /druid/v2/sql", "POST /api/v1/tables/pushed/events"
	acme.must("POST /api/v1/tables/many/events", strings.Repeat(`{"k": "some text"}`+"\n", 100_000))
	for _, c := range []struct {
		limit                 string
		amount, status        int
		request, body, column string
	}{
		{"queriesPerSecond", 0, 429, query, "SELECT 1", "queries_per_second"},
		{"concurrentQueries", 0, 429, query, "SELECT 1", "concurrent_queries"},
		{"lane:low", 0, 429, query, "SET priority = -1; SELECT 1", "lane"},
		{"standingQueries", 0, 429, "POST /api/v1/live", `{"query": "SELECT COUNT(*) FROM t"}`, "standing_queries"},
		{"queryMemoryBytes", 1000, 400, query, "SELECT MAX(r) FROM (SELECT RANK() OVER (ORDER BY k) r FROM many)", "query_memory_bytes"},
		{"scannedBytesPerQuery", 23, 400, query, scanning, "scanned_bytes_per_query"},
		{"scannedBytesPerHour", 0, 429, query, scanning, "scanned_bytes_per_hour"},
		{"ingestEventsPerSecond", 0, 429, push, `{"k": 1}`, "ingest_events_per_second"},
		{"ingestBytesPerSecond", 0, 429, "POST /v1/logs", `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{}]}]}]}`, "ingest_bytes_per_second"},
		{"storedBytes", 10, 429, push, `{"k": 1}`, "stored_bytes"},
	} {
		operator.must(acmeLimits, fmt.Sprintf(`{%q: %d}`, c.limit, c.amount))
		acme.isRefused(c.status, c.limit, c.request, c.body)
		operator.sees(`SELECT tenant, SUM(refused_`+c.column+`) FROM sys.usage WHERE refusals > 0 GROUP BY 1`, "[[acme 1]]")
		operator.must(acmeLimits, fmt.Sprintf(`{%q: null}`, c.limit))
		if c.limit != "standingQueries" {
			h.ok(c.request, c.body, append([]string{"Content-Type", map[bool]string{true: "text/plain", false: "application/json"}[c.request == query]}, acme.headers...)...)
		}
	}
	acme.sees(`SELECT COUNT(*) FROM pushed`, "[[2]]")

	operator.must(acmeLimits, `{"ingestEventsPerSecond": 1}`)
	acme.must(push, strings.Repeat(`{"k": 1}`+"\n", 1000))
	h.want(acme.isRefused(429, "ingestEventsPerSecond", push, `{"k": 1}`), 60)
	acme.sees(`SELECT COUNT(*) FROM pushed`, "[[1002]]")
}

func TestAFullTenantCanMakeRoom(t *testing.T) {
	operator, acme := start(t, Config{AdminToken: operatorToken}).withAcme()
	operator.must(acmeLimits, `{"storedBytes": 10}`)
	acme.wantText(acme.ask(insertThree).body, "[storedBytes]")
	acme.must("POST /druid/v2/sql", `REPLACE INTO t OVERWRITE ALL SELECT __time FROM t WHERE k = 'a' PARTITIONED BY DAY`)
	acme.must("POST /druid/v2/sql", `DELETE FROM t WHERE TRUE`)
	acme.must("POST /druid/v2/sql", insertThree)
}

func TestUsageIsATenantsOwnAndOutlastsARestart(t *testing.T) {
	h := start(t, Config{AdminToken: operatorToken})
	operator, acme := h.withAcme()
	operator.must("POST /api/v1/tables/t/events", `{"k": 1}`)
	acme.must("POST /druid/v2/sql", scanning)
	acme.key("reader", "reader").gets(403, "POST /druid/v2/sql", `SELECT * FROM sys.usage`)
	h = h.restart()
	const sums = `SELECT tenant, SUM(ingested_events), SUM(scanned_bytes), SUM(processor_seconds) > 0, MAX(stored_bytes) > 0 FROM sys.usage GROUP BY 1 ORDER BY 1`
	h.operatorIn("acme").sees(sums, "[[acme 3 24 true true]]")
	h.bearing(operatorToken).sees(sums, "[[acme 3 24 true true] [default 1 0 true true]]")
}

func TestLimitsReachAcrossServers(t *testing.T) {
	cluster := newCluster(t)
	cluster.AdminToken = operatorToken
	data := startRoles(t, cluster, discovery.Coordinator, discovery.Overlord, discovery.Historical, discovery.MiddleManager)
	data.eventually(func() any { return data.bearing(operatorToken).try("GET /druid/indexer/v1/workers", "").status }, "200")
	broker := startRoles(t, cluster, discovery.Broker)
	operator, acme := broker.withAcme()
	const query, twice = "POST /druid/v2/sql", scanning + ` UNION ALL SELECT UPPER(k) FROM t`
	operator.must(acmeLimits, `{"scannedBytesPerQuery": 47}`)
	acme.must(query, scanning)
	acme.isRefused(400, "scannedBytesPerQuery", query, twice)

	operator.must(acmeLimits, `{"scannedBytesPerQuery": null, "scannedBytesPerHour": 1}`)
	acme.must(query, scanning)
	broker.want(acme.isRefused(429, "scannedBytesPerHour", query, scanning), 60)

	operator.must(acmeLimits, `{"standingQueries": 1}`)
	broker.want(broker.quotas.For("acme").AddStanding(1), nil)
	data.eventually(func() any {
		there := data.quotas.For("acme")
		return there.AddStanding(1) != nil || there.AddStanding(-1) != nil
	}, "true")
	broker.want(data.catalog.CondenseUsage(t.Context()), nil)
	broker.want(data.Close(), nil)
	acme.sees(`SELECT SUM(scanned_bytes) >= 96, SUM(refusals) >= 2 FROM sys.usage`, "[[true true]]")
}

func TestAStreamWaitsAtALimitAndLosesNothing(t *testing.T) {
	h := start(t, Config{})
	const limits = "POST /api/v1/tenants/default/limits"
	topic := h.startKafka()
	topic.produce("0", events("1:a 1:b"))
	h.ok(limits, `{"ingestEventsPerSecond": 0}`)
	h.ok("POST "+supervisorPath, supervisor(topic.address, "", ""))
	h.awaitStatus("aggregateLag", "2")
	h.awaitValues("")
	h.ok(limits, `{"ingestEventsPerSecond": 100}`)
	h.awaitValues("a b")
}
