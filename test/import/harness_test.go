// Package druidimport_test moves tables and supervisors from Druid to Ogham, and compares the two.
//
// The part of Druid is played by a second Ogham. To use a real one, which the tests add tables to, set
// OGHAM_TEST_DRUID to its router's address and OGHAM_TEST_KAFKA to a broker that it can reach.
package druidimport_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/client/druidimport"
	"github.com/ogham-db/ogham/internal/server"
)

type object = map[string]any

const patience = 4 * time.Minute

var realDruid = os.Getenv("OGHAM_TEST_DRUID")

// side is Druid or Ogham. The import reaches it through a relay, where requests can be watched and broken.
type side struct {
	*testing.T
	direct, relayed *client.Client

	mutex    sync.Mutex
	requests []string
	meddle   func(w http.ResponseWriter, r *http.Request, forward http.Handler)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startOgham(t *testing.T) string {
	s := must(server.Start(t.Context(), server.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)}))
	t.Cleanup(func() { _ = s.Close() })
	return s.URL()
}

func relayTo(address string) http.Handler {
	return &httputil.ReverseProxy{
		Rewrite:  func(r *httputil.ProxyRequest) { r.SetURL(must(url.Parse(address))) },
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, 0),
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

func newSide(t *testing.T, address string) *side {
	s := &side{T: t, direct: must(client.New(address, ""))}
	forward := relayTo(address)
	s.relayed = must(client.New(serve(t, func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		s.requests = append(s.requests, r.Method+" "+r.URL.Path)
		meddle := s.meddle
		s.mutex.Unlock()
		if meddle != nil {
			meddle(w, r, forward)
		} else {
			forward.ServeHTTP(w, r)
		}
	}), ""))
	return s
}

func (s *side) setMeddler(meddle func(http.ResponseWriter, *http.Request, http.Handler)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.meddle = meddle
}

func changes(request string) bool {
	return !strings.HasPrefix(request, "GET ") && !strings.HasSuffix(request, "/druid/v2") && !strings.HasSuffix(request, "/segments")
}

// takeChanges returns the requests since its last call that do more than read.
func (s *side) takeChanges() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	requests := s.requests
	s.requests = nil
	return slices.DeleteFunc(requests, func(request string) bool { return !changes(request) })
}

func (s *side) call(method, path string, body, result any, names ...string) {
	s.Helper()
	if err := s.direct.Do(s.Context(), client.Request{Method: method, Path: path, Names: names, Body: body}, result); err != nil {
		s.Fatalf("%s %s: %#v", method, path, err)
	}
}

func (s *side) sql(query string) (rows [][]any, err error) {
	body := object{"query": query, "resultFormat": "array", "context": object{"sqlStringifyArrays": false}}
	var text json.RawMessage
	if err := s.direct.Do(s.Context(), client.Request{Method: "POST", Path: "/druid/v2/sql", Body: body}, &text); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	return rows, decoder.Decode(&rows)
}

// await waits for a query's rows to print as want.
func (s *side) await(query, want string) {
	s.Helper()
	eventually(s.T, func() string {
		if rows, err := s.sql(query); fmt.Sprint(rows) != want {
			return fmt.Sprintf("%s gives %v (%v), want %s", query, rows, err, want)
		}
		return ""
	})
}

func eventually(t *testing.T, complaint func() string) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(min(time.Since(began)/4, time.Second)) {
		problem := complaint()
		if problem == "" {
			return
		}
		if time.Since(began) > patience || realDruid == "" && time.Since(began) > patience/8 {
			t.Fatal(problem)
		}
	}
}

// ingest runs a batch task under a dataSchema from testdata, whose granularitySpec and ioConfig take some more fields.
func (s *side) ingest(table, schemaName, rows string, granularity, ioConfig object) {
	s.Helper()
	schema := dataSchema(table, schemaName)
	for name, value := range granularity {
		schema["granularitySpec"].(object)[name] = value
	}
	ioConfig["type"], ioConfig["inputSource"], ioConfig["inputFormat"] = "index", object{"type": "inline", "data": rows}, object{"type": "json"}
	var submitted struct{ Task string }
	s.call("POST", "/druid/indexer/v1/task", object{"type": "index", "spec": object{"dataSchema": schema, "ioConfig": ioConfig}}, &submitted)
	eventually(s.T, func() string {
		var reply struct {
			Status struct{ Status, ErrorMsg string }
		}
		s.call("GET", "/druid/indexer/v1/task/{}/status", nil, &reply, submitted.Task)
		if reply.Status.Status == "FAILED" {
			s.Fatal(reply.Status.ErrorMsg)
		}
		return strings.TrimPrefix(reply.Status.Status, "SUCCESS")
	})
}

func dataSchema(table, name string) (schema object) {
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join("testdata", name+".json"))), &schema))
	schema["dataSource"], schema["timestampSpec"] = table, object{"column": "time", "format": "iso"}
	return schema
}

// move is one test's two sides, and its table.
type move struct {
	*testing.T
	druid, ogham *side
	table        string
	config       druidimport.Config
}

func newMove(t *testing.T) *move {
	t.Parallel()
	address := realDruid
	if address == "" {
		address = startStandIn(t)
	}
	m := &move{T: t, druid: newSide(t, address), ogham: newSide(t, startOgham(t)), table: fmt.Sprintf("import.test-%d", time.Now().UnixNano())}
	m.config = druidimport.Config{
		Druid: m.druid.relayed, Ogham: m.ogham.relayed, Journal: filepath.Join(t.TempDir(), "journal"), Tables: []string{m.table},
		Parallel: 2, Patience: patience, Progress: func(line string) { t.Log(line) },
	}
	return m
}

// run returns all that the import said, its error last.
func (m *move) run() (string, error) {
	var said strings.Builder
	m.config.Result = func(line string) { fmt.Fprintln(&said, line) }
	err := druidimport.Run(m.Context(), m.config)
	m.Log(said.String(), err)
	return said.String(), err
}

func (m *move) succeeds(saying ...string) {
	m.Helper()
	said, err := m.run()
	for _, part := range append(saying, "") {
		if err != nil || !strings.Contains(said, part) {
			m.Fatalf("the import said %q and %v, want %q", said, err, part)
		}
	}
}

func (m *move) fails(saying string) {
	m.Helper()
	if _, err := m.run(); !strings.Contains(fmt.Sprint(err), saying) {
		m.Fatalf("got %v, want an error with %q", err, saying)
	}
}

// on puts the table's name in place of @.
func (m *move) on(query string) string { return strings.ReplaceAll(query, "@", `"`+m.table+`"`) }

// agree checks that queries give rows, and the same on both sides. Fractions may differ by a share.
func (m *move) agree(share float64, queries ...string) {
	m.Helper()
	for _, query := range queries {
		eventually(m.T, func() string { // Druid's brokers take a while to learn of segments
			theirs, theirError := m.druid.sql(m.on(query))
			ours, ourError := m.ogham.sql(m.on(query))
			if len(theirs) > 0 && slices.EqualFunc(theirs, ours, func(a, b []any) bool {
				return slices.EqualFunc(a, b, func(a, b any) bool { return alike(a, b, share) })
			}) {
				return ""
			}
			return fmt.Sprintf("%s\nDruid: %v %v\nOgham: %v %v", query, theirs, theirError, ours, ourError)
		})
	}
}

func alike(a, b any, share float64) bool {
	x, isNumber := a.(json.Number)
	if y, _ := b.(json.Number); isNumber && y != "" && (share > 0 || strings.ContainsAny(string(x+y), ".eE")) {
		return math.Abs(must(x.Float64())-must(y.Float64())) <= share*math.Abs(must(x.Float64()))
	}
	return string(must(json.Marshal(a))) == string(must(json.Marshal(b)))
}
