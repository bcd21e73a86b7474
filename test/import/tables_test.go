package druidimport_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

const describe = "SELECT COLUMN_NAME, DATA_TYPE FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_NAME = '%s' ORDER BY ORDINAL_POSITION"

func TestEveryKindOfColumn(t *testing.T) {
	m := newMove(t)
	m.druid.ingest(m.table, "kinds", string(must(os.ReadFile("testdata/kinds.jsonl"))), nil, object{})
	m.succeeds("6 rows in 2 time chunks", "2 copied now")
	queries := []string{
		fmt.Sprintf(describe, m.table),
		`SELECT __time, zebra, id, tags, ratio, "price ""net""", sizes, words, flag, never, digits FROM @ ORDER BY __time`,
		`SELECT JSON_VALUE(payload, '$.a.b[1]' RETURNING BIGINT), JSON_VALUE(payload, '$.c'), JSON_VALUE(payload, '$.list[0].k'), payload IS NULL FROM @ ORDER BY __time`,
		`SELECT tags, COUNT(*) FROM @ GROUP BY 1 ORDER BY 1`,
	}
	m.agree(0, queries...)
	m.succeeds("0 copied now")

	// One day of January is overwritten, which leaves two parts of the month showing.
	const row = `{"time": "2024-01-10T01:00:00Z", "zebra": "new", "sizes": [1], "words": ["w"], "payload": {"c": "y"}, "flag": true}`
	m.druid.ingest(m.table, "kinds", row, object{"segmentGranularity": "day"}, object{})
	m.succeeds("6 rows in 4 time chunks", "3 copied now")
	m.agree(0, queries...)
	if changes := m.druid.takeChanges(); len(changes) > 0 {
		t.Errorf("Druid was sent %q", changes)
	}
}

// visits makes a row for each of some seconds, spread over three days.
func visits(from, to int) string {
	var lines strings.Builder
	for i := from; i < to; i++ {
		at := time.Date(2024, 1, 1+i%3, 0, 0, i, 0, time.UTC).Format(time.RFC3339)
		fmt.Fprintf(&lines, `{"time": %q, "country": "c%d", "user": "u%d", "n": %d, "x": %v}`+"\n", at, i%4, i*7%5000, i, float64(i%997)/4)
	}
	return lines.String()
}

// nativeSketches reads those that Druid's SQL cannot.
func nativeSketches(s *side, table string) string {
	var reply []struct{ Result object }
	s.call("POST", "/druid/v2", object{
		"queryType": "timeseries", "dataSource": table, "intervals": []string{"2024-01-01/P1M"}, "granularity": "all",
		"filter": object{"type": "selector", "dimension": "country", "value": "c1"},
		"aggregations": []object{
			{"type": "arrayOfDoublesSketch", "name": "tuple", "fieldName": "tuple", "numberOfValues": 2},
			{"type": "KllDoublesSketch", "name": "kll", "fieldName": "kll"},
		},
		"postAggregations": []object{
			{"type": "arrayOfDoublesSketchToMetricsSumEstimate", "name": "sums", "field": object{"type": "fieldAccess", "fieldName": "tuple"}},
		},
	}, &reply)
	return fmt.Sprint(reply[0].Result)
}

func TestRollupAndSketches(t *testing.T) {
	m := newMove(t)
	m.druid.ingest(m.table, "rolled", visits(0, 6000)+`{"time": "2024-01-01T09:00:00Z"}`, nil, object{})
	m.succeeds("3 copied now")
	compare := func() {
		m.agree(0, fmt.Sprintf(describe, m.table),
			`SELECT __time, country, SUM(events), SUM(clicks), SUM(cost), SUM(rough), MAX(most), MIN("least") FROM @ GROUP BY 1, 2 ORDER BY 1, 2`,
			`SELECT country, LATEST(lastUser, 99), EARLIEST(firstN), LATEST(lastX) FROM @ WHERE __time < '2024-01-02' GROUP BY 1 ORDER BY 1`)
		m.agree(1e-9, `SELECT country, APPROX_COUNT_DISTINCT_DS_THETA(theta), APPROX_COUNT_DISTINCT_BUILTIN(hyper) FROM @ GROUP BY 1 ORDER BY 1`,
			`SELECT DS_GET_QUANTILE(DS_QUANTILES_SKETCH(quantiles, 256), 1.0) FROM @`)
		m.agree(0.03, `SELECT APPROX_COUNT_DISTINCT_DS_HLL(hll, 14), APPROX_QUANTILE_DS(quantiles, 0.9, 256) FROM @`)
		if theirs, ours := nativeSketches(m.druid, m.table), nativeSketches(m.ogham, m.table); theirs != ours {
			t.Errorf("Druid gives %s, and Ogham %s", theirs, ours)
		}
	}
	compare()
	var described []struct {
		Rollup           bool
		QueryGranularity any
		Aggregators      map[string]object
	}
	m.ogham.call("POST", "/druid/v2", object{
		"queryType": "segmentMetadata", "dataSource": m.table, "merge": true, "analysisTypes": []string{"rollup", "aggregators", "queryGranularity"},
	}, &described)
	if d := described[0]; !d.Rollup || d.QueryGranularity != "HOUR" || len(d.Aggregators) != 15 || d.Aggregators["hll"]["lgK"] != 14.0 {
		t.Errorf("the table is described as %+v", d)
	}

	// A second segment in each chunk, and then raw rows on both sides, merge with what was copied.
	m.druid.ingest(m.table, "rolled", visits(6000, 6002), nil, object{"appendToExisting": true})
	m.succeeds("2 copied now")
	for _, side := range []*side{m.druid, m.ogham} {
		side.ingest(m.table, "rolled", visits(6002, 6500), nil, object{"appendToExisting": true})
	}
	m.druid.await(m.on("SELECT SUM(events) FROM @"), "[[6501]]")
	compare()
}

func TestNoRowIsLostUnasked(t *testing.T) {
	m := newMove(t)
	count := m.on("SELECT SUM(events) FROM @")
	m.druid.ingest(m.table, "rolled", visits(0, 30), nil, object{})
	m.ogham.ingest(m.table, "rolled", visits(0, 1)+`{"time": "2020-01-01"}`, nil, object{})
	m.fails("--overwrite")
	m.ogham.await(count, "[[2]]")
	m.config.Overwrite = true
	m.succeeds("removed 1 row")
	m.ogham.await(count, "[[30]]")

	m.config.Overwrite = false
	m.ogham.ingest(m.table, "rolled", visits(3, 4), nil, object{"appendToExisting": true})
	m.fails("have changed in Ogham")
	must(m.ogham.sql(m.on("TRUNCATE TABLE @")))
	m.succeeds("3 copied now")

	m.druid.call("POST", "/druid/coordinator/v1/datasources/{}/markUnused", object{"interval": "2024-01-01/2024-01-02"}, nil, m.table)
	m.succeeds("kept 4 rows")
	m.ogham.await(count, "[[30]]")
}

func TestTombstones(t *testing.T) {
	if realDruid == "" {
		t.Skip("only a real Druid writes tombstones: set OGHAM_TEST_DRUID")
	}
	m := newMove(t)
	m.druid.ingest(m.table, "rolled", visits(0, 30), nil, object{})
	m.succeeds()
	m.druid.ingest(m.table, "rolled", visits(0, 1), object{"intervals": []string{"2024-01-01/2024-01-03"}}, object{"dropExisting": true})
	m.succeeds("removed 4 rows")
	m.ogham.await(m.on("SELECT SUM(events) FROM @"), "[[11]]")
}

// Druid ends a reply cleanly when it fails halfway, and leaves out what it does not serve.
func TestPartOfAChunkNeverReplacesIt(t *testing.T) {
	m := newMove(t)
	m.druid.ingest(m.table, "rolled", visits(0, 30), nil, object{})
	m.succeeds()
	m.druid.ingest(m.table, "rolled", visits(30, 31), nil, object{"appendToExisting": true})
	m.druid.await(m.on("SELECT SUM(events) FROM @"), "[[31]]")
	for _, fault := range []struct {
		mark, complaint string
		spoil           func(reply []byte) []byte
	}{
		{`"events":[`, "broke off", func(reply []byte) []byte { return reply[:bytes.LastIndexByte(reply, ']')] }},
		{`"events":[`, "but sent 0", func([]byte) []byte { return []byte("[]") }},
		{`"aggregators":`, "no Druid server has loaded", func([]byte) []byte { return []byte("[]") }},
		{`"aggregators":`, "[hll] cannot be carried over: its aggregator is tDigestSketch", func(reply []byte) []byte {
			return bytes.ReplaceAll(reply, []byte("HLLSketchMerge"), []byte("tDigestSketch"))
		}},
	} {
		m.druid.setMeddler(spoiling(fault.mark, fault.spoil))
		m.config.Patience = 5 * time.Second
		if realDruid == "" {
			m.config.Patience = time.Second
		}
		m.fails(fault.complaint)
		m.ogham.await(m.on("SELECT SUM(events) FROM @"), "[[30]]")
	}
	m.config.Patience = patience
	m.druid.setMeddler(spoiling(`"events":[`, func(reply []byte) []byte { return bytes.ReplaceAll(reply, []byte(`"clicks":`), []byte(`"clicks":-`)) }))
	m.fails("the longSum of [clicks] is -")
	m.druid.setMeddler(nil)
	m.succeeds("1 copied now")
	m.agree(0, "SELECT SUM(events), SUM(clicks) FROM @")
}

// spoiling changes the replies that hold a mark.
func spoiling(mark string, spoil func([]byte) []byte) func(http.ResponseWriter, *http.Request, http.Handler) {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		r.Header.Del("Accept-Encoding")
		recorded := httptest.NewRecorder()
		forward.ServeHTTP(recorded, r)
		reply := recorded.Body.Bytes()
		if bytes.Contains(reply, []byte(mark)) {
			reply = spoil(reply)
		}
		w.WriteHeader(recorded.Code)
		_, _ = w.Write(reply) // the import may have hung up
	}
}

func TestRulesAndLookups(t *testing.T) {
	m := newMove(t)
	const rules, lookups = "/druid/coordinator/v1/rules/{}", "/druid/coordinator/v1/lookups/config"
	ruleTypes := func() (types []string) {
		var have []struct{ Type string }
		m.ogham.call("GET", rules, nil, &have, m.table)
		for _, rule := range have {
			types = append(types, rule.Type)
		}
		return types
	}
	setLookup := func(version, value string) {
		m.druid.call("POST", lookups, object{}, nil)
		m.druid.call("POST", lookups+"/__default/{}", object{"version": version, "lookupExtractorFactory": object{"type": "map", "map": object{"c1": value}}}, nil, m.table)
	}
	m.druid.ingest(m.table, "rolled", visits(0, 30), nil, object{})
	m.druid.call("POST", rules, []object{{"type": "dropBeforeByPeriod", "period": "P100Y"}}, nil, m.table)
	m.ogham.call("POST", rules, []object{{"type": "dropForever"}}, nil, "_default")
	setLookup("1", "one")
	m.config.Lookups = true
	m.succeeds("its rules drop rows in time", m.table+": copied")
	if got := ruleTypes(); !slices.Equal(got, []string{"dropBeforeByPeriod", "loadForever"}) {
		t.Errorf("the rules are %v", got)
	}
	m.succeeds(m.table + ": unchanged")

	// Druid's rules now doom rows that it has yet to drop.
	setLookup("2", "two")
	m.druid.setMeddler(spoiling("P100Y", func(reply []byte) []byte { return bytes.ReplaceAll(reply, []byte("P100Y"), []byte("P1D")) }))
	m.succeeds("would drop [2024-01-01T00:00:00.000Z/2024-01-04T00:00:00.000Z]")
	if got := ruleTypes(); !slices.Equal(got, []string{"loadByInterval", "dropBeforeByPeriod", "loadForever"}) {
		t.Errorf("the rules are %v", got)
	}
	m.ogham.await("SELECT LOOKUP('c1', '"+m.table+"')", "[[two]]")

	m.ogham.call("POST", rules, []object{{"type": "broadcastForever"}}, nil, m.table)
	m.succeeds("keeps the rules that were set in Ogham")
	m.ogham.await(m.on("SELECT SUM(events) FROM @"), "[[30]]")
	m.config.Journal += ".other"
	m.fails("lookup [" + m.table + "]: Ogham has one of that name")
	m.druid.call("DELETE", lookups+"/__default/{}", nil, nil, m.table)
}
