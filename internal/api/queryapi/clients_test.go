package queryapi_test

import (
	"strings"
	"testing"
)

// These tests send what each of Druid's clients sends, and check what it relies on in the reply.

const postNative = "POST /druid/v2/"

func TestPydruid(t *testing.T) {
	c := startWithEdits(t)
	c.want("no white space, every key, and no short backslash before a quote",
		c.ok(postSQL+"/", sqlBody(`SELECT page || '\' AS p, tags FROM edits WHERE added > 5 ORDER BY 1`, `"context": {}`, `"header": true`)),
		`[{"p":null,"tags":null},{"p":"Birch\u005c","tags":"b"},{"p":"Oak\u005c","tags":null}]`+"\n")
	c.wantRows(
		`SELECT SCHEMA_NAME FROM INFORMATION_SCHEMA.SCHEMATA`, `[["lookup"],["view"],["druid"],["sys"],["INFORMATION_SCHEMA"]]`,
		`SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = 'druid'`, `[["clicks"],["edits"]]`,
		`SELECT COUNT(*) > 0 AS exists_ FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_NAME = 'absent'`, `[[false]]`,
		`SELECT COLUMN_NAME, JDBC_TYPE, IS_NULLABLE, COLUMN_DEFAULT FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_NAME = 'clicks'`,
		`[["__time",93,"NO",""],["page",12,"YES",""],["n",-5,"YES",""]]`,
	)
	c.want("groupBy", c.ok(postNative, `{"queryType": "groupBy", "dataSource": "edits", "granularity": "all", "intervals": "2024/2025",
		"dimensions": ["page"], "aggregations": [{"type": "count", "name": "rows", "fieldName": "count"}],
		"filter": {"type": "bound", "dimension": "added", "lower": "50", "upper": null, "alphaNumeric": true}}`),
		`[{"version":"v1","timestamp":"2024-01-01T00:00:00.000Z","event":{"page":"Oak","rows":1}}]`)
}

func TestSuperset(t *testing.T) {
	c := startWithEdits(t)
	const day, sundayWeek = `TIME_FLOOR(CAST(__time AS TIMESTAMP), 'P1D')`, `TIME_SHIFT(TIME_FLOOR(TIME_SHIFT(CAST(__time AS TIMESTAMP), 'P1D', 1), 'P1W'), 'P1D', -1)`
	c.wantRows(
		`SELECT `+day+` AS "__time", "page" AS "page", COUNT(*) AS "count" FROM "druid"."edits"
			WHERE "__time" >= TIME_PARSE('2024-01-02T00:00:00+00:00') AND "__time" < CAST(TIME_PARSE('2024-01-03') AS DATE)
			GROUP BY `+day+`, "page", `+day+` ORDER BY "count" DESC LIMIT 10000`, `[["2024-01-02T00:00:00.000Z","Birch",1]]`,
		`SELECT `+sundayWeek+` AS "__timestamp", SUM(added) AS "SUM(added)" FROM "druid"."edits" GROUP BY `+sundayWeek+` ORDER BY "SUM(added)" DESC`,
		`[["2024-01-07T00:00:00.000Z",100],["2023-12-31T00:00:00.000Z",13]]`,
		`SELECT "page", SUM(added) FROM "druid"."edits" JOIN (SELECT "page" AS "page__", SUM(added) AS "mme_inner__" FROM "druid"."edits"
			GROUP BY "page" ORDER BY "mme_inner__" DESC LIMIT 1) AS "series_limit" ON "page" = "page__" GROUP BY "page"`, `[["Oak",100]]`,
		`SELECT DISTINCT "page" AS "column_values" FROM "druid"."clicks" LIMIT 1000`, `[["Oak"]]`,
		`SELECT MILLIS_TO_TIMESTAMP((n * 1000)) FROM "druid"."clicks" LIMIT 1`, `[["1970-01-01T00:00:07.000Z"]]`,
	)
	c.wantPart("the cast keeps time pruning",
		c.rows(`EXPLAIN ANALYZE SELECT page FROM edits WHERE CAST(__time AS TIMESTAMP) >= TIME_PARSE('2024-01-05T00:00:00')`), "segmentsPruned=2")
}

func TestGrafana(t *testing.T) {
	c := startWithEdits(t)
	c.want("SQL", c.rows(`SELECT __time, n FROM clicks`, `"header": true`, `"queryType": "sql"`), `[["__time","n"],["2024-02-01T00:00:00.000Z",7]]`)
	const table = `"dataSource": {"type": "table", "name": "edits"}, "intervals": {"type": "intervals", "intervals": ["2024-01-01/2024-01-03"]}`
	c.want("timeseries", c.ok(postNative, `{"queryType": "timeseries", `+table+`, "context": {"grandTotal": true},
		"granularity": {"type": "period", "period": "P1D", "origin": "0001-01-01T00:00:00Z"},
		"aggregations": [{"type": "longSum", "name": "added", "fieldName": "added"}]}`),
		`[{"timestamp":"2024-01-01T00:00:00.000Z","result":{"added":3}},{"timestamp":"2024-01-02T00:00:00.000Z","result":{"added":10}},`+
			`{"timestamp":null,"result":{"added":13}}]`)
	c.wantPart("only the first batch of a scan is read",
		c.ok(postNative, `{"queryType": "scan", `+table+`, "resultFormat": "compactedList", "columns": ["added"], "order": "ascending"}`), `"events":[[3],[10]]`)
	c.wantPart("segmentMetadata", c.ok(postNative, `{"queryType": "segmentMetadata", `+table+`, "merge": true, "analysisTypes": ["timestampSpec"]}`),
		`"timestampSpec":{"column":"timestamp","format":"auto"`)
}

func TestMetabase(t *testing.T) {
	c := startWithEdits(t)
	c.want("tables", c.ok("GET /druid/v2/datasources", ""), `["clicks","edits"]`)
	c.want("columns", c.ok("GET /druid/v2/datasources/edits", ""), `{"dimensions":["page","tags"],"metrics":["count","added"]}`)
	c.wantPart("metrics", c.ok(postNative, `{"queryType": "segmentMetadata", "dataSource": "edits", "intervals": ["1999-01-01/2114-01-01"],
		"merge": true, "analysisTypes": ["aggregators"]}`), `"count":{"fieldName":"count","name":"count","type":"longSum"}`)
	answer := c.call(postNative, `{"queryType": "scan", "dataSource": "clicks", "intervals": ["-5000/5000"], "granularity": "all",
		"limit": 1048576, "columns": ["___dummy"], "context": {"queryId": "q1", "timeout": 60000}}`)
	c.wantPart("scan", answer.body, `"events":[{"___dummy":null}]`)
	c.want("id", answer.header.Get("X-Druid-Query-Id"), "q1")
	c.want("cancel", c.call("DELETE /druid/v2/q1", "").status, 202)
	c.wantPart("topN", c.ok(postNative, `{"queryType": "topN", "dataSource": "edits", "intervals": ["1900-01-01/2100-01-01"], "granularity": "all",
		"threshold": 1000, "dimension": "page", "metric": {"type": "inverted", "metric": {"type": "alphaNumeric"}},
		"aggregations": [{"type": "filtered", "filter": {"type": "selector", "dimension": "added", "value": 100}, "aggregator": {"type": "count", "name": "n"}}]}`),
		`"result":[{"page":"Oak","n":1},{"page":"Birch","n":0},{"page":"Ash","n":0}]`)
	c.wantRows(`SELECT DATE_TRUNC('week', __time), TIME_EXTRACT(__time, 'dow') FROM clicks WHERE __time >= '2024-01-01 00:00:00.000'`,
		`[["2024-01-29T00:00:00.000Z",4]]`)
}

func TestTurnilo(t *testing.T) {
	c := startWithEdits(t)
	c.want("readiness", c.ok("GET /druid/broker/v1/loadstatus", ""), `{"inventoryInitialized":true}`)
	c.want("tables", c.ok("GET /druid/v2/datasources/", ""), `["clicks","edits"]`)
	var described []struct {
		Columns map[string]struct {
			Type              string
			HasMultipleValues bool
		}
		Aggregators map[string]struct{ Type string }
	}
	c.decode(c.ok(postNative, `{"queryType": "segmentMetadata", "dataSource": "edits", "merge": true, "lenientAggregatorMerge": true,
		"analysisTypes": ["aggregators", "cardinality", "minmax"]}`), &described)
	c.want("time", described[0].Columns["__time"].Type, "LONG")
	c.want("tags", described[0].Columns["tags"].HasMultipleValues, true)
	c.want("measure", described[0].Aggregators["added"].Type, "longSum")
	c.wantPart("timeBoundary", c.ok(postNative, `{"queryType": "timeBoundary", "dataSource": "edits", "bound": "maxTime"}`),
		`"result":{"maxTime":"2024-01-07T12:00:00.000Z"}`)
	c.wantPart("groupBy", c.ok(postNative, `{"queryType": "groupBy", "dataSource": "clicks", "intervals": "1000/3000", "granularity": "all",
		"context": {"skipEmptyBuckets": "true"}, "aggregations": [{"type": "doubleSum", "name": "!T_0", "fieldName": "n"}],
		"virtualColumns": [{"type": "expression", "name": "v:***__time", "expression": "timestamp_floor(\"__time\",'P1Y',null,'Etc/UTC')", "outputType": "LONG"}],
		"dimensions": [{"type": "default", "dimension": "v:***__time", "outputName": "***__time", "outputType": "LONG"}]}`),
		`"event":{"***__time":1704067200000,"!T_0":7.0}`)
	scan := c.ok(postNative, `{"queryType": "scan", "dataSource": "clicks", "intervals": "1000/3000", "resultFormat": "compactedList"}`)
	c.want("columns come before events", strings.Index(scan, `"columns"`) < strings.Index(scan, `"events"`), true)
	c.want("types", c.rows(`SELECT __time, n FROM clicks LIMIT 0`, `"header": true, "typesHeader": true, "sqlTypesHeader": true`,
		`"context": {"sqlTimeZone": "Etc/UTC"}`), `[["__time","n"],["LONG","LONG"],["TIMESTAMP","BIGINT"]]`)
}

func TestCube(t *testing.T) {
	c := startWithEdits(t)
	answer := c.call(postSQL+"/", sqlBody(`SELECT DATE_TRUNC('day', CAST(TIME_FORMAT(__time, 'yyyy-MM-dd HH:mm:ss', 'Pacific/Auckland') AS TIMESTAMP)) d
		FROM edits WHERE __time >= TIME_PARSE(?) AND added > ? AND LOWER(page) LIKE CONCAT('%', LOWER(?), '%')`,
		`"parameters": [{"type": "VARCHAR", "value": "2024-01-01T00:00:00.000Z"}, {"type": "VARCHAR", "value": "5"}, {"type": "VARCHAR", "value": "OA"}]`,
		`"resultFormat": "objectLines", "header": true, "sqlTypesHeader": true`))
	c.want("rows", answer.body, `{"d":{"sqlType":"TIMESTAMP"}}`+"\n"+`{"d":"2024-01-08T00:00:00.000Z"}`+"\n\n")
	c.want("header", answer.header.Get("X-Druid-SQL-Header-Included"), "yes")
	c.wantRows(`SELECT COLUMN_NAME, TABLE_NAME, TABLE_SCHEMA, DATA_TYPE FROM INFORMATION_SCHEMA.COLUMNS
		WHERE TABLE_SCHEMA NOT IN ('INFORMATION_SCHEMA', 'sys') AND COLUMN_NAME IN ('n', 'k')`,
		`[["n","clicks","druid","BIGINT"],["k","trees","lookup","VARCHAR"]]`)
}

// Airflow and druidapi submit a task, poll its status and the table's, and then query.
func TestAirflowAndDruidapi(t *testing.T) {
	c := startWithEdits(t)
	var tasks [][]string
	c.decode(c.rows(`SELECT task_id FROM sys.tasks`), &tasks)
	c.wantPart("status", c.ok("GET /druid/indexer/v1/task/"+tasks[0][0]+"/status", ""), `"status":"SUCCESS"`)
	c.wantPart("load", c.ok("GET /druid/coordinator/v1/datasources/edits/loadstatus?forceMetadataRefresh=true&interval=1970-01-01/2999-01-01", ""), `"edits":100`)
	c.wantRows(`SELECT 1 FROM "edits" LIMIT 1`, `[[1]]`)
	c.ok("DELETE /druid/coordinator/v1/datasources/edits", "")
	c.want("a dropped table", c.call(postSQL, sqlBody(`SELECT 1 FROM "edits" LIMIT 1`)).status, 400)
}
