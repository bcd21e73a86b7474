package server

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

// layoutTask loads 3,000 seeded rows over two days into t, with more fields for the dataSchema and the tuningConfig.
func layoutTask(schema, tuning string, appends bool) string {
	random := rand.New(rand.NewPCG(1, 2))
	var rows strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&rows, `{"ts":%d,"k":"k%02d","c":%s,"tags":["t%d","u"],"n":%d,"id":%d}`+"\n",
			1704067200000+random.Int64N(2*86400000), random.IntN(40), []string{`"x"`, `"y"`, "null"}[random.IntN(3)], random.IntN(3), random.IntN(100), i)
	}
	return fmt.Sprintf(`{"type":"index_parallel","spec":{"dataSchema":{"dataSource":"t","timestampSpec":{"column":"ts"},
		"dimensionsSpec":{"useSchemaDiscovery":true,"dimensions":["k","c","tags"]} %s},"tuningConfig":{%s},
		"ioConfig":{"appendToExisting":%t,"inputSource":{"type":"inline","data":%q},"inputFormat":{"type":"json"}}}}`, schema, tuning, appends, rows.String())
}

func (h harness) segmentsRead(query string) string {
	return regexp.MustCompile(`segmentsRead=(\d+)`).FindStringSubmatch(h.rows("EXPLAIN ANALYZE " + query))[1]
}

func TestPartitionsPlaceRowsAndPrune(t *testing.T) {
	h := start(t, Config{})
	const totals, one = "SELECT COUNT(*), SUM(n), COUNT(DISTINCT tags), COUNT(c) FROM t", "SELECT COUNT(*), SUM(id) FROM t WHERE k = 'k07' AND c = 'x'"
	h.do(layoutTask("", "", false))
	want := []string{h.rows(totals), h.rows(one)}
	check := func(segments int, read string) {
		h.Helper()
		h.want([]string{h.rows(totals), h.rows(one)}, want)
		h.want([]any{len(h.table("t").Segments), h.segmentsRead(one)}, []any{segments, read})
	}
	for partitions, segments := range map[string]int{
		`"type":"hashed","numShards":5,"partitionDimensions":["k","c"]`:          10,
		`"type":"hashed","targetRowsPerSegment":400,"partitionDimensions":["k"]`: 8,
		`"type":"single_dim","maxRowsPerSegment":400,"partitionDimension":"k"`:   8,
		`"type":"range","maxRowsPerSegment":400,"partitionDimensions":["k","c"]`: 8,
	} {
		h.do(layoutTask("", `"partitionsSpec":{`+partitions+`}`, false))
		check(segments, "2")
		h.do(`{"type":"compact","dataSource":"t","interval":"2024/2025","maxRowsPerSegment":400}`)
		check(segments, "2")
	}
	h.change("SET rowsPerSegment = 1000; REPLACE INTO t OVERWRITE ALL SELECT * FROM t PARTITIONED BY MONTH CLUSTERED BY k, 3")
	check(3, "1")
	h.wantText(h.call("POST /druid/indexer/v1/task", strings.Replace(layoutTask("", `"partitionsSpec":{"type":"single_dim","partitionDimension":"x"}`, false),
		`"useSchemaDiscovery":true,`, "", 1)).body, "not a dimension")
	h.do(layoutTask(`,"metricsSpec":[{"type":"count","name":"cnt"}]`, `"partitionsSpec":{"type":"range","partitionDimensions":["k","cnt"]}`, false))
	h.want(h.rows(one), want[1])
}

func TestProjectionsChangeNoAnswer(t *testing.T) {
	h := start(t, Config{})
	h.do(layoutTask(`,"projections":[
		{"type":"aggregate","name":"hourly","virtualColumns":[{"type":"expression","name":"h","expression":"timestamp_floor(__time,'PT1H')","outputType":"LONG"}],
		 "groupingColumns":[{"type":"long","name":"h"},"c","tags"],
		 "aggregators":[{"type":"longSum","name":"s","fieldName":"n"},{"type":"longMax","name":"m","fieldName":"n"},
			{"type":"HLLSketchBuild","name":"u","fieldName":"k"},{"type":"stringLast","name":"l","fieldName":"k"}]},
		{"type":"aggregate","name":"onlyX","filter":{"type":"equals","column":"c","matchValueType":"STRING","matchValue":"x"},
		 "virtualColumns":[{"type":"expression","name":"big","expression":"upper(k)"}],"groupingColumns":["big"]}]`, "", false))
	const hour, half = "__time >= TIMESTAMP '2024-01-01 05:00:00'", "__time >= TIMESTAMP '2024-01-01 05:30:00'"
	queries := map[string]string{
		"SELECT COUNT(*), SUM(n), MAX(n), COUNT(c), MIN(c), LATEST(k) FROM t":                  "hourly",
		"SELECT c, APPROX_COUNT_DISTINCT_DS_HLL(k), COUNT(*) FROM t GROUP BY 1 ORDER BY 1":     "hourly",
		"SELECT TIME_FLOOR(__time, 'PT6H'), SUM(n) FROM t WHERE " + hour + " GROUP BY 1":       "hourly",
		"SELECT SUM(n) FILTER (WHERE c = 'y'), COUNT(DISTINCT c) FROM t WHERE tags = 't1'":     "hourly",
		"SELECT FLOOR(__time TO DAY), COUNT(*) FROM t WHERE c = 'z' OR c IS NULL GROUP BY 1":   "hourly",
		"SELECT UPPER(k), COUNT(*) FROM t WHERE c = 'x' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3": "onlyX",
		"SELECT UPPER(k), COUNT(*) FROM t GROUP BY 1 ORDER BY 1":                               "",
		"SELECT TIME_FLOOR(__time, 'PT10M'), SUM(n) FROM t GROUP BY 1 ORDER BY 1":              "",
		"SELECT SUM(n) FROM t WHERE " + half + " AND __time < TIMESTAMP '2024-01-02'":          "",
		"SELECT MIN(n), MAX(__time) FROM t":                                                    "",
		"SELECT SUM(n) FROM t WHERE n > 5":                                                     "",
	}
	check := func() {
		h.Helper()
		for query, name := range queries {
			used := regexp.MustCompile(`projection=(\w+)|$`).FindStringSubmatch(h.rows("EXPLAIN ANALYZE " + query))[1]
			if with, without := h.rows(query), h.rows("SET noProjections = TRUE; "+query); with != without || used != name {
				t.Errorf("%s used [%s], not [%s], and gave %s for %s", query, used, name, with, without)
			}
		}
	}
	check()
	h.want(h.rows("SET forceProjections = TRUE; SELECT COUNT(*) FROM t"), "[[3000]]")
	h.refused("SET forceProjections = TRUE; SET useProjection = 'onlyX'; SELECT COUNT(*) FROM t", "forceProjections")

	h.do(layoutTask("", "", true))
	h.ok("POST /api/v1/tables/t/events", `{"timestamp":"2024-01-01T09:10:00Z","k":"live","c":"x","n":500}`)
	check()
	h.change(`REPLACE INTO t OVERWRITE WHERE __time >= TIMESTAMP '2024-01-02 03:15:00' AND __time < TIMESTAMP '2024-01-02 07:00:00'
		SELECT TIMESTAMP '2024-01-02 04:00:00' AS __time, 'new' AS k PARTITIONED BY MINUTE`)
	check()
	h.do(`{"type":"compact","dataSource":"t","interval":"2024/2025"}`)
	check()
	h.want(h.rows("SET forceProjections = TRUE; SELECT SUM(n) FROM t"), h.rows("SET noProjections = TRUE; SELECT SUM(n) FROM t"))
}
