package pipeline_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/segment"
)

const mixedInput = `{"t":"2024-01-01","k":"a","n":1}
not json
{"t":"soon","k":"b"}
{"t":"2024-01-02","k":"c","n":"NaN?"}
{"t":"2024-01-03","k":"skip","n":"bad too"}
{"t":"2024-01-20","k":"late","n":4}
{"t":"2024-01-04","k":"d","n":5}`

const mixedSchema = `"dimensionsSpec":{"dimensions":["k",{"type":"long","name":"n"}]},"granularitySpec":{"intervals":["2024-01-01/2024-01-10"]},
	"transformSpec":{"filter":{"type":"not","field":{"type":"selector","dimension":"k","value":"skip"}}}`

func TestCountersAndLimits(t *testing.T) {
	result, err := run(configOf(t, mixedSchema, "", `"maxParseExceptions":3`), 0, text(mixedInput))
	want := pipeline.Counters{Processed: 2, ProcessedWithError: 1, ThrownAway: 2, Unparseable: 2, ProcessedBytes: int64(len(mixedInput))}
	if err != nil || result.counters != want || string(result.rejects[0].Bytes) != "not json" {
		t.Errorf("got %+v, %v and %v", result.counters, result.rejects, err)
	}
	_, err = run(configOf(t, mixedSchema, "", `"maxParseExceptions":2`), 0, text(mixedInput))
	expectError(t, err, "more than 2 rows were rejected")
	_, err = run(configOf(t, mixedSchema, "", `"maxParseExceptions":"0"`), 0, text(mixedInput))
	expectError(t, err, "in, line 2: not a JSON object")
	_, err = run(configOf(t, "", "", ""), 0, text(`{"time":"2024-01-01"}`))
	expectError(t, err, "no row could be read, of 1; at in, line 1: the row has no time")
	_, err = run(configOf(t, "", "", ""), 0, text("\n"))
	expectError(t, err, "the input holds no rows")
}

func TestSpecErrors(t *testing.T) {
	for schema, want := range map[string]string{
		`"transformSpec":{"transforms":[{"type":"expression","name":"x","expression":"nosuch(a)"}]}`: "transform [x]",
		`"transformSpec":{"filter":{"type":"javascript"}}`:                                           "javascript",
		`"dimensionsSpec":{"dimensions":["n"]},"metricsSpec":[{"type":"count","name":"n"}]`:          "metric [n] has the same name",
		`"metricsSpec":[{"type":"doubleMean","name":"m","fieldName":"n"}]`:                           "only for queries",
	} {
		_, err := pipeline.New(configOf(t, schema, "", ""))
		expectError(t, err, want)
	}
}

// events returns JSON lines of which every thousandth is bad, and the rows that they should give.
func events(count int) (lines, rows []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range count {
		if i%1000 == 999 {
			lines = append(lines, `{"t":"2024-01-01","id":`)
			continue
		}
		day, id := 1+random.IntN(3), fmt.Sprintf("%032x%[1]d", random.Uint64())
		lines = append(lines, fmt.Sprintf(`{"t":"2024-01-0%d","id":%q}`, day, id))
		rows = append(rows, fmt.Sprintf(`2024-01-0%d id=%q`, day, id))
	}
	slices.Sort(rows)
	return lines, rows
}

func TestWorkersAndLimitsChangeNoRow(t *testing.T) {
	lines, rows := events(120_000)
	for name, c := range map[string]struct {
		tuning           string
		budgetBytes      int64
		fewest, mostRows int
	}{
		"plenty":       {"", 1 << 30, 3, len(rows)},
		"few rows":     {`"partitionsSpec":{"type":"dynamic","maxRowsPerSegment":7000}`, 1 << 30, 18, 7000},
		"small memory": {"", 1 << 20, 4, len(rows)},
	} {
		t.Run(name, func(t *testing.T) {
			config := configOf(t, "", "", c.tuning)
			config.Budget = memory.NewBudget(c.budgetBytes)
			result, err := run(config, 4, text(strings.Join(lines[:100_000], "\n")), text(strings.Join(lines[100_000:], "\n")))
			if err != nil || !slices.Equal(rowsOf(t, result.parts), rows) || len(result.rejects) != 120 {
				t.Fatalf("the rows differ; %d rejects, and %v", len(result.rejects), err)
			}
			if len(result.parts) < c.fewest || name == "plenty" && len(result.parts) > c.fewest || config.Budget.UsedBytes() != 0 {
				t.Errorf("%d segments, and %d bytes still held", len(result.parts), config.Budget.UsedBytes())
			}
			for _, part := range result.parts {
				if part.Reader.Rows() > c.mostRows {
					t.Errorf("a segment has %d rows", part.Reader.Rows())
				}
			}
			for _, reject := range result.rejects {
				if reject.Origin.Line%1000 != 0 || string(reject.Bytes) != lines[999] {
					t.Errorf("wrong reject: %s %q", reject.Origin, reject.Bytes)
				}
			}
		})
	}
}

func TestPerfectRollupBeyondMemory(t *testing.T) {
	lines, rows := events(80_000)
	config := configOf(t, `"metricsSpec":[{"type":"count","name":"n"}]`, "", `"partitionsSpec":{"type":"hashed","targetRowsPerSegment":20000}`)
	config.Budget, config.ScratchDir = memory.NewBudget(4<<20), t.TempDir()
	data := strings.Join(lines, "\n")
	result, err := run(config, 2, text(data), text(data))
	for i := range rows {
		rows[i] += " n=2"
	}
	if got := rowsOf(t, result.parts); err != nil || !slices.Equal(got, rows) || len(result.parts) < 6 {
		t.Errorf("%d rows in %d segments, want %d; %v", len(got), len(result.parts), len(rows), err)
	}
}

func TestReadingAnotherTable(t *testing.T) {
	first, err := run(configOf(t, `"dimensionsSpec":{"useSchemaDiscovery":true,"dimensions":["tags"]},"granularitySpec":{"segmentGranularity":"month"}`, "", ""), 0,
		text(`{"t":"2024-01-01","n":1,"tags":["a","b"],"o":{"p":true}} {"t":"2024-01-02","n":2,"tags":"c"} {"t":"2024-01-03","n":3} {"t":"2024-01-09","n":4}`))
	if err != nil {
		t.Fatal(err)
	}
	interval, _ := chrono.ParseInterval("2024-01-01/2024-01-05", nil)
	from := spec.Source{Type: "druid", Table: "x", Interval: interval, Filter: []byte(`{"type":"range","column":"n","matchValueType":"LONG","upper":2}`)}
	inputs, err := source.List(t.Context(), from, first)
	if err != nil {
		t.Fatal(err)
	}
	second, err := run(configOf(t, `"timestampSpec":{"column":"__time"},"dimensionsSpec":{"useSchemaDiscovery":true},
		"transformSpec":{"transforms":[{"type":"expression","name":"n","expression":"n * 10"}]}`, "", ""), 0, inputs...)
	if err != nil {
		t.Fatal(err)
	}
	expectLines(t, "rows", rowsOf(t, second.parts), `2024-01-01 tags=["a","b"] n=10 o={"p":true}`+"\n"+`2024-01-02 tags=["c"] n=20`)
}

func TestLocalFilesAndCompression(t *testing.T) {
	folder := t.TempDir()
	var want []string
	for name, compress := range map[string]func(io.Writer) (io.Writer, io.Closer){
		"gz":   func(w io.Writer) (io.Writer, io.Closer) { c := gzip.NewWriter(w); return c, c },
		"zst":  func(w io.Writer) (io.Writer, io.Closer) { c, _ := zstd.NewWriter(w); return c, c },
		"sz":   func(w io.Writer) (io.Writer, io.Closer) { c := snappy.NewBufferedWriter(w); return c, c },
		"xz":   func(w io.Writer) (io.Writer, io.Closer) { c, _ := xz.NewWriter(w); return c, c },
		"zip":  func(w io.Writer) (io.Writer, io.Closer) { c := zip.NewWriter(w); f, _ := c.Create("a"); return f, c },
		"json": func(w io.Writer) (io.Writer, io.Closer) { return w, io.NopCloser(nil) },
	} {
		var file bytes.Buffer
		w, closer := compress(&file)
		fmt.Fprintf(w, `{"t":"2024-01-01","k":%q}`, name)
		if err := errors.Join(closer.Close(), os.WriteFile(filepath.Join(folder, "[a]."+name), file.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
		want = append(want, fmt.Sprintf("2024-01-01 k=%q", name))
		if _, err := run(configOf(t, "", "", ""), 0, text(file.String()[:file.Len()-3])); err == nil {
			t.Errorf("a %s file that was cut short loads", name)
		}
	}
	inputs, err := source.List(t.Context(), spec.Source{Type: "local", BaseDir: folder, Pattern: "[a].*", Files: []string{filepath.Join(folder, "[a].gz")}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	result, err := run(configOf(t, "", "", ""), 3, inputs...)
	if slices.Sort(want); err != nil || !slices.Equal(rowsOf(t, result.parts), want) {
		t.Errorf("got %v and %v", rowsOf(t, result.parts), err)
	}
	_, err = source.List(t.Context(), spec.Source{Type: "local", BaseDir: folder, Pattern: "*.csv"}, nil)
	expectError(t, err, "matches the filter [*.csv]")
}

func TestFailuresStopTheJob(t *testing.T) {
	lines, _ := events(50_000)
	p, err := pipeline.New(configOf(t, "", "", `"maxRowsPerSegment":1000`))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for want, fail := range map[string]func() error{
		"disk full": func() error { return errors.New("disk full") },
		"a bug":     func() error { panic("a bug") },
		"canceled":  func() error { cancel(); return nil },
	} {
		jobContext := t.Context()
		if want == "canceled" {
			jobContext = ctx
		}
		_, err := p.Run(jobContext, pipeline.Job{Inputs: []source.Input{text(strings.Join(lines, "\n"))}, Workers: 3,
			Output: func(context.Context, chrono.Interval, func(io.Writer) (segment.Summary, error)) error { return fail() }})
		expectError(t, err, want)
	}
}

// BenchmarkLoad loads the JSON files in the folder that OGHAM_BENCH_DATA names, or else generated events.
func BenchmarkLoad(b *testing.B) {
	p, err := pipeline.New(pipeline.Config{Schema: spec.PushSchema("x"), Format: spec.Format{Type: "json"}, Tuning: spec.Tuning{MaxRejects: spec.NoLimit}})
	if err != nil {
		b.Fatal(err)
	}
	lines, _ := events(100_000)
	data := strings.Join(lines, "\n")
	var rows, segments, sizeBytes int64
	var mutex sync.Mutex
	for b.Loop() {
		inputs := []source.Input{text(data)}
		if folder := os.Getenv("OGHAM_BENCH_DATA"); folder != "" {
			if inputs, err = source.List(b.Context(), spec.Source{Type: "local", BaseDir: folder, Pattern: "*.json"}, nil); err != nil {
				b.Fatal(err)
			}
		}
		if _, err := p.Run(b.Context(), pipeline.Job{Inputs: inputs, Output: func(_ context.Context, _ chrono.Interval, write func(io.Writer) (segment.Summary, error)) error {
			summary, err := write(io.Discard)
			mutex.Lock()
			defer mutex.Unlock()
			rows, segments, sizeBytes = rows+int64(summary.Rows), segments+1, sizeBytes+summary.SizeBytes
			return err
		}}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(rows), "ns/row")
	b.ReportMetric(float64(sizeBytes)/float64(rows), "stored-B/row")
	b.ReportMetric(float64(segments)/float64(b.N), "segments")
}
