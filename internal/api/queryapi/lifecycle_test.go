package queryapi_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/server"
)

const (
	endlessRows  = `SELECT * FROM numbers a, numbers b, numbers c`
	endlessWork  = `SELECT SUM(a.n * b.n + c.n * d.n) FROM numbers a, numbers b, numbers c, numbers d`
	otherQueries = `SET sqlQueryId = 'me'; SELECT id, state FROM sys.queries WHERE id <> 'me' ORDER BY 1`
)

func startWithNumbers(tb testing.TB, config server.Config) client {
	c := start(tb, config)
	var events strings.Builder
	for n := range 1000 {
		fmt.Fprintf(&events, `{"time": %d, "n": %d, "price": %d.25, "name": "name %d"}`+"\n", 1_700_000_000_000+n*777, n, n, n)
	}
	c.ok("POST /api/v1/tables/numbers/events", events.String())
	return c
}

func TestLargeResultsStream(t *testing.T) {
	c := startWithNumbers(t, server.Config{})
	response := c.send(postSQL, sqlBody(`SELECT a.n, b.n FROM numbers a, numbers b WHERE b.n < 100`, `"resultFormat": "arrayLines"`))
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	c.want("error", err, nil)
	c.want("lines", strings.Count(string(text), "\n"), 100_001)
	c.want("trailer", response.Trailer.Get("X-Druid-Response-Complete"), "true")
	c.wantRows("SELECT 1", "[[1]]")
}

func TestLargeResultsKeepTheirOrder(t *testing.T) {
	c := startWithNumbers(t, server.Config{})
	var want []string
	for i := range 200_000 {
		want = append(want, fmt.Sprintf(`[%d,"name %d"]`, i/1000, i%1000))
	}
	got := c.rows(`SELECT a.n, b.name FROM numbers a, numbers b WHERE a.n < 200 ORDER BY a.n, b.n`)
	c.want("whether the rows are right", got == "["+strings.Join(want, ",")+"]", true)
}

func TestCancelInMidResultBreaksTheConnection(t *testing.T) {
	c := startWithNumbers(t, server.Config{})
	response := c.send(postSQL, sqlBody(endlessRows))
	defer response.Body.Close()
	c.ok("DELETE /druid/v2/"+response.Header.Get("X-Druid-SQL-Query-Id"), "")
	_, err := io.Copy(io.Discard, response.Body)
	c.want("error", err, io.ErrUnexpectedEOF)
}

func TestCancel(t *testing.T) {
	c := startWithNumbers(t, server.Config{})
	c.want("unknown", c.call("DELETE /druid/v2/sql/slow", "").status, http.StatusNotFound)
	answers := make(chan reply)
	go func() { answers <- c.call(postSQL, sqlBody("SET sqlQueryId = 'slow'; "+endlessWork)) }()
	c.eventually(otherQueries, `[["slow","RUNNING"]]`)
	c.want("known", c.call("DELETE /druid/v2/sql/slow", "").status, http.StatusAccepted)
	c.wantPart("answer", (<-answers).body, `"category":"CANCELED"`)
}

func TestDisconnectCancels(t *testing.T) {
	c := startWithNumbers(t, server.Config{})
	ctx, disconnect := context.WithCancel(t.Context())
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, c.url+"/druid/v2/sql", strings.NewReader("SET sqlQueryId = 'slow'; "+endlessWork))
	go func() {
		if response, err := http.DefaultClient.Do(request); err == nil {
			response.Body.Close()
		}
	}()
	c.eventually(otherQueries, `[["slow","RUNNING"]]`)
	disconnect()
	c.eventually(otherQueries, `[]`)
}

func TestTimeout(t *testing.T) {
	c := startWithNumbers(t, server.Config{QueryTimeout: 20 * time.Millisecond})
	answer := c.call(postSQL, sqlBody(endlessWork))
	c.want("status", answer.status, http.StatusGatewayTimeout)
	c.wantPart("body", answer.body, `"error":"Query timeout"`)
}

func TestAClientThatNeverReadsLosesItsTurn(t *testing.T) {
	c := startWithNumbers(t, server.Config{MaxQueries: 1})
	stuck := c.send(postSQL, sqlBody("SET sqlQueryId = 'stuck'; "+endlessRows))
	defer stuck.Body.Close()
	c.want("a query that cannot wait", c.call(postSQL, sqlBody("SET timeout = 100; SELECT 1")).status, http.StatusGatewayTimeout)
	c.ok("DELETE /druid/v2/sql/stuck", "")
	c.wantRows(otherQueries, `[]`)

	late := c.send(postSQL, sqlBody("SET timeout = 300; "+endlessRows))
	defer late.Body.Close()
	c.wantRows(otherQueries, `[]`)
}

// Every push is published at once, so queries keep meeting hand-offs.
func TestQueriesSeeEachPushOnceWhileRowsArePublished(t *testing.T) {
	c := start(t, server.Config{PublishBytes: 1})
	c.ok("POST /api/v1/tables/t/events", `{"n": 0}`)
	var readers sync.WaitGroup
	var done atomic.Bool
	readers.Go(func() {
		for !done.Load() {
			c.wantRows(`SELECT COUNT(*) - MAX(n), COUNT(*) - (SELECT COUNT(DISTINCT n) FROM t) FROM t`, `[[1,0]]`)
		}
	})
	for n := 1; n <= 40; n++ {
		c.ok("POST /api/v1/tables/t/events", fmt.Sprintf(`{"n": %d}`, n))
		c.wantPart("count", c.ok("POST /druid/v2", `{"queryType": "timeseries", "dataSource": "t", "intervals": "1000/3000",
			"granularity": "all", "aggregations": [{"type": "count", "name": "rows"}]}`), fmt.Sprintf(`{"rows":%d}`, n+1))
	}
	done.Store(true)
	readers.Wait()
}

func BenchmarkSQL(b *testing.B) {
	c := startWithNumbers(b, server.Config{})
	for name, body := range map[string]string{
		"constant":    sqlBody(`SELECT 1`),
		"small":       sqlBody(`SELECT name, SUM(price) FROM numbers WHERE n < 5 GROUP BY 1 ORDER BY 2 DESC LIMIT 3`),
		"millionRows": sqlBody(`SELECT a.*, b.n FROM numbers a, numbers b`, `"resultFormat": "array"`),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				response := c.send(postSQL, body)
				if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
					b.Fatal(response.Status, err)
				}
				response.Body.Close()
			}
		})
	}
}
