package server

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3filter"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

func init() {
	featureChecks = append(featureChecks, func(d described) {
		openapi3filter.RegisterBodyDecoder("text/event-stream", openapi3filter.PlainBodyDecoder)
		d.check(200, "POST /api/v1/progressive", "application/json", `{"query": "SELECT 1"}`)
		d.check(400, "POST /api/v1/progressive", "text/plain", "SELECT")
	})
}

// progressively returns the kind of each event, with its share and its rows or message.
func (h harness) progressively(query, context string) string {
	h.Helper()
	body := fmt.Sprintf(`{"query": %q, "context": {"useResultLevelCache": false, %s}}`, query, context)
	response, err := http.Post(h.URL()+"/api/v1/progressive", "application/json", strings.NewReader(body)) //nolint:noctx // a test's own server
	h.want(err, nil)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	h.want(err, nil)
	var shown []string
	for event := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
		kind, data, _ := strings.Cut(strings.TrimPrefix(event, "event: "), "\ndata: ")
		var fields struct {
			Done, Rows   json.RawMessage
			ErrorMessage string
		}
		if err := json.Unmarshal([]byte(data), &fields); err != nil {
			h.Fatalf("%v in %s", err, text)
		}
		shown = append(shown, strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s", kind, fields.Done, fields.Rows, fields.ErrorMessage)), " "))
	}
	return strings.Join(shown, "; ")
}

func TestProgressiveResults(t *testing.T) {
	t.Run("in one process", func(t *testing.T) { checkProgressiveResults(start(t, Config{})) })
	t.Run("in a cluster", func(t *testing.T) {
		cluster := newCluster(t)
		startRoles(t, cluster, discovery.Historical, discovery.MiddleManager)
		checkProgressiveResults(startRoles(t, cluster, discovery.Overlord, discovery.Coordinator, discovery.Broker))
	})
}

func checkProgressiveResults(h harness) {
	h.eventually(func() any { return h.call("GET /druid/indexer/v1/isLeader", "").status }, "200")
	h.ok("POST /druid/v2/sql", `{"query": "INSERT INTO t SELECT TIME_PARSE(d) AS __time, k, n FROM (VALUES `+
		`('2024-01-01', 'a', 1), ('2024-01-02', 'b', 8), ('2024-01-03', 'a', 4), ('2024-01-04', 'b', 2)) AS v (d, k, n) PARTITIONED BY DAY"}`)
	const eachPiece = `"progressInterval": 0`
	for query, want := range map[string]string{
		"SELECT k, SUM(n) FROM t GROUP BY 1":      `interim 0.25 [["b",2]]; interim 0.5 [["a",4],["b",2]]; interim 0.75 [["a",4],["b",10]]; result 1 [["a",5],["b",10]]`,
		"SELECT n FROM t ORDER BY n DESC LIMIT 1": "interim 0.25 [[2]]; interim 0.5 [[4]]; interim 0.75 [[8]]; result 1 [[8]]",
		"SELECT n FROM t LIMIT 1":                 "interim 0.25 [[2]]; interim 0.5 [[4]]; interim 0.75 [[8]]; result 1 [[1]]",
		"SELECT COUNT(DISTINCT k), MAX(n) FROM t": "interim 0.25 [[1,2]]; interim 0.5 [[2,4]]; interim 0.75 [[2,8]]; result 1 [[2,8]]",
		"SELECT n FROM t ORDER BY n":              "progress 0.25; progress 0.5; progress 0.75; result 1 [[1],[2],[4],[8]]",
		"SELECT n FROM t WHERE MOD(n, 7) = 2":     "rows [[2]]; progress 0.25; progress 0.5; progress 0.75; result 1 []",
		// The subquery is read whole, before any slice.
		"SELECT COUNT(*) FROM t WHERE n > (SELECT AVG(n) FROM t)": "interim 0.25 [[0]]; interim 0.5 [[1]]; interim 0.75 [[2]]; result 1 [[2]]",
		// What fails only for some of the rows does not fail the query.
		"SELECT 18 / (SUM(n) - 6) FROM t": "interim 0.25 [[-4]]; progress 0.5; interim 0.75 [[2]]; result 1 [[2]]",
		"SELECT SUM(8 / (n - 4)) FROM t":  "interim 0.25 [[-4]]; error division by zero; SAFE_DIVIDE gives null instead",
	} {
		if got := h.progressively(query, eachPiece); got != want {
			h.Errorf("%s\n got %s\nwant %s", query, got, want)
		}
	}
	h.want(h.progressively("SELECT SUM(n) FROM t", `"progressInterval": 60000`), "result 1 [[15]]")
	h.want(h.progressively("FROM t SELECT sum(n) SINCE '2024-01-03' UNTIL '2024-01-05' TIMESERIES 1 day", `"dialect": "nrql", `+eachPiece),
		`interim 0.5 [["2024-01-03T00:00:00.000Z",0],["2024-01-04T00:00:00.000Z",2]]; result 1 [["2024-01-03T00:00:00.000Z",4],["2024-01-04T00:00:00.000Z",2]]`)
	h.want(h.call("POST /api/v1/progressive", `{"query": "INSERT INTO t SELECT * FROM t PARTITIONED BY DAY"}`).status, 501)
}
