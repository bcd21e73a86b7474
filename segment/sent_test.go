package segment

import (
	"fmt"
	"testing"

	"github.com/ogham-db/ogham/internal/types"
)

func TestABuilderStopsGrowingWithNewKeys(t *testing.T) {
	const keysInRow, rowsInRound = 64, 1024 // one round reaches every limit
	b := NewBuilder(BuilderOptions{})
	round := func() int64 {
		before, rows := b.SizeBytes(), make([]row, rowsInRound)
		for i := range rows {
			nested := map[string]any{}
			object := map[string]any{"nested": nested}
			for k := range keysInRow / 2 {
				key := fmt.Sprint("id", b.Rows()+i, "_", k)
				object[key], nested[key] = int64(k), int64(k)
			}
			rows[i] = row{0, object}
		}
		appendObjects(b, rows...)
		return b.SizeBytes() - before
	}
	round()
	paths := b.tree.paths
	if grown := round(); b.tree.paths != paths || grown > 40*keysInRow*rowsInRound {
		t.Errorf("more ids took %d bytes, and %d more paths", grown, b.tree.paths-paths)
	}
	for _, reader := range []Reader{b.Snapshot(b.Rows()), sealed(t, SealOptions{}, b)} {
		if schema := reader.Schema(); len(schema) != types.MaxColumns+1 || schema[types.MaxColumns].Name != types.OverflowColumn {
			t.Errorf("the schema has %d columns", len(schema))
		}
		for _, path := range [][]string{{"id2047_5"}, {"nested", "id2047_5"}, {types.OverflowColumn, "id2047_5"}} {
			if got := mustColumn(t, reader, path...).Read(nil, 0, nil).Value(2047); got != int64(5) {
				t.Errorf("%v is %v", path, got)
			}
		}
	}
}
