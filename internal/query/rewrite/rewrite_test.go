package rewrite_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/binder/bindertest"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/naive"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/rewrite"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// TestScripts runs testdata. "plan" prints a query's rewritten plan, and "same" takes a query on each line and
// prints how many rows it has. Both check that rewriting changes no row; "print" is for the plans that
// the naive evaluator cannot run.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			switch d.Cmd {
			case "print":
				return plan.Format(apply(t, bind(t, d.Input)))
			case "plan":
				node, _ := rewritten(t, d.Input)
				return plan.Format(node)
			}
			var counts []int
			for query := range strings.Lines(d.Input) {
				_, count := rewritten(t, query)
				counts = append(counts, count)
			}
			return fmt.Sprintln(counts)
		})
	})
}

func bind(t testing.TB, query string) plan.Node {
	t.Helper()
	node, err := bindertest.Tables.Bind(query)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return node
}

func apply(t *testing.T, before plan.Node) plan.Node {
	t.Helper()
	after, err := rewrite.Apply(t.Context(), before)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(before.Columns(), after.Columns()) || len(plan.Free(after)) > 0 || !isRunnable(after) {
		t.Fatalf("malformed plan\n%s", plan.Format(after))
	}
	return after
}

func rewritten(t *testing.T, query string) (plan.Node, int) {
	t.Helper()
	before := bind(t, query)
	after := apply(t, before)
	want, got := sortedRows(t, before), sortedRows(t, after)
	if !slices.Equal(got, want) {
		t.Errorf("%s\n got %s\nwant %s\n%s", query, got, want, plan.Format(after))
	}
	return after, len(got)
}

func isRunnable(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Join:
		if n.Correlated {
			return false
		}
	case *plan.Aggregate:
		if n.Sets != nil || slices.ContainsFunc(n.Measures, func(m plan.Measure) bool { return m.Distinct }) {
			return false
		}
	}
	return !slices.ContainsFunc(plan.Inputs(node), func(input plan.Node) bool { return !isRunnable(input) })
}

// withoutKeys writes the keys of joins as conditions, which is all that the naive evaluator reads.
func withoutKeys(node plan.Node) plan.Node {
	node = plan.MapInputs(node, withoutKeys)
	keyed, ok := node.(*plan.Join)
	if !ok {
		return node
	}
	join := *keyed
	for _, key := range keyed.Keys {
		bothNull := expr.And(expr.Bool(key.NullsEqual), expr.IsNull(key.Left), expr.IsNull(key.Right))
		join.Keys, join.Condition = nil, expr.And(expr.Or(expr.Compare(expr.OpEqual, key.Left, key.Right), bothNull), join.Condition)
	}
	return &join
}

func sortedRows(t *testing.T, node plan.Node) (printed []string) {
	t.Helper()
	rows, err := naive.Run(withoutKeys(node), bindertest.Rows)
	if err != nil {
		t.Errorf("%v\n%s", err, plan.Format(node))
	}
	for _, row := range rows {
		printed = append(printed, string(types.AppendJSON(nil, row)))
	}
	slices.Sort(printed)
	return printed
}

func TestNestedCubesAreRefused(t *testing.T) {
	query := "events"
	for range 8 {
		query = "(SELECT page, uid, n, price FROM " + query + " GROUP BY CUBE (page, uid, n, price))"
	}
	if _, err := rewrite.Apply(t.Context(), bind(t, "SELECT * FROM "+query)); errs.KindOf(err) != errs.ResourceLimit {
		t.Errorf("got %v, want a resource limit", err)
	}
}

func TestPlansDoNotDoubleAtEachStep(t *testing.T) {
	doubling, subqueries := "events", "id"
	for range 40 {
		doubling = "(SELECT price + price AS price FROM " + doubling + ")"
		subqueries += ", (SELECT MAX(n) FROM events WHERE uid < id)"
	}
	for _, query := range []string{"SELECT * FROM " + doubling + " WHERE price > 1", "SELECT " + subqueries + " FROM users"} {
		if node, _ := rewritten(t, query); len(plan.Format(node)) > 1<<17 {
			t.Errorf("%.60s: the plan has %d bytes", query, len(plan.Format(node)))
		}
	}
}

func BenchmarkApply(b *testing.B) {
	for name, query := range map[string]string{
		"dashboard": `SELECT TIME_FLOOR(__time, 'PT1H'), page, COUNT(*), SUM(price) AS p FROM events
			WHERE __time >= TIMESTAMP '2020-01-01' AND page IN ('a', 'b') GROUP BY 1, 2 ORDER BY p DESC LIMIT 10`,
		"long list": "SELECT COUNT(*) FROM (SELECT uid AS u FROM events) WHERE u IN (0" + numbers(100_000) + ")",
	} {
		b.Run(name, func(b *testing.B) {
			node := bind(b, query)
			for b.Loop() {
				if _, err := rewrite.Apply(b.Context(), node); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func numbers(n int) string {
	var list strings.Builder
	for i := range n {
		fmt.Fprint(&list, ", ", i)
	}
	return list.String()
}

func TestPlanningStopsOnceItIsNotWanted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	statement, _ := sql.Parse("SELECT 1")
	if _, err := binder.Bind(statement, binder.Options{Catalog: bindertest.Tables, Stopped: ctx.Err}); !errors.Is(err, context.Canceled) {
		t.Errorf("binding gave %v", err)
	}
	if _, err := rewrite.Apply(ctx, bind(t, "SELECT 1")); !errors.Is(err, context.Canceled) {
		t.Errorf("rewriting gave %v", err)
	}
}
