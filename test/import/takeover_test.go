package druidimport_test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/kafka"
)

const supervisors = "/druid/indexer/v1/supervisor"

// topic is named like the test's table, and has two partitions.
type topic struct {
	*move
	address string
	log     *kafka.Log
	sent    int
}

func (m *move) newTopic() *topic {
	address := os.Getenv("OGHAM_TEST_KAFKA")
	if realDruid == "" {
		cluster := must(kfake.NewCluster(kfake.NumBrokers(1)))
		m.Cleanup(cluster.Close)
		address = cluster.ListenAddrs()[0]
	} else if address == "" {
		m.Skip("a real Druid needs a real Kafka: set OGHAM_TEST_KAFKA")
	}
	admin := &kafkago.Client{Addr: kafkago.TCP(address)}
	must(admin.CreateTopics(m.Context(), &kafkago.CreateTopicsRequest{Topics: []kafkago.TopicConfig{{Topic: m.table, NumPartitions: 2, ReplicationFactor: 1}}}))
	log := must(kafka.Open(must(kafka.ParseConfig(object{"bootstrap.servers": address})), m.table))
	m.Cleanup(func() { log.Close() })
	return &topic{move: m, address: address, log: log}
}

// produce sends more to one partition than to the other, so that their offsets differ.
func (t *topic) produce(count int) {
	for line := range strings.Lines(visits(t.sent, t.sent+count)) {
		must(t.log.Append(t.Context(), stream.Partition(fmt.Sprint(min(t.sent%5, 1))), stream.Record{Value: []byte(line)}))
		t.sent++
	}
}

func (t *topic) awaitAll(s *side) {
	t.Helper()
	s.await(t.on("SELECT SUM(events), SUM(clicks), APPROX_COUNT_DISTINCT_DS_THETA(theta) FROM @"), fmt.Sprintf("[[%d %d %[1]d]]", t.sent, t.sent*(t.sent-1)/2))
}

func TestTakeoverInterruptedAtEveryChange(t *testing.T) {
	m := newMove(t)
	topic := m.newTopic()
	topic.produce(20)
	m.druid.call("POST", supervisors, object{"type": "kafka", "spec": object{"dataSchema": dataSchema(m.table, "rolled"), "ioConfig": object{
		"type": "kafka", "topic": m.table, "inputFormat": object{"type": "json"}, "consumerProperties": object{"bootstrap.servers": topic.address},
		"useEarliestOffset": true, "startDelay": "PT1S", "period": "PT2S",
	}, "tuningConfig": object{"type": "kafka", "offsetFetchPeriod": "PT5S"}}}, nil)
	defer m.druid.call("POST", supervisors+"/{}/terminate", nil, nil, m.table)
	topic.awaitAll(m.druid)
	m.succeeds("Add --take-over")

	// A Kafka that Ogham cannot reach is found out before Druid is touched.
	m.config.TakeOver = true
	closed := must(net.Listen("tcp", "127.0.0.1:0"))
	closed.Close()
	m.druid.setMeddler(spoiling(topic.address, func(reply []byte) []byte {
		return bytes.ReplaceAll(reply, []byte(topic.address), []byte(closed.Addr().String()))
	}))
	m.fails("would not run in Ogham")
	if changes := m.druid.takeChanges(); len(changes) > 0 {
		t.Fatalf("Druid was sent %q", changes)
	}

	// Each kind of change is lost once on its way there, and once on its way back.
	var mutex sync.Mutex
	tries := map[string]int{}
	interrupt := func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		request := r.Method + " " + r.URL.Path
		mutex.Lock()
		tries[request]++
		try := tries[request]
		mutex.Unlock()
		if !changes(request) || try > 2 {
			forward.ServeHTTP(w, r)
			return
		}
		if try == 2 {
			forward.ServeHTTP(httptest.NewRecorder(), r)
		}
		http.Error(w, "interrupted", http.StatusBadGateway)
	}
	m.druid.setMeddler(interrupt)
	m.ogham.setMeddler(interrupt)
	failures := 0
	for ; failures < 20; failures++ {
		topic.produce(3)
		if _, err := m.run(); err == nil {
			break
		}
	}
	if failures < 10 || failures == 20 {
		t.Fatalf("the import failed %d times, with these tries: %v", failures, tries)
	}
	topic.produce(10)
	topic.awaitAll(m.ogham)
	if changes := slices.Compact(m.druid.takeChanges()); !slices.Equal(changes, []string{"POST " + supervisors + "/" + m.table + "/suspend"}) {
		t.Errorf("Druid was sent %q", changes)
	}

	m.succeeds("taken over earlier")
	m.config.Journal, m.config.Overwrite = m.config.Journal+".other", true
	m.fails("feeds it in Ogham")
	topic.produce(1)
	topic.awaitAll(m.ogham)
}
