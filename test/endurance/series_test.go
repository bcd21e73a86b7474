package endurance

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/work"
)

// series is a table that takes numbered batches of one size and loses the oldest, so that every query must find an
// unbroken run of whole batches.
type series struct {
	*server
	table, batchSQL string
	rows            int64 // that a batch leaves in the table
	every           time.Duration
	send            func(ctx context.Context, batch int64) error

	writing                   sync.Mutex
	stored, trimming, trimmed atomic.Int64 // the last batch of each
}

func (s *series) append(ctx context.Context) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.send(ctx, s.stored.Load()+1); err != nil {
		return err
	}
	s.stored.Add(1)
	return nil
}

// trim deletes all but the batches of the last while.
func (s *series) trim(ctx context.Context, kept time.Duration) error {
	last := max(s.stored.Load()-int64(kept/s.every)-1, 0)
	s.trimming.Store(last)
	if _, err := s.Select(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s <= %d", s.table, s.batchSQL, last)); err != nil {
		return err
	}
	s.trimmed.Store(last)
	return nil
}

func (s *series) check(ctx context.Context) error {
	stored, trimmed := s.stored.Load(), s.trimmed.Load()
	got, err := s.numbers(ctx, fmt.Sprintf(`SELECT MIN(batch), MAX(batch), COUNT(*), MIN(n), MAX(n)
		FROM (SELECT %s AS batch, COUNT(*) AS n FROM %s GROUP BY 1)`, s.batchSQL, s.table))
	if err != nil {
		return err
	}
	first, last, batches := got[0], got[1], got[2]
	if first <= trimmed || first > s.trimming.Load()+1 || last < stored || batches != last-first+1 || got[3] != s.rows || got[4] != s.rows {
		return fmt.Errorf("%s must hold batches %d to %d of %d rows, but has %d from %d to %d, of %d to %d rows",
			s.table, trimmed+1, stored, s.rows, batches, first, last, got[3], got[4])
	}
	return nil
}

// numbers returns a query's only row.
func (s *server) numbers(ctx context.Context, query string) ([]int64, error) {
	rows, err := s.Select(ctx, query)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 {
		return nil, fmt.Errorf("%s gave %v", query, rows)
	}
	numbers := make([]int64, len(rows[0]))
	for i, text := range rows[0] {
		if numbers[i], err = strconv.ParseInt(text, 10, 64); err != nil {
			return nil, fmt.Errorf("%s gave %v", query, rows)
		}
	}
	return numbers, nil
}

func events(batch, rows int64, level string) []byte {
	var lines []byte
	for i := range rows {
		lines = fmt.Appendf(lines, `{"timestamp":%d,"batch":%d,"level":%q,"service":"s%d","took":%d,"text":"order %x paid with card-%d","user":{"id":%d,"tags":["a","t%d"]}}`+"\n",
			time.Now().UnixMilli(), batch, level, i%10, rand.IntN(1000), rand.Uint32(), rand.IntN(10000), rand.IntN(100000), i%7)
	}
	return lines
}

// pushed sends rows for a rule to drop too, and one batch in ten with a key, twice.
func pushed(to *server) *series {
	s := &series{server: to, table: "events", batchSQL: "batch", rows: 100, every: 100 * time.Millisecond}
	s.send = func(ctx context.Context, batch int64) error {
		body, keys := append(events(batch, s.rows, "info"), events(batch, 5, "debug")...), []string{""}
		if batch%10 == 0 {
			keys = []string{fmt.Sprint(batch), fmt.Sprint(batch)}
		}
		for _, key := range keys {
			if _, err := s.Push(ctx, s.table, key, body); err != nil {
				return err
			}
		}
		return nil
	}
	return s
}

func exported(to *server) *series {
	s := &series{server: to, table: "otel_logs", batchSQL: "CAST(attributes.batch AS BIGINT)", rows: 50, every: 250 * time.Millisecond}
	s.send = func(ctx context.Context, batch int64) error {
		records := make([]string, s.rows)
		for i := range records {
			records[i] = fmt.Sprintf(`{"timeUnixNano":"%d","traceId":"%032x","body":{"stringValue":"took %d ms"},"attributes":[{"key":"batch","value":{"intValue":"%d"}}]}`,
				time.Now().UnixNano(), rand.Uint64(), rand.IntN(1000), batch)
		}
		_, err := s.call(ctx, http.MethodPost, "/v1/logs", `{"resourceLogs":[{"scopeLogs":[{"logRecords":[`+strings.Join(records, ",")+`]}]}]}`)
		return err
	}
	return s
}

func uploaded(to *server) *series {
	s := &series{server: to, table: "uploads", batchSQL: "batch", rows: 2000, every: 5 * time.Second}
	s.send = func(ctx context.Context, batch int64) error {
		file := work.File{Name: "events.json", Content: bytes.NewReader(events(batch, s.rows, "info"))}
		_, err := s.Load(ctx, s.table, func(yield func(work.File, error) bool) { yield(file, nil) }, nil)
		return err
	}
	return s
}

func (s *server) call(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.Address()+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, reply.Status, data)
	}
	return data, err
}
