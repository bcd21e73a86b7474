package server

import (
	"fmt"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

const monitorOften = 10 * time.Millisecond

func (h harness) ask(query, context string) reply {
	return h.call("POST /druid/v2/sql", fmt.Sprintf(`{"query":%q,"resultFormat":"array","context":{%s}}`, query, context))
}

func (h harness) awaitRows(query, want string) {
	h.Helper()
	h.eventually(func() any { return h.ask(query, "").body }, want)
}

func (h harness) checkMonitoring() {
	h.Helper()
	h.ok("POST /api/v1/tables/t/events", events("1:a 1:b")+"{broken\n")
	h.do(task(events("2:c"), "", ""))
	h.rows("SELECT k FROM t")
	h.rows("SELECT * FROM sys.tasks")
	h.ask("SELECT nothing FROM t", "")
	h.ask("SELEC", "")
	h.ok("POST /druid/v2", `{"queryType":"timeBoundary","dataSource":"t"}`)
	h.awaitRows(`SELECT "language", datasource, outcome, result_rows, error <> '' FROM ogham_queries ORDER BY 1, 2, 3`,
		"[[native t ok 0 false] [sql  invalid 0 true] [sql t invalid 0 true] [sql t ok 3 false]]")
	h.awaitRows("SELECT datasource, kind, SUM(rows_stored), SUM(rows_rejected) FROM ogham_ingestion GROUP BY 1, 2 ORDER BY 2",
		"[[t batch 1 0] [t push 2 1]]")
}

func TestMonitoring(t *testing.T) {
	h := start(t, Config{MonitorInterval: monitorOften})
	h.rows("SELECT * FROM INFORMATION_SCHEMA.TABLES")
	time.Sleep(5 * monitorOften)
	h.want(len(h.catalog.Snapshot().Tables("default")), 0)
	h.checkMonitoring()

	h = h.restart() // which publishes the records
	time.Sleep(5 * monitorOften)
	h.want(h.rows("SELECT COUNT(*) FROM ogham_queries"), "[[4]]")
	for _, path := range []string{"v2/datasources", "coordinator/v1/datasources", "coordinator/v1/metadata/datasources?includeUnused"} {
		h.want(fmt.Sprint(h.ok("GET /druid/"+path, "").body), "[t]")
	}
	h.want(h.rows("SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = 'druid'"), "[[t]]")
	h.want(fmt.Sprint(h.ok("GET /druid/coordinator/v1/rules/ogham_queries", "").body), "[map[period:P3D type:dropBeforeByPeriod]]")
}

func TestMonitoringAStream(t *testing.T) {
	topic := start(t, Config{MonitorInterval: monitorOften}).startKafka()
	topic.produce("0", events("1:a 1:b"))
	topic.ok("POST "+supervisorPath, supervisor(topic.address, "", ""))
	topic.awaitRows("SELECT kind, source, SUM(rows_stored) FROM ogham_ingestion GROUP BY 1, 2", "[[stream t 2]]")
}

func TestMonitoringACluster(t *testing.T) {
	cluster := newCluster(t)
	cluster.MonitorInterval, cluster.Kafka = monitorOften, []string{harness{T: t}.startKafka().address}
	startRoles(t, cluster, discovery.Coordinator, discovery.Overlord, discovery.Historical, discovery.MiddleManager)
	h := startRoles(t, cluster, discovery.Broker)
	h.eventually(func() any { return h.call("GET /druid/indexer/v1/workers", "").status }, "200")
	h.checkMonitoring()
}
