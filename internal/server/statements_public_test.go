package server

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func publicFolder(t *testing.T) string {
	folder, _ := filepath.Abs("../../../shared/public")
	if _, err := os.Stat(folder); err != nil {
		t.Skip("needs ../shared")
	}
	return folder
}

func TestDruidsIntegrationStatements(t *testing.T) {
	folder := filepath.Join(publicFolder(t), "druid-integration")
	h := start(t, Config{})
	for i, c := range []struct{ from, statement, query, want string }{
		{"", "msq_inline", `SELECT len, "min", "max", "sum"`, "[[5 0 4 10]]"},
		{"", "sparse_column_msq", `SELECT COUNT(*), SUM("count"), COUNT(dimC)`, "[[8 10 1]]"},
		{"", "wikipedia_index_msq", `SELECT SUM("count"), APPROX_COUNT_DISTINCT_DS_HLL(HLLSketchBuild)`, "[[10 5]]"},
		{"", "wikipedia_index_task_with_transform", `SELECT SUM("count")`, "[[10]]"},
		{"", "wikipedia_merge_index_msq", `SELECT EARLIEST(first_user), LATEST(last_user) FILTER (WHERE continent = 'Asia')`, "[[nuclear stringer]]"},
		{"t2", "wikipedia_reindex_msq", `SELECT COUNT(*)`, "[[5]]"},
		{"t3", "wikipedia_reindex_with_transform_msq", `SELECT COUNT(*)`, "[[5]]"},
		{"t4", "wikipedia_merge_reindex_msq", `SELECT LATEST(last_user) FILTER (WHERE continent = 'Asia')`, "[[stringer]]"},
	} {
		text, err := os.ReadFile(filepath.Join(folder, "multi-stage-query", c.statement+".sql"))
		h.want(err, nil)
		table := fmt.Sprint("t", i)
		if c.from == "" {
			c.from = table
		}
		h.change("SET finalizeAggregations = FALSE; " + strings.NewReplacer(
			"%%DATASOURCE%%", c.from, "%%REINDEX_DATASOURCE%%", table, "%%DATA_DIRECTORY%%", filepath.Join(folder, "data")).Replace(string(text)))
		if got := h.rows(c.query + " FROM " + table); got != c.want {
			t.Errorf("%s: got %s, want %s", c.statement, got, c.want)
		}
	}
}

var (
	needsOthers = regexp.MustCompile(`Object '.*' not found|there is no lookup`)
	notRunnable = map[string]bool{
		"tutorials/tutorial-extern#4":     true, // an outline
		"tutorials/tutorial-msq-extern#2": true, // likewise
		"tutorials/tutorial-extern#3":     true, // it exports to S3 under a role
		"multi-stage-query/examples#6":    true, // it has text in double quotes
		"multi-stage-query/examples#2":    true, // it groups by its own COUNT(*)
	}
)

// Statements whose data is not at hand are checked, and not run.
func TestDruidsDocumentedStatements(t *testing.T) {
	folder := publicFolder(t)
	files := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(folder, "druid-wikipedia"))))
	defer files.Close()
	h := start(t, Config{ExportDir: t.TempDir()})
	exportFolder := regexp.MustCompile(`(exportPath => ')[^']*/`)
	ingests, otherURL := regexp.MustCompile(`(?i)PARTITIONED\s+BY|EXTERN`), regexp.MustCompile(`https?://[^/]+`)
	for _, name := range []string{"druid-doc-examples/cases.jsonl.gz", "learn-druid/queries.jsonl.gz"} {
		file, err := os.Open(filepath.Join(folder, name))
		h.want(err, nil)
		defer file.Close()
		unpacked, err := gzip.NewReader(file)
		h.want(err, nil)
		ran := 0
		for decoder := json.NewDecoder(unpacked); decoder.More(); {
			var c struct{ Name, SQL string }
			if h.want(decoder.Decode(&c), nil); !ingests.MatchString(c.SQL) {
				continue
			}
			const wikipedia = "https://druid.apache.org/data/wikipedia"
			runs := !otherURL.MatchString(strings.ReplaceAll(c.SQL, wikipedia, "")) && !strings.Contains(c.SQL, `"local"`)
			query := otherURL.ReplaceAllString(strings.ReplaceAll(c.SQL, "/data/wikipedia", "/wikipedia"), files.URL)
			if query = exportFolder.ReplaceAllString(query, "$1"); !runs {
				query = "EXPLAIN PLAN FOR " + query
			}
			switch answer := h.call("POST /druid/v2/sql", sqlBody(query)); {
			case answer.status == http.StatusOK && runs:
				ran++
			case answer.status != http.StatusOK && !needsOthers.MatchString(fmt.Sprint(answer.body)) && !notRunnable[c.Name]:
				t.Errorf("%s: %v", c.Name, answer.at("errorMessage"))
			}
		}
		if ran < 10 {
			t.Errorf("%s: only %d statements ran", name, ran)
		}
	}
}
