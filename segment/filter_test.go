package segment

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func TestFiltersHoldEveryValueAndFewOthers(t *testing.T) {
	const rows = 2 * vector.BatchRows
	distinct := map[string]int{"unique": rows, "second": rows - 1, "tenant": 40, "common": 400, "flag": 2}
	builder := NewBuilder(BuilderOptions{})
	for from := 0; from < rows; from += vector.BatchRows {
		batch := Batch{Times: make([]int64, vector.BatchRows)}
		for name, count := range distinct {
			values := make([]any, vector.BatchRows)
			for i := range values {
				values[i] = fmt.Sprint("value ", (from+i)%count)
			}
			batch.Leaves = append(batch.Leaves, Leaf{Path: []string{name}, Values: vector.Of(types.String, values...)})
		}
		builder.Append(batch)
	}
	var file bytes.Buffer
	summary, err := Seal(&file, []*Builder{builder}, SealOptions{})
	if err != nil || len(summary.Filters) != 2 {
		t.Fatalf("got filters for %v and the error %v; want them for two columns", summary.Filters, err)
	}
	for name, mostWrong := range map[string]int{"unique": 200, "tenant": 40} {
		place := summary.Filters[name]
		data := file.Bytes()[place.Offset:][:place.SizeBytes]
		filter, err := place.Read(data)
		if err != nil || place.SizeBytes > rows/2+1 {
			t.Fatalf("%s: %d bytes, %v", name, place.SizeBytes, err)
		}
		wrong := 0
		for i := range distinct[name] + 1000 {
			if held := filter.MayHold(fmt.Sprint("value ", i)); i < distinct[name] && !held {
				t.Fatalf("%s lacks value %d", name, i)
			} else if i >= distinct[name] && held {
				wrong++
			}
		}
		if wrong > mostWrong {
			t.Errorf("%s may hold %d of 1000 other values", name, wrong)
		}
		data[1] ^= 1
		if _, err := place.Read(data); err == nil {
			t.Errorf("%s: a damaged filter was accepted", name)
		}
	}
}
