package queryapi_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/server"
)

// client talks to a real server in this process.
type client struct {
	testing.TB
	url string
}

func start(tb testing.TB, config server.Config) client {
	tb.Helper()
	config.DataDir, config.Listen, config.Log = tb.TempDir(), "127.0.0.1:0", slog.New(slog.NewTextHandler(tb.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	s, err := server.Start(tb.Context(), config)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		if err := s.Close(); err != nil {
			tb.Error(err)
		}
	})
	return client{tb, s.URL()}
}

// startWithEdits gives a server whose table "edits" has three rolled-up segments, and "clicks" only live rows.
func startWithEdits(tb testing.TB) client {
	c := start(tb, server.Config{})
	c.ingest("edits", `"dimensionsSpec": {"dimensions": ["page", "tags"]}, "granularitySpec": {"queryGranularity": "hour", "rollup": true},
		"metricsSpec": [{"type": "count", "name": "count"}, {"type": "longSum", "name": "added", "fieldName": "added"}]`, `
		{"timestamp": "2024-01-01T10:00:00Z", "page": "Ash", "tags": ["a", "b"], "added": 1}
		{"timestamp": "2024-01-01T10:30:00Z", "page": "Ash", "tags": ["a", "b"], "added": 2}
		{"timestamp": "2024-01-02T11:00:00Z", "page": "Birch", "tags": "b", "added": 10}
		{"timestamp": "2024-01-07T12:00:00Z", "page": "Oak", "added": 100}`)
	c.ok("POST /api/v1/tables/clicks/events", `{"time": "2024-02-01T00:00:00Z", "page": "Oak", "n": 7}`+"\nnot JSON")
	c.ok("POST /druid/coordinator/v1/lookups/config",
		`{"__default": {"trees": {"version": "1", "lookupExtractorFactory": {"type": "map", "map": {"Oak": "dair", "Ash": "nion"}}}}}`)
	return c
}

func (c client) ingest(table, schema, rows string) {
	c.Helper()
	var submitted struct{ Task string }
	c.decode(c.ok("POST /druid/indexer/v1/task", fmt.Sprintf(`{"type": "index_parallel", "spec": {
		"dataSchema": {"dataSource": %q, "timestampSpec": {"column": "timestamp", "format": "auto"}, %s},
		"ioConfig": {"type": "index_parallel", "inputSource": {"type": "inline", "data": %q}, "inputFormat": {"type": "json"}}}}`, table, schema, rows)), &submitted)
	c.eventually(`SELECT status, error_msg FROM sys.tasks WHERE task_id = '`+submitted.Task+`'`, `[["SUCCESS",null]]`)
}

// send takes a request as "METHOD path". The body is labelled as JSON unless a content type is given.
func (c client) send(request, body string, contentType ...string) *http.Response {
	c.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, _ := http.NewRequestWithContext(c.Context(), method, c.url+path, strings.NewReader(body))
	r.Header.Set("Content-Type", append(contentType, "application/json;charset=UTF-8")[0])
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		c.Fatal(err)
	}
	return response
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (c client) call(request, body string, contentType ...string) reply {
	c.Helper()
	response := c.send(request, body, contentType...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		c.Fatal(err)
	}
	return reply{response.StatusCode, response.Header, string(text)}
}

func (c client) ok(request, body string, contentType ...string) string {
	c.Helper()
	answer := c.call(request, body, contentType...)
	if answer.status/100 != 2 {
		c.Errorf("%s %s: %d %s", request, body, answer.status, answer.body)
	}
	return answer.body
}

func (c client) decode(text string, into any) {
	c.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		c.Fatalf("%v in %s", err, text)
	}
}

const postSQL = "POST /druid/v2/sql"

// sqlBody makes a request of a query and further fields, written as JSON.
func sqlBody(query string, fields ...string) string {
	text, _ := json.Marshal(query)
	return `{` + strings.Join(append([]string{`"query": ` + string(text)}, fields...), ", ") + `}`
}

// rows returns a query's rows as JSON arrays.
func (c client) rows(query string, fields ...string) string {
	c.Helper()
	return strings.TrimSpace(c.ok(postSQL, sqlBody(query, append(fields, `"resultFormat": "array"`)...)))
}

func (c client) want(what string, got, want any) {
	c.Helper()
	if got != want {
		c.Errorf("%s\n got %v\nwant %v", what, got, want)
	}
}

func (c client) wantPart(what, got, part string) {
	c.Helper()
	if !strings.Contains(got, part) {
		c.Errorf("%s\n got %s\nwant it to hold %s", what, got, part)
	}
}

// wantRows takes pairs of a query and its rows.
func (c client) wantRows(cases ...string) {
	c.Helper()
	for i := 0; i < len(cases); i += 2 {
		c.want(cases[i], c.rows(cases[i]), cases[i+1])
	}
}

func (c client) eventually(query, want string) {
	c.Helper()
	for deadline := time.Now().Add(30 * time.Second); c.rows(query) != want; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatalf("%s\n got %s\nwant %s", query, c.rows(query), want)
		}
	}
}
