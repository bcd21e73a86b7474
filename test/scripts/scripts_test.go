// Package scripts runs the files in testdata, each query in every mode and on the naive evaluator.
//
//	load TABLE [multi=(COLUMN, ...)]   JSON lines, with the time in "t"; columns are discovered
//	ingest                             a line with a Druid dataSchema, then JSON lines
//	query [zone=ZONE]                  Druid SQL; without ORDER BY the rows are shown sorted as text
//	mysql                              the same in the MySQL dialect
//	nrql [now=TIME] [zone=ZONE]        NRQL, and after a line with "=" the Druid SQL that must give the same rows
//	native                             a native query
//
// `go test ./test/scripts -rewrite` fills in the results. Read them before keeping them.
package scripts

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/querytest"
	"github.com/ogham-db/ogham/internal/types"
)

func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		db := querytest.New(t)
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			switch d.Cmd {
			case "load":
				load(db, d)
				return ""
			case "ingest":
				ingest(t, db, d)
				return ""
			}
			db.Env.Zone = zoneOf(t, d)
			want := answer(t, db.In(querytest.Modes[0]), d)
			for _, mode := range append(slices.Clone(querytest.Modes[1:]), querytest.Naive) {
				if got := answer(t, db.In(mode), d); got != want {
					t.Errorf("%s: %s\n-- %s:\n%s-- %s:\n%s", d.Pos, d.Input, querytest.Modes[0].Name, want, mode.Name, got)
				}
			}
			return want
		})
	})
}

func load(db *querytest.Database, d *datadriven.TestData) {
	schema := querytest.Schema(d.CmdArgs[0].Key)
	multi, _ := d.Arg("multi")
	for _, name := range multi.Vals {
		schema.Dimensions = append(schema.Dimensions, spec.Dimension{Name: name, Type: types.String, MultiValues: spec.Array})
	}
	db.Load(schema, []byte(d.Input))
}

func ingest(t *testing.T, db *querytest.Database, d *datadriven.TestData) {
	schema, lines, _ := strings.Cut(d.Input, "\n")
	task, err := spec.ParseUpload(fmt.Appendf(nil, `{"type":"index","spec":{"dataSchema":%s,"ioConfig":{"inputFormat":{"type":"json"}}}}`, schema))
	if err != nil {
		d.Fatalf(t, "%v", err)
	}
	db.Load(task.Schema, []byte(lines))
}

func zoneOf(t *testing.T, d *datadriven.TestData) *chrono.Zone {
	arg, given := d.Arg("zone")
	if !given {
		return nil
	}
	zone, err := chrono.LoadZone(arg.Vals[0])
	if err != nil {
		d.Fatalf(t, "%v", err)
	}
	return zone
}

func answer(t *testing.T, session *querytest.Session, d *datadriven.TestData) string {
	var lines []string
	var err error
	switch d.Cmd {
	case "query":
		lines, err = answerSQL(t, session, fragment.SQL, d.Input)
	case "mysql":
		lines, err = answerSQL(t, session, fragment.MySQL, d.Input)
	case "nrql":
		lines, err = answerNRQL(t, session, d)
	case "native":
		lines, err = answerNative(t, session, d.Input)
	default:
		d.Fatalf(t, "unknown command %q", d.Cmd)
	}
	if err != nil {
		lines = []string{"error: " + err.Error()}
	} else if len(lines) == 0 {
		lines = []string{"no rows"}
	}
	return strings.Join(lines, "\n") + "\n"
}

func answerSQL(t *testing.T, session *querytest.Session, language fragment.Language, text string) (lines []string, _ error) {
	statement, err := language.Parse(text)
	if err != nil {
		return nil, err
	}
	result, err := session.Dialect(t.Context(), language, text)
	if lines = showRows(result); len(statement.Query.OrderBy) == 0 {
		slices.Sort(lines)
	}
	return lines, err
}

func showRows(result querytest.Result) (lines []string) {
	for _, row := range result.Rows {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = show(value, result.Columns[i].Type)
		}
		lines = append(lines, strings.Join(cells, " "))
	}
	return lines
}

func show(value any, of types.Type) string {
	long, isLong := value.(int64)
	switch {
	case isLong && of == types.Boolean:
		value = long != 0
	case isLong && of.IsTime():
		return time.UnixMilli(long).UTC().Format(time.RFC3339Nano)
	}
	return string(types.AppendJSON(nil, value))
}

func answerNative(t *testing.T, session *querytest.Session, body string) (lines []string, _ error) {
	reply, err := session.Native(t.Context(), body)
	if err != nil {
		return nil, err
	}
	var items []json.RawMessage
	err = json.Unmarshal(reply, &items)
	for _, item := range items {
		lines = append(lines, string(item))
	}
	return lines, err
}
