package exec_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/querytest"
)

const rows = 70_000 // enough for two workers in one segment

func TestLargeInputs(t *testing.T) {
	var lines []byte
	for id := range rows {
		lines = fmt.Appendf(lines, `{"t":%d,"id":%d,"shuffled":%d,"name":"name %d","few":%d}`+"\n", 1700000000000+id, id, id*7919%rows, id/2, id%100)
	}
	db := querytest.New(t)
	db.Load(querytest.Schema("t"), lines)
	t.Run("spills", func(t *testing.T) { testSpills(t, db) })
	t.Run("refuses what cannot spill", func(t *testing.T) { testRefusals(t, db) })
	t.Run("cancellation", func(t *testing.T) { testCancellation(t, db) })
	t.Run("limits", func(t *testing.T) { testLimits(t, db) })
}

func run(t *testing.T, session *querytest.Session, query string) [][]any {
	t.Helper()
	result, err := session.SQL(t.Context(), query)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return result.Rows
}

func testSpills(t *testing.T, db *querytest.Database) {
	const sumOfIDs = rows * (rows - 1) / 2
	for query, want := range map[string]string{
		"SELECT COUNT(*), MIN(n), MAX(n), SUM(total) FROM (SELECT name, COUNT(*) n, SUM(id) total FROM t GROUP BY name)":            fmt.Sprint(rows/2, 2, 2, sumOfIDs),
		"SELECT COUNT(DISTINCT name), COUNT(DISTINCT shuffled) FROM t":                                                              fmt.Sprint(rows/2, rows),
		"SELECT COUNT(*), SUM(b.id) FROM t a JOIN t b ON a.name = b.name":                                                           fmt.Sprint(2*rows, 2*sumOfIDs),
		"SELECT COUNT(*), COUNT(a.id), COUNT(b.id) FROM t a FULL JOIN t b ON a.id = b.shuffled + 10":                                fmt.Sprint(rows+10, rows, rows),
		"SELECT COUNT(*) FROM t a JOIN t b ON (a.id < 0) = (b.id < 0) AND a.id = b.id + 1":                                          fmt.Sprint(rows - 1),
		"SELECT COUNT(*) FROM t WHERE id NOT IN (SELECT shuffled + 10 FROM t)":                                                      "10",
		"SELECT COUNT(*) FROM t WHERE id NOT IN (SELECT NULLIF(shuffled, 5) + 10 FROM t)":                                           "0",
		"SELECT shuffled FROM t ORDER BY shuffled DESC OFFSET 69999":                                                                "0",
		"SELECT COUNT(*) FROM (SELECT id, few, RANK() OVER (PARTITION BY few ORDER BY id) r FROM t) WHERE id = few + 100 * (r - 1)": fmt.Sprint(rows),
	} {
		session := db.In(querytest.Spilling)
		session.Profile = exec.Profile{}
		if got := fmt.Sprint(run(t, session, query)); got != "[["+want+"]]" {
			t.Errorf("%s gives %s, want %s", query, got, want)
		}
		var profile string
		for node := range session.Profile {
			profile += session.Profile.Describe(node) + "\n"
		}
		if !strings.Contains(profile, "spilledBytes") {
			t.Errorf("%s did not spill:\n%s", query, profile)
		}
	}
}

func testRefusals(t *testing.T, db *querytest.Database) {
	for _, query := range []string{
		"SELECT MAX(a.name || b.name) FROM t a JOIN t b ON a.id < b.id",
		"SELECT name, SUM(id) OVER (ORDER BY shuffled) FROM t",
	} {
		if _, err := db.In(querytest.Spilling).SQL(t.Context(), query); errs.KindOf(err) != errs.ResourceLimit {
			t.Errorf("%s gives %v, want a resource limit", query, err)
		}
	}
}

// The queries would run for days, so they end only if cancelling works.
func testCancellation(t *testing.T, db *querytest.Database) {
	for _, query := range []string{
		"SELECT SUM(a.few + b.few + c.few) FROM t a, t b, t c",
		"SELECT a.id FROM t a, t b, t c WHERE a.id + b.id + c.id < 0 LIMIT 1",
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		_, err := db.In(querytest.Mode{Layout: querytest.Pieces, Workers: 2}).SQL(ctx, query)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s gives %v, want the context's error", query, err)
		}
	}
}

// Which rows a limit keeps, where the query leaves that open, must not depend on workers or memory.
func testLimits(t *testing.T, db *querytest.Database) {
	for _, query := range []string{
		"SELECT id FROM t LIMIT 5",
		"SELECT id, name FROM t WHERE few < 90 LIMIT 3000 OFFSET 40000",
		"SELECT id FROM t WHERE few = 1 UNION ALL SELECT shuffled FROM t LIMIT 10 OFFSET 695",
		"SELECT id, e FROM t, UNNEST(ARRAY[1, 2, 3, 4, 5, 6, 7, 8]) AS u(e) LIMIT 9000 OFFSET 60000",
		"SELECT name, COUNT(*) FROM t GROUP BY name LIMIT 10 OFFSET 20000",
		"SELECT name FROM t GROUP BY name ORDER BY COUNT(*) DESC LIMIT 10",
		"SELECT id FROM t ORDER BY few LIMIT 1000",
		"SELECT id FROM t ORDER BY few LIMIT 1000 OFFSET 30000",
	} {
		for _, layout := range []querytest.Layout{querytest.Sealed, querytest.Pieces} {
			want := run(t, db.In(querytest.Mode{Layout: layout, Workers: 1}), query)
			for _, mode := range []querytest.Mode{{Layout: layout, Workers: 7}, {Layout: layout, Workers: 2, BudgetBytes: 1}} {
				if got := run(t, db.In(mode), query); !reflect.DeepEqual(got, want) {
					t.Errorf("%s gives other rows in %+v than on one worker", query, mode)
				}
			}
		}
	}
}
