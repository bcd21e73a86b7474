package pipeline_test

import (
	"os"
	"testing"

	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

// BenchmarkFile loads a file as ogham load does, for profiling.
func BenchmarkFile(b *testing.B) {
	path := os.Getenv("OGHAM_BENCH_FILE")
	if path == "" {
		b.Skip("OGHAM_BENCH_FILE names no file")
	}
	for b.Loop() {
		inputs, err := source.List(b.Context(), spec.Source{Type: "local", Files: []string{path}}, nil)
		if err == nil {
			_, err = run(configOf(b, "", `"type":"auto"`, ""), 0, inputs...)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
