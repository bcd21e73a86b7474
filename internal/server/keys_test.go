package server

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/segment"
)

const pushToT = "POST /api/v1/tables/t/events"

func (h harness) flush(table string) { h.want(h.overlord.Flush(h.Context(), h.table(table)), nil) }

// eitherWay runs a test with all pushes left live, and with each published before the next.
func eitherWay(t *testing.T, create string, test func(h harness, push func(query, lines string) reply)) {
	for _, publishes := range []bool{false, true} {
		t.Run(fmt.Sprint("publishes=", publishes), func(t *testing.T) {
			h := start(t, Config{})
			h.rows(create)
			test(h, func(query, lines string) reply {
				answer := h.ok(pushToT+query, lines)
				if publishes {
					h.flush("t")
				}
				return answer
			})
		})
	}
}

func TestCreateTable(t *testing.T) {
	h := start(t, Config{})
	h.want(h.rows(`CREATE TABLE t (n BIGINT, k VARCHAR, seen TIMESTAMP, ok BOOLEAN, tags VARCHAR ARRAY)`), "[[created the table t]]")
	h.want(h.rows(`CREATE TABLE IF NOT EXISTS t`), "[[the table t already exists]]")
	h.want(h.rows(`SELECT COUNT(*), SUM(n) FROM t`), "[[0 <nil>]]")
	h.want(h.rows(`SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_NAME = 't'`), "[[t]]")
	h.ok(pushToT, `{"n":"7","k":8,"seen":"2024-01-02T03:04:05Z","ok":"TRUE","tags":"a","other":1.5} {"n":"many","seen":1704164645,"ok":"perhaps"}`)
	for range 2 {
		h.want(h.rows(`SELECT n + 1, k || '!', seen, ok, ARRAY_LENGTH(tags), other FROM t ORDER BY n DESC`),
			"[[8 8! 2024-01-02T03:04:05.000Z 1 1 1.5] [<nil> <nil> 2024-01-02T03:04:05.000Z <nil> <nil> <nil>]]")
		h.flush("t")
	}
	h.wantText(h.rejects("t", "reason"), `column [n]: "many" does not fit`)

	h.ok("POST /api/v1/tables/live/events", `{"a":1}`)
	h.wantText(h.call("POST /druid/v2/sql", sqlBody(`CREATE TABLE live (a BIGINT PRIMARY KEY)`)).body, "already exists")
	for query, reason := range map[string]string{
		`CREATE TABLE u (a BIGINT, PRIMARY KEY (b))`:                 "[b] must be declared",
		`CREATE TABLE u (a DOUBLE PRIMARY KEY)`:                      "must be VARCHAR, BIGINT",
		`CREATE TABLE u (a BIGINT, a VARCHAR)`:                       "declared twice",
		`CREATE TABLE u (a BIGINT PRIMARY KEY, b INT PRIMARY KEY)`:   "one PRIMARY KEY",
		`CREATE TABLE u (a BIGINT) VERSION BY a`:                     "needs a PRIMARY KEY",
		`CREATE TABLE u (a INT PRIMARY KEY, b VARCHAR) VERSION BY b`: "a number or a time",
		`CREATE TABLE u (a WIDGET)`:                                  "unknown type",
		`CREATE TABLE u AS SELECT 1`:                                 "INSERT INTO",
	} {
		h.refused(query, reason)
	}
	h.wantText(h.call(pushToT+"?op=patch", `{"n":1}`).body, "PRIMARY KEY")
}

func TestUpsertsPatchesAndDeletes(t *testing.T) {
	eitherWay(t, `CREATE TABLE t (shop VARCHAR, id BIGINT, PRIMARY KEY (shop, id))`, func(h harness, push func(string, string) reply) {
		const all = `SELECT shop, id, EXTRACT(DAY FROM __time), a, b, JSON_VALUE(o, '$.x'), JSON_VALUE(o, '$.y') FROM t ORDER BY 1, 2`
		push("", `{"shop":"s","id":1,"time":"2024-01-01","a":1,"b":"one","o":{"x":1,"y":2}} {"shop":"s","id":2,"time":"2024-01-01","a":2}
			{"shop":"s1","id":2,"time":"2024-01-01","a":3} {"shop":"s","id":"2","time":"2024-01-05","b":"two"}`)
		h.want(h.rows(all), "[[s 1 1 1 one 1 2] [s 2 5 <nil> two <nil> <nil>] [s1 2 1 3 <nil> <nil> <nil>]]")
		push("?op=patch", `{"shop":"s","id":1,"b":null,"o":{"x":5}} {"shop":"s","id":2,"a":4} {"shop":"s","id":2,"time":"2024-01-07"}
			{"shop":"s1","id":2,"__op":"delete"} {"shop":"new","id":1,"time":"2024-01-09","a":9}`)
		h.want(h.rows(all), "[[new 1 9 9 <nil> <nil> <nil>] [s 1 1 1 <nil> 5 <nil>] [s 2 7 4 two <nil> <nil>]]")

		answer := push("", `{"id":1} {"shop":"s","id":1.5} {"shop":"s","id":"x"} {"shop":["a","b"],"id":1} {"shop":"s","id":1,"__op":"merge"}`)
		h.want(answer.at("rejected"), 5.0)
		h.wantText(h.rejects("t", "reason"), "the row has no key: [shop]")
		push("?op=delete", `{"shop":"s","id":1} {"shop":"s","id":2} {"shop":"absent","id":1}`)
		h.want(h.rows(`SELECT shop FROM t`), "[[new]]")
		h.want(h.crash().rows(`SELECT shop FROM t`), "[[new]]")
		push("?op=delete", `{"shop":"new","id":1}`)
		h.want(h.rows(`SELECT COUNT(*) FROM t`), "[[0]]")
		h.want(strings.Contains(h.rows(`SELECT COLUMN_NAME FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_NAME = 't'`), "__op"), false)
	})
}

func TestOlderEventsLose(t *testing.T) {
	eitherWay(t, `CREATE TABLE t (id BIGINT PRIMARY KEY, v DOUBLE) VERSION BY v`, func(h harness, push func(string, string) reply) {
		push("", `{"id":1,"v":5,"k":"a"} {"id":2,"v":5,"k":"a"} {"id":3,"v":5,"k":"a"} {"id":4,"v":5,"k":"a"} {"id":1,"v":-1,"k":"old"}`)
		push("?op=delete", `{"id":1,"v":4} {"id":2,"v":7} {"id":3} {"id":5,"v":7}`)
		h.want(push("", `{"id":2,"v":6,"k":"old"} {"id":3,"v":4,"k":"old"} {"id":4,"v":5,"k":"b"} {"id":5,"v":8,"k":"c"} {"id":6}`).at("rejected"), 1.0)
		const want = "[[1 a] [4 b] [5 c]]"
		h.want(h.rows(`SELECT id, k FROM t ORDER BY 1`), want)
		h.change(`CREATE TABLE copy CLONE t`)
		for _, table := range []string{"t", "copy"} {
			h.change(`INSERT INTO ` + table + ` SELECT * FROM (VALUES (1, 4, 'old'), (2, 6, 'old'), (7, 2, 'd'), (7, 1, 'old')) AS r (id, v, k) PARTITIONED BY ALL`)
			h.want(h.rows(`SELECT id, k FROM `+table+` ORDER BY 1`), "[[1 a] [4 b] [5 c] [7 d]]")
		}
	})
}

func TestBatchJobsReplaceRowsByKey(t *testing.T) {
	h := start(t, Config{})
	h.rows(`CREATE TABLE t (k VARCHAR PRIMARY KEY)`)
	days := func() string { return h.rows(`SELECT k, EXTRACT(DAY FROM __time) FROM t ORDER BY 1`) }
	h.ok(pushToT, events("1:a 1:b 2:c"))
	h.do(task(events("5:a 3:a 3:d 4:d 1:e"), "", `,"appendToExisting":true`))
	h.want(days(), "[[a 3] [b 1] [c 2] [d 4] [e 1]]")
	h.do(task(events("1:c"), "", ""))
	h.want(days(), "[[a 3] [c 1] [d 4]]")
	h.want(h.rows(`SELECT COLUMN_NAME FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_NAME = 't'`), "[[__time] [k]]")
	h.want(strings.Contains(fmt.Sprint(h.rows(`DESCRIBE t`), h.ok("GET /api/v1/tables/t/schema/history", "").body), "order"), false)
	h.compact("t", 48*time.Hour)
	h.ok(pushToT, events("6:d"))
	h.want(days(), "[[a 3] [c 1] [d 6]]")
	h.wantText(h.call("POST /druid/indexer/v1/task", appendTask(events("1:a"), `"metricsSpec":[{"type":"count","name":"n"}]`)).body, "cannot be rolled up")

	var lines strings.Builder
	for i := range 150_000 { // enough for several workers and blocks
		fmt.Fprintf(&lines, `{"timestamp":"2024-02-%02d","k":"key %d","n":%d}`+"\n", 28-i%28, i%5000, i)
	}
	body, contentType := upload("rows.json", lines.String())
	h.ok("POST /api/v1/tables/t/load", body, "Content-Type", contentType)
	h.want(h.rows(`SELECT COUNT(n), MIN(n) FROM t`), "[[5000 145000]]")

	wide := `{"timestamp":"2024-03-01","k":"wide"`
	for i := range segment.MaxPaths + 10 {
		wide += fmt.Sprintf(`,"f%d":1`, i)
	}
	body, contentType = upload("wide.json", wide+`,"n":1}`+"\n"+wide+`,"n":2}`)
	h.ok("POST /api/v1/tables/t/load", body, "Content-Type", contentType)
	h.ok(pushToT+"?op=patch", `{"k":"wide","f0":7}`)
	h.want(h.rows(`SELECT f0, n FROM t WHERE k = 'wide'`), "[[7 2]]")
}

func TestRestoreAppliesLaterEventsAgain(t *testing.T) {
	h := start(t, Config{})
	h.rows(`CREATE TABLE t (k VARCHAR PRIMARY KEY)`)
	days := func() string { return h.rows(`SELECT k, EXTRACT(DAY FROM __time) FROM t ORDER BY 1`) }
	h.publish("t", events("1:a 1:b 1:c 1:d"))
	before := h.moment()
	h.do(task(events("2:a 2:b 2:e"), "", `,"appendToExisting":true`))
	h.publish("t", events("3:b 3:f")+`{"k":"c","__op":"delete"}`)
	h.publish("t", `{"k":"f","__op":"delete"}`+events("4:f"))
	h.compact("t", 48*time.Hour)
	after := h.moment()
	h.ok("POST /api/v1/tables/t/restore", before)
	h.want(days(), "[[a 1] [b 3] [d 1] [f 4]]")
	h.ok("POST /api/v1/tables/t/restore", after)
	h.want(days(), "[[a 2] [b 3] [d 1] [e 2] [f 4]]")

	h.ok("DELETE /druid/coordinator/v1/datasources/t", "")
	h.publish("t", events("5:a"))
	h.wantText(h.call("POST /druid/coordinator/v1/datasources/t", "").body, "RESTORE TABLE")
}

func (t topic) send(partition stream.Partition, key, value string) {
	record := stream.Record{Key: []byte(key), TimestampMillis: time.Now().UnixMilli()}
	if value != "" {
		record.Value = []byte(value)
	}
	_, err := t.log.Append(t.Context(), partition, record)
	t.want(err, nil)
	time.Sleep(2 * time.Millisecond)
}

// kafkaAndPushes writes to one table by both, through each of some servers in turn.
func kafkaAndPushes(servers ...harness) {
	h := servers[0]
	h.rows(`CREATE TABLE t (k VARCHAR PRIMARY KEY, n BIGINT)`)
	topic := h.startKafka()
	await := func(want string) {
		for _, h := range servers {
			h.Helper()
			h.eventually(func() any { return h.rows(`SELECT k, n, EXTRACT(DAY FROM __time) FROM t ORDER BY 1`) }, want)
		}
	}
	h.ok("POST "+supervisorPath, supervisor(topic.address, "", `,"taskCount":2,"replicas":2`))
	topic.send("0", "", events("1:a 1:b 1:c 1:d"))
	topic.send("1", "", events("2:a"))
	await("[[a <nil> 2] [b <nil> 1] [c <nil> 1] [d <nil> 1]]")
	servers[len(servers)-1].ok(pushToT, `{"k":"b","n":1,"time":"2024-01-03"}`)
	time.Sleep(2 * time.Millisecond)
	topic.send("1", "b", `{"k":"b","n":2,"__op":"patch"}`)
	topic.send("0", "c", "")
	await("[[a <nil> 2] [b 2 3] [d <nil> 1]]")
	h.ok(pushToT+"?op=patch", `{"k":"a","n":3}`)
	h.rows(`CREATE TABLE copy CLONE t`)
	topic.send("1", `{"k":"d"}`, "")
	topic.send("1", `{"other":1}`, "")
	await("[[a 3 2] [b 2 3]]")
	h.want(h.rows(`SELECT k, n FROM copy ORDER BY 1`), "[[a 3] [b 2] [d <nil>]]")
	h.eventually(func() any { return h.rows(`SELECT COUNT(*) FROM sys.rejects WHERE reason LIKE '%no key%'`) }, "[[1]]")
}

func TestKafkaAndPushesShareKeys(t *testing.T) { kafkaAndPushes(start(t, Config{})) }

func TestReplicasShareKeys(t *testing.T) {
	cluster := newCluster(t)
	if cluster.Kafka = strings.Fields(os.Getenv("OGHAM_TEST_KAFKA")); len(cluster.Kafka) == 0 {
		t.Skip("OGHAM_TEST_KAFKA names no broker")
	}
	startRoles(t, cluster, discovery.Historical, discovery.Overlord, discovery.Coordinator)
	first := startRoles(t, cluster, discovery.MiddleManager, discovery.Broker)
	second := startRoles(t, cluster, discovery.MiddleManager, discovery.Broker)
	front := startRoles(t, cluster, discovery.Broker)
	kafkaAndPushes(front, first, second)

	// Each push moves amounts between keys, so a reader that saw both rows of one, or neither, would notice.
	const keys, rounds = 300, 60
	front.rows(`CREATE TABLE accounts (k BIGINT PRIMARY KEY)`)
	push := func(round int) {
		var lines strings.Builder
		for k := round % 3; k < keys; k += 3 {
			fmt.Fprintf(&lines, `{"k":%d,"n":%d,"time":"2024-01-0%d","__op":%q}`+"\n", k, round*(1-k%2*2), 1+round%4, []string{"upsert", "patch"}[round%2])
		}
		front.ok("POST /api/v1/tables/accounts/events", lines.String())
	}
	for round := range 3 {
		push(round)
	}
	ctx, stop := context.WithCancel(t.Context())
	var reading sync.WaitGroup
	defer reading.Wait()
	defer stop()
	for _, h := range []harness{front, second} {
		reading.Go(func() {
			for ctx.Err() == nil {
				got := h.call("POST /druid/v2/sql", sqlBody(`SELECT COUNT(*), COUNT(DISTINCT k), SUM(n) FROM accounts`)).body
				if fmt.Sprint(got) != "[[300 300 0]]" {
					t.Errorf("a reader got %v", got)
					return
				}
			}
		})
	}
	for round := 3; round < rounds; round++ {
		if push(round); round%7 == 0 {
			front.rows(fmt.Sprintf(`CREATE TABLE copy%d CLONE accounts`, round)) // which publishes
		}
		if round == rounds/2 {
			first.want(first.Close(), nil)
		}
	}
}
