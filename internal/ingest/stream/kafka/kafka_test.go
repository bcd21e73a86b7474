package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/streamtest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testTopic is a new topic with two partitions, which an independent client writes to and administers.
type testTopic struct {
	broker, name string
}

func fakeCluster(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	cluster, err := kfake.NewCluster(options...)
	check(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// eachBroker runs a test on an in-process fake, and on the real broker that OGHAM_TEST_KAFKA names.
func eachBroker(t *testing.T, test func(t *testing.T, broker string)) {
	t.Parallel()
	t.Run("fake", func(t *testing.T) { test(t, fakeCluster(t).ListenAddrs()[0]) })
	t.Run("real", func(t *testing.T) { test(t, realBroker(t)) })
}

func realBroker(t *testing.T) string {
	broker := os.Getenv("OGHAM_TEST_KAFKA")
	if broker == "" {
		t.Skip("set OGHAM_TEST_KAFKA to a broker's host:port")
	}
	return broker
}

func newTopic(t *testing.T, broker string, configs ...kmsg.CreateTopicsRequestTopicConfig) testTopic {
	topic := testTopic{broker: broker, name: "ogham-test-" + rand.Text()}
	topic.create(t, configs...)
	t.Cleanup(func() { topic.delete(t) })
	return topic
}

func (topic testTopic) create(t *testing.T, configs ...kmsg.CreateTopicsRequestTopicConfig) {
	admin := topic.client(t)
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: topic.name, NumPartitions: 2, ReplicationFactor: 1, Configs: configs}}
	response, err := request.RequestWith(t.Context(), admin)
	check(t, err)
	check(t, kerr.ErrorForCode(response.Topics[0].ErrorCode))
	_, err = topic.open(t, nil).Bounds(t.Context(), stream.First) // waits until the topic has a leader
	check(t, err)
}

func (topic testTopic) delete(t *testing.T) {
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TopicNames, request.Topics = []string{topic.name}, []kmsg.DeleteTopicsRequestTopic{{Topic: &topic.name}}
	_, err := request.RequestWith(context.Background(), topic.client(t))
	check(t, err)
}

func (topic testTopic) client(t *testing.T, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(topic.broker), kgo.DefaultProduceTopic(topic.name), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func (topic testTopic) open(t *testing.T, properties map[string]any) *Log {
	if properties == nil {
		properties = map[string]any{}
	}
	properties["bootstrap.servers"] = topic.broker
	config, err := ParseConfig(properties)
	check(t, err)
	log, err := Open(config, topic.name)
	check(t, err)
	t.Cleanup(func() { _ = log.Close() })
	return log
}

func send(t *testing.T, producer *kgo.Client, values ...string) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, kgo.StringRecord(value))
	}
	check(t, producer.ProduceSync(t.Context(), records...).FirstErr())
}

func TestContract(t *testing.T) {
	eachBroker(t, func(t *testing.T, broker string) {
		streamtest.Run(t, func(t *testing.T) streamtest.Subject {
			topic := newTopic(t, broker)
			log := topic.open(t, nil)
			log.retryFor = 300 * time.Millisecond
			return streamtest.Subject{Log: log, Appender: log, Expire: func(below stream.Offset) error {
				request := kmsg.NewPtrDeleteRecordsRequest()
				request.Topics = []kmsg.DeleteRecordsRequestTopic{{
					Topic: topic.name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: int64(below)}},
				}}
				_, err := request.RequestWith(t.Context(), topic.client(t))
				return err
			}}
		})
	})
}

func TestEveryCodec(t *testing.T) {
	eachBroker(t, func(t *testing.T, broker string) {
		topic := newTopic(t, broker)
		var want []string
		for i, codec := range []kgo.CompressionCodec{
			kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
		} {
			for j := range 100 {
				want = append(want, strings.Repeat(fmt.Sprint(i, j), 500))
			}
			send(t, topic.client(t, kgo.ProducerBatchCompression(codec)), want[100*i:]...)
		}
		for _, fetchBytes := range []int{1000, 1 << 20} {
			log := topic.open(t, map[string]any{"max.partition.fetch.bytes": fetchBytes})
			if got := streamtest.Values(t, log, 0, 500); !slices.Equal(got, want) {
				t.Errorf("fetching %d bytes at a time gave %d records, or wrong ones", fetchBytes, len(got))
			}
		}
	})
}

func TestTransactions(t *testing.T) {
	eachBroker(t, func(t *testing.T, broker string) {
		topic := newTopic(t, broker)
		a, b := topic.client(t, kgo.TransactionalID(topic.name+"a")), topic.client(t, kgo.TransactionalID(topic.name+"b"))
		begin := func(producer *kgo.Client, values ...string) {
			check(t, producer.BeginTransaction())
			send(t, producer, values...)
		}
		log := topic.open(t, nil)
		streamtest.Append(t, log, "plain")
		begin(a, "aborted1", "aborted2")
		begin(b, "committed1")
		send(t, a, "aborted3")
		streamtest.WantBounds(t, log, 0, 1)
		check(t, a.EndTransaction(t.Context(), kgo.TryAbort))
		begin(a, "committed2")
		check(t, b.EndTransaction(t.Context(), kgo.TryCommit))
		check(t, a.EndTransaction(t.Context(), kgo.TryCommit))

		const end = 9 // six records and three markers
		for _, fetchBytes := range []int{1, 1 << 20} {
			log := topic.open(t, map[string]any{"max.partition.fetch.bytes": fetchBytes})
			for from := range stream.Offset(4) {
				want := []string{"plain", "committed1", "committed2"}[min(from, 1):]
				if got := streamtest.Values(t, log, from, end); !slices.Equal(got, want) {
					t.Errorf("from %d, %d bytes at a time: got %q", from, fetchBytes, got)
				}
			}
		}
		if got := streamtest.Values(t, topic.open(t, map[string]any{"isolation.level": "read_uncommitted"}), 0, end); len(got) != 6 {
			t.Errorf("read_uncommitted gave %q", got)
		}
	})
}

// The fake ignores this setting; TestDecodeTimestamps covers it without a broker.
func TestLogAppendTime(t *testing.T) {
	log := newTopic(t, realBroker(t), kmsg.CreateTopicsRequestTopicConfig{Name: "message.timestamp.type", Value: new("LogAppendTime")}).open(t, nil)
	_, err := log.Append(t.Context(), stream.First, stream.Record{TimestampMillis: 1000})
	check(t, err)
	if got := streamtest.Read(t, log, 0, 1)[0].TimestampMillis; got <= 1000 {
		t.Errorf("got the time %d, not the broker's", got)
	}
}

func TestRefusals(t *testing.T) {
	eachBroker(t, func(t *testing.T, broker string) {
		if _, err := (testTopic{broker, "ogham-test-absent"}).open(t, nil).Partitions(t.Context()); errs.KindOf(err) != errs.NotFound {
			t.Errorf("an absent topic gave %v", err)
		}
		noise := make([]byte, 2<<20)
		_, _ = rand.Read(noise)
		if _, err := newTopic(t, broker).open(t, nil).Append(t.Context(), stream.First, stream.Record{Value: noise}); errs.KindOf(err) != errs.ResourceLimit {
			t.Errorf("an oversized record gave %v", err)
		}
	})
}

func TestLeaderMoves(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t, kfake.NumBrokers(2))
	topic := newTopic(t, cluster.ListenAddrs()[0])
	reader, writer := topic.open(t, nil), topic.open(t, nil)
	streamtest.Values(t, reader, 0, streamtest.Append(t, writer, "before"))
	check(t, cluster.MoveTopicPartition(topic.name, 0, 1-cluster.LeaderFor(topic.name, 0)))
	if got := streamtest.Values(t, reader, 0, streamtest.Append(t, writer, "after")); !slices.Equal(got, []string{"before", "after"}) {
		t.Errorf("got %q", got)
	}
}

func TestLosingTheClusterIsReported(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t, kfake.SeedTopics(1, "events"))
	log := testTopic{cluster.ListenAddrs()[0], "events"}.open(t, nil)
	streamtest.WantBounds(t, log, 0, 0)
	cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return nil, errors.New("hang up"), true
	})
	log.retryFor = 50 * time.Millisecond
	if err := log.Fetch(t.Context(), stream.First, stream.At(0), new(stream.Batch)); errs.KindOf(err) != errs.Unavailable || !strings.Contains(err.Error(), "events") {
		t.Errorf("got %v", err)
	}
}

func TestTheBootstrapBrokerMayLeave(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t, kfake.NumBrokers(2), kfake.SeedTopics(1, "events"))
	check(t, cluster.MoveTopicPartition("events", 0, 0))
	log := testTopic{cluster.ListenAddrs()[0], "events"}.open(t, nil)
	streamtest.Append(t, log, "before")
	cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return nil, errors.New("hang up"), cluster.CurrentNode() == 0
	})
	check(t, cluster.RemoveNode(0))
	log.retryFor = time.Minute
	if got := streamtest.Values(t, log, 0, streamtest.Append(t, log, "after")); !slices.Equal(got, []string{"before", "after"}) {
		t.Errorf("got %q", got)
	}
}

func TestAForgottenProducerIsReplaced(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t, kfake.NumBrokers(1), kfake.SeedTopics(1, "events"))
	log := testTopic{cluster.ListenAddrs()[0], "events"}.open(t, nil)
	streamtest.Append(t, log, "before")
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: "events", Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.UnknownProducerID.Code}}}}
		return response, nil, true
	})
	if got := streamtest.Values(t, log, 0, streamtest.Append(t, log, "after")); !slices.Equal(got, []string{"before", "after"}) {
		t.Errorf("got %q", got)
	}
}
