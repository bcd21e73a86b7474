package otlp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ogham-db/ogham/internal/errs"
)

var rewrite = flag.Bool("rewrite", false, "write the expected rows anew")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// examples returns a request that sets every field, in JSON and in protobuf.
func examples(signal Signal) []Request {
	text := must(os.ReadFile("testdata/" + signal.Name + ".json"))
	plain := slices.Clone(text)
	hideNulls(plain)
	var binary []byte
	switch signal.Name {
	case "logs":
		binary = must(new(plog.ProtoMarshaler).MarshalLogs(must(new(plog.JSONUnmarshaler).UnmarshalLogs(plain))))
	case "traces":
		binary = must(new(ptrace.ProtoMarshaler).MarshalTraces(must(new(ptrace.JSONUnmarshaler).UnmarshalTraces(plain))))
	default:
		binary = must(new(pmetric.ProtoMarshaler).MarshalMetrics(must(new(pmetric.JSONUnmarshaler).UnmarshalMetrics(plain))))
	}
	return []Request{{signal, text, true}, {signal, binary, false}}
}

func translate(r Request) (parts [][]byte, oversized int64, err error) {
	if _, err := r.Measure(); err != nil {
		return nil, 0, err
	}
	oversized, err = r.Translate(func(part Part) error {
		parts = append(parts, part.Rows)
		return nil
	})
	return parts, oversized, err
}

func TestEveryFieldReachesARow(t *testing.T) {
	for _, signal := range Signals {
		for _, request := range examples(signal) {
			parts, _, err := translate(request)
			got, path := slices.Concat(parts...), "testdata/"+signal.Name+".rows"
			if *rewrite {
				err = cmp.Or(err, os.WriteFile(path, got, 0o600))
			}
			if err != nil || !bytes.Equal(got, must(os.ReadFile(path))) {
				t.Errorf("%s, JSON %v: %v\n%s", signal.Name, request.IsJSON, err, got)
			}
		}
	}
}

func TestDamagedRequestsGiveRowsOrAnError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, signal := range Signals {
		for _, whole := range examples(signal) {
			for range 300 {
				request := whole
				request.Body = slices.Clone(whole.Body)
				request.Body[random.IntN(len(request.Body))] = byte(random.Uint32())
				checkRowsOrError(t, request)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	var deep []byte
	for range maxDepth + 1 {
		deep = protowire.AppendBytes([]byte{0x0a}, deep)
	}
	for want, request := range map[string]Request{
		"nested more than":     {Signals[0], deep, false},
		"send smaller batches": {Signals[0], bytes.Repeat([]byte{0x0a, 0}, maxFields+1), false},
		"max depth":            {Signals[0], bytes.Repeat([]byte("["), 20_000), true},
		"after top-level":      {Signals[0], []byte("{}{}"), true},
	} {
		if _, _, err := translate(request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLargeRequestsGoInParts(t *testing.T) {
	logs := plog.NewLogs()
	resource := logs.ResourceLogs().AppendEmpty()
	resource.Resource().Attributes().PutStr("wide", strings.Repeat("x", partBytes/4))
	records := resource.ScopeLogs().AppendEmpty().LogRecords()
	for range 6 {
		records.AppendEmpty()
	}
	records.At(1).Body().SetStr(strings.Repeat("y", partBytes))
	parts, oversized, err := translate(Request{Signals[0], must(new(plog.ProtoMarshaler).MarshalLogs(logs)), false})
	if rows := bytes.Count(slices.Concat(parts...), []byte("\n")); err != nil || len(parts) != 2 || rows != 5 || oversized != 1 {
		t.Errorf("%d rows in %d parts, %d oversized: %v", rows, len(parts), oversized, err)
	}
}

func FuzzRequest(f *testing.F) {
	for i, signal := range Signals {
		for _, request := range examples(signal) {
			f.Add(uint8(i), request.Body, request.IsJSON)
		}
	}
	f.Fuzz(func(t *testing.T, signal uint8, body []byte, isJSON bool) {
		checkRowsOrError(t, Request{Signals[int(signal)%len(Signals)], body, isJSON})
	})
}

func checkRowsOrError(t *testing.T, request Request) {
	parts, _, err := translate(request)
	if err != nil && (errs.KindOf(err) != errs.BadRequest && errs.KindOf(err) != errs.ResourceLimit || len(parts) > 0) {
		t.Fatalf("%q: %v", request.Body, err)
	}
	for row := range bytes.Lines(slices.Concat(parts...)) {
		if !json.Valid(row) {
			t.Fatalf("%q gave %s", request.Body, row)
		}
	}
}
