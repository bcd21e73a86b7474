package endtoend

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	tutorial  = "../../../shared/public/druid-tutorial"
	editsFile = "wikiticker-2015-09-12-sampled.json.gz"
)

// readEdits returns the tutorial's Wikipedia edits as JSON lines, or nil if they are absent.
func readEdits(t *testing.T) []byte {
	file, err := os.Open(filepath.Join(tutorial, editsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	check(t, err)
	defer file.Close()
	plain, err := gzip.NewReader(file)
	check(t, err)
	edits, err := io.ReadAll(plain)
	check(t, err)
	return edits
}

func editsByPage(t *testing.T, edits []byte) map[string]int {
	counts := map[string]int{}
	for line := range bytes.Lines(edits) {
		var edit struct{ Page string }
		check(t, json.Unmarshal(line, &edit))
		counts[edit.Page]++
	}
	return counts
}

func TestDruidTutorial(t *testing.T) {
	edits := readEdits(t)
	if edits == nil {
		t.Skip("Druid's tutorial is not in " + tutorial)
	}
	folder, err := filepath.Abs(tutorial)
	check(t, err)
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(folder, name))
		check(t, err)
		return string(data)
	}
	s := newUser(t).serve()

	var submitted struct{ Task string }
	spec := strings.Replace(read("wikipedia-index.json"), "quickstart/tutorial/", folder, 1)
	check(t, json.Unmarshal(s.post("/druid/indexer/v1/task", spec), &submitted))
	eventually(t, func() any { return s.rows("SELECT status FROM sys.tasks WHERE task_id = '" + submitted.Task + "'") }, "[[SUCCESS]]")
	want(t, s.rows("SELECT COUNT(*) FROM wikipedia"), "[[39244]]")

	type page struct {
		Page         string
		Count, Edits int // as each query names it
	}
	var native []struct{ Result []page }
	var fromSQL []page
	check(t, json.Unmarshal(s.post("/druid/v2", read("wikipedia-top-pages.json")), &native))
	check(t, json.Unmarshal(s.post("/druid/v2/sql", read("wikipedia-top-pages-sql.json")), &fromSQL))
	want(t, len(native), 1)
	byPage := editsByPage(t, edits)
	counts := slices.Sorted(maps.Values(byPage))
	for _, pages := range [][]page{native[0].Result, fromSQL} {
		want(t, len(pages), 10)
		for rank, p := range pages { // pages that tie may come in either order
			want(t, p.Count+p.Edits, byPage[p.Page])
			want(t, byPage[p.Page], counts[len(counts)-1-rank])
		}
	}

	s.run("load", filepath.Join(folder, editsFile)).says(0, "39,244 rows")
	const summary = "SELECT MIN(__time), MAX(__time), SUM(added), COUNT(DISTINCT page), COUNT(cityName) FROM "
	want(t, s.rows(summary+`"wikiticker-2015-09-12-sampled"`), s.rows(summary+"wikipedia"))
}
