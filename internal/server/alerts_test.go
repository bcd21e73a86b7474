package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/alert"
)

// hook is a webhook, which notes every attempt.
type hook struct {
	*httptest.Server
	mu       sync.Mutex
	status   int
	attempts []alert.Notice
	accepted []string
}

func (h harness) newHook(status int) *hook {
	k := &hook{status: status}
	k.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var n alert.Notice
		if err := json.NewDecoder(r.Body).Decode(&n); err != nil || r.Header.Get("Idempotency-Key") != n.ID || r.Header.Get("X-Key") != "hush-header" {
			h.Errorf("got %v, with %v", err, r.Header)
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.attempts = append(k.attempts, n); k.status == http.StatusOK {
			facets, _ := json.Marshal(n.Incident.Facets)
			k.accepted = append(k.accepted, fmt.Sprint(n.Status, " ", n.Incident.Cause, " ", string(facets), n.Incident.ClosedBecause))
		}
		w.WriteHeader(k.status)
	}))
	h.Cleanup(k.Close)
	return k
}

func (k *hook) receiver() string {
	return `{"url": "` + k.URL + `/hush-path?hush-query", "headers": {"X-Key": "hush-header"}}`
}

func (k *hook) heard() any {
	k.mu.Lock()
	defer k.mu.Unlock()
	return strings.Join(k.accepted, "; ")
}

func firstOf(r reply) reply { return reply{r.status, r.body.([]any)[0]} }

const sumOfEach = `"query": "SELECT k, SUM(n) FROM t GROUP BY k", "condition": {"op": ">", "threshold": 5}, "everySeconds": 1`

func init() {
	featureChecks = append(featureChecks, func(d described) {
		const asJSON, level = "application/json", `{"table": "t", "good": "k = 'a'", "target": 99}`
		const watch = `{"query": "SELECT k, COUNT(*) FROM t GROUP BY k", "condition": {"op": ">", "threshold": 0}, "receivers": ["t"]}`
		d.check(200, "POST /api/v1/tables/{table}/events", asJSON, `[{"k":"a"}]`)
		d.check(200, "POST /api/v1/receivers/{name}", asJSON, d.newHook(http.StatusOK).receiver())
		d.check(200, "POST /api/v1/receivers/{name}/test", "", "")
		d.check(200, "POST /api/v1/silences/{name}", asJSON, `{"matchers": [{"label": "k", "value": "a"}], "endsAt": "2999-01-01T00:00:00Z"}`)
		d.check(200, "POST /api/v1/alert-preview", asJSON, watch)
		d.check(200, "POST /api/v1/alerts/{name}", asJSON, watch)
		d.check(409, "POST /api/v1/service-levels/{name}", asJSON, level)
		d.check(409, "DELETE /api/v1/receivers/{name}", "", "")
		d.eventually(func() any {
			return d.ok("GET /api/v1/alerts/t", "", "Authorization", d.authorization).at("status.state")
		}, "firing")
		for _, path := range words("alerts alerts/{name} incidents?open=true&limit=5 receivers silences") {
			d.check(200, "GET /api/v1/"+path, "", "")
		}
		for _, kind := range words("alerts receivers silences") {
			d.check(200, "DELETE /api/v1/"+kind+"/{name}", "", "")
			d.check(404, "DELETE /api/v1/"+kind+"/{name}", "", "")
		}
		d.check(200, "POST /api/v1/service-level-preview", asJSON, level)
		d.check(200, "POST /api/v1/service-levels/{name}", asJSON, level)
		for _, path := range []string{"", "/{name}", "/{name}/report"} {
			d.check(200, "GET /api/v1/service-levels"+path, "", "")
		}
		d.check(200, "DELETE /api/v1/service-levels/{name}", "", "")
	})
}

func TestAlertsNotifyThroughFailuresAndACrash(t *testing.T) {
	h := start(t, Config{})
	k := h.newHook(http.StatusServiceUnavailable)
	h.ok("POST /api/v1/tables/t/events", `[{"k": "a\"<b>\n", "n": 9}, {"k": "b", "n": 1}]`)
	h.ok("POST /api/v1/receivers/ops", k.receiver())
	h.ok("POST /api/v1/alerts/busy", `{`+sumOfEach+`, "receivers": ["ops"], "failureSeconds": 0}`)
	h.eventually(func() any { return firstOf(h.ok("GET /api/v1/receivers", "")).at("error") }, "it answered 503 Service Unavailable")
	h.want(strings.Contains(fmt.Sprint(h.ok("GET /api/v1/receivers", "").body), "hush"), false)

	crashed := h.crash()
	h.want(h.Close(), nil)
	h = crashed
	k.mu.Lock()
	k.status = http.StatusOK
	k.mu.Unlock()
	const facet = `{"k":"a\"\u003cb\u003e\n"}`
	story := "firing condition " + facet
	h.eventually(k.heard, story)
	for _, attempt := range k.attempts {
		h.want(attempt, k.attempts[0])
	}

	h.ok("POST /druid/v2/sql", `{"query": "DROP TABLE t"}`)
	story += "; firing error {}"
	h.eventually(k.heard, story)
	h.want(h.ok("GET /api/v1/alerts/busy", "").at("status.state"), "error")
	h.ok("POST /api/v1/tables/t/events", `{"k": "a\"<b>\n", "n": 1}`)
	story += "; resolved condition " + facet + "recovered; resolved error {}recovered"
	h.eventually(k.heard, story)
	caller{harness: h}.sees(`SELECT alert, cause, "value", closed_because FROM sys.incidents WHERE closed_at >= opened_at ORDER BY opened_at`,
		"[[busy condition 9 recovered] [busy error <nil> recovered]]")

	h.ok("POST /api/v1/tables/t/events", `{"n": 6}`)
	story += `; firing condition {"k":null}`
	h.eventually(k.heard, story)
	saved, _ := json.Marshal(h.ok("GET /api/v1/alerts/busy", "").body)
	h.ok("POST /api/v1/alerts/busy", string(saved))
	h.ok("DELETE /api/v1/alerts/busy", "")
	h.eventually(k.heard, story+`; resolved condition {"k":null}deleted`)
}

func TestAlertPreviews(t *testing.T) {
	h := start(t, Config{})
	for i := range 12 {
		h.ok("POST /api/v1/tables/t/events", fmt.Sprintf(`{"k": "k%d", "n": %d, "timestamp": %d}`, i, i, time.Now().Add(-time.Minute).UnixMilli()))
	}
	for _, c := range [][3]string{
		{`FROM t SELECT sum(n) FACET k`, `, "dialect": "nrql"`, "firing 12 map[k:k0]"}, // the least is beyond NRQL's default limit
		{`FROM t SELECT sum(n) FACET k LIMIT 2`, `, "dialect": "nrql"`, "ok 2 map[k:k11]"},
		{`FROM t SELECT average(absent)`, `, "dialect": "nrql"`, "noData 1 map[]"},
		{`FROM t SELECT count(*) TIMESERIES`, `, "dialect": "nrql"`, "without TIMESERIES"},
		{`SELECT n FROM t WHERE n > 99`, `, "noData": "fire"`, "firing 1 map[]"},
		{`SELECT n, COUNT(*) FROM t GROUP BY 1`, ``, "[n] could be a facet"},
		{`SELECT n, SUM(n) FROM t GROUP BY 1`, `, "facets": ["n"]`, "firing 12 map[n:0]"},
		{`SELECT MIN(n) AS low, MAX(n) FROM t`, `, "value": "low", "facets": []`, "firing 1 map[]"},
		{`SELECT n FROM t`, ``, "more than one row"},
		{`SELECT k FROM t`, ``, "is not a number"},
		{`SELECT 1`, `, "value": "v"`, "no column [v]"},
		{`SELECT 1`, `, "forSecond": 5`, "unknown field"},
		{`SELECT 1`, `, "target": 5`, "neither has the other's"},
		{`SELECT a.k || b.k || c.k || d.k, 1 FROM t a, t b, t c, t d`, ``, "fewer than 5000 facets"},
		{`DROP TABLE t`, ``, "plain SELECT"},
		{`DELETE FROM t WHERE n = 1`, ``, "plain SELECT"},
	} {
		answer := h.call("POST /api/v1/alert-preview", fmt.Sprintf(`{"query": %q, "condition": {"op": "<", "threshold": 1}%s}`, c[0], c[1]))
		got := fmt.Sprint(answer.at("errorMessage"))
		if facets, is := answer.at("facets").([]any); is {
			got = fmt.Sprint(answer.at("state"), " ", len(facets), " ", reply{body: facets[0]}.at("facets"))
		}
		if !strings.Contains(got, c[2]) {
			t.Errorf("%s%s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestAlertsHaveTheirOwnersRights(t *testing.T) {
	h := start(t, Config{AdminToken: operatorToken})
	operator := h.bearing(operatorToken)
	operator.must("POST /api/v1/tenants/rival", "")
	operator.must("POST /api/v1/tables/t/events", `[{"k": "a", "n": 9}, {"k": "hidden", "n": 9}]`)
	const role = `{"grants": [{"tables": "t", "read": true, "filter": "k = 'a'"}, {"tables": "own", "write": true}]}`
	ann, bob, admin := operator.holder("ann", role), operator.holder("bob", role), operator.key("boss", "admin")
	k := h.newHook(http.StatusOK)
	admin.gets(403, "POST /api/v1/receivers/ops", k.receiver())
	operator.must("POST /api/v1/receivers/ops", k.receiver())
	bob.must("POST /api/v1/silences/all", `{"matchers": [{"label": "alertname", "op": "=~", "value": ".*"}], "endsAt": "2999-01-01T00:00:00Z"}`)
	const watch = `{` + sumOfEach + `, "receivers": ["ops"], "failureSeconds": 0}`
	ann.must("POST /api/v1/alerts/mine", watch)
	h.eventually(k.heard, `firing condition {"k":"a"}`)

	for _, stranger := range []caller{bob, h.operatorIn("rival")} {
		stranger.gets(404, "GET /api/v1/alerts/mine", "")
		stranger.gets(404, "DELETE /api/v1/alerts/mine", "")
		stranger.sees("SELECT COUNT(*) FROM sys.incidents", "[[0]]")
		h.want(stranger.must("GET /api/v1/alerts", "").body, []any{})
	}
	bob.gets(409, "POST /api/v1/alerts/mine", watch)
	admin.sees("SELECT facets FROM sys.incidents", `[[{"k":"a"}]]`)
	operator.must("DELETE /api/v1/keys/ann", "")
	h.eventually(k.heard, `firing condition {"k":"a"}; firing error {}`)
	h.wantText(admin.must("GET /api/v1/alerts/mine", "").at("status.error"), "has been removed")
}

func TestServiceLevels(t *testing.T) {
	h := start(t, Config{})
	push := func(count int, ago time.Duration, fields string) {
		h.ok("POST /api/v1/tables/t/events", strings.Repeat(fmt.Sprintf(`{"timestamp": %d, %s}`+"\n", time.Now().Add(-ago).UnixMilli(), fields), count))
	}
	push(7, 30*24*time.Hour+time.Minute, `"path": "/", "status": 500`)
	push(970, 10*24*time.Hour, `"path": "/", "status": 200`)
	push(10, 2*time.Hour, `"path": "/", "status": 200`)
	push(4, 20*time.Minute, `"path": "/", "status": 500`)
	push(1, 20*time.Minute, `"path": "/"`)
	push(15, time.Minute, `"path": "/", "status": 200`)
	push(50, time.Minute, `"path": "/health", "status": 500`)
	for dialect, good := range map[string]string{"druid": "status < 500 -- a comment", "nrql": "WHERE status < 500 // a comment"} {
		path := " /api/v1/service-levels/" + dialect
		h.ok("POST"+path, fmt.Sprintf(`{"table": "t", "dialect": %q, "good": %q, "valid": "path != '/health'", "target": 99}`, dialect, good))
		report := h.ok("GET"+path+"/report", "")
		series := report.at("series").([]any)
		h.want(fmt.Sprint(report.at("good"), report.at("valid"), report.at("attainment"), report.at("budgetLeft"), len(series),
			reply{body: series[0]}.at("budgetLeft"), reply{body: series[120]}.at("budgetLeft")), "995 1000 99.5 50 121 100 50")
		h.eventually(func() any { // the hour burned fast, but its last five minutes did not
			var rates []string
			for _, facet := range h.ok("GET"+path, "").at("status.facets").([]any) {
				f := reply{body: facet}
				rates = append(rates, fmt.Sprintf("%s %s %.1f", f.at("facets.window"), f.at("state"), f.at("value")))
			}
			return rates
		}, "[6h firing 16.7 3d firing 16.7 1h ok 0.0]")
	}
	h.wantText(h.call("POST /api/v1/service-level-preview", `{"table": "t", "good": "true) OR (true", "target": 99}`).body, `"good" is not a condition`)
}
