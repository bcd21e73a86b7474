package server

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ogham-db/ogham/internal/ingest/stream/kinesis/kinesistest"
)

func TestSupervisorHistoryStatsAndPattern(t *testing.T) {
	h := start(t, Config{})
	topic := h.startKafka()
	topic.produce("0", events("1:a"))
	topic.produce("1", events("1:b"))
	for _, taskCount := range []int{1, 2} {
		spec := supervisor(topic.address, "", fmt.Sprintf(`,"taskCount":%d`, taskCount))
		h.ok("POST "+supervisorPath, strings.Replace(spec, `"topic":"events"`, `"topicPattern":"ev.*"`, 1))
		h.awaitValues("a b")
	}
	h.awaitStatus("currentOffsets", "map[events:0:1 events:1:1]")
	h.awaitStatus("aggregateLagMillis", "0")
	stats := h.ok("GET "+supervisorPath+"/t/stats", "")
	for _, group := range words("0 1") {
		h.wantText(stats.at(group), "totals:map[buildSegments:map[processed:1 ")
	}

	reset := `{"partitions":{"stream":"ev.*","partitionOffsetMap":{"%s":0}}}`
	h.wantText(h.call("POST "+supervisorPath+"/t/resetOffsets", fmt.Sprintf(reset, "0")).at("errorMessage"), "events:0")
	h.ok("POST "+supervisorPath+"/t/resetOffsets", fmt.Sprintf(reset, "events:1"))
	h.awaitValues("a b b")

	h.ok("POST "+supervisorPath+"/terminateAll", "")
	history := h.ok("GET "+supervisorPath+"/history", "").at("t").([]any)
	h.want(len(history), 3)
	h.wantText(history[1], "taskCount:2")
	h.wantText(h.ok("GET "+supervisorPath+"/t/history?count=1", "").body, "NoopSupervisorSpec")
	h.want(h.call("GET "+supervisorPath+"/other/history", "").status, 404)
}

func TestKafkaPasswordsStayOutOfReplies(t *testing.T) {
	const jaas = `org.apache.kafka.common.security.plain.PlainLoginModule required username="ann" password="hunter2";`
	t.Setenv("KAFKA_JAAS", jaas)
	h := start(t, Config{})
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "events"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "ann", "hunter2"))
	h.want(err, nil)
	defer cluster.Close()
	submit := func(property string) reply {
		return h.call("POST "+supervisorPath, strings.Replace(supervisor(cluster.ListenAddrs()[0], "", ""),
			`"bootstrap.servers"`, `"security.protocol":"SASL_PLAINTEXT","sasl.mechanism":"PLAIN",`+property+`,"bootstrap.servers"`, 1))
	}
	const dynamic = `"druid.dynamic.config.provider":{"type":%q,%q:{%q:%q}}`
	var replies []any
	for property, status := range map[string]int{
		`"sasl.jaas.config":{"type":"environment","variable":"KAFKA_JAAS"}`:                 200,
		fmt.Sprintf(dynamic, "environment", "variables", "sasl.jaas.config", "KAFKA_JAAS"):  200,
		fmt.Sprintf(dynamic, "mapString", "config", "sasl.jaas.config", jaas):               200,
		fmt.Sprintf(`"sasl.jaas.config":%q`, jaas):                                          200,
		fmt.Sprintf(dynamic, "environment", "variables", "bootstrap.servers", "KAFKA_JAAS"): 400,
		`"sasl.jaas.config":{"type":"environment","variable":"KAFKA_UNSET"}`:                400,
		`"sasl.jaas.config":"(hidden)"`:                                                     400,
	} {
		answer := submit(property)
		h.want([]any{property, answer.status}, []any{property, status})
		if replies = append(replies, answer.body); status == 200 {
			h.awaitStatus("state", "RUNNING")
		}
	}
	shown := fmt.Sprint(replies, h.ok("GET "+supervisorPath+"/history", "").body, h.ok("GET "+supervisorPath+"?full", "").body)
	h.wantText(shown, "variable:KAFKA_JAAS")
	h.want(strings.Contains(shown, "hunter2") || strings.Contains(shown, "org.apache"), false)
}

func TestRejectsAreReplayedOnce(t *testing.T) {
	const replay = "POST /api/v1/tables/t/rejects/replay"
	h := start(t, Config{})
	topic := h.startKafka()
	topic.produce("0", `{"when":"2024-01-01","k":"a"}`+"\ngarbage\n"+events("1:b"))
	h.ok(push, "pushed garbage")
	h.ok("POST "+supervisorPath, supervisor(topic.address, "", ""))
	h.awaitValues("b")
	origins := h.rejects("t", "origin")
	h.want(fmt.Sprint(h.ok(replay, "").body), "map[rejected:2 replayed:0 thrownAway:0]")
	h.want(h.rejects("t", "origin"), origins)

	h.ok("POST "+supervisorPath, strings.Replace(supervisor(topic.address, "", ""), `"column":"timestamp"`, `"column":"when"`, 1))
	var racing sync.WaitGroup
	for range 4 {
		racing.Go(func() {
			if r := h.call(replay, ""); r.status != 200 && r.status != 409 {
				t.Error(r)
			}
		})
	}
	racing.Wait()
	h.want(h.values("t", "k"), words("a b"))
	h.want(h.rejects("t", "source"), words("push t"))

	h.ok(replay+"?source=push", `{"type":"index","dataSchema":{"dataSource":"t","timestampSpec":{"missingValue":"2024-01-01"},
		"dimensionsSpec":{"dimensions":["k"]}},"ioConfig":{"inputFormat":{"type":"csv","columns":["k"]}}}`)
	h.want(h.restart().values("t", "k"), []string{"a", "b", "pushed garbage"})
}

func TestKinesisSupervisor(t *testing.T) {
	emulated := kinesistest.New(t)
	h := start(t, Config{})
	emulated.Put(events("1:a"))
	h.ok("POST "+supervisorPath, fmt.Sprintf(`{"type":"kinesis","spec":{
		"dataSchema":{"dataSource":"t","timestampSpec":{"column":"timestamp"},"dimensionsSpec":{"dimensions":["k"]}},
		"ioConfig":{"stream":%q,"endpoint":%q,"inputFormat":{"type":"json"},"taskCount":2}}}`, emulated.Name, emulated.Endpoint))
	h.awaitValues("a")
	h = h.restart()
	emulated.Put(events("1:b"))
	emulated.Split()
	emulated.Put(events("1:c"))
	h.awaitValues("a b c")
	h.awaitStatus("currentOffsets.shardId-000000000000", "EOS")
	h.restart().awaitValues("a b c")
}
