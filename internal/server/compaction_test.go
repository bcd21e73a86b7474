package server

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/role/coordinator"
	"github.com/ogham-db/ogham/metadata"
)

// compact does what the coordinator would after a while, until nothing is left. It returns the rows rewritten.
func (h harness) compact(name string, after time.Duration) (rows int64) {
	h.Helper()
	compactors, _ := h.compactors.All()
	for range 10 {
		plan := coordinator.PlanCompaction(h.catalog.Snapshot(), h.table(name), time.Now().Add(after).UnixMilli())
		if len(plan.Jobs) == 0 {
			return rows
		}
		for _, job := range plan.Jobs {
			h.want(compactors[0].Client.Compact(h.Context(), job.Compaction), nil)
			for _, s := range job.Inputs {
				rows += s.Rows
			}
		}
	}
	h.Fatal("compaction does not end")
	return rows
}

func (h harness) publish(table, lines string) {
	h.Helper()
	h.ok("POST /api/v1/tables/"+table+"/events", lines)
	h.want(h.overlord.Flush(h.Context(), h.table(table)), nil)
}

func appendTask(data, dataSchema string) string {
	return fmt.Sprintf(`{"type":"index","spec":{"dataSchema":{"dataSource":"t","timestampSpec":{"column":"timestamp"},%s},
		"ioConfig":{"inputSource":{"type":"inline","data":%q},"inputFormat":{"type":"json"},"appendToExisting":true}}}`, dataSchema, data)
}

func TestAWeekOfTricklingAndLateEvents(t *testing.T) {
	h, random := start(t, Config{}), rand.New(rand.NewPCG(1, 1))
	monday, _ := chrono.ParseISO("2024-01-01", nil)
	count, most := 0, 0
	for hour := range int64(7 * 24) {
		var lines strings.Builder
		for i := range 20 {
			millis := monday + hour*chrono.Hour + random.Int64N(chrono.Hour)
			if i == 0 {
				millis = monday + random.Int64N(millis-monday)
			}
			count++
			fmt.Fprintf(&lines, `{"timestamp":%d,"n":%d}`+"\n", millis, count)
		}
		h.publish("t", lines.String())
		h.compact("t", 0)
		most = max(most, len(h.table("t").Segments))
	}
	totals := "SELECT CAST(COUNT(*) AS VARCHAR), CAST(COUNT(DISTINCT n) AS VARCHAR), CAST(SUM(n) AS VARCHAR) FROM t"
	want := fmt.Sprintf("[[%d %[1]d %d]]", count, count*(count+1)/2)
	h.want(h.rows(totals), want)
	h.want(most < 7*8, true)
	h.compact("t", 2*time.Hour)
	h.want(len(h.table("t").Segments), 7)
	h.want(h.rows(totals), want)
}

func TestMergingChangesNoValue(t *testing.T) {
	h := start(t, Config{})
	for _, row := range []string{
		`"long":1,"mixed":1,"wide":1,"flag":true,"list":[1,2],"object":{"a":{"b":1}},"none":null,"big":9007199254740993,"late":null`,
		`"long":2,"mixed":"x","wide":2.5,"flag":false,"list":[],"object":{"c":[1,"x",{"d":null}]},"text":"","texts":["a",null],"late":1.5`,
		`"mixed":true,"list":[null],"object":{},"texts":["b"],"any":7`, `"any":{"x":1},"sum":[1.5]`, `"sum":3`,
	} {
		h.publish("t", `{"timestamp":"2024-01-01T01:00:00Z","id":`+fmt.Sprint(len(row))+","+row+"}")
	}
	declared := `"dimensionsSpec":{"dimensions":[{"type":"long","name":"id"},"tags",{"type":"float","name":"f"},{"type":"long","name":"unset"},{"type":"json","name":"j"}]}`
	h.do(appendTask(`{"timestamp":"2024-01-01T02:00:00Z","id":1000,"tags":["b","a"],"f":0.1,"j":1}`, declared))
	h.do(appendTask(`{"timestamp":"2024-01-01T02:00:00Z","id":1001,"tags":"c"}`, declared))
	describe := func() []string {
		return []string{
			h.rows("SELECT * FROM t ORDER BY id"), h.rows("SELECT tags, COUNT(*) FROM t GROUP BY 1 ORDER BY 1"),
			h.rows("SELECT CAST(big AS VARCHAR) FROM t WHERE big > 0"),
			h.rows("SELECT COLUMN_NAME, DATA_TYPE FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_NAME = 't' ORDER BY ORDINAL_POSITION"),
		}
	}
	before := describe()
	h.want(h.compact("t", 0), int64(0))
	h.want(h.compact("t", 2*time.Hour), int64(7))
	h.want(describe(), before)
	h.do(`{"type":"compact","dataSource":"t","interval":"2024/2025","tuningConfig":{"maxRowsPerSegment":1}}`)
	h.want(len(h.table("t").Segments), 7)
	h.want(h.rows("SELECT * FROM t ORDER BY id"), before[0])
}

func TestRollingUpAgainKeepsMetricsAndSketches(t *testing.T) {
	h := start(t, Config{})
	for _, rollup := range []bool{true, false} {
		for i := range 3 {
			h.do(appendTask(fmt.Sprintf(`{"timestamp":"2024-01-01T01:0%d:00Z","k":"a","user":"u%d","n":%[1]d}`, i, i%2), fmt.Sprintf(`
				"dimensionsSpec":{"dimensions":["k"]},"granularitySpec":{"queryGranularity":"hour","rollup":%t},"metricsSpec":[
				{"type":"count","name":"c"},{"type":"longMax","name":"most","fieldName":"n"},{"type":"longLast","name":"final","fieldName":"n"},
				{"type":"HLLSketchBuild","name":"hll","fieldName":"user"},{"type":"thetaSketch","name":"theta","fieldName":"user"},
				{"type":"hyperUnique","name":"hu","fieldName":"user"},{"type":"quantilesDoublesSketch","name":"q","fieldName":"n"},
				{"type":"filtered","filter":{"type":"selector","dimension":"user","value":"u0"},"aggregator":{"type":"count","name":"u0"}}]`, rollup)))
		}
	}
	const query = `SELECT SUM(c), MAX(most), APPROX_COUNT_DISTINCT_DS_HLL(hll), APPROX_COUNT_DISTINCT_DS_THETA(theta),
		APPROX_COUNT_DISTINCT(hu), APPROX_QUANTILE_DS(q, 0.5), SUM(u0), LATEST("final"), COUNT(*) FROM t`
	h.want(h.rows(query), "[[6 2 2 2 2 1 4 2 6]]")
	h.compact("t", 2*time.Hour)
	h.want(h.rows(query), "[[6 2 2 2 2 1 4 2 4]]")
	h.do(`{"type":"compact","dataSource":"t","interval":"2024/2025","granularitySpec":{"rollup":true,"queryGranularity":"year"}}`)
	h.compact("t", 2*time.Hour)
	h.want(h.rows(query), "[[6 2 2 2 2 1 4 2 1]]")
}

func TestAConfigChangesOldRowsOnce(t *testing.T) {
	h := start(t, Config{})
	const config = `{"dataSource":"t","dimensionsSpec":{"dimensionExclusions":["k"]},"metricsSpec":[{"type":"count","name":"c"}],
		"transformSpec":{"filter":{"type":"selector","dimension":"k","value":"a"}},
		"granularitySpec":{"segmentGranularity":%q,"queryGranularity":"month","rollup":true}}`
	const query = `SELECT MIN(__time), COUNT(*), SUM(c) FROM t WHERE __time < '2024-02-01'`
	h.publish("t", events("1:a 2:a 2:b 20:a")+`{"timestamp":"2024-03-01","k":"b"}`)
	h.ok("POST /druid/indexer/v1/compaction/config/datasources/t", fmt.Sprintf(config, "month"))
	status := "GET /druid/indexer/v1/compaction/status/datasources/t"
	h.want(h.ok(status, "").at("segmentCountAwaitingCompaction"), 3.0)
	h.want(h.compact("t", 0), int64(4))
	h.want(h.rows(query), "[[2024-01-01T00:00:00.000Z 1 3]]")
	h.want(h.ok(status, "").at("segmentCountAwaitingCompaction"), 0.0)

	h.publish("t", events("5:a 6:b"))
	h.compact("t", 2*time.Hour)
	h.ok("POST /druid/coordinator/v1/config/compaction", fmt.Sprintf(config, "fifteen_minute"))
	h.compact("t", 2*time.Hour)
	h.want(h.rows(query), "[[2024-01-01T00:00:00.000Z 1 4]]")
	h.want(h.rows("SELECT k FROM t WHERE __time > '2024-02-01'"), "[[b]]")

	h.want(h.call("POST /druid/coordinator/v1/config/compaction", `{"dataSource":"t","metricsSpec":[{"type":"nonsense"}]}`).status, 400)
	h.ok("DELETE /druid/coordinator/v1/config/compaction/t", "")
	h.want(h.call("GET /druid/coordinator/v1/config/compaction/t", "").status, 404)
	h.want(len(h.ok("GET /druid/coordinator/v1/config/compaction/t/history", "").body.([]any)), 3)
}

func TestCompactionGivesWay(t *testing.T) {
	h := start(t, Config{})
	h.publish("t", events("1:a 2:x"))
	h.publish("t", events("1:b 2:y"))
	base := h.catalog.Snapshot()
	for _, late := range []string{"1:late 2:z", "1:later"} {
		h.publish("t", events(late))
		h.compact("t", 2*time.Hour)
	}
	day, _ := chrono.ParseInterval("2024-01-01/P1D", nil)
	removed, err := h.catalog.Commit(t.Context(), metadata.Commit{Table: h.table("t").ID, Overwrite: &metadata.Overwrite{
		Base: base, Intervals: []chrono.Interval{day},
		CountRows: func(context.Context, *metadata.Segment, []chrono.Interval) (int64, error) {
			panic("no file is partly overwritten")
		},
	}})
	h.want(err, nil)
	h.want(removed, int64(2))
	h.want(h.values("t", "k"), words("late later x y z"))

	stale := slices.Clone(h.table("t").Segments)
	h.do(task(events("1:new"), "", ""))
	_, err = h.catalog.Commit(t.Context(), metadata.Commit{Table: h.table("t").ID, Compaction: &metadata.Compaction{Inputs: stale}})
	h.want(errs.KindOf(err), errs.Conflict)
	h.want(h.restart().values("t", "k"), words("new x y z"))
}
