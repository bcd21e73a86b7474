// Command push measures how fast a server takes events, spans or single events, and prints the figures as JSON.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protowire"
)

var (
	url     = flag.String("url", "http://127.0.0.1:8888", "the server")
	mode    = flag.String("mode", "events", "events, spans or single")
	events  = flag.String("events", "", "a file of JSON lines to push, again and again")
	count   = flag.Int("count", 1_000_000, "about how many events or spans to send")
	batch   = flag.Int("batch", 2000, "how many in a request")
	clients = flag.Int("clients", 4, "how many push at once")
	folder  = flag.String("folder", os.TempDir(), "where to time an fsync, which should be on the server's disk")

	client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
)

type figures = map[string]float64

func main() {
	flag.Parse()
	measure := map[string]func() (figures, error){"events": pushEvents, "spans": pushSpans, "single": pushSingly}[*mode]
	if measure == nil {
		log.Fatal("-mode is events, spans or single")
	}
	measured, err := measure()
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(measured)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func pushEvents() (figures, error) {
	data, err := os.ReadFile(*events)
	if err != nil {
		return nil, err
	}
	var bodies [][]byte
	for lines := range slices.Chunk(slices.Collect(bytes.Lines(data)), *batch) {
		if len(lines) == *batch {
			bodies = append(bodies, bytes.Join(lines, nil))
		}
	}
	if len(bodies) == 0 {
		return nil, fmt.Errorf("%s has fewer than %d events", *events, *batch)
	}
	return flood("/api/v1/tables/logs/events", "application/json", func(n int) []byte { return bodies[n%len(bodies)] })
}

func pushSpans() (figures, error) {
	const mostSpans = 1_000_000 // more than a segment holds, so that repeating them helps no dictionary
	bodies, err := exports(min(*count, mostSpans), *batch)
	if err != nil {
		return nil, err
	}
	return flood("/v1/traces", "application/x-protobuf", func(n int) []byte {
		const unusedField = 1000 // it keeps a request from being taken for a retry
		return protowire.AppendVarint(protowire.AppendTag(slices.Clip(bodies[n%len(bodies)]), unusedField, protowire.VarintType), uint64(n))
	})
}

// flood sends requests, each as soon as one is acknowledged.
func flood(path, contentType string, body func(n int) []byte) (figures, error) {
	var (
		group    errgroup.Group
		next     atomic.Int64
		requests = max(*count / *batch, 1)
		began    = time.Now()
	)
	for range *clients {
		group.Go(func() error {
			for n := int(next.Add(1)); n <= requests; n = int(next.Add(1)) {
				if _, err := post(path, contentType, body(n)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return figures{"sent": float64(requests * *batch), "seconds": time.Since(began).Seconds()}, err
}

// pushSingly times one event at a time, until it is acknowledged and until a query has counted it.
func pushSingly() (figures, error) {
	probe, err := os.Create(filepath.Join(*folder, "fsync-probe"))
	if err != nil {
		return nil, err
	}
	defer os.Remove(probe.Name())
	defer probe.Close()
	var synced, acknowledged, visible []time.Duration
	for n := range *count {
		event, began := fmt.Appendf(nil, `{"n":%d,"page":"/home"}`, n), time.Now()
		if _, err := probe.Write(event); err != nil {
			return nil, err
		}
		if err := probe.Sync(); err != nil {
			return nil, err
		}
		synced, began = append(synced, time.Since(began)), time.Now()
		if _, err := post("/api/v1/tables/single/events", "application/json", event); err != nil {
			return nil, err
		}
		acknowledged = append(acknowledged, time.Since(began))
		answer, err := post("/druid/v2/sql", "application/json", fmt.Appendf(nil, `{"query":"SELECT COUNT(*) FROM single WHERE n = %d","resultFormat":"array"}`, n))
		if err != nil {
			return nil, err
		}
		if visible = append(visible, time.Since(began)); string(bytes.TrimSpace(answer)) != "[[1]]" {
			return nil, fmt.Errorf("event %d was acknowledged, but counting it gave %s", n, answer)
		}
	}
	return figures{
		"fsync": percentile(synced, 50), "acknowledged": percentile(acknowledged, 50), "visible": percentile(visible, 50), "visibleP99": percentile(visible, 99),
	}, nil
}

// percentile gives milliseconds.
func percentile(times []time.Duration, percent int) float64 {
	slices.Sort(times)
	return times[len(times)*percent/100].Seconds() * 1000
}

// post sends a request until the server has room for it.
func post(path, contentType string, body []byte) ([]byte, error) {
	for ; ; time.Sleep(time.Second) {
		reply, err := client.Post(*url+path, contentType, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(reply.Body)
		switch reply.Body.Close(); {
		case err != nil || reply.StatusCode == http.StatusOK:
			return text, err
		case reply.StatusCode != http.StatusTooManyRequests:
			return nil, fmt.Errorf("%s: %s: %s", path, reply.Status, text)
		}
	}
}
