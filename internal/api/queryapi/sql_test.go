package queryapi_test

import (
	"net/http"
	"net/url"
	"strconv"
	"testing"

	"github.com/ogham-db/ogham/internal/server"
)

func TestBodies(t *testing.T) {
	c := start(t, server.Config{})
	const query, form = `SELECT 1 + 1 AS "50%"`, "application/x-www-form-urlencoded"
	for _, request := range [][2]string{
		{sqlBody(query), "application/json"}, {sqlBody(query), form}, {"\uFEFF" + sqlBody(query), "text/plain"},
		{sqlBody(query, `"context": null`, `"parameters": null`, `"header": "false"`, `"unknown": 1`), "application/json"},
		{query + ";\r\n", "text/plain"}, {query, form}, {url.QueryEscape(query), form}, {"query=" + url.QueryEscape(query), form},
	} {
		answer := c.call(postSQL, request[0], request[1])
		c.want(request[0], answer.body, `[{"50%":2}]`+"\n")
		c.want("length", answer.header.Get("Content-Length"), strconv.Itoa(len(answer.body)))
		c.want("id", len(answer.header.Get("X-Druid-SQL-Query-Id")), 36)
	}
}

func TestContext(t *testing.T) {
	c := startWithEdits(t)
	for _, test := range []struct{ query, context, want string }{
		{`SELECT MIN(__time) FROM edits`, `"sqlTimeZone": "Asia/Kolkata"`, `[["2024-01-01T15:30:00.000+05:30"]]`},
		{`SET sqlTimeZone = '-01:00'; SELECT MIN(__time) FROM edits`, `"sqlTimeZone": "Asia/Kolkata"`, `[["2024-01-01T09:00:00.000-01:00"]]`},
		{`SELECT CURRENT_TIMESTAMP`, `"sqlCurrentTimestamp": "2000-01-02T03:04:05Z"`, `[["2000-01-02T03:04:05.000Z"]]`},
		{`SELECT page FROM edits ORDER BY added DESC`, `"sqlOuterLimit": "2"`, `[["Oak"],["Birch"]]`},
		{`SELECT ARRAY[1, 2]`, ``, `[["[1,2]"]]`},
		{`SELECT ARRAY[1, 2], tags FROM edits WHERE added = 3`, `"sqlStringifyArrays": false`, `[[[1,2],"[\"a\",\"b\"]"]]`},
		{`SELECT COUNT(DISTINCT page) FROM edits`, `"useApproximateCountDistinct": true`, `[[3]]`},
		{"SELECT IFNULL(`page`, '') FROM edits ORDER BY 1 LIMIT 1, 1", `"dialect": "mysql"`, `[["Birch"]]`},
		{`SELECT 1`, `"timeout": 0, "useCache": false, "priority": 3, "lane": "low", "engine": "native", "maxSubqueryRows": 1`, `[[1]]`},
	} {
		c.want(test.query, c.rows(test.query, `"context": {`+test.context+`}`), test.want)
	}
	c.want("id", c.call(postSQL, sqlBody("SELECT 1", `"context": {"sqlQueryId": "a\r\nb: c"}`)).header.Get("X-Druid-SQL-Query-Id"), "a  b: c")
}

func TestParameters(t *testing.T) {
	c := start(t, server.Config{})
	for parameter, want := range map[string]string{
		`{"type": "VARCHAR", "value": "it's"}`:                   `"it's"`,
		`{"type": "VARCHAR", "value": 5}`:                        `"5"`,
		`{"type": "BIGINT", "value": "9007199254740993"}`:        `9007199254740993`,
		`{"type": "double", "value": 2}`:                         `2.0`,
		`{"type": "BOOLEAN", "value": true}`:                     `true`,
		`{"type": "INTEGER", "value": null}`:                     `null`,
		`{"type": "ARRAY", "value": ["a", null]}`:                `"[\"a\",null]"`,
		`{"type": "TIMESTAMP", "value": 1000}`:                   `"1970-01-01T00:00:01.000Z"`,
		`{"type": "TIMESTAMP", "value": "2024-01-02T03:04:05Z"}`: `"2024-01-02T03:04:05.000Z"`,
		`{"type": "TIMESTAMP", "value": "2024-01-02 03:04:05"}`:  `"2024-01-02T03:04:05.000Z"`,
		`{"type": "DATE", "value": "2024-01-02"}`:                `"2024-01-02T00:00:00.000Z"`,
		`{"value": 1.5}`: `1.5`,
	} {
		c.want(parameter, c.rows("SELECT ?", `"parameters": [`+parameter+`]`), "[["+want+"]]")
	}
}

func TestErrors(t *testing.T) {
	c := startWithEdits(t)
	const bad, unsupported = http.StatusBadRequest, http.StatusNotImplemented
	for _, test := range []struct {
		body   string
		status int
		part   string
	}{
		{sqlBody("SELECT 1,\n  pgae FROM edits"), bad, `"context":{"column":"3","line":"2"`},
		{sqlBody("SELECT * FROM edit"), bad, "did you mean 'edits'"},
		{sqlBody("SELECT * FROM sys.segment"), bad, "did you mean 'segments'"},
		{sqlBody("SELECT ?"), bad, "parameter 1"},
		{sqlBody("SELECT ?", `"parameters": [{"type": "BIGINT", "value": "x"}]`), bad, "is not a BIGINT"},
		{sqlBody("SELECT ?", `"parameters": [{"type": "VARCHR", "value": "x"}]`), bad, "did you mean 'VARCHAR'"},
		{sqlBody("SELECT ?", `"parameters": [1]`), bad, "a parameter must be an object"},
		{sqlBody("SELECT 1", `"resultFormat": "xml"`), bad, "[xml] is not one of"},
		{sqlBody("SELECT 1", `"typesHeader": true`), bad, "need [header]"},
		{sqlBody("SELECT 1", `"context": {"sqlTimeZone": "Mars/Olympus"}`), bad, "[sqlTimeZone]"},
		{sqlBody("SELECT 1", `"context": {"timeout": -1}`), bad, "[timeout]"},
		{sqlBody("SELECT 1", `"context": {"executionMode": "ASYNC"}`), unsupported, "[executionMode]"},
		{sqlBody("SELECT 1", `"context": {"dialect": "oracle"}`), unsupported, "[dialect]"},
		{sqlBody("SET dialect = 'mysql'; SELECT 1"), bad, "cannot be SET"},
		{sqlBody("SET groupByEnableMultiValueUnnesting = false; SELECT tags FROM edits GROUP BY 1"), bad, "MV_TO_ARRAY"},
		{`{"queryType": "scan"}`, bad, "native queries go to /druid/v2"},
		{`SELECT 1`, bad, "text/plain"},
	} {
		answer := c.call(postSQL, test.body)
		c.want(test.body, answer.status, test.status)
		c.wantPart(test.body, answer.body, test.part)
	}
	c.wantRows("SELECT COUNT(*) FROM sys.queries", "[[1]]")
}

func TestExplain(t *testing.T) {
	c := startWithEdits(t)
	var explained []struct{ Plan, Resources, Attributes string }
	c.decode(c.ok(postSQL, sqlBody("EXPLAIN PLAN FOR SELECT e.page FROM edits e, clicks, edits")), &explained)
	c.wantPart("plan", explained[0].Plan, `"signature":[{"name":"page","type":"STRING"}]`)
	c.want("resources", explained[0].Resources, `[{"name":"clicks","type":"DATASOURCE"},{"name":"edits","type":"DATASOURCE"}]`)
	c.want("attributes", explained[0].Attributes, `{"statementType":"SELECT"}`)
	c.wantPart("analysis", c.rows("EXPLAIN ANALYZE SELECT page FROM edits WHERE __time >= '2024-01-02'"), "segmentsRead=2 segmentsPruned=1")
}

func TestSegmentsArePrunedOnlyIfNoScanNeedsThem(t *testing.T) {
	startWithEdits(t).wantRows(
		`SELECT SUM(added) FROM edits WHERE page = 'Birch' OR added > 50`, `[[110]]`,
		`SELECT SUM(added) FROM edits WHERE page IN ('Ash', 'Oak') AND added <> 3`, `[[100]]`,
		`SELECT SUM(added) FROM edits WHERE tags IS NULL`, `[[100]]`,
		`SELECT (SELECT page FROM edits WHERE added <= 3), (SELECT page FROM edits WHERE added >= 100)`, `[["Ash","Oak"]]`,
	)
}

func TestSystemTables(t *testing.T) {
	c := startWithEdits(t)
	c.wantRows(
		`SELECT datasource, SUM(num_rows), COUNT(*), MAX(is_realtime), MAX(metrics) FROM sys.segments GROUP BY 1 ORDER BY 1`,
		`[["clicks",1,1,1,"[]"],["edits",3,3,0,"[\"count\",\"added\"]"]]`,
		`SELECT server_type, tier, is_leader FROM sys.servers ORDER BY 1`,
		`[["broker",null,null],["coordinator",null,1],["historical","_default_tier",null],["middle_manager",null,null],["overlord",null,1]]`,
		`SELECT datasource, bytes FROM sys.rejects`, `[["clicks","not JSON"]]`,
		`SELECT type, datasource, runner_status FROM sys.tasks`, `[["index_parallel","edits","NONE"]]`,
		`SELECT COUNT(*) FROM sys.supervisors`, `[[0]]`,
		`SELECT "value" FROM sys.server_properties WHERE property = 'druid.service'`, `[["ogham"]]`,
		`SET sqlQueryId = 'me'; SELECT id, state FROM sys.queries`, `[["me","RUNNING"]]`,
		`SELECT v, n, LOOKUP(page, 'trees') FROM clicks JOIN lookup.trees ON page = k`, `[["dair",7,"dair"]]`,
		`SELECT TABLE_TYPE, IS_JOINABLE FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_NAME IN ('trees', 'rejects') ORDER BY 1`,
		`[["SYSTEM_TABLE","NO"],["TABLE","YES"]]`,
		`SELECT ROUTINE_NAME, IS_AGGREGATOR FROM INFORMATION_SCHEMA.ROUTINES WHERE ROUTINE_NAME IN ('SUM', 'LPAD') ORDER BY 1`,
		`[["LPAD","NO"],["SUM","YES"]]`,
	)
	c.eventually(`SELECT COUNT(*) FROM sys.server_segments JOIN sys.segments USING (segment_id) JOIN sys.servers USING (server) WHERE curr_size > 0`, `[[3]]`)
}

func TestStoredBooleansReadAsLongs(t *testing.T) {
	c := start(t, server.Config{})
	c.ok("POST /api/v1/tables/t/events", `[{"b": true, "list": [true, false]}, {"b": false}]`)
	c.wantRows(
		`SELECT b, list FROM t WHERE b`, `[[1,"[1,0]"]]`,
		`SELECT SUM(b), COUNT(*) FILTER (WHERE b = TRUE), COUNT(*) FILTER (WHERE NOT b), COUNT(*) FILTER (WHERE b IS FALSE) FROM t`, `[[1,1,1,1]]`,
	)
}
