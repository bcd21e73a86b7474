package upgrade

import (
	"encoding/json"
	"fmt"
	"strings"
)

// request is "METHOD path" and a body. In the body, KAFKA and HOOK stand for addresses.
type request struct{ Line, Body string }

func sql(query string) request {
	body, _ := json.Marshal(map[string]any{"query": query, "resultFormat": "array", "header": true, "sqlTypesHeader": true})
	return request{"POST /druid/v2/sql", string(body)}
}

func push(table string, lines ...string) request {
	return request{"POST /api/v1/tables/" + table + "/events", strings.Join(lines, "\n")}
}

func task(spec string) request { return request{"POST /druid/indexer/v1/task", spec} }

func index(table, schema, rows string) request {
	return task(fmt.Sprintf(`{"type":"index","spec":{"dataSchema":{"dataSource":%q,"timestampSpec":{"column":"timestamp"},%s},
		"ioConfig":{"inputSource":{"type":"inline","data":%q},"inputFormat":{"type":"json"},"appendToExisting":true}}}`, table, schema, rows))
}

func get(paths ...string) (requests []request) {
	for _, path := range paths {
		requests = append(requests, request{Line: "GET " + path})
	}
	return requests
}

// publish makes segments of all live rows.
var publish = request{Line: "POST /api/v1/backup"}

// numbered returns enough rows, over two days, for dictionaries, bit-packing and indexes to come into play.
func numbered(from, count int) string {
	var lines strings.Builder
	for id := from; id < from+count; id++ {
		fmt.Fprintf(&lines, `{"timestamp":"2024-01-0%dT00:%02d:00Z","id":%d,"k":"k%d","text":"line %d of many","n":%d,"x":%g,"tags":["t%d","u"]}`+"\n",
			1+id%2, id%60, id, id%7, id*id%911, id*7919%1000, float64(id)/7, id%3)
	}
	return lines.String()
}

func everyMetric() string {
	metrics := []string{
		`{"type":"count","name":"count"}`, `{"type":"arrayOfDoublesSketch","name":"tuple","fieldName":"k","metricColumns":["x"]}`,
		`{"type":"stringFirst","name":"stringFirst","fieldName":"k"}`, `{"type":"stringLast","name":"stringLast","fieldName":"k"}`,
	}
	for kind := range strings.FieldsSeq(`longSum floatSum doubleSum longMin doubleMax longFirst floatFirst doubleLast variance
		hyperUnique HLLSketchBuild thetaSketch quantilesDoublesSketch KllDoublesSketch KllFloatsSketch`) {
		metrics = append(metrics, fmt.Sprintf(`{"type":%q,"name":%[1]q,"fieldName":"n"}`, kind))
	}
	return strings.Join(metrics, ",")
}

// script fills a folder. A new kind of document, table of the catalog or type of column needs a line here.
var script = []request{
	push("documents",
		`{"timestamp":"2024-01-01","id":1,"long":9007199254740993,"double":2.5,"text":"é😀","flag":true,"mixed":1,"longs":[1,null],"object":{"a":{"b":1}}}`,
		`{"timestamp":"2024-01-01","id":2,"double":3,"text":"","flag":false,"mixed":"x","doubles":[0.5],"texts":["a"],"object":{"c":[1,{"d":null}]}}`,
		`{"timestamp":"2024-01-02","id":3,"mixed":true,"longs":[],"flags":[true],"lists":[[1],[2,3]],"object":{}}`,
		`{"timestamp":"never"}`),
	publish,
	index("typed", `"granularitySpec":{"rollup":false},"dimensionsSpec":{"dimensions":[{"type":"long","name":"id"},
		{"type":"string","name":"k","createBitmapIndex":true},"text","tags",{"type":"float","name":"n"},{"type":"double","name":"x"}]},
		"projections":[{"type":"aggregate","name":"p","groupingColumns":[{"type":"string","name":"k"}],"aggregators":[{"type":"count","name":"c"}]}]`,
		numbered(0, 5000)),
	index("rolled", `"granularitySpec":{"rollup":true,"queryGranularity":"day"},"dimensionsSpec":{"dimensions":["tags"]},"metricsSpec":[`+everyMetric()+`]`,
		numbered(0, 60)),
	sql(`CREATE TABLE declared (id BIGINT, flag BOOLEAN, f FLOAT, d DOUBLE, text VARCHAR, moment TIMESTAMP, "day" DATE, list BIGINT ARRAY)`),
	push("declared", `{"timestamp":"2024-01-01","id":1,"flag":true,"f":0.1,"d":0.1,"text":"a","moment":"2024-02-03T04:05:06Z","day":"2024-02-03","list":[1]}`),

	push("history", numbered(0, 20)), publish, push("history", numbered(20, 20)), publish,
	task(`{"type":"compact","dataSource":"history","interval":"2024/2025"}`),
	task(`{"type":"kill","dataSource":"history","interval":"2024/2025"}`),
	sql(`REPLACE INTO history OVERWRITE WHERE __time >= TIMESTAMP '2024-01-02' AND __time < TIMESTAMP '2024-01-03'
		SELECT __time, id, k FROM history WHERE id IN (1, 3) PARTITIONED BY DAY`),
	sql("CREATE TABLE copy CLONE history"),
	sql("DELETE FROM history WHERE id IN (2, 4)"),
	sql("UPDATE history SET k = 'changed' WHERE id = 6"),
	push("purged", numbered(0, 4)), sql("DELETE FROM purged WHERE id = 1"), sql("PURGE TABLE purged"),
	sql("CREATE TABLE gone (id BIGINT)"), push("gone", numbered(0, 2)), sql("DROP TABLE gone"),

	sql("CREATE TABLE keyed (id BIGINT, n BIGINT, PRIMARY KEY (id)) VERSION BY n"),
	push("keyed", numbered(0, 10)), publish,
	push("keyed", `{"timestamp":"2024-01-01","id":1,"n":5000}`, `{"id":2,"n":5000,"__op":"delete"}`), publish,

	{"POST /druid/coordinator/v1/lookups/config", `{}`},
	{"POST /druid/coordinator/v1/lookups/config/__default/names", `{"version":"1","lookupExtractorFactory":{"type":"map","map":{"k1":"one"}}}`},
	{"POST /druid/coordinator/v1/rules/typed", `[{"type":"loadForever","tieredReplicants":{"_default_tier":1}}]`},
	{"POST /druid/coordinator/v1/config/compaction", `{"dataSource":"documents","skipOffsetFromLatest":"P1D"}`},
	{"POST /api/v1/dashboards/overview", `{"refreshSeconds":5,"tiles":[{"title":"a","show":"line","view":{"table":"typed"}}]}`},
	{"POST /druid/indexer/v1/supervisor", `{"type":"kafka","spec":{
		"dataSchema":{"dataSource":"streamed","timestampSpec":{"column":"timestamp"},"dimensionsSpec":{"dimensions":["k"]}},
		"ioConfig":{"topic":"asks","inputFormat":{"type":"json"},"consumerProperties":{"bootstrap.servers":"KAFKA"},
		"autoScalerConfig":{"enableTaskAutoScaler":true,"taskCountMin":1,"taskCountMax":2,"taskCountStart":2,"scaleActionStartDelayMillis":0,
		"scaleActionPeriodMillis":0,"lagCollectionIntervalMillis":100,"lagCollectionRangeMillis":200,"minTriggerScaleActionFrequencyMillis":0}}}}`},
	sql("CREATE EXTERNAL TABLE outside USING inline(data => ARRAY['a,b', '1,x'])"),
	sql("CREATE STREAM asks (id BIGINT) USING kafka(servers => 'KAFKA', topic => 'asks', time => 'timestamp')"),
	sql("CREATE STREAM bids (id BIGINT) USING kafka(servers => 'KAFKA', topic => 'bids', time => 'timestamp')"),
	sql("CREATE PIPELINE matching INTO matched WITHIN INTERVAL '7' DAY AS SELECT a.__time, a.id FROM asks a JOIN bids b ON b.id = a.id"),

	{"POST /api/v1/tenants/acme", ``},
	{"POST /api/v1/tenants/acme/limits", `{"queriesPerSecond":50}`},
	{"POST /api/v1/roles/some", `{"grants":[{"tables":"typed","read":true,"filter":"k = 'k1'"}]}`},
	{"POST /api/v1/users/ann", `{"password":"a first password","roles":["some"]}`},
	{"POST /api/v1/keys/robot", `{"roles":["reader"]}`},

	sql("CREATE RULE hide ON ruled HASH text"),
	sql("CREATE RULE things ON ruled ENTITY ('thing', k)"),
	push("ruled", numbered(0, 3)),
	{"POST /api/v1/receivers/ops", `{"type":"webhook","url":"http://HOOK/"}`},
	{"POST /api/v1/silences/quiet", `{"matchers":[{"label":"k","value":"a"}],"endsAt":"2999-01-01T00:00:00Z"}`},
	{"POST /api/v1/alerts/many", `{"query":"SELECT COUNT(*) FROM typed","condition":{"op":">","threshold":5},"receivers":["ops"]}`},
	{"POST /api/v1/service-levels/cheap", `{"table":"typed","good":"n < 500","target":99}`},
}

// lastScript follows once work in the background has left its traces. Its pushes stay unpublished.
var lastScript = []request{
	sql("ALTER PIPELINE matching SUSPEND"),
	{Line: "POST /druid/indexer/v1/supervisor/streamed/suspend"},
	push("documents", `{"timestamp":"2024-01-03","id":4,"late":{"x":[1.5]}}`, `{broken`),
	push("keyed", `{"timestamp":"2024-01-01","id":3,"n":6000}`, `{"id":4,"n":6000,"__op":"delete"}`, `{"id":5,"n":6000,"k":"patched","__op":"patch"}`,
		`{"timestamp":"2024-01-01","id":2,"n":1}`),
	push("ruled", numbered(3, 2)),
}

// questions are answered by the release that writes a folder, and must get the same answers from every later one.
var questions = append([]request{
	sql("SELECT * FROM documents ORDER BY id"),
	sql("SELECT AS_SENT(*) FROM documents ORDER BY id"),
	sql("SELECT * FROM declared"),
	sql("SELECT * FROM typed WHERE MOD(id, 499) = 0 ORDER BY id"),
	sql("SELECT k, COUNT(*) FROM typed GROUP BY 1 ORDER BY 1"),
	sql("SELECT COUNT(*), SUM(id), SUM(n), MAX(x), COUNT(DISTINCT text) FROM typed WHERE k <> 'k3' AND tags = 't1'"),
	sql(`SELECT SUM("count"), SUM(longSum), SUM(floatSum), SUM(doubleSum), MIN(longMin), MAX(doubleMax), APPROX_COUNT_DISTINCT_BUILTIN("hyperUnique"),
		APPROX_COUNT_DISTINCT_DS_HLL(HLLSketchBuild), APPROX_COUNT_DISTINCT_DS_THETA(thetaSketch), APPROX_QUANTILE_DS(quantilesDoublesSketch, 0.5) FROM rolled`),
	sql("SELECT * FROM rolled ORDER BY __time, longSum"),
	sql("SELECT * FROM history ORDER BY id"),
	sql("SELECT id, LOOKUP(k, 'names') FROM copy ORDER BY id"),
	sql("SELECT * FROM purged ORDER BY id"),
	sql("SELECT * FROM keyed ORDER BY id"),
	sql("SELECT * FROM ruled ORDER BY id"),
	sql("SELECT * FROM outside"),
	sql("SELECT k, COUNT(*) FROM streamed GROUP BY 1 ORDER BY 1"),
	sql("SELECT datasource, reason, bytes FROM sys.rejects WHERE datasource = 'documents' ORDER BY bytes"),
	sql("SELECT task_id, type, datasource, status FROM sys.tasks WHERE datasource IN ('typed', 'history') ORDER BY 1"),
	sql("SHOW CREATE TABLE keyed"),
	sql("SHOW STREAMS"),
}, get(
	"/druid/coordinator/v1/lookups/config/all", "/druid/coordinator/v1/rules/typed", "/druid/coordinator/v1/rules/typed/history",
	"/druid/coordinator/v1/config/compaction/documents", "/druid/indexer/v1/supervisor/streamed", "/druid/indexer/v1/supervisor/streamed/history",
	"/api/v1/tables/history/schema/history", "/api/v1/dashboards/overview", "/api/v1/external-tables", "/api/v1/pipelines",
	"/api/v1/tenants", "/api/v1/tenants/acme/limits", "/api/v1/roles", "/api/v1/users", "/api/v1/keys", "/api/v1/rules",
	"/api/v1/receivers", "/api/v1/silences", "/api/v1/alerts/many", "/api/v1/service-levels/cheap", "/api/v1/incidents?alert=many",
)...)

// passing names the fields of replies that describe the running server, and not what it has stored.
var passing = strings.Fields("status error waiting deliveredAt lastMatchedAt matched server lagMillis lagRecords idle problem")
