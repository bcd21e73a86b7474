package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/backup"
	"github.com/ogham-db/ogham/internal/cluster/deletion"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/role/coordinator"
	"github.com/ogham-db/ogham/internal/role/middlemanager/compaction"
	"github.com/ogham-db/ogham/internal/role/middlemanager/keys"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment/rowset"
)

func TestDeleteAndUpdateSealedAndLiveRows(t *testing.T) {
	h := start(t, Config{})
	const all = "SELECT k, n, EXTRACT(DAY FROM __time) FROM t ORDER BY k"
	h.change("INSERT INTO t " + inlineRows("1,a,1", "2,b,2", "2,c,", "3,d,4") + " PARTITIONED BY DAY")
	h.ok("POST /api/v1/tables/t/events", `{"timestamp":"2024-01-02T05:00:00Z","k":"e","n":5}`)
	h.ok("POST /api/v1/tables/banned/events", `{"who":"b"}`+"\n"+`{"who":"e"}`)
	for query, reason := range map[string]string{
		"DELETE FROM nowhere":                        "not found",
		"DELETE FROM sys.segments":                   "only tables",
		"DELETE FROM t WHERE COUNT(*) > 1":           "WHERE",
		"DELETE FROM t LIMIT 1":                      "LIMIT",
		"DELETE FROM t WHERE 1 / (n - 2) = 0":        "zero",
		"UPDATE t SET m = 1":                         "'m' not found",
		"UPDATE t SET n = 1, n = 2":                  "set twice",
		"UPDATE t SET n = k":                         "CAST",
		"UPDATE t SET n = SUM(n)":                    "SET",
		"UPDATE t SET k.x = 1":                       "whole columns",
		"UPDATE t SET __time = NULL":                 "cannot be NULL",
		"UPDATE t SET __time = TIME_PARSE(k)":        "new __time is null",
		"SET sqlOuterLimit = 1; DELETE FROM t":       "sqlOuterLimit",
		"UPDATE t SET n = 1 FROM banned WHERE k = 1": "subquery",
	} {
		h.refused(query, reason)
	}
	const original = "[[a 1 1] [b 2 2] [c <nil> 2] [d 4 3] [e 5 2]]"
	h.want(h.rows(all), original)
	h.wantText(h.rows("EXPLAIN DELETE FROM t WHERE n = 1"), "Scan")
	before := h.moment()

	h.want(h.change("DELETE FROM t WHERE k IN (SELECT who FROM banned)"), "[2]")
	h.want(h.change("DELETE FROM t WHERE n > 100"), "[0]")
	h.want(h.change("UPDATE t AS x SET n = (SELECT MAX(n) FROM t) + COALESCE(n, 0), __time = __time + INTERVAL '7' DAY "+
		"WHERE EXISTS (SELECT 1 FROM t y WHERE y.k > x.k)"), "[2]")
	const changed = "[[a 5 8] [c 4 9] [d 4 3]]"
	h.want(h.rows(all), changed)
	h.want(h.rows("SELECT SUM(num_rows), MAX(\"start\") FROM sys.segments WHERE datasource = 't'"), "[[3 2024-01-09T00:00:00.000Z]]")
	h.want(h.change("CREATE TABLE copy CLONE t"), "[3]")
	h = h.restart()
	h.want(h.rows(all), changed)

	h.want(h.change("DELETE FROM t"), "[3]")
	h.change("CREATE TABLE bare CLONE t")
	h.want([]string{h.rows("SELECT COUNT(*), MAX(n) FROM t"), h.rows("SELECT n FROM bare")}, []string{"[[0 <nil>]]", "[]"})
	h.ok("POST /api/v1/tables/t/restore", before)
	h.want([]string{h.rows(all), h.rows(strings.Replace(all, "FROM t", "FROM copy", 1))}, []string{original, changed})

	task := h.ok("POST /druid/v2/sql/task", `{"query":"DELETE FROM t WHERE k <> ?","parameters":[{"type":"VARCHAR","value":"c"}]}`)
	h.finish("/druid/indexer/v1/task/"+task.at("taskId").(string), "SUCCESS")
	h.want(h.rows(all), "[[c <nil> 2]]")
}

func TestUpdateKeepsEveryOtherValue(t *testing.T) {
	h := start(t, Config{})
	var lines strings.Builder
	for id, row := range []string{
		`"mixed":1,"wide":1,"flag":true,"list":[1,2],"object":{"a":{"b":1}},"big":9007199254740993`,
		`"mixed":"x","wide":2.5,"flag":false,"list":[],"object":{"c":[1,"x",{"d":null}],"e":null},"text":"","texts":["a",null]`,
		`"mixed":true,"list":[null],"object":{},"any":7`, `"any":{"x":1}`,
	} {
		fmt.Fprintf(&lines, `{"timestamp":"2024-01-01T01:00:00Z","id":%d,"n":0,%s}`+"\n", id, row)
	}
	h.publish("t", lines.String())
	describe := func() []string {
		return []string{h.rows("SELECT * FROM t ORDER BY id"), h.rows("SELECT COLUMN_NAME, DATA_TYPE FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_NAME = 't'")}
	}
	before := describe()
	for _, where := range []string{"id = 0", "id >= 2", "id = 1", "TRUE"} {
		h.change("UPDATE t SET n = n + 1 WHERE " + where)
	}
	h.change("UPDATE t SET n = n - 2")
	h.want(describe(), before)

	h.change(`UPDATE t SET flag = id = 1, wide = 7, text = 5, list = ARRAY[9], object = JSON_MERGE(object, JSON_OBJECT('z': 1)), big = NULL WHERE id = 0`)
	h.want(h.rows("SELECT flag, wide, text, list, object, big FROM t WHERE id = 0"), `[[0 7 5 [9] {"a":{"b":1},"z":1} <nil>]]`)
	h.want(describe()[1], before[1])
}

func TestRollupTablesRefuseWhatDependsOnMerging(t *testing.T) {
	h := start(t, Config{})
	const schema = `"dimensionsSpec":{"dimensions":["k"]},"granularitySpec":{"rollup":true,"queryGranularity":"hour"},"metricsSpec":[
		{"type":"count","name":"c"},{"type":"doubleSum","name":"s","fieldName":"n"},{"type":"longMax","name":"m","fieldName":"n"},
		{"type":"HLLSketchBuild","name":"u","fieldName":"n"}]`
	for range 2 {
		h.do(appendTask(`{"timestamp":"2024-01-01T01:10:00Z","k":"a","n":1}
			{"timestamp":"2024-01-01T01:20:00Z","k":"a","n":2}
			{"timestamp":"2024-01-01T01:30:00Z","k":"b","n":3}
			{"timestamp":"2024-01-01T02:30:00Z","k":"c","n":4}`, schema))
	}
	for _, query := range []string{"DELETE FROM t WHERE c > 1", "UPDATE t SET c = 1", "UPDATE t SET s = s + 1", "UPDATE t SET c = c / 2", "UPDATE t SET k = s"} {
		h.refused(query, "how far")
	}
	h.refused("UPDATE t SET c = c * 1.5", "always holds")
	h.want(h.change("DELETE FROM t WHERE k IN (SELECT k FROM t GROUP BY k HAVING SUM(s) = 8)"), "[2]")
	h.want(h.change("UPDATE t SET k = 'a', s = s * 10, m = 1, __time = __time + INTERVAL '5' MINUTE WHERE k = 'b'"), "[2]")
	const totals = "SELECT k, SUM(c), SUM(s), MAX(m), APPROX_COUNT_DISTINCT_DS_HLL(u) FROM t GROUP BY k"
	h.want(h.rows(totals), "[[a 6 66 2 3]]")
	h.compact("t", 2*time.Hour)
	h.want([]string{h.rows(totals), h.rows("SELECT COUNT(*) FROM t")}, []string{"[[a 6 66 2 3]]", "[[1]]"})
}

func TestDeletedRowsStayOutOfEverything(t *testing.T) {
	h := start(t, Config{})
	h.change("INSERT INTO t " + inlineRows("1,a,1", "2,b,2", "3,c,3", "4,d,4", "5,e,5", "5,f,6") + " PARTITIONED BY MONTH")
	h.change("DELETE FROM t WHERE k IN ('a', 'f', 'e')")
	native := func(fields string) any {
		return h.ok("POST /druid/v2", `{"dataSource":"t","intervals":"2024/2025",`+fields+`}`).body
	}
	h.want(len(native(`"queryType":"timeseries","granularity":"day"`).([]any)), 3)
	h.wantText(native(`"queryType":"timeBoundary"`), "maxTime:2024-01-04T00:00:00.000Z minTime:2024-01-02")
	h.wantText(native(`"queryType":"segmentMetadata"`), "maxValue:d minValue:b")
	h.wantText(native(`"queryType":"segmentMetadata"`), "numRows:3")
	h.do(`{"type":"index","spec":{"dataSchema":{"dataSource":"copy","timestampSpec":{"column":"__time","format":"millis"},"dimensionsSpec":{"dimensions":["k"]}},
		"ioConfig":{"inputSource":{"type":"druid","dataSource":"t","interval":"2024/2025"}}}}`)
	h.want(h.values("copy", "k"), words("b c d"))

	h.want(h.change("REPLACE INTO t OVERWRITE WHERE __time < TIMESTAMP '2024-01-03' "+inlineRows("1,x,0")+" PARTITIONED BY DAY"), "[1 1 0]")
	h.ok("DELETE /druid/coordinator/v1/datasources/t", "")
	h.ok("POST /druid/coordinator/v1/datasources/t", "")
	h.kill("t")
	h.want(h.values("t", "k"), words("c d x"))

	var archive bytes.Buffer
	h.want(backup.Write(t.Context(), &archive, h.catalog, h.store, t.TempDir()), nil)
	folder := t.TempDir()
	_, err := backup.Restore(t.Context(), &archive, folder)
	h.want(err, nil)
	h.want(start(t, Config{DataDir: folder}).rows("SELECT k FROM t ORDER BY k"), "[[c] [d] [x]]")

	damaged := h.crash()
	files, _ := filepath.Glob(filepath.Join(damaged.config.DataDir, "segments", "*", "*", "*"+metadata.DeletionsSuffix))
	h.want(len(files), 1)
	data, _ := os.ReadFile(files[0])
	data[len(data)-5] ^= 1
	h.want(os.WriteFile(files[0], data, 0o600), nil)
	h.wantText(damaged.call("POST /druid/v2/sql", sqlBody("SELECT k FROM t")).at("errorMessage"), "damaged")

	h.want(h.compact("t", 0), int64(2))
	h.kill("t")
	files, _ = filepath.Glob(filepath.Join(h.config.DataDir, "segments", "*", "*", "*"+metadata.DeletionsSuffix))
	h.want([]any{len(files), h.values("t", "k")}, []any{0, words("c d x")})
}

// churn changes a table and a map alike, while compaction and a reader run beside.
// Every statement keeps the sum of v at zero, so a reader that saw half of one would notice.
func churn(h, data harness, create string) {
	if create != "" {
		h.ok("POST /druid/v2/sql", sqlBody(create))
	}
	random, model, next := rand.New(rand.NewPCG(7, 7)), map[int]int{}, 0
	push := func(ids ...int) {
		var lines strings.Builder
		for _, id := range ids {
			model[id] = random.IntN(100)
			for side, v := range []int{model[id], -model[id]} {
				fmt.Fprintf(&lines, `{"timestamp":"2024-01-0%dT00:00:00Z","id":%d,"side":%d,"v":%d}`+"\n", 1+random.IntN(2), id, side, v)
			}
		}
		h.ok("POST /api/v1/tables/t/events", lines.String())
	}
	push(-1)
	ctx, stop := context.WithCancel(h.Context())
	var beside sync.WaitGroup
	defer beside.Wait()
	defer stop()
	beside.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			if got := h.call("POST /druid/v2/sql", sqlBody("SELECT COALESCE(SUM(v), 0), MOD(COUNT(*), 2) FROM t")); fmt.Sprint(got.body) != "[[0 0]]" {
				h.Errorf("a reader got %v", got.body)
				return
			}
		}
	})
	beside.Go(func() {
		for compactors, _ := data.compactors.All(); ctx.Err() == nil; time.Sleep(3 * time.Millisecond) {
			for _, job := range coordinator.PlanCompaction(data.catalog.Snapshot(), data.table("t"), time.Now().Add(2*time.Hour).UnixMilli()).Jobs {
				_ = compactors[0].Client.Compact(ctx, job.Compaction) // it may well lose a race
			}
		}
	})
	for step := range 60 {
		divisor := 3 + random.IntN(9)
		rest := random.IntN(divisor)
		where := fmt.Sprintf(" WHERE MOD(id, %d) = %d", divisor, rest)
		ids := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(id int) bool { return id%divisor != rest })
		switch choice := random.IntN(10); {
		case step%20 == 19:
			h.change("PURGE TABLE t")
		case choice < 2:
			h.want(h.change("DELETE FROM t"+where), fmt.Sprintf("[%d]", 2*len(ids)))
			for _, id := range ids {
				delete(model, id)
			}
		case choice < 5:
			h.want(h.change("UPDATE t SET v = v + 1 - 2 * side, __time = __time + (INTERVAL '20' HOUR)"+where), fmt.Sprintf("[%d]", 2*len(ids)))
			for _, id := range ids {
				model[id]++
			}
		case choice < 8 && create != "" && len(ids) > 0:
			push(ids...)
		default:
			ids = nil
			for range 30 {
				ids, next = append(ids, next), next+1
			}
			push(ids...)
		}
		var want [][]int
		for _, id := range slices.Sorted(maps.Keys(model)) {
			want = append(want, []int{id, model[id]})
		}
		h.want(h.rows("SELECT id, v FROM t WHERE side = 0 ORDER BY id"), fmt.Sprint(want))
	}
}

func TestChangesBesideCompactionAndReaders(t *testing.T) {
	h := start(t, Config{})
	churn(h, h, "")
}

const keyedPairs = "CREATE TABLE t (id BIGINT, side BIGINT, PRIMARY KEY (id, side))"

func TestChangesBesideUpserts(t *testing.T) {
	h := start(t, Config{PublishAge: 5 * time.Millisecond})
	churn(h, h, keyedPairs)
	h.refused("UPDATE t SET id = 1", "primary key")
}

// overtake compacts a table, and has something happen just before the commit.
func (h harness) overtake(meanwhile func()) error {
	site := &staging.Site{
		Catalog: h.catalog, Store: h.store, Historicals: h.historicals, Deletions: h.Server.segments.Deletions(), Budget: h.budget, Log: h.config.Log,
		Prefetch: func(context.Context, []metadata.File) error { meanwhile(); return nil },
	}
	jobs := coordinator.PlanCompaction(h.catalog.Snapshot(), h.table("t"), time.Now().Add(2*time.Hour).UnixMilli()).Jobs
	return compaction.New(site, keys.New(site)).Compact(h.Context(), jobs[0].Compaction)
}

func TestCompactionNeverBringsRowsBack(t *testing.T) {
	for _, keyed := range []bool{false, true} {
		h := start(t, Config{})
		if keyed {
			h.ok("POST /druid/v2/sql", sqlBody("CREATE TABLE t (k VARCHAR, PRIMARY KEY (k))"))
		}
		h.publish("t", events("1:a 1:b 1:c 1:d"))
		h.publish("t", events("1:e 1:f"))
		h.change("DELETE FROM t WHERE k = 'a'")
		err := h.overtake(func() { h.change("DELETE FROM t WHERE k IN ('c', 'f')") })
		h.want([]any{err == nil, errors.Is(err, metadata.ErrRowsChanged), len(h.table("t").Segments) == 1}, []any{keyed, !keyed, keyed})
		h.want(h.rows("SELECT k FROM t ORDER BY k"), "[[b] [d] [e]]")
		h.compact("t", 2*time.Hour)
		h.want([]any{h.table("t").Segments[0].Summary.Rows, h.rows("SELECT k FROM t ORDER BY k")}, []any{3, "[[b] [d] [e]]"})
	}
}

func TestDeletionsMergeUnlessTheyOverlap(t *testing.T) {
	h := start(t, Config{})
	h.publish("t", events("1:a 1:b 1:c 1:d"))
	base, seen := h.catalog.Snapshot(), h.table("t")
	remove := func(rows ...uint32) error {
		_, err := h.Server.segments.Deletions().Commit(t.Context(), h.catalog, metadata.Commit{Table: seen.ID}, seen, deletion.Rows{seen.Segments[0].ID: rowset.Of(rows...)})
		return err
	}
	h.want([]any{remove(0), remove(2), errors.Is(remove(1, 2), metadata.ErrRowsChanged)}, []any{nil, nil, true})
	_, err := h.catalog.Commit(t.Context(), metadata.Commit{Table: seen.ID, Overwrite: &metadata.Overwrite{Base: base, Intervals: []chrono.Interval{chrono.Eternity}}})
	h.want([]any{errors.Is(err, metadata.ErrRowsChanged), h.values("t", "k")}, []any{true, words("b d")})

	altered := h.table("t").Altered
	h.publish("t", events("1:e"))
	h.compact("t", 2*time.Hour)
	h.want([]any{altered > seen.Altered, h.table("t").Altered, errors.Is(remove(1), metadata.ErrRowsChanged)}, []any{true, altered, true})
}

func TestCachesAndProjectionsFollowDeletes(t *testing.T) {
	h := start(t, Config{})
	var lines strings.Builder
	for i := range 40_000 {
		fmt.Fprintf(&lines, `{"timestamp":"2024-01-01","k":"k%d","n":%d}`+"\n", i%2, i)
	}
	h.do(appendTask(lines.String(), `"dimensionsSpec":{"dimensions":["k",{"type":"long","name":"n"}]},"granularitySpec":{"rollup":false},
		"projections":[{"type":"aggregate","name":"p","groupingColumns":[{"type":"string","name":"k"}],"aggregators":[{"type":"count","name":"c"}]}]`))
	const counts = "SELECT k, COUNT(*) FROM t GROUP BY 1"
	for deleted := range 3 {
		for _, setting := range []string{"", "SET useResultLevelCache = false; "} {
			for range 3 {
				h.want(h.rows(setting+counts), fmt.Sprintf("[[k0 %d] [k1 20000]]", 20_000-deleted))
			}
		}
		h.change(fmt.Sprintf("DELETE FROM t WHERE n = %d", 2*deleted))
	}
	h.want([]int64{h.compact("t", 0), h.compact("t", 2*time.Hour)}, []int64{0, 39_997})
	h.want(h.rows("SET forceProjections = true; "+counts), "[[k0 19997] [k1 20000]]")
}

func TestChangesAcrossServers(t *testing.T) {
	cluster := newCluster(t)
	if cluster.Kafka = strings.Fields(os.Getenv("OGHAM_TEST_KAFKA")); len(cluster.Kafka) == 0 {
		t.Skip("OGHAM_TEST_KAFKA names no Kafka")
	}
	startRoles(t, cluster, discovery.Historical)
	data := startRoles(t, cluster, discovery.MiddleManager, discovery.Overlord)
	churn(startRoles(t, cluster, discovery.Broker), data, keyedPairs)
}
