// Command clients sends SQL queries from many clients at once, while events arrive if asked,
// and prints the throughput and latencies as JSON.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	url      = flag.String("url", "http://127.0.0.1:8888", "the server")
	queries  = flag.String("queries", "", "a file of request bodies for /druid/v2/sql, one to a line")
	clients  = flag.Int("clients", 8, "how many query at once")
	duration = flag.Duration("for", 10*time.Second, "how long to run")
	events   = flag.String("events", "", "a file of JSON lines to push meanwhile, again and again")
	table    = flag.String("table", "", "the table to push to")
	rate     = flag.Int("rate", 50_000, "events a second")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	bodies, err := readLines(*queries)
	if err != nil {
		return err
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: *clients + 1}}
	group, ctx := errgroup.WithContext(context.Background())
	start := time.Now()
	running := func() bool { return ctx.Err() == nil && time.Since(start) < *duration }
	var next, pushed atomic.Int64
	latencies := make([][]time.Duration, *clients)
	for i := range latencies {
		group.Go(func() error {
			for running() {
				sent := time.Now()
				if err := post(client, "/druid/v2/sql", bodies[next.Add(1)%int64(len(bodies))]); err != nil {
					return err
				}
				latencies[i] = append(latencies[i], time.Since(sent))
			}
			return nil
		})
	}
	if *events != "" {
		group.Go(func() error { return push(client, running, &pushed) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	seconds, all := time.Since(start).Seconds(), slices.Concat(latencies...)
	slices.Sort(all)
	return json.NewEncoder(os.Stdout).Encode(map[string]float64{
		"queriesPerSecond": float64(len(all)) / seconds, "eventsPerSecond": float64(pushed.Load()) / seconds,
		"medianMillis": all[len(all)/2].Seconds() * 1000, "p99Millis": all[len(all)*99/100].Seconds() * 1000,
	})
}

func push(client *http.Client, running func() bool, pushed *atomic.Int64) error {
	const pushesPerSecond = 5
	lines, err := readLines(*events)
	if err != nil {
		return err
	}
	var batches [][]byte
	size := *rate / pushesPerSecond
	for ; len(lines) >= size; lines = lines[size:] {
		batches = append(batches, bytes.Join(lines[:size], nil))
	}
	if len(batches) == 0 {
		return fmt.Errorf("%s has fewer than %d events", *events, size)
	}
	ticks := time.Tick(time.Second / pushesPerSecond)
	for i := 0; running(); i++ {
		if err := post(client, "/api/v1/tables/"+*table+"/events", batches[i%len(batches)]); err != nil {
			return err
		}
		pushed.Add(int64(size))
		<-ticks
	}
	return nil
}

func readLines(path string) ([][]byte, error) {
	data, err := os.ReadFile(path)
	return slices.Collect(bytes.Lines(data)), err
}

func post(client *http.Client, path string, body []byte) error {
	reply, err := client.Post(*url+path, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s: %s", path, reply.Status, text)
	}
	return err
}
