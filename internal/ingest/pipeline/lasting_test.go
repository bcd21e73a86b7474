package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func TestAQueryMayKeepTheTextThatItReads(t *testing.T) {
	const rows = 60_000 // several blocks
	var lines strings.Builder
	for n := range rows {
		fmt.Fprintf(&lines, `{"s":"s%[1]d","l":["l%[1]d"],"j":{"k":["j%[1]d",1]}}`+"\n", n)
	}
	source, format, err := spec.ParseExternal(types.AppendJSON(nil, map[string]any{"type": "inline", "data": lines.String()}), []byte(`{"type":"json"}`))
	if err != nil {
		t.Fatal(err)
	}
	var kept [][]any
	_, err = Outside{Source: source, Format: format}.Read(t.Context(), plan.Reading{
		Columns: []*expr.Column{expr.NewColumn("s", types.String), expr.NewColumn("l", types.ArrayOf(types.String)), expr.NewColumn("j", types.JSON)},
		Workers: 1,
		Open: func() func(*vector.Arena, vector.Batch) error {
			return func(_ *vector.Arena, batch vector.Batch) error {
				for row := range batch.Len {
					kept = append(kept, []any{batch.Columns[0].Value(row), batch.Columns[1].Value(row), batch.Columns[2].Value(row)})
				}
				return nil
			}
		},
	})
	if err != nil || len(kept) != rows {
		t.Fatal(len(kept), err)
	}
	for n, row := range kept {
		if got, want := fmt.Sprint(row), fmt.Sprintf("[s%[1]d [l%[1]d] map[k:[j%[1]d 1]]]", n); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
