package avatica_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/server"
)

const (
	endpoint  = "/druid/v2/sql/avatica/"
	tableRows = 50_000
)

// driver has the connection "c" to a server whose table t counts n up from 0.
type driver struct {
	*testing.T
	url string
}

func connect(t *testing.T, info string) driver {
	s, err := server.Start(t.Context(), server.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	d := driver{t, s.URL()}
	var events strings.Builder
	for n := range tableRows {
		fmt.Fprintf(&events, `{"time":"2024-01-01","n":%d}`+"\n", n)
	}
	d.want(d.post("/api/v1/tables/t/events", events.String()), `"rejected":0`)
	d.want(d.call("openConnection", `"info":`+info), "200")
	return d
}

func (d driver) post(path, body string) string {
	reply, err := http.Post(d.url+path, "application/octet-stream", strings.NewReader(body))
	if err != nil {
		d.Fatal(err)
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return fmt.Sprint(reply.StatusCode, " ", string(text))
}

func (d driver) call(name, fields string) string {
	return d.post(endpoint, fmt.Sprintf(`{"request":%q,"connectionId":"c",%s}`, name, fields))
}

func (d driver) query(statement int, query string) string {
	return d.call("prepareAndExecute", fmt.Sprintf(`"statementId":%d,"sql":%q,"maxRowCount":-1`, statement, query))
}

func (d driver) want(reply string, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if !strings.Contains(reply, part) {
			d.Fatalf("want %s in %.2000s", part, reply)
		}
	}
}

func (d driver) awaitNoQueries() {
	for deadline := time.Now().Add(time.Minute); !strings.Contains(d.post("/druid/v2/sql", "SELECT COUNT(*) AS n FROM sys.queries"), `"n":1}`); {
		if time.Sleep(time.Millisecond); time.Now().After(deadline) {
			d.Fatal("a query is still running")
		}
	}
}

func TestCalls(t *testing.T) {
	d := connect(t, `{"sqlTimeZone":"Asia/Tokyo"}`)
	execute := func(parameter string) string {
		return d.call("execute", `"statementHandle":{"connectionId":"c","id":1,"signature":{"sql":"SELECT ?"}},"parameterValues":[`+parameter+`]`)
	}
	d.want(d.query(1, "SELECT TIME_PARSE('1970-01-01T00:00:00Z'), DATE '1969-12-30', CAST(NULL AS TIMESTAMP), ARRAY['a']"), `"done":true,"rows":[[32400000,-2,null,["a"]]]`)
	d.want(d.query(1, "SELECT n FROM t WHERE n < 0"), `"done":true,"rows":[]`)
	d.want(d.call("prepareAndExecute", `"sql":"SELECT n FROM t ORDER BY n","maxRowsTotal":2`), `"done":true,"rows":[[0],[1]]`)
	d.want(execute(`{"type":"LONG","value":9223372036854775807}`), `[[9223372036854775807]]`)
	d.want(execute(`{"type":"JAVA_SQL_TIMESTAMP","value":5}`), `[[5]]`)
	d.want(execute(`null`), "500", "parameter 1 has not been set")
	d.want(execute(`{"type":"BYTE_STRING","value":"AA=="}`), "0A000", "BYTE_STRING")
	d.want(d.call("getTables", `"tableNamePattern":"' OR ''='"`), `"rows":[]`)
	d.want(d.call("getColumns", `"tableNamePattern":"t","columnNamePattern":"\\_%"`), `"rows":[["druid","druid","t","__time",93,"TIMESTAMP",`)
	d.want(d.query(1, "SELECT m FROM t"), "500", `"sqlState":"42000"`, "line [1], column [8]")
	d.want(d.call("executeBatch", `"parameterValues":[[]]`), "500", "[executeBatch] is not supported")
	d.want(d.post(endpoint, "{"), "500", `"response":"error"`)
	d.want(d.call("closeConnection", `"":0`), "200")
	d.want(d.query(1, "SELECT 1"), "500", `"errorCode":1,`)
}

func TestFramesHoldEveryRowOnce(t *testing.T) {
	d := connect(t, "{}")
	type frame struct {
		Done bool
		Rows [][1]int
	}
	rows := 0
	for reply := d.query(1, "SELECT n FROM t ORDER BY n"); ; reply = d.call("fetch", fmt.Sprintf(`"statementId":1,"offset":%d`, rows)) {
		var got struct {
			Frame   frame
			Results []struct{ FirstFrame frame }
		}
		if err := json.Unmarshal([]byte(strings.TrimPrefix(reply, "200")), &got); err != nil {
			t.Fatal(reply)
		}
		if rows == 0 {
			got.Frame = got.Results[0].FirstFrame
		}
		for _, row := range got.Frame.Rows {
			if row[0] != rows {
				t.Fatalf("row %d is %d", rows, row[0])
			}
			rows++
		}
		if got.Frame.Done != (rows == tableRows) {
			t.Fatalf("done is %v after %d rows", got.Frame.Done, rows)
		} else if got.Frame.Done {
			break
		}
	}
	d.want(d.query(2, "SELECT n FROM t"), `"done":false`)
	d.want(d.call("fetch", `"statementId":2,"offset":1`), "500", "cannot be read from row 1")
	d.want(d.call("fetch", `"statementId":2,"offset":2000`), "500", "the rest of the result is gone")
	d.awaitNoQueries()
}

func TestUnfinishedResultsAreBoundedAndStopped(t *testing.T) {
	d := connect(t, "{}")
	for statement := range 32 {
		d.want(d.query(statement, "SELECT n FROM t"), `"done":false`)
	}
	d.want(d.query(32, "SELECT n FROM t"), "500", "too many JDBC results")
	d.want(d.call("closeStatement", `"statementId":0`), "200")
	d.want(d.query(32, "SELECT n FROM t"), `"done":false`)
	d.want(d.call("closeConnection", `"":0`), "200")
	d.awaitNoQueries()
}
