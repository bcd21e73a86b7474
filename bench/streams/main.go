// Command streams measures ingestion from Kafka, on a running server that speaks Druid's API:
// how fast a filled topic is read, and how soon events that arrive at a steady rate can be queried.
//
//	go run ./bench/streams -url http://127.0.0.1:8888 -kafka 127.0.0.1:9092 -events 'ads/*.json'
//
// Events are JSON lines with an ISO time in "timestamp". Each run makes topics and tables of its own, and removes them.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	serverURL  = flag.String("url", "http://127.0.0.1:8888", "the server; a token is read from OGHAM_TOKEN")
	brokers    = flag.String("kafka", "127.0.0.1:9092", "a Kafka broker, as both this program and the server reach it")
	files      = flag.String("events", "", "a pattern for files of JSON lines")
	partitions = flag.Int("partitions", 4, "partitions of each topic")
	taskCount  = flag.Int("tasks", 1, "the supervisor's taskCount")
	backlog    = flag.Int("backlog", 3_000_000, "events in the filled topic; 0 skips that test")
	rate       = flag.Int("rate", 50_000, "events a second in the test of latency")
	duration   = flag.Duration("duration", 30*time.Second, "length of the test of latency; 0 skips it")
)

const (
	sendPeriod  = 2 * time.Millisecond
	probePeriod = 10 * time.Millisecond
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	events, err := readEvents(*files)
	if err == nil && *backlog > 0 {
		err = withTopic(ctx, func(t *topic) error { return measureThroughput(ctx, t, events) })
	}
	if err == nil && *duration > 0 {
		err = withTopic(ctx, func(t *topic) error { return measureLatency(ctx, t, events) })
	}
	return err
}

func readEvents(pattern string) (events [][]byte, err error) {
	paths, err := filepath.Glob(pattern)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		events = slices.AppendSeq(events, bytes.SplitSeq(bytes.TrimSpace(text), []byte("\n")))
	}
	if err == nil && len(events) == 0 {
		err = errors.New("-events matches no file")
	}
	return events, err
}

// measureThroughput times from submitting the supervisor until a query counts every event.
func measureThroughput(ctx context.Context, t *topic, events [][]byte) error {
	for i := range *backlog {
		t.send(ctx, i%*partitions, events[i%len(events)])
	}
	if err := t.flush(ctx); err != nil {
		return err
	}
	start := time.Now()
	if err := t.supervise(ctx); err != nil {
		return err
	}
	for count := 0; count != *backlog; time.Sleep(5 * probePeriod) {
		counts, err := t.count(ctx, "0")
		if count = counts[0]; err != nil || count > *backlog {
			return errors.Join(err, fmt.Errorf("counted %d of %d events", count, *backlog))
		}
	}
	queryable := time.Since(start)
	if err := t.terminate(ctx); err != nil {
		return err
	}
	fmt.Printf("backlog: %d events queryable in %.2f s, %.0f a second; all published after %.2f s\n",
		*backlog, queryable.Seconds(), float64(*backlog)/queryable.Seconds(), time.Since(start).Seconds())
	return nil
}

// measureLatency times each event from when it is due to be sent until the reply to the first query that counts it.
// A partition keeps its order, so its count says exactly which of its events can be seen.
func measureLatency(ctx context.Context, t *topic, events [][]byte) error {
	if err := t.supervise(ctx); err != nil {
		return err
	}
	total, lanes := int(float64(*rate)*duration.Seconds()), *partitions
	send := func(i int) {
		t.send(ctx, i%lanes, fmt.Appendf(nil, `{"lane":%d,%s`, i%lanes, events[i%len(events)][1:]))
	}
	for lane := range lanes { // the clock starts once every partition is being read
		send(lane)
	}
	for seen := 0; seen < lanes; time.Sleep(probePeriod) {
		counts, err := t.count(ctx, "lane")
		if seen = len(counts); err != nil {
			return err
		}
	}
	start := time.Now()
	due := func(i int) time.Time { return start.Add(time.Duration(i) * time.Second / time.Duration(*rate)) }
	go func() {
		for i := 0; i < total && ctx.Err() == nil; time.Sleep(sendPeriod) {
			for now := time.Now(); i < total && !due(i).After(now); i++ {
				send(i)
			}
		}
	}()
	latencies, seen := make([]time.Duration, 0, total), make([]int, lanes)
	for ; len(latencies) < total; time.Sleep(probePeriod) {
		counts, err := t.count(ctx, "lane")
		if err = errors.Join(err, t.failure()); err != nil {
			return err
		}
		for lane, now := 0, time.Now(); lane < lanes; lane++ {
			for ; seen[lane] < counts[lane]-1; seen[lane]++ {
				latencies = append(latencies, now.Sub(due(seen[lane]*lanes+lane)))
			}
		}
	}
	slices.Sort(latencies)
	at := func(fraction float64) time.Duration {
		return latencies[int(fraction*float64(len(latencies)-1))].Round(100 * time.Microsecond)
	}
	fmt.Printf("latency: %d events at %d a second; median %v, 99th percentile %v, worst %v\n", total, *rate, at(0.5), at(0.99), at(1))
	return nil
}

func newProducer(topic string) (*kgo.Client, error) {
	return kgo.NewClient(kgo.SeedBrokers(*brokers), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(sendPeriod), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedRecords(100_000))
}
