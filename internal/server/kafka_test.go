package server

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/kafka"
)

const supervisorPath = "/druid/indexer/v1/supervisor"

// topic is a topic of two partitions on a Kafka inside the test.
type topic struct {
	harness
	address string
	log     *kafka.Log
}

func (h harness) startKafka(options ...kfake.Opt) topic {
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(2, "events"))...)
	h.want(err, nil)
	h.Cleanup(cluster.Close)
	address := cluster.ListenAddrs()[0]
	config, err := kafka.ParseConfig(map[string]any{"bootstrap.servers": address})
	h.want(err, nil)
	log, err := kafka.Open(config, "events")
	h.want(err, nil)
	h.Cleanup(func() { log.Close() })
	return topic{h, address, log}
}

func (t topic) produce(partition stream.Partition, lines string) {
	for line := range strings.Lines(lines) {
		_, err := t.log.Append(t.Context(), partition, stream.Record{Value: []byte(line)})
		t.want(err, nil)
	}
}

func supervisor(address, dataSchema, ioConfig string) string {
	return fmt.Sprintf(`{"type":"kafka","spec":{
		"dataSchema":{"dataSource":"t","timestampSpec":{"column":"timestamp"},"dimensionsSpec":{"dimensions":["k"]} %s},
		"ioConfig":{"topic":"events","inputFormat":{"type":"json"},"consumerProperties":{"bootstrap.servers":%q} %s}}}`,
		dataSchema, address, ioConfig)
}

func (h harness) awaitValues(want string) {
	h.Helper()
	h.eventually(func() any { return h.values("t", "k") }, "["+want+"]")
}

func (h harness) awaitStatus(field, want string) {
	h.Helper()
	h.eventually(func() any { return h.ok("GET "+supervisorPath+"/t/status", "").at("payload." + field) }, want)
}

func TestSupervisorLife(t *testing.T) {
	h := start(t, Config{})
	topic := h.startKafka()
	topic.produce("0", events("1:a")+"garbage")
	topic.produce("1", events("2:b"))
	h.ok("POST "+supervisorPath, supervisor(topic.address, "", ""))
	h.awaitValues("a b")
	h.awaitStatus("currentOffsets", "map[0:2 1:1]")
	h.awaitStatus("aggregateLag", "0")
	h.want(h.rejects("t", "bytes"), words("garbage"))
	h.want(h.segments("t"), 0)

	upper := `,"transformSpec":{"transforms":[{"type":"expression","name":"k","expression":"upper(k)"}]}`
	h.ok("POST "+supervisorPath, supervisor(topic.address, upper, ""))
	topic.produce("0", events("1:c"))
	h.awaitValues("C a b")

	h.ok("POST "+supervisorPath+"/t/suspend", "")
	h.want(h.segments("t"), 3)
	topic.produce("1", events("1:d"))
	h = h.restart()
	h.awaitStatus("state", "SUSPENDED")
	h.want(h.values("t", "k"), words("C a b"))
	h.ok("POST "+supervisorPath+"/t/resume", "")
	h.awaitValues("C D a b")

	h.ok("POST "+supervisorPath+"/t/resetOffsets", `{"partitions":{"stream":"events","partitionOffsetMap":{"1":1}}}`)
	h.awaitValues("C D D a b")
	h.ok("POST "+supervisorPath+"/t/reset", "")
	h.awaitValues("A B C C D D D a b")
	h.ok("POST "+supervisorPath+"/t/terminate", "")
	h.want(h.values("t", "k"), words("A B C C D D D a b"))
	h.want(h.call("GET "+supervisorPath+"/t", "").status, 404)
}

func TestATopicThatWasReplacedStopsItsSupervisor(t *testing.T) {
	h := start(t, Config{})
	old, replaced := h.startKafka(), h.startKafka()
	old.produce("0", events("1:a 1:b"))
	replaced.produce("0", events("1:x 1:y 1:z"))
	h.ok("POST "+supervisorPath, supervisor(old.address, "", ""))
	h.awaitValues("a b")
	h = h.restart()
	h.ok("POST "+supervisorPath, supervisor(replaced.address, "", ""))
	h.eventually(func() any {
		return strings.Contains(fmt.Sprint(h.call("GET "+supervisorPath+"/t/health", "").body), "made anew")
	}, "true")
	h.want(h.values("t", "k"), words("a b"))
	h.ok("POST "+supervisorPath+"/t/resetOffsets", `{"partitions":{"stream":"events","partitionOffsetMap":{"0":0}}}`)
	h.awaitValues("a b x y z")
}

func TestStartingAtTheLatestOffsetSurvivesACrash(t *testing.T) {
	h := start(t, Config{})
	topic := h.startKafka()
	topic.produce("0", events("1:old"))
	h.ok("POST "+supervisorPath, supervisor(topic.address, "", `,"useEarliestOffset":false`))
	h.awaitStatus("state", "RUNNING")
	topic.produce("0", events("1:new"))
	h.awaitValues("new")
	h.crash().awaitValues("new")
}

func TestSupervisorWaitsForKafka(t *testing.T) {
	h := start(t, Config{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	h.want(err, nil)
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()
	h.ok("POST "+supervisorPath, supervisor(address.String(), "", ""))
	h.awaitStatus("detailedState", "CONNECTING_TO_STREAM")

	h.startKafka(kfake.Ports(address.Port)).produce("1", events("1:a"))
	h.awaitValues("a")
	h.awaitStatus("healthy", "true")
}
