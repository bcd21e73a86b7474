package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// harness writes through HTTP, and reads through the contracts that a broker uses.
type harness struct {
	*testing.T
	*Server
}

func start(t *testing.T, config Config) harness {
	t.Helper()
	if config.DataDir == "" {
		config.DataDir = t.TempDir()
	}
	config.Listen, config.Log = "127.0.0.1:0", slog.New(slog.NewTextHandler(t.Output(), nil))
	s, err := Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return harness{t, s}
}

func (h harness) restart() harness {
	h.want(h.Close(), nil)
	return start(h.T, h.config)
}

// crash starts a server on what an idle one has on disk, as if it had been killed.
func (h harness) crash() harness {
	config := h.config
	config.DataDir = h.TempDir()
	h.want(os.CopyFS(config.DataDir, os.DirFS(h.config.DataDir)), nil)
	return start(h.T, config)
}

func (h harness) want(got, want any) {
	h.Helper()
	if !reflect.DeepEqual(got, want) {
		h.Fatalf("got %#v, want %#v", got, want)
	}
}

func (h harness) wantText(got any, part string) {
	h.Helper()
	if !strings.Contains(fmt.Sprint(got), part) {
		h.Fatalf("got %v, want it to hold %q", got, part)
	}
}

// eventually waits for get to print as want.
func (h harness) eventually(get func() any, want string) {
	h.Helper()
	for deadline := time.Now().Add(30 * time.Second); fmt.Sprint(get()) != want; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			h.Fatalf("got %v, want %s", get(), want)
		}
	}
}

type reply struct {
	status int
	body   any
}

// at follows a dotted path into the body.
func (r reply) at(path string) any {
	value := r.body
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

// call takes a request as "METHOD path", and headers as pairs.
func (h harness) call(request, body string, headers ...string) reply {
	method, path, _ := strings.Cut(request, " ")
	r, _ := http.NewRequestWithContext(h.Context(), method, h.URL()+path, strings.NewReader(body))
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return reply{body: err}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	answer := reply{status: response.StatusCode}
	if json.Unmarshal(text, &answer.body) != nil {
		answer.body = string(text)
	}
	return answer
}

func (h harness) ok(request, body string, headers ...string) reply {
	h.Helper()
	answer := h.call(request, body, headers...)
	if answer.status/100 != 2 {
		h.Fatalf("%s: %d %v", request, answer.status, answer.body)
	}
	return answer
}

// values lists, sorted, what a column holds in a table's rows.
func (h harness) values(table, column string) []string { return h.read(table, column, false) }

func (h harness) rejects(table, column string) []string { return h.read(table, column, true) }

func (h harness) read(name, column string, rejects bool) (values []string) {
	h.Helper()
	commit := h.catalog.Snapshot()
	table := commit.Table(metadata.DefaultTenant, name)
	if table == nil {
		return nil
	}
	var live serving.Live
	for _, group := range serving.LiveGroups(commit, table) {
		more, err := h.middleManager.ReadLive(h.Context(), group.Cut)
		if errors.Is(err, serving.ErrStale) {
			return h.read(name, column, rejects)
		}
		h.want(err, nil)
		live.Rows, live.Rejects = append(live.Rows, more.Rows...), append(live.Rejects, more.Rejects...)
	}
	segments, readers := table.Segments, live.Rows
	if rejects {
		segments, readers = table.Rejects, live.Rejects
	}
	historicals, _ := h.historicals.All()
	loan, err := historicals[0].Client.Lend(h.Context(), segments)
	h.want(err, nil)
	defer loan.Release()
	for i, reader := range slices.Concat(loan.Readers, readers) {
		times := h.column(reader, types.TimeColumn)
		for row, value := range h.column(reader, column) {
			if at := times[row].(int64); i >= len(segments) || segments[i].Shows(chrono.Interval{Start: at, End: at + 1}) && !loan.Deleted[i].Has(uint32(row)) {
				values = append(values, fmt.Sprint(value))
			}
		}
	}
	slices.Sort(values)
	return values
}

func (h harness) column(reader segment.Reader, name string) []any {
	column, err := reader.Column(name)
	h.want(err, nil)
	values := make([]any, reader.Rows())
	for block := 0; column != nil && block*vector.BatchRows < len(values); block++ {
		read := column.Read(nil, block, nil).Flatten(nil)
		for row := range read.Len {
			values[block*vector.BatchRows+row] = read.Value(row)
		}
	}
	return values
}

// events makes JSON lines from words such as "2:a", for a row on 2 January whose k is a.
func events(words string) string {
	var lines strings.Builder
	for word := range strings.FieldsSeq(words) {
		day, k, _ := strings.Cut(word, ":")
		fmt.Fprintf(&lines, `{"timestamp":"2024-01-%02sT12:00:00Z","k":%q}`+"\n", day, k)
	}
	return lines.String()
}

func words(text string) []string { return strings.Fields(text) }
