package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/metadata/postgrestest"
)

func init() {
	featureChecks = append(featureChecks, func(d described) {
		d.rows("CREATE EXTERNAL TABLE outside USING inline(data => ARRAY['a', '1'])")
		d.check(200, "GET /api/v1/external-tables", "", "")
	})
}

func TestExternalTablesStandWhereStoredOnesDo(t *testing.T) {
	var content atomic.Value
	content.Store("k,tier\na,gold\n")
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content.Load() == "" {
			<-r.Context().Done()
		}
		fmt.Fprint(w, content.Load())
	}))
	defer web.Close()
	h := start(t, Config{})
	h.do(task(events("1:a 2:a 3:b"), "", ""))
	source := fmt.Sprintf(" USING http(uris => '%s/tiers.csv', userName => 'me', password => 'hunter2')", web.URL)
	h.refused("CREATE EXTERNAL TABLE t"+source, "both a stored table and an external one")
	h.rows("CREATE EXTERNAL TABLE tiers" + source)
	h = h.restart()

	const joined = "SELECT tier, COUNT(*) FROM t JOIN tiers USING (k) GROUP BY 1 ORDER BY 1"
	const native = `{"queryType": "groupBy", "granularity": "all", "intervals": ["1000/3000"], "dimensions": ["x.tier"], "aggregations": [{"type": "count", "name": "n"}],
		"dataSource": {"type": "join", "left": "t", "right": "tiers", "rightPrefix": "x.", "condition": "k == \"x.k\"", "joinType": "INNER"}}`
	for _, tier := range []string{"gold", "gold", "gold", "tin"} {
		content.Store("k,tier\na," + tier + "\n")
		h.want(h.rows(joined), "[["+tier+" 2]]")
		h.wantText(h.ok("POST /druid/v2", native).body, "n:2 x.tier:"+tier)
	}
	h.wantText(h.ok("POST /druid/v2", `{"queryType": "scan", "dataSource": "tiers", "intervals": ["1000/3000"]}`).body, "k:a tier:tin")
	h.want(h.rows("SELECT COLUMN_NAME, DATA_TYPE FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_NAME = 'tiers'"), "[[k VARCHAR] [tier VARCHAR]]")
	h.want(h.rows("SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = 'druid'"), "[[t] [tiers]]")
	h.wantText(h.rows("DESCRIBE tiers"), "[tier <nil> <nil> VARCHAR")
	h.change("INSERT INTO copy SELECT * FROM tiers PARTITIONED BY ALL")
	h.want(h.rows("SELECT k, tier FROM copy"), "[[a tin]]")
	h.refused("INSERT INTO tiers SELECT * FROM t PARTITIONED BY ALL", "external")
	h.refused("CREATE TABLE tiers CLONE t", "external")
	h.wantText(h.call("POST /api/v1/tables/tiers/events", `{"k": "b"}`).body, "is an external table")

	shown := fmt.Sprint(h.ok("GET /api/v1/external-tables", "").body, h.rows("EXPLAIN PLAN FOR "+joined))
	h.wantText(shown, "location:"+web.URL+"/tiers.csv")
	h.want(strings.Contains(shown, "hunter2"), false)

	content.Store("")
	h.wantText(h.call("POST /druid/v2/sql", `{"query": "SELECT * FROM tiers", "context": {"timeout": 500}}`).body, "the table [tiers]: the query did not finish")
	h.rows("DROP EXTERNAL TABLE tiers")
	h.refused("SELECT * FROM tiers", "not found")
}

func TestReadersSeeWhatTheirGrantsAllowOfExternalTables(t *testing.T) {
	h := start(t, Config{})
	for _, name := range []string{"open", "closed"} {
		h.rows("CREATE EXTERNAL TABLE \"" + name + "\" (k VARCHAR, n BIGINT) USING inline(data => ARRAY['k,n', 'a,1', 'b,private'])")
	}
	pattern, err := access.ParsePattern("open")
	h.want(err, nil)
	grants := &access.Grants{{Tables: pattern, Read: true, Filter: "k = 'a'"}}
	reader := access.Principal{Tenant: metadata.DefaultTenant, Name: "reader", Access: access.Read, Tables: grants}
	ask := func(query string) (shown string) {
		statement, err := h.broker.Prepare(t.Context(), broker.Request{Caller: reader, SQL: query})
		if err == nil {
			defer statement.Close()
			err = statement.Run(func(a *vector.Arena, batch vector.Batch) error {
				for row := range batch.Len {
					shown += fmt.Sprint(batch.Columns[0].Flatten(a).Value(row), " ")
				}
				return nil
			})
		}
		return fmt.Sprint(shown, err)
	}
	h.want(ask(`SELECT k FROM "open"`), "a <nil>")
	h.want(ask("SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = 'druid'"), "open <nil>")
	h.wantText(ask("SELECT k FROM closed"), "may not read")
	h.wantText(ask(`SELECT n FROM "open"`), "someone who may see all its rows is told why")
	h.refused(`SELECT n FROM "open"`, `"private" does not fit`)
}

func TestPostgresIsJoinedWhereTheEventsAre(t *testing.T) {
	cluster := newCluster(t)
	startRoles(t, cluster, discovery.Historical, discovery.MiddleManager, discovery.Overlord, discovery.Coordinator)
	h := startRoles(t, cluster, discovery.Broker)
	address, err := url.Parse(postgrestest.New(t))
	h.want(err, nil)
	conn, err := pgx.Connect(t.Context(), address.String())
	h.want(err, nil)
	defer conn.Close(t.Context())
	exec := func(statement string) {
		_, err := conn.Exec(t.Context(), statement)
		h.want(err, nil)
	}
	exec("CREATE TABLE tiers AS SELECT chr(96 + i) AS k, 'gold' AS tier FROM generate_series(1, 5000) i; ANALYZE tiers")
	h.do(task(events("1:a 2:a 3:b"), "", ""))
	password, _ := address.User.Password()
	h.rows(fmt.Sprintf("CREATE EXTERNAL TABLE tiers USING postgres(uri => 'postgres://%s%s', table => '%s.tiers', user => '%s', password => '%s')",
		address.Host, address.Path, address.Query().Get("search_path"), address.User.Username(), password))

	const joined = "SELECT tier, COUNT(*) FROM t JOIN tiers USING (k) GROUP BY 1 ORDER BY 1"
	h.want(h.rows(joined), "[[gold 3]]")
	exec("UPDATE tiers SET tier = 'tin' WHERE k = 'b'")
	h.want(h.rows(joined), "[[gold 2] [tin 1]]")
	profile := h.rows("EXPLAIN ANALYZE " + joined)
	h.wantText(profile, "keysAsked=2")
	h.want([]int{strings.Count(profile, "mismatches="), strings.Count(profile, "mismatches=0")}, []int{2, 2})
	h.change("INSERT INTO copy SELECT __time, tier FROM t JOIN tiers USING (k) PARTITIONED BY DAY")
	h.want(h.rows("SELECT COUNT(*) FROM copy WHERE tier = 'gold'"), "[[2]]")
}
