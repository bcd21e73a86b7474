package sql

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const shared = "../../shared"

// TestCorpus parses and prints every query that other people's suites expect to run.
func TestCorpus(t *testing.T) {
	if _, err := os.Stat(shared); err != nil {
		t.Skip("needs ../shared")
	}
	for _, pattern := range []string{
		"public/druid-qa/*.jsonl.gz", "public/drill-window/*.jsonl.gz", "public/druid-sql/*.jsonl.gz",
		"public/druid-bi-queries/*.jsonl.gz", "public/druid-doc-examples/*.jsonl.gz",
		"conformance/recorded/*.jsonl", "bench/sets/*.sql",
	} {
		t.Run(pattern, func(t *testing.T) {
			files, _ := filepath.Glob(filepath.Join(shared, pattern))
			count := 0
			for _, file := range files {
				for name, text := range readQueries(t, file) {
					count++
					statement, err := Parse(text)
					if err == nil {
						checkRoundTrip(t, statement)
					} else if !malformed[name] {
						t.Errorf("%s: %v\n%.400s", name, err, text)
					}
				}
			}
			if count == 0 {
				t.Error("found no queries")
			}
		})
	}
}

// malformed lists the cases that are not SQL as they stand.
var malformed = map[string]bool{
	"nestedAggs/nstdWinView01":        true, // two statements, the first a CREATE VIEW
	"querying/sql-metadata-tables#6":  true, // backticks
	"querying/sql-functions#145":      true, // FROM mvd-example, without quotes
	"querying/hll-old#1":              true, // this and the rest are outlines, with placeholders
	"querying/hll-old#2":              true,
	"querying/hll-old#3":              true,
	"querying/sql#3":                  true,
	"tutorials/tutorial-extern#4":     true,
	"tutorials/tutorial-msq-extern#2": true,
	"querying/sql#5":                  true,
}

var benchmarkQuery = regexp.MustCompile(`(?ms)^-- query (\S+).*?\n(.*?);$`)

func readQueries(t *testing.T, file string) map[string]string {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	queries := map[string]string{}
	if strings.HasSuffix(file, ".sql") {
		placeholder := regexp.MustCompile(`\{\w+\}`)
		for _, match := range benchmarkQuery.FindAllStringSubmatch(string(data), -1) {
			queries[match[1]] = placeholder.ReplaceAllString(match[2], "TRUE")
		}
		return queries
	}
	var reader io.Reader = bytes.NewReader(data)
	if strings.HasSuffix(file, ".gz") {
		if reader, err = gzip.NewReader(reader); err != nil {
			t.Fatal(err)
		}
	}
	for decoder := json.NewDecoder(reader); decoder.More(); {
		var c struct {
			Name, SQL, Kind string
			Expect          struct{ Status int }
		}
		if err := decoder.Decode(&c); err != nil {
			t.Fatal(err)
		}
		if c.SQL != "" && c.Kind != "error" && c.Expect.Status < 400 {
			queries[c.Name] = c.SQL
		}
	}
	return queries
}
