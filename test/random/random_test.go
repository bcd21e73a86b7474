// Package random compares the executor, in every mode, with the naive evaluator and with DuckDB on random tables
// and queries. To run other seeds:
//
//	go test ./test/random -seeds 1000 -first-seed 100 [-size small|large]
//
// DuckDB takes part if OGHAM_TEST_DUCKDB_PYTHON names a Python that has it.
package random

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/querytest"
	"github.com/ogham-db/ogham/internal/types"
)

var (
	seeds     = flag.Int("seeds", 20, "how many sets of tables to try")
	onlySize  = flag.String("size", "", "small or large, to try only such tables")
	firstSeed = flag.Int("first-seed", 0, "the first seed")
)

const (
	queriesPerSeed = 25
	hopeless       = time.Minute // names a query that hangs
	mostNaiveWork  = 15_000      // beyond this, modes are compared with each other and with DuckDB
)

// trial is a seed's tables and queries.
type trial struct {
	db      *querytest.Database
	lines   map[string][]byte
	queries []query
}

type query struct {
	relation
	standard, cheap bool
}

func eachTrial(t *testing.T, check func(*testing.T, trial)) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			rows := map[string]int{"t": 1 + r.IntN(70), "u": 1 + r.IntN(20), "v": 1 + r.IntN(6)}
			switch {
			case *onlySize == "small":
			case seed%100 == 99 || *onlySize == "large" && seed%4 == 0:
				rows["t"] = 66_000 + r.IntN(10_000) // enough for several workers in one segment
			case seed%20 == 19 || *onlySize == "large" && seed%4 == 1:
				rows["t"] = 17_000 + r.IntN(10_000)
			case seed%10 == 4 || *onlySize == "large":
				rows["t"] = 2047 + oneOf(r, 0, 1, 2, r.IntN(3000))
			}
			c := trial{db: querytest.New(t), lines: map[string][]byte{}}
			for _, name := range []string{"t", "u", "v"} {
				schema, lines := randomTable(r, name, rows[name])
				c.db.Load(schema, lines)
				c.lines[name] = lines
			}
			for range queriesPerSeed {
				g := &generator{Rand: r, tableRows: rows}
				q := g.query("t", r.IntN(3))
				c.queries = append(c.queries, query{q, !g.ownSyntax, g.work <= mostNaiveWork})
			}
			check(t, c)
		})
	}
}

func TestModesAgree(t *testing.T) {
	eachTrial(t, func(t *testing.T, c trial) {
		for _, q := range c.queries {
			modes := querytest.Modes
			if q.cheap {
				modes = append([]querytest.Mode{querytest.Naive}, modes...)
			}
			var want []string
			for i, mode := range modes {
				ctx, cancel := context.WithTimeout(t.Context(), hopeless)
				result, err := c.db.In(mode).SQL(ctx, q.sql)
				cancel()
				if mode.BudgetBytes != 0 && errs.KindOf(err) == errs.ResourceLimit {
					continue // one partition of a window, or a join without keys, cannot spill
				}
				if err != nil {
					t.Errorf("%s\n%s fails: %v", q.sql, mode.Name, err)
					break
				}
				if got := q.printed(result.Rows); i == 0 {
					want = got
				} else if !q.check(t, mode.Name, got, modes[0].Name, want) {
					break
				}
			}
		}
	})
}

// printed returns rows in a form that is the same for equal answers.
func (q query) printed(rows [][]any) []string {
	lines := make([]string, len(rows))
	var line []byte
	for i, row := range rows {
		line = line[:0]
		for _, value := range row {
			if double, isDouble := value.(float64); isDouble {
				line = strconv.AppendFloat(line, double+0, 'g', 13, 64) // adding zero turns -0 into 0
			} else {
				line = types.AppendJSON(line, value)
			}
			line = append(line, ' ')
		}
		lines[i] = string(line)
	}
	if !q.ordered {
		slices.Sort(lines)
	}
	return lines
}

func (q query) check(t *testing.T, name string, got []string, reference string, want []string) bool {
	t.Helper()
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	if same == len(got) && same == len(want) {
		return true
	}
	const shown = 3
	t.Errorf("%s\nfrom row %d, %s gives %q of %d rows, but %s gives %q of %d", q.sql, same,
		name, got[same:min(same+shown, len(got))], len(got), reference, want[same:min(same+shown, len(want))], len(want))
	return false
}
