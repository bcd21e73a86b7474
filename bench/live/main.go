// Command live keeps many distinct standing filters open while it pushes log events, and prints as JSON how fast
// those went in and how soon after their acknowledgement the matching ones arrived.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/client"
)

var (
	url         = flag.String("url", "http://127.0.0.1:8888", "the server")
	table       = flag.String("table", "logs", "the table to push to")
	filters     = flag.Int("filters", 10_000, "how many distinct standing filters")
	connections = flag.Int("connections", 100, "how many connections carry them")
	rate        = flag.Int("rate", 50_000, "events a second; 0 for as many as the server takes")
	matchEvery  = flag.Int("match-every", 100, "one event in so many matches a filter")
	duration    = flag.Duration("for", 10*time.Second, "how long to push")
)

const (
	pushEvents = 1000
	pushers    = 4
	// distinctPushes is how many bodies are made beforehand. Only their push number differs from one use to the next.
	distinctPushes = 200
	pushMark       = `"push":1000000000`
	// mostFilters is how many of them events are aimed at, so that the events are the same with no filters at all.
	mostFilters = 10_000
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

// filter returns one of four kinds of condition, which only the events aimed at it meet.
func filter(n int) string {
	condition := [...]string{
		fmt.Sprintf("user_id = %d", n),
		fmt.Sprintf("level = 'error' AND customer = 'customer-%d'", n),
		fmt.Sprintf("SEARCH(message, 'failed job%dx')", n),
		fmt.Sprintf("latency >= %d AND latency < %d", 1000+10*n, 1005+10*n),
	}[n%4]
	return fmt.Sprintf(`SELECT push, __time, service, level, customer, user_id, latency, message FROM "%s" WHERE %s`, *table, condition)
}

// makeEvents returns the body of a push, and how many of its events match a filter.
func makeEvents(random *rand.Rand) (body []byte, matching int) {
	for range pushEvents {
		user, customer, job := mostFilters+random.IntN(1e6), mostFilters+random.IntN(5000), mostFilters+random.IntN(1e6)
		level, latency := [...]string{"info", "info", "info", "debug", "warn", "error"}[random.IntN(6)], random.IntN(1000)
		if n := random.IntN(mostFilters); random.IntN(*matchEvery) == 0 {
			switch n % 4 {
			case 0:
				user = n
			case 1:
				level, customer = "error", n
			case 2:
				job = n
			default:
				latency = 1002 + 10*n
			}
			if n < *filters {
				matching++
			}
		}
		body = fmt.Appendf(body, `{%s,"service":"service-%d","host":"host-%d","level":%q,"customer":"customer-%d","user_id":%d,"latency":%d,`+
			`"status":%d,"message":"request to /api/orders/%d failed in job%dx after %d attempts"}`+"\n",
			pushMark, random.IntN(30), random.IntN(400), level, customer, user, latency, 200+100*random.IntN(4), random.IntN(1e5), job, random.IntN(5))
	}
	return body, matching
}

// tally is when pushes were acknowledged, and when their matching rows arrived.
type tally struct {
	mu           sync.Mutex
	acknowledged map[int]time.Time
	pushTimes    []time.Duration
	arrived      map[int][]time.Time
	expected     int
	rows         int
}

func run() error {
	server, err := client.New(*url, "")
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	random := rand.New(rand.NewPCG(1, 1))
	bodies, matches := make([][]byte, distinctPushes), make([]int, distinctPushes)
	for i := range bodies {
		bodies[i], matches[i] = makeEvents(random)
	}
	if _, err := server.Push(ctx, *table, "", bodies[0]); err != nil {
		return err
	}
	t := &tally{acknowledged: map[int]time.Time{}, arrived: map[int][]time.Time{}}
	began := time.Now()
	t.subscribe(ctx, server)
	// Whoever runs this may measure the server while it waits for a line.
	if err := report(map[string]float64{"subscribeSeconds": time.Since(began).Seconds()}); err != nil {
		return err
	}
	began = time.Now()
	if err := t.push(ctx, server, bodies, matches); err != nil {
		return err
	}
	seconds := time.Since(began).Seconds()
	delays, err := t.delays()
	if err != nil {
		return err
	}
	events := float64(len(t.pushTimes) * pushEvents)
	return report(map[string]float64{
		"events": events, "eventsPerSecond": events / seconds, "pushMedianMillis": percentile(t.pushTimes, 50),
		"medianMillis": percentile(delays, 50), "p99Millis": percentile(delays, 99),
	})
}

func report(figures map[string]float64) error {
	err := json.NewEncoder(os.Stdout).Encode(figures)
	_, _ = bufio.NewReader(os.Stdin).ReadString('\n') // the end of the input will do as well
	return err
}

func percentile(durations []time.Duration, percent int) float64 {
	if slices.Sort(durations); len(durations) == 0 {
		return 0
	}
	return durations[len(durations)*percent/100].Seconds() * 1000
}

// subscribe returns once every filter has its snapshot.
func (t *tally) subscribe(ctx context.Context, server *client.Client) {
	queries := make([]client.StandingQuery, *filters)
	for n := range queries {
		queries[n] = client.StandingQuery{Query: filter(n), Settings: map[string]any{"liveHistory": false}}
	}
	var started sync.WaitGroup
	for share := range slices.Chunk(queries, max(*filters / *connections, 1)) {
		started.Add(len(share))
		go func() {
			waiting := len(share)
			for event, err := range server.Live(ctx, "", share...) {
				switch {
				case ctx.Err() != nil:
				case err != nil:
					log.Fatal(err)
				case event.Kind == "snapshot" && waiting > 0:
					waiting--
					started.Done()
				case event.Kind == "snapshot" || event.Kind == "end":
					log.Fatalf("a filter has missed rows: %s %s", event.Kind, event.Error.ErrorMessage)
				default:
					t.note(event.Rows)
				}
			}
		}()
	}
	started.Wait()
}

func (t *tally) note(rows [][]client.Value) {
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, row := range rows {
		push, _ := strconv.Atoi(row[0].String()) // anything else is never acknowledged
		t.arrived[push], t.rows = append(t.arrived[push], now), t.rows+1
	}
}

func (t *tally) push(ctx context.Context, server *client.Client, bodies [][]byte, matches []int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(pushers)
	began := time.Now()
	for i := 0; time.Since(began) < *duration && ctx.Err() == nil; i++ {
		if *rate > 0 {
			time.Sleep(time.Until(began.Add(time.Duration(i) * pushEvents * time.Second / time.Duration(*rate))))
		}
		group.Go(func() error {
			number := 1_000_000_001 + i
			body := bytes.ReplaceAll(bodies[i%len(bodies)], []byte(pushMark), fmt.Appendf(nil, `"push":%d`, number))
			sent := time.Now()
			_, err := server.Push(ctx, *table, "", body)
			now := time.Now()
			t.mu.Lock()
			defer t.mu.Unlock()
			t.acknowledged[number], t.pushTimes, t.expected = now, append(t.pushTimes, now.Sub(sent)), t.expected+matches[i%len(bodies)]
			return err
		})
	}
	return group.Wait()
}

// delays waits for exactly the matching rows, and returns how long after its acknowledgement each came.
func (t *tally) delays() (delays []time.Duration, _ error) {
	const patience = 10 * time.Second
	t.mu.Lock()
	defer t.mu.Unlock()
	for deadline := time.Now().Add(patience); t.rows != t.expected; {
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("%d rows arrived, but %d matched", t.rows, t.expected)
		}
		t.mu.Unlock()
		time.Sleep(10 * time.Millisecond)
		t.mu.Lock()
	}
	for push, times := range t.arrived {
		for _, arrived := range times {
			delays = append(delays, max(arrived.Sub(t.acknowledged[push]), 0))
		}
	}
	return delays, nil
}
