package coordinator

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/metadata"
)

// commit adds to a table's only chunk a segment of each size.
func commit(table *metadata.Table, atMillis int64, made *metadata.Ingestion, sizes ...int64) {
	table.Changed++
	for i, rows := range sizes {
		table.Segments = append(table.Segments, &metadata.Segment{Rows: rows, Added: table.Changed, AddedMillis: atMillis, File: metadata.File{
			ID: metadata.SegmentID(fmt.Sprint(table.Changed, "/", i)), Chunk: chrono.Interval{End: chrono.Day}, Ingestion: made,
		}})
	}
}

func TestWhatIsMerged(t *testing.T) {
	for _, c := range []struct{ commits, atOnce, whenQuiet string }{
		{"5", "", ""},
		{"5 7", "", "[5 7]"},
		{"1 1 1 1 1 1 1 1", "[1 1 1 1 1 1 1 1]", "[1 1 1 1 1 1 1 1]"},
		{"1000000 1 1 1", "", "[1 1 1]"},
		{"1000000 600000", "", "[600000 1000000]"},
		{"5000000+5000000+100", "", ""},
		{"900000+900000+900000 1", "", ""},
		{"4000000 4000000", "", ""},
		{"2000000 2000000 2000000", "", "[2000000 2000000]"},
	} {
		table := &metadata.Table{}
		for sizes := range strings.FieldsSeq(c.commits) {
			var rows []int64
			for size := range strings.SplitSeq(sizes, "+") {
				rows = append(rows, must(strconv.ParseInt(size, 10, 64)))
			}
			commit(table, 0, nil, rows...)
		}
		for nowMillis, want := range map[int64]string{0: c.atOnce, quietTime.Milliseconds(): c.whenQuiet} {
			got, plan := "", planCompaction(table, CompactionConfig{}, nowMillis)
			for _, job := range plan.Jobs {
				var rows []int64
				for _, s := range job.Inputs {
					rows = append(rows, s.Rows)
				}
				got += fmt.Sprint(rows)
			}
			if due := got == "" && c.whenQuiet != ""; got != want || due != (plan.DueMillis != 0) {
				t.Errorf("%s at %d: got %q due at %d, want %q", c.commits, nowMillis, got, plan.DueMillis, want)
			}
		}
	}
}

func TestRowsAreRewrittenAFewTimesOnly(t *testing.T) {
	for _, each := range []int64{10, 5000, 200_000} {
		const commits = 1000
		table, rewritten, most := &metadata.Table{}, int64(0), 0
		for i := range int64(commits) {
			commit(table, i, nil, each)
			for _, job := range planCompaction(table, CompactionConfig{}, i).Jobs {
				table.Segments = slices.DeleteFunc(table.Segments, func(s *metadata.Segment) bool { return slices.Contains(job.Inputs, s) })
				commit(table, i, &metadata.Ingestion{Compaction: []byte("{}")}, totalRows(job.Inputs))
				rewritten += totalRows(job.Inputs)
			}
			most = max(most, len(table.Segments)-int(totalRows(table.Segments)/2_500_000))
		}
		if rewritten > commits*10*max(each, cheapRows/10) || most > 2*busyCount {
			t.Errorf("%d commits of %d rows: %d rows were rewritten, and there were %d small segments", commits, each, rewritten, most)
		}
	}
}
