package binder_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/binder/bindertest"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/naive"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// TestScripts runs testdata. "plan" prints a query's plan. The other commands take a query on each line:
// "rows" prints its columns' names and its rows, and "errors" what is wrong with it.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			var out strings.Builder
			for query := range strings.Lines(d.Input) {
				node, err := bindertest.Tables.Bind(query)
				switch {
				case (err != nil) != (d.Cmd == "errors"):
					t.Errorf("%s: %s: error is %v", d.Pos, query, err)
				case err != nil:
					fmt.Fprintln(&out, err)
				case d.Cmd == "plan":
					out.WriteString(plan.Format(node))
				default:
					fmt.Fprintln(&out, node.Columns(), rowsOf(t, node))
				}
			}
			return out.String()
		})
	})
}

func rowsOf(t *testing.T, node plan.Node) string {
	t.Helper()
	rows, err := naive.Run(node, bindertest.Rows)
	if err != nil {
		t.Error(err)
	}
	var text []byte
	for _, row := range rows {
		text = types.AppendJSON(text, row)
	}
	return string(text)
}

func parse(t *testing.T, query string) *sql.Statement {
	t.Helper()
	statement, err := sql.Parse(query)
	if err != nil {
		t.Fatal(err)
	}
	return statement
}

func TestParametersAndZone(t *testing.T) {
	zone, err := chrono.LoadZone("Asia/Kolkata")
	if err != nil {
		t.Fatal(err)
	}
	node, err := binder.Bind(parse(t, "SELECT TIMESTAMP '1970-01-01 05:30:01', DATE '1970-01-02', id FROM users WHERE name > ? ORDER BY id LIMIT ?"),
		binder.Options{Catalog: bindertest.Tables, Env: &expr.Env{Zone: zone}, Parameters: []*expr.Expr{expr.Text("ann"), expr.Long(1)}})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := rowsOf(t, node), "[1000,66600000,2]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDescribe(t *testing.T) {
	statement := parse(t, "SELECT page, SUM(price) * ? FROM events WHERE __time >= ? AND n IN (?, 2) AND page LIKE ? GROUP BY 1 LIMIT ?")
	parameters, columns, err := binder.Describe(statement, binder.Options{Catalog: bindertest.Tables})
	if err != nil {
		t.Fatal(err)
	}
	if want := []types.Type{types.Double, types.Timestamp, types.Long, types.String, types.Long}; !slices.Equal(parameters, want) {
		t.Errorf("parameters are %v, want %v", parameters, want)
	}
	if len(columns) != 2 || columns[0].Type != types.String || columns[1].Type != types.Double {
		t.Errorf("columns are %v, of types %v and %v", columns, columns[0].Type, columns[1].Type)
	}
}

func TestShortTextCannotGrowWithoutLimit(t *testing.T) {
	ctes := "WITH t0 AS (SELECT id FROM users)"
	for i := range 40 {
		ctes += fmt.Sprintf(", t%d AS (SELECT * FROM t%d UNION ALL SELECT * FROM t%[2]d)", i+1, i)
	}
	for _, query := range []string{
		ctes + " SELECT * FROM t40",
		"SELECT " + strings.Repeat("NULLIF(", 60) + "id" + strings.Repeat(", cid)", 60) + " FROM users",
		"SELECT " + strings.Repeat("1 > ALL (SELECT ", 40) + "1" + strings.Repeat(")", 40),
	} {
		if _, err := bindertest.Tables.Bind(query); errs.KindOf(err) != errs.ResourceLimit {
			t.Errorf("%.60s: got %v, want a resource limit", query, err)
		}
	}
}
