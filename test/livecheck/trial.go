package livecheck

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/client"
)

// Table is the table that a trial writes to.
const Table = "t"

const (
	writers = 3
	recent  = "__time >= CURRENT_TIMESTAMP - INTERVAL '4' SECOND"
)

// Each writer numbers its rows from 1, so these two show after every event whether any is missing or repeated.
const (
	countsQuery = "SELECT w, COUNT(*), MAX(n), SUM(n) FROM t GROUP BY w"
	filterQuery = "SELECT n FROM t WHERE w = 1"
)

var queries = []string{
	"SELECT w, n, k FROM t WHERE k IN ('k1', 'k2') AND v > 80",
	"SELECT w, n FROM t WHERE SEARCH('timeout -retry')",
	"SELECT w, n FROM t WHERE text LIKE '%disk%' OR v BETWEEN 10 AND 11",
	"SELECT w, n, UPPER(k) FROM t WHERE k = 'k3' AND " + recent,
	"SELECT __time FROM t WHERE v < 50 ORDER BY __time DESC LIMIT 7",
	"SELECT __time FROM t WHERE " + recent + " AND __time <= CURRENT_TIMESTAMP ORDER BY __time DESC LIMIT 5",
	"SELECT w, n, v FROM t ORDER BY v DESC, w, n LIMIT 4 OFFSET 2",
	"SELECT COUNT(*), COUNT(DISTINCT k), MIN(v), AVG(v) FILTER (WHERE w = 0), APPROX_COUNT_DISTINCT_DS_THETA(v) FROM t",
	"SELECT k, COUNT(*) FROM t WHERE " + recent + " GROUP BY 1 HAVING COUNT(*) > 1 ORDER BY 2 DESC LIMIT 3",
	"SELECT TIME_FLOOR(__time, 'PT2S'), SUM(v), MEDIAN(v), APPROX_COUNT_DISTINCT_DS_THETA(v) FROM t " +
		"WHERE __time > CURRENT_TIMESTAMP - INTERVAL '6' SECOND AND __time < CURRENT_TIMESTAMP GROUP BY 1 ORDER BY 1",
	"SELECT w, k, MAX(v) FROM t WHERE __time < CURRENT_TIMESTAMP GROUP BY ROLLUP (w, k)",
	"SELECT k, c, RANK() OVER (ORDER BY c) FROM (SELECT k, COUNT(*) AS c FROM t GROUP BY 1) ORDER BY k",
}

// Trial is writers, and standing queries that follow them.
type Trial struct {
	t         *testing.T
	connect   func() *client.Client
	followers []*Follower
	writers   [writers]writer
}

type writer struct {
	random *rand.Rand
	rows   int
}

// Begin writes some rows and starts the queries.
func Begin(t *testing.T, seed uint64, connect func() *client.Client) *Trial {
	t.Logf("seed %d", seed)
	trial := &Trial{t: t, connect: connect}
	for w := range trial.writers {
		trial.writers[w].random = rand.New(rand.NewPCG(seed, uint64(w)))
		trial.push(w)
	}
	trial.During(func() {
		trial.follow(countsQuery, checkCounts)
		trial.follow(filterQuery, checkNumbers)
		for _, query := range queries {
			trial.follow(query, nil)
		}
	})
	return trial
}

func (t *Trial) follow(query string, check func([][]client.Value) error) {
	t.followers = append(t.followers, Follow(t.t, t.connect, client.StandingQuery{Query: query}, check))
}

// Join starts one more of each kind of query that is checked after every event.
func (t *Trial) Join() {
	t.follow(countsQuery, checkCounts)
	t.follow(filterQuery, checkNumbers)
}

// During writes while something happens, and then waits for every query to be as it would afresh.
func (t *Trial) During(happen func()) {
	t.t.Helper()
	const leastPushes, writerPause = 4, 15 * time.Millisecond
	var over atomic.Bool
	var writing sync.WaitGroup
	for w := range t.writers {
		writing.Go(func() {
			for pushes := 0; pushes < leastPushes || !over.Load(); pushes++ {
				t.push(w)
				time.Sleep(writerPause)
			}
		})
	}
	func() {
		defer writing.Wait()
		defer over.Store(true)
		happen()
	}()
	for _, f := range t.followers {
		f.AwaitFresh()
	}
}

// Snapshots returns how many all queries have had beyond their first.
func (t *Trial) Snapshots() (more int) {
	for _, f := range t.followers {
		more += f.Count("snapshot") - 1
	}
	return more
}

// push repeats a push until it is acknowledged. Times are spread around now, and a few lie days back.
func (t *Trial) push(w int) {
	texts := []string{"Timeout on /disk", "timeout, will retry", "timeouts", "all well", "disks are full"}
	writer, events := &t.writers[w], new(bytes.Buffer)
	for range 1 + writer.random.IntN(4) {
		millis := time.Now().UnixMilli() + writer.random.Int64N(9000) - 6000
		if writer.rows++; writer.random.IntN(20) == 0 {
			millis -= 2 * 24 * time.Hour.Milliseconds()
		}
		fmt.Fprintf(events, `{"timestamp":%d,"w":%d,"n":%d,"k":"k%d","v":%d,"text":%q}`+"\n",
			millis, w, writer.rows, writer.random.IntN(6), writer.random.IntN(100), texts[writer.random.IntN(len(texts))])
	}
	ctx, cancel := context.WithTimeout(t.t.Context(), patience)
	defer cancel()
	for {
		_, err := t.connect().Push(ctx, Table, fmt.Sprint(w, "/", writer.rows), events.Bytes())
		if err == nil {
			return
		} else if ctx.Err() != nil {
			t.t.Errorf("cannot push: %v", err)
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func number(value client.Value) int {
	n, _ := strconv.Atoi(value.String()) // anything else fails the check
	return n
}

func checkCounts(rows [][]client.Value) error {
	for _, row := range rows {
		if count, last, sum := number(row[1]), number(row[2]), number(row[3]); count != last || sum != last*(last+1)/2 {
			return fmt.Errorf("a row is missing or repeated in %v", row)
		}
	}
	return nil
}

func checkNumbers(rows [][]client.Value) error {
	numbers := make([]int, len(rows))
	for i, row := range rows {
		numbers[i] = number(row[0])
	}
	slices.Sort(numbers)
	for i, n := range numbers {
		if n != i+1 {
			return fmt.Errorf("row %d of %d is numbered %d", i+1, len(numbers), n)
		}
	}
	return nil
}
