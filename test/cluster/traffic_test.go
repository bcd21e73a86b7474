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
	streamed, pushed = "streamed", "pushed" // the tables that only grow
	partitions       = 4
	pushers          = 2
	batchRows        = 20
	batchPause       = 200 * time.Millisecond
)

// traffic writes to lanes and asks for their totals, and tells the ledger of both.
type traffic struct {
	*cluster
	*ledger
	brokers                  []*local.Process
	clients                  []*client.Client
	tables                   []string
	queryTimeout, queryPause time.Duration
	writers, readers         sync.WaitGroup
	writing                  context.Context
	stopWriting              context.CancelFunc
	// producing is locked to freeze Kafka, which on waking could store a batch that had been given up and sent again.
	producing sync.RWMutex
}

func (c *cluster) newTraffic(queryTimeout, queryPause time.Duration) *traffic {
	t := &traffic{cluster: c, ledger: newLedger(), brokers: c.Of(discovery.Broker), queryTimeout: queryTimeout, queryPause: queryPause}
	for _, broker := range t.brokers {
		api, err := client.New(broker.URL(), c.token)
		c.check(err)
		t.clients = append(t.clients, api)
	}
	t.writing, t.stopWriting = context.WithCancel(c.Context())
	c.Cleanup(t.writers.Wait)
	c.Cleanup(t.readers.Wait)
	return t
}

func (c *cluster) startTraffic() *traffic {
	t := c.newTraffic(patience, 0)
	t.startAppends()
	return t
}

func (t *traffic) startAppends() {
	t.startTopic(streamed, partitions, 2, (*model).appendOne)
	for i := range pushers {
		t.startPusher(lane{pushed, strconv.Itoa(i)}, (*model).appendOne)
	}
	t.startReaders(streamed, pushed)
}

func (t *traffic) startReaders(tables ...string) {
	t.tables = append(t.tables, tables...)
	for broker := range t.brokers {
		for _, table := range tables {
			t.await(func() error { return t.ask(broker, table, false) })
			t.readers.Go(func() {
				for cached := false; t.Context().Err() == nil; cached = !cached {
					if err := t.ask(broker, table, cached); err != nil && t.Context().Err() == nil {
						t.tally("queries of " + table + " that failed")
						t.queryFailed(t.brokers[broker], fmt.Errorf("%s: %w", table, err))
						time.Sleep(batchPause)
					}
					time.Sleep(t.queryPause)
				}
			})
		}
	}
}

// startTopic has a supervisor read a new topic into a table, and writes a lane to each partition.
func (t *traffic) startTopic(table string, partitions, replicas int, next func(*model) []byte) {
	address, topic := os.Getenv("OGHAM_TEST_KAFKA"), t.name+"-"+table
	created, err := (&kafkago.Client{Addr: kafkago.TCP(address)}).CreateTopics(t.Context(), &kafkago.CreateTopicsRequest{
		Topics: []kafkago.TopicConfig{{Topic: topic, NumPartitions: partitions, ReplicationFactor: 1}},
	})
	t.check(err)
	t.check(created.Errors[topic])
	config, err := kafka.ParseConfig(map[string]any{"bootstrap.servers": address})
	t.check(err)
	log, err := kafka.Open(config, topic)
	t.check(err)
	t.Cleanup(func() { log.Close() })
	t.check(t.expect(t.front(), "POST /druid/indexer/v1/supervisor", fmt.Sprintf(`{"type": "kafka", "spec": {
		"dataSchema": {"dataSource": %q, "timestampSpec": {"column": "timestamp"}, "dimensionsSpec": {"useSchemaDiscovery": true}},
		"ioConfig": {"topic": %q, "taskCount": 2, "replicas": %d, "inputFormat": {"type": "json"}, "consumerProperties": {"bootstrap.servers": %q}}}}`,
		table, topic, replicas, address), 200, ""))
	for i := range partitions {
		t.write(lane{table, strconv.Itoa(i)}, byStream, func(m *model) error {
			var last int64
			records := make([]stream.Record, batchRows)
			for i := range records {
				records[i].Value = next(m)
				last = t.announce(m.lane, m.totals())
				t.tally("records to " + table)
			}
			t.producing.RLock()
			defer t.producing.RUnlock()
			return produce(t.Context(), log, stream.Partition(m.name), records, stream.Offset(last))
		})
	}
}

func (t *traffic) startPusher(l lane, next func(*model) []byte) {
	t.write(l, byPush, func(m *model) error { return t.push(m, next) })
}

// write opens a lane, and calls send again and again.
func (t *traffic) write(l lane, by route, send func(*model) error) {
	t.open(l, by)
	t.writers.Go(func() {
		for m := newModel(l); t.writing.Err() == nil; time.Sleep(batchPause) {
			if err := send(m); err != nil {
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
	reached, err := log.Append(ctx, partition, records...)
	for err != nil && ctx.Err() == nil {
		time.Sleep(batchPause)
		var bounds stream.Bounds
		bounds, err = log.Bounds(ctx, partition)
		if reached = bounds.Latest; err == nil && reached < end {
			reached, err = log.Append(ctx, partition, records...)
		}
	}
	if err == nil && reached != end {
		return fmt.Errorf("the test's own producer took the partition to %d, not %d", reached, end)
	}
	return err
}

// push sends a batch as one step. It tries each broker in turn under one key. Now and then it repeats a push that
// succeeded, as if the reply was lost.
func (t *traffic) push(m *model, next func(*model) []byte) error {
	const attemptTimeout, repeatEvery = 5 * time.Second, 5
	events := make([][]byte, batchRows)
	for i := range events {
		events[i] = next(m)
	}
	step, wanted := t.announce(m.lane, m.totals()), 1
	if step%repeatEvery == 0 {
		wanted++
	}
	for attempt := step; wanted > 0 && t.Context().Err() == nil; attempt++ {
		// It grows more patient, so that a busy machine gets there in the end.
		ctx, cancel := context.WithTimeout(t.Context(), attemptTimeout+time.Duration(attempt-step)*time.Second/2)
		reply, err := t.clients[attempt%2].Push(ctx, m.table, fmt.Sprint(m.name, "-", step), bytes.Join(events, nil))
		cancel()
		switch {
		case err != nil:
			t.tally("pushes that failed")
			t.refused(m.lane, err)
			time.Sleep(batchPause)
		case reply.Accepted != batchRows:
			return fmt.Errorf("the reply to %d events is %+v", batchRows, reply)
		default:
			t.tally("pushes to " + m.table)
			t.owe(m.lane, step)
			wanted--
		}
	}
	return nil
}

// ask has the ledger judge one answer.
func (t *traffic) ask(broker int, table string, cached bool) error {
	ctx, cancel := context.WithTimeout(t.Context(), t.queryTimeout)
	defer cancel()
	q := t.pose(reader{broker: t.brokers[broker]}, table)
	result, err := t.clients[broker].Query(ctx, totalsQuery(table), map[string]any{"useCache": cached, "useResultLevelCache": cached})
	if err != nil {
		return err
	}
	defer result.Close()
	var rows [][]client.Value
	for row, err := range result.Rows() {
		if err != nil {
			return err
		}
		rows = append(rows, row)
	}
	t.tally("answers about " + table)
	t.judge(q, totalsIn(table, rows))
	return nil
}

// totalsIn reads the rows of totalsQuery. A null is 0, which no step leaves.
func totalsIn(table string, rows [][]client.Value) map[lane]totals {
	answer := map[lane]totals{}
	for _, row := range rows {
		number := func(column int) int64 {
			n, _ := strconv.ParseInt(row[column].String(), 10, 64)
			return n
		}
		which := lane{table, row[0].String()}
		answer[which] = totals{answer[which].count + number(1), number(2), number(3), number(4)}
	}
	return answer
}
