//go:build unix

package cluster

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/local"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/kafka"
)

const (
	streamed, pushed = "streamed", "pushed" // the tables
	partitions       = 4
	pushers          = 2
	batchRows        = 20
	batchPause       = 200 * time.Millisecond
)

// traffic writes numbered events and asks for their totals, and tells the ledger of both.
type traffic struct {
	*cluster
	*ledger
	brokers          []*local.Process
	clients          []*client.Client
	writers, readers sync.WaitGroup
	writing, reading context.Context
	stopWriting      context.CancelFunc
}

func (c *cluster) startTraffic() *traffic {
	t := &traffic{cluster: c, ledger: newLedger(), brokers: c.Of(discovery.Broker)}
	for _, broker := range t.brokers {
		api, err := client.New(broker.URL(), c.token)
		c.check(err)
		t.clients = append(t.clients, api)
	}
	t.reading = c.Context()
	t.writing, t.stopWriting = context.WithCancel(c.Context())
	c.Cleanup(t.writers.Wait)
	c.Cleanup(t.readers.Wait)

	log := t.superviseTopic()
	for i := range partitions {
		t.write(lane{streamed, strconv.Itoa(i)}, func(l lane, events [][]byte, last int64) error {
			records := make([]stream.Record, len(events))
			for i, event := range events {
				records[i].Value = event
			}
			return produce(c.Context(), log, stream.Partition(l.name), records, stream.Offset(last))
		})
	}
	for i := range pushers {
		t.write(lane{pushed, strconv.Itoa(i)}, t.push)
	}
	for broker := range t.brokers {
		for _, table := range []string{streamed, pushed} {
			c.await(func() error { return t.ask(broker, table, false) })
			t.readers.Go(func() {
				for cached := false; t.reading.Err() == nil; cached = !cached {
					if err := t.ask(broker, table, cached); err != nil && t.reading.Err() == nil {
						t.queryFailed(t.brokers[broker], err)
						time.Sleep(batchPause)
					}
				}
			})
		}
	}
	return t
}

func (t *traffic) superviseTopic() *kafka.Log {
	address := os.Getenv("OGHAM_TEST_KAFKA")
	created, err := (&kafkago.Client{Addr: kafkago.TCP(address)}).CreateTopics(t.Context(), &kafkago.CreateTopicsRequest{
		Topics: []kafkago.TopicConfig{{Topic: t.name, NumPartitions: partitions, ReplicationFactor: 1}},
	})
	t.check(err)
	t.check(created.Errors[t.name])
	config, err := kafka.ParseConfig(map[string]any{"bootstrap.servers": address})
	t.check(err)
	log, err := kafka.Open(config, t.name)
	t.check(err)
	t.Cleanup(func() { log.Close() })
	t.check(t.expect(t.front(), "POST /druid/indexer/v1/supervisor", fmt.Sprintf(`{"type": "kafka", "spec": {
		"dataSchema": {"dataSource": %q, "timestampSpec": {"column": "timestamp"}, "dimensionsSpec": {"useSchemaDiscovery": true}},
		"ioConfig": {"topic": %q, "taskCount": 2, "replicas": 2, "inputFormat": {"type": "json"}, "consumerProperties": {"bootstrap.servers": %q}}}}`,
		streamed, t.name, address), 200, ""))
	return log
}

// write sends a lane's events, numbered from 1, one batch after another.
func (t *traffic) write(l lane, send func(l lane, events [][]byte, last int64) error) {
	t.update(l, func(*progress) {})
	t.writers.Go(func() {
		for n := int64(0); t.writing.Err() == nil; time.Sleep(batchPause) {
			events := make([][]byte, batchRows)
			for i := range events {
				n++
				events[i] = fmt.Appendf(nil, `{"timestamp": %d, "lane": %q, "n": %d}`+"\n", time.Now().UnixMilli(), l.name, n)
			}
			t.update(l, func(p *progress) { p.sent = n })
			if err := send(l, events, n); err != nil {
				if t.Context().Err() == nil {
					t.Errorf("cannot write to %v: %v", l, err)
				}
				return
			}
		}
	})
}

// produce makes a partition end at an offset with the records, though Kafka be restarted meanwhile.
func produce(ctx context.Context, log *kafka.Log, partition stream.Partition, records []stream.Record, end stream.Offset) error {
	_, err := log.Append(ctx, partition, records...)
	for err != nil && ctx.Err() == nil {
		time.Sleep(batchPause)
		var bounds stream.Bounds
		if bounds, err = log.Bounds(ctx, partition); err == nil && bounds.Latest < end {
			_, err = log.Append(ctx, partition, records...)
		}
	}
	return err
}

// push tries each broker in turn under one key. Now and then it repeats a push that succeeded, as if the reply was lost.
func (t *traffic) push(l lane, events [][]byte, last int64) error {
	const attemptTimeout, repeatEvery = 5 * time.Second, 5
	batch, wanted := last/batchRows, 1
	if batch%repeatEvery == 0 {
		wanted++
	}
	for attempt := batch; wanted > 0 && t.Context().Err() == nil; attempt++ {
		ctx, cancel := context.WithTimeout(t.Context(), attemptTimeout)
		reply, err := t.clients[attempt%2].Push(ctx, l.table, fmt.Sprint(l.name, "-", batch), bytes.Join(events, nil))
		cancel()
		switch {
		case err != nil:
			t.update(l, func(p *progress) { p.lastRefusal = err })
			time.Sleep(batchPause)
		case reply.Accepted != batchRows:
			return fmt.Errorf("the reply to %d events is %+v", batchRows, reply)
		default:
			t.owe(l, last)
			wanted--
		}
	}
	return nil
}

// ask has the ledger judge one answer.
func (t *traffic) ask(broker int, table string, cached bool) error {
	ctx, cancel := context.WithTimeout(t.reading, patience)
	defer cancel()
	owed := t.snapshot()
	result, err := t.clients[broker].Query(ctx, "SELECT lane, COUNT(*), COUNT(DISTINCT n), SUM(n), MAX(n) FROM "+table+" GROUP BY lane",
		map[string]any{"useCache": cached, "useResultLevelCache": cached})
	if err != nil {
		return err
	}
	defer result.Close()
	answer := map[lane]totals{}
	for row, err := range result.Rows() {
		var got totals
		if err == nil {
			_, err = fmt.Sscan(fmt.Sprintln(row[1], row[2], row[3], row[4]), &got.count, &got.distinct, &got.sum, &got.last)
		}
		if err != nil {
			return err
		}
		answer[lane{table, row[0].String()}] = got
	}
	t.judge(fmt.Sprintf("%s (caches %t)", t.brokers[broker].Name, cached), table, owed, answer)
	return nil
}
