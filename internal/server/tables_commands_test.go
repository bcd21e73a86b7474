package server

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

// undo runs a statement, and returns the one that its result says would undo it.
func (h harness) undo(statement string) string {
	h.Helper()
	_, restore, _ := strings.Cut(strings.TrimSuffix(h.rows(statement), "]]"), "to undo that: ")
	return restore
}

func (h harness) wantFailure(statement, reason string) {
	h.Helper()
	h.wantText(h.call("POST /druid/v2/sql", sqlBody(statement)).at("errorMessage"), reason)
}

func TestDropTruncateAndRename(t *testing.T) {
	h := start(t, Config{})
	const all, show = "SELECT k FROM t ORDER BY k", "SHOW CREATE TABLE t"
	h.rows("CREATE TABLE t (k VARCHAR, tags VARCHAR ARRAY, more JSON)")
	h.publish("t", events("1:a"))
	h.ok(push, events("2:b")+"garbage")
	h.rows("ALTER TABLE t SET RETENTION '100 years'")
	h.rows("ALTER TABLE druid.t SET PARTITIONED BY month")
	const defined = "[[CREATE TABLE t (k VARCHAR, tags VARCHAR ARRAY, more JSON);] [ALTER TABLE t SET RETENTION '100 years';] [ALTER TABLE t SET PARTITIONED BY MONTH;]]"
	h.want(h.rows(show), defined)
	h.wantText(h.rows("SHOW TABLES"), "[[t events 4 2 1 ")
	h.wantText(h.ok("GET /druid/coordinator/v1/rules/t/history", "").body, "comment:ALTER TABLE t SET RETENTION '100 years'")

	restore := h.undo("DROP TABLE t")
	h.want(h.rows("SHOW TABLES"), "[]")
	h.want(h.ok("GET /druid/coordinator/v1/rules/t", "").body, []any{})
	h.wantFailure(all, "not found")
	h.wantFailure("DROP TABLE t", "there is no table [t]")
	h.wantFailure("DROP TABLE sys.segments", "only tables in the schema druid")
	h.want(h.rows("DROP TABLE IF EXISTS t"), "[[there is no table [t]]]")
	h = h.restart()
	h.rows(restore)
	h.want(h.rows(all), "[[a] [b]]")
	h.want(h.rows(show), defined)

	h.ok(push, events("3:c"))
	h.ok("POST /api/v1/tables/taken/events", events("1:x"))
	h.wantFailure("ALTER TABLE t RENAME TO taken", "already exists")
	h.rows(`ALTER TABLE t RENAME TO "new name"`)
	h.want(h.rows(`SELECT k FROM "new name" ORDER BY k`), "[[a] [b] [c]]")
	h.want(h.rows(`SHOW CREATE TABLE "new name"`), strings.ReplaceAll(defined, "TABLE t", `TABLE "new name"`))
	h.want(h.rejects("new name", "bytes"), words("garbage"))
	h.wantFailure(show, "there is no table [t]")
	h.rows(`ALTER TABLE "new name" RENAME TO t`)
	h.want(h.rows(all), "[[a] [b] [c]]")

	restore = h.undo("TRUNCATE TABLE taken")
	h.want(h.rows("SELECT COUNT(k) FROM taken"), "[[0]]")
	h.wantFailure("CREATE TABLE taken", "already exists")
	h.ok("POST /api/v1/tables/taken/events", events("1:y"))
	h.rows(restore)
	h.want(h.rows("SELECT k FROM taken ORDER BY k"), "[[x] [y]]")
	h.rows("TRUNCATE taken")
	h.rows("DROP TABLE taken")
	h.wantFailure("SELECT * FROM taken", "not found")
}

func TestAKeyedTableKeepsItsKey(t *testing.T) {
	h := start(t, Config{})
	h.rows("CREATE TABLE u (k VARCHAR PRIMARY KEY)")
	h.ok("POST /api/v1/tables/u/events", `{"k":"a","n":1} {"k":"b","n":1}`)
	h.rows("ALTER TABLE u RENAME TO t")
	earlier := h.moment()
	h.ok(push, `{"k":"a","n":2}`)
	h.rows("DROP TABLE t")
	h.ok("POST /api/v1/tables/t/restore", earlier)
	h.ok(push, `{"k":"b","n":3}`)
	h.want(h.rows("SELECT k, n FROM t ORDER BY k"), "[[a 2] [b 3]]")
	h.rows("TRUNCATE TABLE t")
	h.ok(push, `{"k":"a","n":4} {"k":"a","n":5}`)
	h.want(h.rows("SELECT k, n FROM t"), "[[a 5]]")

	restore := h.undo("DROP TABLE t")
	h.ok(push, `{"k":"a"} {"k":"a"}`)
	h.want(h.rows("SELECT COUNT(*) FROM t"), "[[2]]")
	h.wantFailure(restore, "has taken rows without it")
}

func TestTableCommandsLeaveExternalTablesAlone(t *testing.T) {
	h := start(t, Config{})
	h.rows(`CREATE EXTERNAL TABLE x (k VARCHAR) USING inline(data => ARRAY['a'], format => 'csv')`)
	h.ok(push, events("1:a"))
	h.wantText(h.rows("SHOW TABLES"), "[x external 1 <nil>")
	h.wantFailure("DROP TABLE IF EXISTS x", "DROP EXTERNAL TABLE")
	h.wantFailure("ALTER TABLE t RENAME TO x", "external")
}

func TestRenameLosesNoPushUnderWay(t *testing.T) {
	const pushes = 60
	h := start(t, Config{})
	h.ok(push, events("1:first"))
	var pushing sync.WaitGroup
	pushing.Go(func() {
		for i := range pushes {
			h.call(push, events(fmt.Sprint("1:", i)))
		}
	})
	h.rows("ALTER TABLE t RENAME TO u")
	pushing.Wait()
	h.ok(push, events("1:last"))
	h.want(h.rows("SELECT COUNT(*), COUNT(DISTINCT k) FROM (SELECT k FROM t UNION ALL SELECT k FROM u)"), fmt.Sprint([][]int{{pushes + 2, pushes + 2}}))
}

func TestATableThatASupervisorFeeds(t *testing.T) {
	h := start(t, Config{})
	topic := h.startKafka()
	topic.produce("0", events("1:a"))
	h.ok("POST "+supervisorPath, supervisor(topic.address, "", ""))
	h.awaitValues("a")
	h.wantFailure("DROP TABLE IF EXISTS t", "the supervisor [t] feeds")
	h.wantFailure("ALTER TABLE t RENAME TO u", "the supervisor [t] feeds")
	h.rows("TRUNCATE TABLE t")
	topic.produce("0", events("1:b"))
	h.awaitValues("b")
	h.ok("POST "+supervisorPath+"/t/terminate", "")
	h.wantText(h.rows("DROP TABLE t"), "which had 1 row;")
}

func TestAlterTableShapesCompaction(t *testing.T) {
	h := start(t, Config{})
	h.publish("t", `{"time":"2024-01-01","k":"z","n":1,"on":true,"o":{"a":1}} {"time":"2024-01-02","k":"a","n":2,"on":false}`)
	for _, setting := range []string{"PARTITIONED BY MONTH", `CLUSTERED BY k, "on"`, "SEGMENT ROWS 2000000", "COMPACTION DELAY '0 days'"} {
		h.rows("ALTER TABLE t SET " + setting)
	}
	h.compact("t", time.Hour)
	h.want(h.segments("t"), 1)
	h.want(h.rows(`SELECT k, n, "on", o FROM t`), `[[a 2 0 <nil>] [z 1 1 {"a":1}]]`)
	h.want(h.rows("SHOW CREATE TABLE t"), `[[CREATE TABLE t;] [ALTER TABLE t SET PARTITIONED BY MONTH;] [ALTER TABLE t SET CLUSTERED BY (k, "on", __time);] `+
		"[ALTER TABLE t SET SEGMENT ROWS 2000000;] [ALTER TABLE t SET COMPACTION DELAY 'PT0S';]]")
	h.wantFailure("ALTER TABLE t SET CLUSTERED BY (kk)", "did you mean 'k'")
	h.wantFailure("ALTER TABLE t SET CLUSTERED BY o", "single values")
	h.wantFailure("ALTER TABLE t SET PARTITIONED BY fortnight", "FORTNIGHT")
	h.wantFailure("ALTER TABLE tt SET RETENTION FOREVER", "did you mean 't'")
	for _, setting := range []string{"PARTITIONED BY", "CLUSTERED BY", "SEGMENT ROWS", "COMPACTION DELAY"} {
		h.rows("ALTER TABLE t SET " + setting + " DEFAULT")
	}
	h.want(h.call("GET /druid/indexer/v1/compaction/config/datasources/t", "").status, 404)

	h.wantText(h.rows("ALTER TABLE t SET RETENTION '30 days'"), "2 rows will be dropped")
	h.eventually(func() any { return h.segments("t") }, "0")
}

func TestTelemetryAndTableCommandsInACluster(t *testing.T) {
	cluster := newCluster(t)
	cluster.Kafka = []string{harness{T: t}.startKafka().address}
	startRoles(t, cluster, discovery.Historical, discovery.MiddleManager)
	startRoles(t, cluster, discovery.Overlord, discovery.Coordinator)
	h := startRoles(t, cluster, discovery.Broker)
	h.ok("POST /v1/logs", `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"a"}}]}]}]}`, "Content-Type", "application/json")
	h.ok("POST /api/v1/events", `{"eventType":"otel_logs","body":"b"} {"body":"c"}`)
	h.rows("ALTER TABLE otel_logs SET RETENTION '30 days'")
	h.rows("ALTER TABLE otel_logs RENAME TO t")
	h.rows(h.undo("DROP TABLE t"))
	h.rows("TRUNCATE TABLE events")
	h.want(h.rows("SELECT body FROM t UNION ALL SELECT body FROM events ORDER BY 1"), "[[a] [b]]")
	h.wantText(h.rows("SHOW CREATE TABLE t"), "30 days")
}
