package server

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/types"
)

const schemaPath = "GET /api/v1/tables/t/schema"

func init() {
	featureChecks = append(featureChecks, func(d described) {
		d.check(200, "GET /api/v1/tables/{table}/schema", "", "")
		d.check(200, "GET /api/v1/tables/{table}/schema/history", "", "")
	})
}

// onDay gives each of some objects' members a time on a day of January 2024.
func onDay(day int, members ...string) string {
	var all strings.Builder
	for _, text := range members {
		fmt.Fprintf(&all, `{"timestamp":"2024-01-%02dT00:00:00Z",%s}`+"\n", day, text)
	}
	return all.String()
}

func (h harness) described(table string) (lines []string) {
	for _, row := range h.ok("POST /druid/v2/sql", fmt.Sprintf(`{"query":"DESCRIBE %s","resultFormat":"array"}`, table)).body.([]any) {
		lines = append(lines, fmt.Sprint(row.([]any)[:5]))
	}
	return lines
}

func (h harness) schemaChanges() (changes []string) {
	for _, item := range h.ok(schemaPath+"/history", "").at("changes").([]any) {
		change := item.(map[string]any)
		changes = append(changes, fmt.Sprint(change["path"], " ", change["type"], " ", change["change"], map[bool]string{true: " live"}[change["at"] == nil]))
	}
	return changes
}

func TestValuesKeepTheirTypes(t *testing.T) {
	h := start(t, Config{})
	sent := []string{
		`"id":1,"n":1,"v":1`, `"id":2,"n":1.0,"v":"1"`, `"id":3,"n":2.5,"v":true`, `"id":4,"v":1.5`, `"id":5,"n":3,"v":[]`, `"id":6,"v":{}`,
		`"id":7,"v":[true,false]`, `"id":8,"v":{"a":[{"b":1},2.0],"c":null}`, `"id":9,"v":-9223372036854775808`,
	}
	want := `[[{"__time":1704067200000,` + strings.Join(sent, `}] [{"__time":1704067200000,`) + "}]]"
	const all = "SELECT AS_SENT(*) FROM t ORDER BY id"
	h.publish("t", onDay(1, sent[:4]...))
	h.publish("t", onDay(1, sent[4:7]...))
	h.ok(push, onDay(1, sent[7:]...))
	counted := h.described("t")
	h.want(h.rows(all), want)
	h.want(h.overlord.Flush(h.Context(), h.table("t")), nil)
	h.want(h.compact("t", 48*time.Hour), int64(len(sent)))
	h = h.restart()
	h.want(h.rows(all), want)
	h.want(h.rows("SELECT SUM(v), MAX(n), MAX(v.a[0].b) FROM t WHERE TYPEOF(v) IN ('double', 'string', 'object')"), "[[2.5 1 1]]")
	h.want(h.described("t"), counted)
	h.want(strings.Join(counted, "\n"), `[__time timestamp 9 TIMESTAMP <nil>]
[id long 9 BIGINT <nil>]
[n long 2 DOUBLE <nil>]
[n double 2 DOUBLE <nil>]
[v boolean 1 COMPLEX<json> <nil>]
[v long 2 COMPLEX<json> <nil>]
[v double 1 COMPLEX<json> <nil>]
[v string 1 COMPLEX<json> <nil>]
[v array 2 COMPLEX<json> <nil>]
[v object 2 COMPLEX<json> <nil>]
[v.a array 1 COMPLEX<json> <nil>]
[v.a[] double 1 COMPLEX<json> <nil>]
[v.a[] object 1 COMPLEX<json> <nil>]
[v.a[].b long 1 BIGINT <nil>]
[v.c null 1 VARCHAR <nil>]
[v[] boolean 2 BOOLEAN <nil>]`)
}

func TestChangesSeeValuesAsSent(t *testing.T) {
	h := start(t, Config{})
	h.ok(push, onDay(1, `"n":1,"v":1`, `"n":2,"v":"1"`, `"n":3,"v":true`))
	h.rows("UPDATE t SET n = 4 WHERE TYPEOF(v) = 'long'")
	h.rows("DELETE FROM t WHERE TYPEOF(v) = 'string'")
	h.want(h.rows("SELECT n, AS_SENT(v) FROM t ORDER BY n"), "[[3 true] [4 1]]")
	h.want(fmt.Sprint(h.described("t")[2:]), "[[v boolean 1 VARCHAR <nil>] [v long 1 VARCHAR <nil>]]")
}

func TestSchemaHistory(t *testing.T) {
	h := start(t, Config{})
	h.want(h.call(schemaPath, "").status, 404)
	h.want(h.call(schemaPath+"/history", "").status, 404)
	h.publish("t", onDay(1, `"a":{"b":1}`))
	h.publish("t", onDay(1, `"a":{"b":2}`))
	h.want(h.rows("SELECT MAX(a.b) FROM t"), "[[2]]")
	h.ok(push, onDay(2, `"a":{"b":"x"}`))
	h.want(h.rows("SELECT MAX(a.b) FROM t"), "[[x]]")
	const first = "[__time timestamp appeared a object appeared a.b long appeared a.b string appeared"
	h.want(fmt.Sprint(h.schemaChanges()), first+" live]")
	h.want(h.overlord.Flush(h.Context(), h.table("t")), nil)
	h.want(h.compact("t", 48*time.Hour) > 0, true)
	h.want(fmt.Sprint(h.schemaChanges()), first+"]")

	h.ok("POST /api/v1/tables/t/clone", `{"target":"copy"}`)
	h.ok("POST /druid/coordinator/v1/datasources/t/markUnused", `{"interval":"2024-01-02/2024-01-03"}`)
	h.want(fmt.Sprint(h.schemaChanges()), first+" a.b string went]")
	h.want(h.rows(`SELECT MAX(t.a.b) / 3, MAX(c.a.b) FROM t, "copy" c`), "[[0 x]]")
	h.want(h.ok(schemaPath, "").at("rows"), 2.0)
	h.want(h.ok("POST /druid/v2/sql", "{\"query\":\"DESC `t`;\",\"context\":{\"dialect\":\"mysql\"}}").status, 200)

	h.rows("CREATE TABLE keyed (id BIGINT PRIMARY KEY, seq BIGINT) VERSION BY seq")
	h.want(fmt.Sprint(h.described("keyed")), "[[__time <nil> 0 TIMESTAMP <nil>] [id <nil> 0 BIGINT PRIMARY] [seq <nil> 0 BIGINT VERSION]]")
}

func TestIDsInKeysAreBoundedAndKept(t *testing.T) {
	const segments, rows, keysInRow = 3, 1000, 18
	h := start(t, Config{})
	for s := range segments {
		members := make([]string, rows)
		for row := range members {
			keys := make([]string, keysInRow)
			for k := range keys {
				keys[k] = fmt.Sprintf(`"u%d_%d_%d":%d`, s, row, k, row+k)
			}
			members[row] = fmt.Sprintf(`"id":%d,"by":{%s},%[2]s`, s*rows+row, strings.Join(keys, ","))
		}
		h.publish("t", onDay(1, members...))
	}
	check := func() {
		t.Helper()
		table := h.table("t")
		names := map[string]bool{}
		for _, s := range table.Segments {
			for _, field := range s.Summary.Schema {
				names[field.Name] = true
			}
		}
		h.want(len(table.Schema), types.MaxColumns+1)
		h.want(len(names), types.MaxColumns+1)
		h.want(len(h.catalog.Snapshot().PathHistory(table).Entries) <= types.MaxColumns, true)
		h.want(h.rows(`SELECT SUM(u0_1_1), SUM(u0_999_17), SUM(u1_5_2), SUM(u2_999_0), SUM("by".u0_3_1), SUM("by".u2_999_17) FROM t`), "[[2 1016 7 999 4 1016]]")
		h.want(h.rows(`SELECT SUM(ARRAY_LENGTH(JSON_KEYS(AS_SENT(*), '$')) - 3), SUM(ARRAY_LENGTH(JSON_KEYS("by", '$'))),
			SUM(ARRAY_LENGTH(JSON_KEYS(__overflow, '$'))) FROM t`), fmt.Sprint([][]int{{54000, 54000, 54000 - types.MaxColumns + 3}}))
	}
	check()
	h.want(h.compact("t", 48*time.Hour), int64(segments*rows))
	check()
}

func TestSparseSegmentsShareASchema(t *testing.T) {
	const attributes, segments, rows = 10_000, 3, 5000
	h := start(t, Config{})
	for s := range segments + 1 {
		members := make([]string, rows)
		for row := range members {
			members[row] = fmt.Sprintf(`"a%d":%d`, (s*rows+row*(1+s/2*2))%attributes, s)
		}
		h.publish("t", onDay(1, members...))
	}
	stored := h.table("t").Segments
	h.want(len(h.table("t").Schema), attributes+1)
	for _, s := range stored[1:] {
		h.want(&s.Summary.Schema[0] == &stored[1].Summary.Schema[0], true)
		h.want(s.SizeBytes < 100*rows, true)
	}
	h.want(h.rows("SELECT COUNT(a3), SUM(a5003) FROM t"), "[[2 4]]")
}
