package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

// checkRowFilter compares what a filter shows of a table with a table that has only those rows.
func checkRowFilter(h harness) {
	const visible = `('2024-01-02', 'eu', 'b', 2), ('2024-01-04', 'eu', 'c', 3), ('2024-01-04', 'uk', 'c', 7)`
	const hidden = `, ('2024-01-01', 'us', 'a-hidden', 5), ('2024-01-04', NULL, 'c', 5), ('2024-01-09', 'us', 'z-hidden', 9)`
	operator := h.bearing(h.adminToken)
	operator.must("POST /api/v1/tenants/plain", "")
	plain := h.operatorIn("plain").key("all", "admin")
	for who, rows := range map[*caller]string{&operator: visible + hidden, &plain: visible} {
		who.must("POST /druid/v2/sql", `INSERT INTO t SELECT TIME_PARSE(d) AS __time, region, k, n FROM (VALUES `+rows+`) v(d, region, k, n) PARTITIONED BY YEAR`)
	}
	operator.must("POST /api/v1/roles/uk", `{"grants": [{"tables": "t", "read": true, "filter": "region = 'uk' -- a comment"}]}`)
	operator.must("POST /api/v1/roles/eu", `{"grants": [{"tables": "t", "read": true, "filter": "region = 'eu'"}, {"tables": "mine", "read": true, "write": true}]}`)
	filtered := operator.key("filtered", "eu", "uk")

	const native = `{"dataSource": "t", "intervals": ["2024/2025"], "queryType": `
	const count = `"aggregations": [{"type": "count", "name": "c"}]`
	for _, query := range []string{
		`SELECT * FROM t ORDER BY n`,
		`SELECT COUNT(*), MIN(__time), MAX(k), COUNT(DISTINCT region) FROM t`,
		`SELECT n FROM t WHERE 10 / (n - 5) > 0 OR TRUE ORDER BY n`, // a hidden row would fail
		`SELECT n FROM t WHERE 10 / (n - 5) < 0 ORDER BY n`,
		`SELECT COUNT(*) FROM t a JOIN t b ON 10 / (a.n - 5) = 10 / (b.n - 5)`,
		`SELECT a.n, b.n FROM t a FULL JOIN t b ON a.k = b.k ORDER BY 1, 2`,
		`WITH x AS (SELECT k FROM t) SELECT k, (SELECT COUNT(*) FROM t WHERE t.k = x.k) AS c FROM x ORDER BY 1`,
		`DESCRIBE t`,
		`SELECT AS_SENT(*) FROM t ORDER BY n`,
		`SELECT COLUMN_NAME FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_NAME = 't'`,
		`{"query": "SELECT count(*) FROM t SINCE '2020-01-01' UNTIL '2025-01-01' FACET region", "context": {"dialect": "nrql"}}`,
		native + `"timeBoundary"}`,
		native + `"dataSourceMetadata"}`,
		native + `"timeseries", "granularity": "day", ` + count + `}`,
		native + `"timeseries", "granularity": "all", ` + count + `}`,
		native + `"topN", "granularity": "all", "dimension": "k", "metric": "c", "threshold": 9, ` + count + `}`,
		native + `"groupBy", "granularity": "all", "dimensions": ["region"], ` + count + `}`,
		native + `"search", "granularity": "all", "query": {"type": "all"}}`,
		native + `"scan", "columns": ["k"], "order": "ascending", "resultFormat": "compactedList"}`,
		native + `"segmentMetadata", "analysisTypes": ["cardinality", "minmax", "size"]}`,
	} {
		request := "POST /druid/v2/sql"
		if strings.HasPrefix(query, native) {
			request = "POST /druid/v2"
		}
		operator.try(request, query) // fills the caches
		got, want := filtered.must(request, query).body, plain.must(request, query).body
		for _, answer := range []any{got, want} {
			for _, item := range answer.([]any) {
				for _, ofStorage := range []string{"id", "segmentId", "size"} {
					delete(item.(map[string]any), ofStorage)
				}
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			h.Errorf("%s:\n got %v\nwant %v", query, got, want)
		}
	}

	filtered.must("POST /druid/v2/sql", `INSERT INTO mine SELECT * FROM t PARTITIONED BY ALL`)
	filtered.sees(`SELECT COUNT(*) FROM mine`, "[[3]]")
	filtered.sees(`SELECT DISTINCT datasource FROM sys.segments`, "[[mine]]")
	filtered.gets(403, "POST /druid/indexer/v1/sampler", `{"type": "index", "spec": {"ioConfig": {"inputSource": {"type": "druid", "dataSource": "t", "interval": "2024/2025"}}}}`)

	for filter, want := range map[string]string{
		`__time > CURRENT_TIMESTAMP - INTERVAL '1' DAY`: "[[0]]",
		`EXTRACT(DAY FROM __time) = 2`:                  "[[1]]",
		`missing IS NULL`:                               "does not fit",
	} {
		operator.must("POST /api/v1/roles/one", fmt.Sprintf(`{"grants": [{"tables": "t", "read": true, "filter": %q}]}`, filter))
		one := operator.key(fmt.Sprint("one", len(filter)), "one")
		h.wantText(one.ask(`SET sqlTimeZone = 'America/Los_Angeles'; SET sqlCurrentTimestamp = '2024-01-01'; SELECT COUNT(*) FROM t WHERE n < 3`).body, want)
	}
}

func TestRowFilter(t *testing.T) { checkRowFilter(start(t, Config{})) }

func TestRowFilterInACluster(t *testing.T) {
	cluster := newCluster(t)
	data := startRoles(t, cluster, discovery.Historical, discovery.MiddleManager, discovery.Overlord, discovery.Coordinator)
	startRoles(t, cluster, discovery.Broker)
	checkRowFilter(data) // which passes each query to the broker
}
