package server

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3filter"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/test/livecheck"
)

func init() {
	featureChecks = append(featureChecks, func(d described) {
		openapi3filter.RegisterBodyDecoder("text/event-stream", openapi3filter.PlainBodyDecoder)
		d.check(200, "POST /api/v1/live", "application/json", `{"queries":[{"query":"SELECT 1"}]}`)
		d.check(501, "POST /api/v1/live", "application/json", `{"query":"SELECT 1"}`)
	})
}

func (h harness) connect() *client.Client {
	c, err := client.New(h.URL(), h.config.AdminToken)
	h.want(err, nil)
	return c
}

// stand takes context keys and their values in turn.
func (h harness) stand(query string, settings ...any) *livecheck.Follower {
	asked := client.StandingQuery{Query: query, Settings: map[string]any{}}
	for i := 0; i < len(settings); i += 2 {
		asked.Settings[settings[i].(string)] = settings[i+1]
	}
	return livecheck.Follow(h.T, h.connect, asked, nil)
}

func (h harness) push(lines ...string) {
	h.Helper()
	h.ok("POST /api/v1/tables/t/events", strings.Join(lines, "\n"))
}

func (h harness) handOff() { h.want(h.overlord.Flush(h.Context(), h.table("t")), nil) }

func awaitFresh(followers ...*livecheck.Follower) {
	for _, f := range followers {
		f.AwaitFresh()
	}
}

func TestStandingQueriesEqualFreshOnes(t *testing.T) {
	const seed = 1
	h, random := start(t, Config{}), rand.New(rand.NewPCG(seed, 0))
	var serving atomic.Pointer[client.Client]
	serving.Store(h.connect())
	trial := livecheck.Begin(t, seed, serving.Load)
	for range 3 {
		trial.During(func() {
			h.handOff()
			trial.Join()
			time.Sleep(time.Duration(random.IntN(700)) * time.Millisecond)
			h.handOff()
			h.compact("t", 2*time.Hour)
		})
	}
	t.Logf("hand-offs and compaction caused %d snapshots", trial.Snapshots())
	for _, kill := range random.Perm(3) {
		if kill > 0 {
			killed := h
			h = h.crash()
			serving.Store(h.connect())
			trial.During(func() { h.want(killed.Close(), nil) })
		}
		trial.During(func() {
			h = h.restart()
			serving.Store(h.connect())
		})
	}
}

func TestStandingQueriesInACluster(t *testing.T) {
	cluster := newCluster(t)
	if cluster.Kafka = strings.Fields(os.Getenv("OGHAM_TEST_KAFKA")); len(cluster.Kafka) == 0 {
		t.Skip("OGHAM_TEST_KAFKA names no Kafka")
	}
	masters := startRoles(t, cluster, discovery.Overlord, discovery.Coordinator, discovery.Historical)
	manager := startRoles(t, cluster, discovery.MiddleManager)
	first, second := startRoles(t, cluster, discovery.Broker), startRoles(t, cluster, discovery.Broker)
	var serving atomic.Pointer[client.Client]
	serving.Store(first.connect())
	trial := livecheck.Begin(t, 2, serving.Load)
	trial.During(masters.handOff)
	trial.During(func() {
		serving.Store(masters.connect()) // which passes requests on
		first.want(first.Close(), nil)
	})
	trial.During(func() {
		startRoles(t, cluster, discovery.MiddleManager)
		manager.want(manager.Close(), nil)
	})
	trial.During(func() {
		serving.Store(second.connect())
		masters.handOff()
		masters.compact("t", 2*time.Hour)
	})
}

func TestStandingQuerySendsOnlyWhatChanged(t *testing.T) {
	h := start(t, Config{})
	h.push(events("1:a 1:a 1:b"))
	counts := h.stand("SELECT k, COUNT(*) FROM t GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2")
	filter, news := h.stand("SELECT k FROM t WHERE k <> 'b'"), h.stand("SELECT k FROM t", "liveHistory", false)
	h.want(news.Rows(), "[]")
	wantChange := func(f *livecheck.Follower, want string) {
		t.Helper()
		f.AwaitFresh()
		e := f.Last()
		h.want(fmt.Sprint(e.Kind, e.Keys, e.Rows, e.Remove, e.Order), want)
	}
	wantChange(counts, "snapshot[1 2] [[a 2] [b 1]] [] []")
	h.push(events("1:a"))
	wantChange(counts, "update[1] [[a 3]] [] []")
	wantChange(filter, "update[3] [[a]] [] []")
	h.handOff()
	h.push(events("1:c 1:c 1:c 1:c"))
	wantChange(counts, "update[3] [[c 4]] [2] [3 1]")
	h.handOff()
	h.compact("t", 2*time.Hour)
	h.push(events("1:a 1:a"))
	wantChange(counts, "update[1] [[a 5]] [] [1 3]")
	wantChange(filter, "update[8 9] [[a] [a]] [] []")
	h.eventually(func() any { return news.Rows() }, "[[a] [c] [c] [c] [c] [a] [a]]")
	h.want(counts.Count("snapshot")+filter.Count("snapshot")+news.Count("snapshot"), 3)
}

func TestStandingQueryStartsAgainWhenItMust(t *testing.T) {
	h := start(t, Config{})
	h.push(events("1:a 2:b"))
	h.want(h.putLookup("names", `{"type":"map","map":{"a":"Ann"}}`).status, 202)
	h.awaitLookup("names", "a:Ann")
	all, named := h.stand("SELECT * FROM t"), h.stand("SELECT LOOKUP(k, 'names'), COUNT(*) FROM t GROUP BY 1")
	joined := h.stand("SELECT t.k, n.v FROM t JOIN lookup.names n ON t.k = n.k")
	searched := h.stand("SELECT k FROM t WHERE SEARCH('disk')")
	h.push(`{"timestamp":"2024-01-01","k":"a","more":{"n":1}}`)
	nested := h.stand("SELECT more.n, more.late, TYPEOF(more.n) FROM t WHERE more.n IS NOT NULL")
	for _, change := range []func(){
		func() { h.push(`{"timestamp":"2024-01-01","k":"b","more":{"n":2.5}}`) },
		func() { h.push(`{"timestamp":"2024-01-01","k":"b","more":{"n":3,"late":4}}`) },
		func() { h.push(`{"timestamp":"2024-01-03","k":"a","note":"disk","tags":["x"]}`) },
		func() { h.push(`{"timestamp":"2024-01-03","k":"c","note":7,"tags":["disk","x"]}`) },
		func() { h.do(appendTask(events("4:a"), `"dimensionsSpec":{"dimensions":["k"]}`)) },
		func() { h.do(task(events("2:z"), "", "")) },
		func() {
			h.ok("POST "+lookupsPath+"config/__default/names", `{"version":"2","lookupExtractorFactory":{"type":"map","map":{"z":"Zoe"}}}`)
			h.awaitLookup("names", "z:Zoe")
		},
		func() { h.change("DELETE FROM t WHERE k = 'a'") },
		func() { h.change("UPDATE t SET k = 'a' WHERE k = 'c'") },
		func() { h.push(events("5:z")) },
	} {
		change()
		awaitFresh(all, named, joined, searched, nested)
	}
}

func TestTheRowThatBringsAColumnIsNotLost(t *testing.T) {
	h := start(t, Config{})
	h.push(events("1:a"))
	news := h.stand("SELECT * FROM t", "liveHistory", false)
	h.push(`{"timestamp":"2024-01-02","k":"b","more":1}`)
	h.push(events("3:c"))
	h.eventually(func() any { return news.Rows() }, "[[2024-01-02T00:00:00.000Z b 1] [2024-01-03T12:00:00.000Z c null]]")
}

func TestStandingQueryResumes(t *testing.T) {
	h := start(t, Config{})
	h.push(events("1:a"))
	firstEvents := func(lastID string, count int) (kinds string, id string) {
		for event, err := range h.connect().Live(h.Context(), lastID, client.StandingQuery{Query: "SELECT k FROM t WHERE k <> 'x'"}) {
			h.want(err, nil)
			if kinds, id = kinds+fmt.Sprint(event.Kind, event.Keys, event.Rows), event.ID; strings.Count(kinds, "] [") >= count {
				break
			}
		}
		return kinds, id
	}
	seen, id := firstEvents("", 1)
	h.want(seen, "snapshot[1] [[a]]")
	h.push(events("1:x 1:b"))
	seen, later := firstEvents(id, 2)
	h.want(seen, "heartbeat[] []update[2] [[b]]")
	h.push(events("1:c"))
	h.handOff()
	for _, id := range []string{later, "nonsense", strings.ToUpper(later)} {
		for event, err := range h.connect().Live(h.Context(), id, client.StandingQuery{Query: "SELECT k FROM t WHERE k <> 'x'"}) {
			if h.want(err, nil); event.Kind != "heartbeat" {
				h.wantText(event.Rows, "[c]]") // as an update if the rows are still at hand, and else as a snapshot
				break
			}
		}
	}
}

func TestWhatCannotBeKeptUpIsRefused(t *testing.T) {
	h := start(t, Config{})
	h.push(events("1:a"))
	const recent = "__time > CURRENT_TIMESTAMP - INTERVAL '1' HOUR"
	for query, reason := range map[string]string{
		"SELECT 1":                                                "reads no table",
		"SELECT * FROM sys.segments":                              "system table",
		"SELECT * FROM sys.rejects":                               "system table",
		"EXPLAIN PLAN FOR SELECT * FROM t":                        "not a SELECT",
		"INSERT INTO t SELECT * FROM t PARTITIONED BY DAY":        "not a SELECT",
		"SELECT * FROM t LIMIT 5":                                 "add ORDER BY __time DESC",
		"SELECT a.k FROM t a JOIN t b ON a.k = b.k":               "a join or subquery",
		"SELECT RANK() OVER (ORDER BY k) FROM t":                  "a window function",
		"SELECT k, CURRENT_TIMESTAMP FROM t":                      "reads the clock for each row",
		"SELECT k FROM t WHERE " + recent + " ORDER BY k LIMIT 1": "replaced from history",
	} {
		answer := h.call("POST /api/v1/live", query)
		h.wantText(answer.at("errorMessage"), reason)
		h.want(answer.status, 501)
	}
	for body, reason := range map[string]string{
		"SELECT nothing FROM t": "line [1]",
		`{"queries":[]}`:        "[queries] as a list",
		`{"queries":[{}]}`:      "in query 0 of the list",
		`{"query":"SELECT COUNT(*) FROM t","context":{"liveHistory":false}}`: "only for a filter",
		`{"query":"SELECT k FROM t","context":{"liveHistory":"maybe"}}`:      "true or false",
		`{"query":"SELECT k FROM t","resultFormat":"csv"}`:                   "use array or object",
	} {
		h.wantText(h.call("POST /api/v1/live", body).at("errorMessage"), reason)
	}
	h.want(h.rows("SELECT k FROM t"), "[[a]]")
}

func TestStandingQueriesAreListedAndEnd(t *testing.T) {
	h := start(t, Config{})
	h.push(events("1:a"))
	const listed = "SELECT id FROM sys.queries WHERE state = 'STANDING' ORDER BY 1"
	one, other := h.stand("SELECT COUNT(*) FROM t", "sqlQueryId", "one"), h.stand("SELECT COUNT(*) FROM t", "sqlQueryId", "other")
	h.want(h.rows(listed), "[[one] [other]]")
	h.ok("DELETE /druid/v2/sql/one", "")
	h.eventually(func() any { return one.Failure() }, "the query was canceled")
	h.push(events("1:b"))
	other.AwaitFresh()

	var kinds []string
	for event, err := range h.connect().Live(h.Context(), "", client.StandingQuery{Query: "SELECT 1"}, client.StandingQuery{Query: "SELECT k FROM t"}) {
		h.want(err, nil)
		if kinds = append(kinds, fmt.Sprint(*event.Query, event.Kind)); len(kinds) == 2 {
			break
		}
	}
	h.want(kinds[0] == "0end" && kinds[1] == "1snapshot" || kinds[1] == "0end" && kinds[0] == "1snapshot", true)
	h.eventually(func() any { return h.rows(listed) }, "[[other]]")

	var last error
	for event, err := range h.connect().Live(h.Context(), "", client.StandingQuery{Query: "SELECT k FROM t"}) {
		if last = err; event != nil {
			h.want(h.Close(), nil)
		}
	}
	h.wantText(last, "the server is stopping")
}
