package endtoend

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/errs"
)

const (
	kills       = 10
	batchEvents = 100
	senders     = 3
	// pace spreads the batches out, so that rows are published many times in each life of the server.
	pace = 15 * time.Millisecond
)

// numberedEvents returns the Wikipedia edits, or made-up events if those are absent, each with its own id.
func numberedEvents(t *testing.T) (events [][]byte) {
	edits := readEdits(t)
	if edits == nil {
		t.Log("using made-up events, since Druid's tutorial is not in " + tutorial)
		for id := range 39_244 {
			events = append(events, fmt.Appendf(nil, `{"id":%d,"time":"2015-09-%dT10:00:00Z","page":"page %d"}`+"\n", id, 12+id%2, id%5003))
		}
		return events
	}
	for line := range bytes.Lines(edits) {
		events = append(events, fmt.Appendf(nil, `{"id":%d,%s`, len(events), line[1:]))
	}
	return events
}

// trial is events on their way into the table "edits" of a server that keeps being killed.
type trial struct {
	*testing.T
	server atomic.Pointer[server]
	// No query may count more rows than were sent, or fewer than were promised: acknowledged, or counted before.
	sent, promised atomic.Int64
}

// cutOff says whether an error is one that the death of the server explains.
func cutOff(err error) bool { return errs.KindOf(err) == errs.Unavailable }

func newTrial(u user) *trial {
	r := &trial{T: u.T}
	r.server.Store(u.serve("--publish-size", "64KiB", "--publish-age", "40ms"))
	return r
}

// run delivers each batch and kills the server at even steps of the way, until it has shown every row.
func (r *trial) run(deliver func(ctx context.Context, number int, batch [][]byte) error) {
	events := numberedEvents(r.T)
	batches := slices.Collect(slices.Chunk(events, batchEvents))
	ctx, stop := context.WithTimeout(r.Context(), 2*patience)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	background := func(work func() error) {
		workers.Go(func() {
			if err := work(); err != nil && ctx.Err() == nil {
				r.Error(err)
				stop()
			}
		})
	}
	var next, counted atomic.Int64
	for range senders {
		background(func() error {
			for number := int(next.Add(1) - 1); number < len(batches); number = int(next.Add(1) - 1) {
				r.sent.Add(int64(len(batches[number])))
				if err := deliver(ctx, number, batches[number]); err != nil {
					return err
				}
				time.Sleep(pace)
			}
			return nil
		})
	}
	background(func() error { return r.watch(ctx, &counted) })

	awaitRows := func(rows int) {
		for counted.Load() < int64(rows) {
			if time.Sleep(time.Millisecond); ctx.Err() != nil {
				r.Fatalf("stopped with %d of %d rows", counted.Load(), len(events))
			}
		}
	}
	for kill := 1; kill <= kills; kill++ {
		awaitRows(len(events) * kill / (kills + 1))
		time.Sleep(rand.N(2 * pace))
		r.restart(syscall.SIGKILL)
	}
	awaitRows(len(events))
	stop()

	r.restart(syscall.SIGTERM)
	s := r.server.Load()
	want(r.T, s.rows("SELECT COUNT(*), COUNT(DISTINCT id), MIN(id), MAX(id) FROM edits"), "[[39244 39244 0 39243]]")
	want(r.T, s.rows("SELECT COUNT(*) FROM sys.rejects"), "[[0]]")
	want(r.T, s.rows(fmt.Sprintf("SELECT SUM(num_rows), MAX(is_realtime), COUNT(*) > %d FROM sys.segments WHERE datasource NOT LIKE 'ogham%%'", kills)), "[[39244 0 true]]")
}

func (r *trial) restart(signal syscall.Signal) {
	old := r.server.Load()
	old.stop(signal)
	// The same port keeps a retry from reaching another test's server.
	r.server.Store(old.start(append(slices.Clone(old.process.Args[1:]), "--listen", strings.TrimPrefix(old.url, "http://"))...))
}

// watch checks one count after another. Rows read from Kafka are promised only within one life of the server,
// which reads again what it had not published.
func (r *trial) watch(ctx context.Context, counted *atomic.Int64) error {
	var last *server
	for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
		s, least := r.server.Load(), r.promised.Load()
		if s == last {
			least = max(least, counted.Load())
		}
		rows, err := s.client.Select(ctx, "SELECT COUNT(*), COUNT(DISTINCT id) FROM edits")
		if _, refused := errors.AsType[*client.Refusal](err); cutOff(err) || refused && least == 0 && strings.Contains(err.Error(), "not found") {
			last = nil
			continue
		} else if err != nil {
			return err
		}
		count, _ := strconv.ParseInt(rows[0][0], 10, 64)
		if most := r.sent.Load(); rows[0][0] != rows[0][1] || count < least || count > most {
			return fmt.Errorf("counted %d rows with %s ids, when there should be from %d to %d, all different", count, rows[0][1], least, most)
		}
		last = s
		counted.Store(count)
	}
	return nil
}

func TestPushedEventsCountOnceThroughKills(t *testing.T) {
	r := newTrial(newUser(t))
	r.run(func(ctx context.Context, number int, batch [][]byte) error {
		for {
			pushed, err := r.server.Load().client.Push(ctx, "edits", strconv.Itoa(number), bytes.Join(batch, nil))
			if !cutOff(err) {
				r.promised.Add(pushed.Accepted)
				return err
			}
			time.Sleep(pace)
		}
	})
}

func TestKafkaEventsCountOnceThroughKills(t *testing.T) {
	r := newTrial(newUser(t))
	broker, topic, producer := newTopic(t)
	r.server.Load().post("/druid/indexer/v1/supervisor", fmt.Sprintf(`{"type": "kafka", "spec": {
		"dataSchema": {"dataSource": "edits", "timestampSpec": {"column": "time"}, "dimensionsSpec": {"useSchemaDiscovery": true},
			"granularitySpec": {"rollup": false}},
		"ioConfig": {"topic": %q, "inputFormat": {"type": "json"}, "consumerProperties": {"bootstrap.servers": %q}}}}`, topic, broker))
	r.run(func(ctx context.Context, _ int, batch [][]byte) error {
		records := make([]*kgo.Record, len(batch))
		for i, event := range batch {
			records[i] = &kgo.Record{Topic: topic, Key: []byte{byte(i)}, Value: event}
		}
		time.Sleep(2 * pace) // nothing holds a producer up while the server is away
		return producer.ProduceSync(ctx, records...).FirstErr()
	})
}

// newTopic makes a topic on the broker that OGHAM_TEST_KAFKA names, or else on a fake one.
func newTopic(t *testing.T) (broker, topic string, producer *kgo.Client) {
	if broker = os.Getenv("OGHAM_TEST_KAFKA"); broker == "" {
		t.Log("using a fake Kafka; set OGHAM_TEST_KAFKA to a broker's host:port for a real one")
		cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
		check(t, err)
		t.Cleanup(cluster.Close)
		broker = cluster.ListenAddrs()[0]
	}
	producer, err := kgo.NewClient(kgo.SeedBrokers(broker))
	check(t, err)
	t.Cleanup(producer.Close)
	topic = fmt.Sprintf("ogham-endtoend-%x", rand.Uint64())
	create := kmsg.CreateTopicsRequest{TimeoutMillis: 30_000, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: 3, ReplicationFactor: 1}}}
	created, err := create.RequestWith(t.Context(), producer)
	check(t, err)
	check(t, kerr.ErrorForCode(created.Topics[0].ErrorCode))
	t.Cleanup(func() {
		remove := kmsg.DeleteTopicsRequest{TimeoutMillis: 30_000, TopicNames: []string{topic}, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &topic}}}
		_, err := remove.RequestWith(context.Background(), producer)
		check(t, err)
	})
	return broker, topic, producer
}
