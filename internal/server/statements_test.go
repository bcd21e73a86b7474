package server

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/ingest/statement"
)

func sqlBody(query string) string {
	body, _ := json.Marshal(map[string]string{"query": query, "resultFormat": "array"})
	return string(body)
}

// change runs a statement that writes, and returns its counts.
func (h harness) change(query string) string {
	h.Helper()
	return fmt.Sprint(h.ok("POST /druid/v2/sql", sqlBody(query)).body.([]any)[0].([]any)[1:])
}

func (h harness) refused(query, reason string) {
	h.Helper()
	answer := h.call("POST /druid/v2/sql", sqlBody(query))
	h.wantText(answer.at("errorMessage"), reason)
	h.want(answer.status == 400 || answer.status == 501, true)
}

// inlineRows is a query of rows written as day,k,n.
func inlineRows(rows ...string) string {
	return `SELECT TIME_PARSE('2024-01-0' || d) AS __time, k, n FROM TABLE(inline(data => ARRAY['` + strings.Join(rows, "', '") +
		`'], format => 'csv')) (d VARCHAR, k VARCHAR, n BIGINT)`
}

func TestInsertReplaceRestoreAndClone(t *testing.T) {
	h := start(t, Config{})
	const all, secondDay = "SELECT k, n FROM t ORDER BY k", ` OVERWRITE WHERE __time >= TIMESTAMP '2024-01-02' AND __time < TIMESTAMP '2024-01-03' `
	h.want(h.change("INSERT INTO t "+inlineRows("1,a,1", "2,b,2", "2,c,")+" PARTITIONED BY MONTH"), "[3 0 0]")
	for query, reason := range map[string]string{
		"REPLACE INTO t" + secondDay + inlineRows("2,x,1", "3,y,1") + " PARTITIONED BY DAY":      "InsertTimeOutOfBounds",
		"REPLACE INTO t" + secondDay + inlineRows("2,x,1") + " PARTITIONED BY MONTH":             "not whole chunks",
		"REPLACE INTO t OVERWRITE WHERE k = 'a' SELECT * FROM t PARTITIONED BY DAY":              "'k'",
		"REPLACE INTO t OVERWRITE ALL SELECT * FROM t WHERE n > 9 PARTITIONED BY DAY":            "InsertCannotBeEmpty",
		"INSERT INTO t " + inlineRows("1,x,1", "1,y,many") + " PARTITIONED BY DAY":               "line 2",
		"INSERT INTO t " + inlineRows("x,x,1") + " PARTITIONED BY DAY":                           "InsertTimeNull",
		"INSERT INTO t SELECT k FROM t PARTITIONED BY DAY":                                       "no __time",
		"INSERT INTO t SELECT __time, n + 1 FROM t PARTITIONED BY DAY":                           "has no name",
		"INSERT INTO t SELECT __time, ARRAY[k] AS k FROM t PARTITIONED BY DAY":                   "skipTypeVerification",
		"INSERT INTO t SELECT * FROM t":                                                          "PARTITIONED BY",
		"INSERT INTO t SELECT * FROM t PARTITIONED BY FORTNIGHT":                                 "PARTITIONED BY takes",
		"INSERT INTO t SELECT * FROM t PARTITIONED BY DAY CLUSTERED BY other":                    "CLUSTERED BY takes",
		"INSERT INTO sys.tasks SELECT * FROM t PARTITIONED BY DAY":                               "only tables",
		"SET segmentSortOrder = 'k'; INSERT INTO t SELECT * FROM t PARTITIONED BY 'P1D'":         "forceSegmentSortByTime",
		"SET sqlOuterLimit = 1; REPLACE INTO t OVERWRITE ALL SELECT * FROM t PARTITIONED BY ALL": "sqlOuterLimit",
	} {
		h.refused(query, reason)
	}
	h.want(h.rows(all), "[[a 1] [b 2] [c <nil>]]")

	time.Sleep(3 * time.Millisecond)
	before := chrono.FormatSQL(time.Now().UnixMilli(), nil)
	time.Sleep(3 * time.Millisecond)
	h.want(h.change("SET maxParseExceptions = 1; REPLACE INTO t"+secondDay+inlineRows("2,x,many")+" PARTITIONED BY FLOOR(__time TO DAY)"), "[1 2 1]")
	h.want(h.change("CREATE TABLE copy CLONE t"), "[2]")
	h.want(h.change("RESTORE TABLE t AS OF TIMESTAMP '"+before+"'"), "[3]")
	h.want([]string{h.rows(all), h.rows("SELECT k FROM copy")}, []string{"[[a 1] [b 2] [c <nil>]]", "[[a] [x]]"})

	h.ok("POST /api/v1/tables/t/events", `{"timestamp":"2024-01-05","k":"live","n":5}`)
	h.want(h.change("REPLACE INTO t OVERWRITE ALL SELECT __time, k, n * 2 AS n FROM t PARTITIONED BY ALL TIME"), "[4 4 0]")
	h.want(h.rows(all), "[[a 2] [b 4] [c <nil>] [live 10]]")
	h.want(h.change("SET failOnEmptyInsert = FALSE; REPLACE INTO t OVERWRITE ALL SELECT * FROM t WHERE FALSE PARTITIONED BY DAY"), "[0 4 0]")
}

func TestExternalRowsKeepTheirTypes(t *testing.T) {
	h := start(t, Config{})
	const from = ` FROM TABLE(EXTERN('{"type":"inline","data":"{\"m\":\"a\",\"j\":{\"x\":1},\"l\":[1,2]}\n{\"m\":[\"c\",\"b\"],\"j\":2}\n{}"}', '{"type":"json"}'))
		EXTEND (m VARCHAR, j TYPE('COMPLEX<json>'), l BIGINT ARRAY)`
	const want = `[[a {"x":1} [1,2]] [["c","b"] 2 <nil>] [<nil> <nil> <nil>]]`
	h.want(h.rows("SELECT *"+from+" LIMIT 5"), want)
	h.change("INSERT INTO t SELECT *, m IS NULL AS absent" + from + " PARTITIONED BY ALL")
	h.want(h.rows("SELECT m, j, l FROM t"), want)
	h.want(h.rows("SELECT m, SUM(absent) FROM t GROUP BY 1 ORDER BY 1"), "[[<nil> 1] [a 0] [b 0] [c 0]]")
	h.want(h.rows("SELECT COUNT(*)"+from), "[[3]]")
	h.change("SET arrayIngestMode = 'mvd'; INSERT INTO u SELECT ARRAY['q', 'p'] AS m PARTITIONED BY ALL")
	h.want(h.rows("SELECT m FROM u GROUP BY 1"), "[[p] [q]]")
}

func TestUnfinalizedAggregatesCanBeMergedAgain(t *testing.T) {
	h := start(t, Config{})
	for _, rows := range []string{inlineRows("1,a,1", "2,b,2"), inlineRows("3,b,3", "4,c,4")} {
		h.change(`SET finalizeAggregations = FALSE; INSERT INTO t SELECT FLOOR(__time TO MONTH) AS __time, COUNT(*) AS c, MAX(n) AS n,
			APPROX_COUNT_DISTINCT_DS_HLL(k) AS hll, APPROX_COUNT_DISTINCT(k) AS hu, APPROX_COUNT_DISTINCT_DS_THETA(k) AS theta,
			DS_QUANTILES_SKETCH(n) AS q, LATEST(k) AS k FROM (` + rows + `) GROUP BY 1 PARTITIONED BY MONTH`)
	}
	const query = "SELECT COUNT(*), SUM(c), MAX(n), APPROX_COUNT_DISTINCT_DS_HLL(hll), APPROX_COUNT_DISTINCT(hu), APPROX_COUNT_DISTINCT_DS_THETA(theta), LATEST(k) FROM t"
	h.want(h.rows(query), "[[2 4 4 3 3 3 c]]")
	made := h.table("t").Segments[0].Ingestion
	h.want([]any{made.Rollup, len(made.Metrics), made.QueryGranularity.Equal(chrono.ByMonth)}, []any{true, 7, true})
	h.do(`{"type":"compact","dataSource":"t","interval":"2024/2025"}`)
	h.want(h.rows(query), "[[1 4 4 3 3 3 c]]")
}

func TestStatementsAsTasks(t *testing.T) {
	h := start(t, Config{})
	report := func(query, state string) reply {
		path := "/druid/indexer/v1/task/" + h.ok("POST /druid/v2/sql/task", sqlBody(query)).at("taskId").(string)
		h.finish(path, state)
		return reply{body: h.ok("GET "+path+"/reports", "").at("multiStageQuery.payload")}
	}
	h.want(report("INSERT INTO t "+inlineRows("1,a,1", "1,b,2", "2,c,3")+" PARTITIONED BY DAY", "SUCCESS").at("rowsWritten"), 3.0)
	h.want(fmt.Sprint(report("SELECT k, n FROM t", "SUCCESS").at("results.results")), "[[a 1] [b 2] [c 3]]")
	h.want(report("INSERT INTO t SELECT * FROM t WHERE n = 0 PARTITIONED BY DAY", "FAILED").at("status.errorReport.error.errorCode"), "InsertCannotBeEmpty")

	id := h.ok("POST /druid/v2/sql/statements", `{"query":"SELECT k FROM t WHERE n > ?","parameters":[{"type":"BIGINT","value":0}],
		"context":{"executionMode":"ASYNC","rowsPerPage":2}}`).at("queryId").(string)
	path := "/druid/v2/sql/statements/" + id
	h.eventually(func() any { return h.ok("GET "+path, "").at("state") }, "SUCCESS")
	h = h.restart()
	h.want(len(h.ok("GET "+path, "").at("result.pages").([]any)), 2)
	h.want(fmt.Sprint(h.ok("GET "+path+"/results?page=1", "").body), "[map[k:c]]")
	h.want(h.ok("GET "+path+"/results?resultFormat=csv", "").body, "k\na\nb\nc\n\n")
	h.want([]int{h.call("GET "+path+"/results?page=2", "").status, h.call("DELETE "+path, "").status, h.call("GET "+path+"x", "").status}, []int{400, 200, 404})
	h.want(statement.Sweeper{Store: h.store}.Sweep(h.Context(), time.Now().Add(statement.ResultsLife+time.Minute)), nil)
	h.want(h.call("GET "+path+"/results", "").status, 404)
}

func TestExport(t *testing.T) {
	folder := t.TempDir()
	h := start(t, Config{ExportDir: folder})
	const rows = ` SELECT * FROM (VALUES ('=1+1', -1, ARRAY[1, NULL]), ('-5', NULL, NULL), ('', 2, ARRAY[3]), ('a,"b"', 3, NULL)) t(text, n, list)`
	exported := func(name string) string {
		manifest, err := os.ReadFile(filepath.Join(folder, name, "_symlink_format_manifest", "manifest"))
		h.want(err, nil)
		return strings.TrimSpace(strings.TrimPrefix(string(manifest), "file:"))
	}
	h.want(h.change("INSERT INTO EXTERN(local(exportPath => '"+folder+"/csv')) AS CSV"+rows), "[4 1 1 0]")
	text, _ := os.ReadFile(exported("csv"))
	h.want(string(text), "text,n,list\n'=1+1,-1,\"[1,null]\"\n-5,,\n\"\",2,[3]\n\"a,\"\"b\"\"\",3,\n")
	h.want(h.change("SET escapeFormulas = FALSE; SET rowsPerPage = 3; INSERT INTO EXTERN(local(exportPath => 'exact')) AS CSV"+rows), "[4 2 0 0]")

	h.change("INSERT INTO EXTERN(local(exportPath => 'parquet')) AS PARQUET" + rows)
	read, err := parquet.ReadFile[struct {
		Text string `parquet:"text,optional"`
	}](exported("parquet"))
	h.want([]any{fmt.Sprint(read), err}, []any{`[{=1+1} {-5} {} {a,"b"}]`, nil})
	h.want(h.rows(`SELECT * FROM TABLE(localfiles(files => '`+exported("parquet")+`', format => 'parquet')) (text VARCHAR, n BIGINT, list BIGINT ARRAY) LIMIT 3`),
		"[[=1+1 -1 [1,null]] [-5 <nil> <nil>] [ 2 [3]]]")

	h.want(os.Symlink(t.TempDir(), filepath.Join(folder, "link")), nil)
	for path, reason := range map[string]string{"csv": "never overwrites", "../out": "inside", t.TempDir(): "inside", "link": "cannot export"} {
		h.refused("INSERT INTO EXTERN(local(exportPath => '"+path+"')) AS CSV"+rows, reason)
	}
	h.refused("INSERT INTO EXTERN(s3(bucket => 'b', prefix => 'p')) AS CSV"+rows, "--export-bucket")
}

func TestStatementsInACluster(t *testing.T) {
	cluster := newCluster(t)
	for _, role := range []discovery.Role{discovery.Overlord, discovery.Coordinator, discovery.Historical, discovery.MiddleManager} {
		startRoles(t, cluster, role)
	}
	h := startRoles(t, cluster, discovery.Broker)
	h.eventually(func() any { return h.call("GET /druid/indexer/v1/tasks", "").status }, "200")
	h.want(h.change("INSERT INTO t "+inlineRows("1,a,1", "2,b,2")+" PARTITIONED BY DAY"), "[2 0 0]")
	h.want(h.change(`SET finalizeAggregations = FALSE; REPLACE INTO t OVERWRITE ALL
		SELECT SUM(n) AS n, APPROX_COUNT_DISTINCT_DS_HLL(k) AS k FROM t PARTITIONED BY ALL`), "[1 2 0]")
	path := "/druid/v2/sql/statements/" + h.ok("POST /druid/v2/sql/statements", sqlBody("SELECT SUM(n), APPROX_COUNT_DISTINCT_DS_HLL(k) FROM t")).at("queryId").(string)
	h.eventually(func() any { return h.ok("GET "+path, "").at("state") }, "SUCCESS")
	h.want(fmt.Sprint(h.ok("GET "+path+"/results?resultFormat=array", "").body), "[[3 2]]")
}
