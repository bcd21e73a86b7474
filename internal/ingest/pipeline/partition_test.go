package pipeline

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/segment"
)

func TestRangesDoNotOverlapWhenAChunkOutgrowsMemory(t *testing.T) {
	const rows = 100_000
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, `{"__time":"2024-01-01","id":%d,"pad":"%0120d"}`+"\n", i*7919%rows, i)
	}
	budget := memory.NewBudget(6 << 20)
	p, err := New(Config{
		Schema: spec.PushSchema("t"), Format: spec.Format{Type: "json"}, Budget: budget, ScratchDir: t.TempDir(),
		Tuning: spec.Tuning{MaxRowsPerSegment: rows / 5, Partitioning: spec.Partitioning{Columns: []string{"id"}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	var mutex sync.Mutex
	var bounds []int64
	_, err = p.Run(t.Context(), Job{
		Inputs: []source.Input{source.Stream("rows", strings.NewReader(text.String()), 0)},
		Output: func(_ context.Context, _ chrono.Interval, write func(io.Writer) (segment.Summary, error)) error {
			summary, err := write(io.Discard)
			mutex.Lock()
			defer mutex.Unlock()
			ids := summary.Ranges["id"]
			if bounds = append(bounds, ids.Low, ids.High); ids.High-ids.Low+1 != int64(summary.Rows) {
				t.Errorf("a segment has %d rows for the ids %d to %d", summary.Rows, ids.Low, ids.High)
			}
			return err
		},
	})
	if err != nil || len(bounds) < 10 || !slices.IsSorted(bounds) || bounds[len(bounds)-1] != rows-1 || budget.UsedBytes() != 0 {
		t.Errorf("got the bounds %v, %d bytes still held, and %v", bounds, budget.UsedBytes(), err)
	}
}
