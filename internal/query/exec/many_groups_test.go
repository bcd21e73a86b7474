package exec_test

import (
	"fmt"
	"testing"

	"github.com/ogham-db/ogham/internal/query/querytest"
)

// Groupings that outgrow the processor's cache are partitioned part of the way through.
func TestManyGroups(t *testing.T) {
	const rows, keys = 360_000, 120_000
	var lines []byte
	for id := range int64(rows) {
		key := id * 7919 % keys
		wide := fmt.Sprint(key * 0x5851f42d4c957f2d)
		if key == 0 {
			wide = "null"
		}
		lines = fmt.Appendf(lines, `{"t":%d,"id":%d,"key":%d,"wide":%s,"name":"n%d"}`+"\n", 1700000000000+id, id, key-5000, wide, key)
	}
	db := querytest.New(t)
	db.Load(querytest.Schema("t"), lines)
	t.Run("windows", func(t *testing.T) {
		query := `SELECT COUNT(*), MAX(place), SUM(place), SUM(gap) FROM (SELECT ROW_NUMBER() OVER w place, id - LAG(id) OVER w gap
			FROM t WINDOW w AS (PARTITION BY name ORDER BY id))`
		for _, mode := range []querytest.Mode{{Layout: querytest.Sealed, Workers: 2}, {Layout: querytest.Sealed, Workers: 3, BudgetBytes: 4 << 20}} {
			if got, want := fmt.Sprint(run(t, db.In(mode), query)), fmt.Sprint([][]any{{rows, 3, 6 * keys, 2 * keys * keys}}); got != want {
				t.Errorf("%+v gives %s, want %s", mode, got, want)
			}
		}
	})
	t.Run("more rows pass than the first suggest", func(t *testing.T) {
		for _, late := range []int{200_000, 120_000} {
			query := fmt.Sprintf(`SELECT COUNT(*), SUM(n) FROM (SELECT COUNT(*) n FROM t WHERE id >= %d OR MOD(key, 10) IN (0, 1, 2) GROUP BY id / 1e0)`, late)
			passed := rows - late
			for id := range late {
				if last := (id*7919%keys - 5000) % 10; last >= 0 && last <= 2 {
					passed++
				}
			}
			if got, want := fmt.Sprint(run(t, db.In(querytest.Mode{Layout: querytest.Sealed, Workers: 1}), query)), fmt.Sprint([][]any{{passed, passed}}); got != want {
				t.Errorf("%s gives %s, want %s", query, got, want)
			}
		}
	})
	t.Run("states that are lists", func(t *testing.T) {
		query := `SELECT COUNT(*), SUM(middle), SUM(ARRAY_LENGTH(names)), COUNT(*) FILTER (WHERE names[3] = 'n' || (key + 5000)), COUNT(early) FROM (
			SELECT key, QUANTILE_DISC(id, 0.5) middle, ARRAY_AGG(name) names, MEDIAN(id) FILTER (WHERE id < 1000) early FROM t GROUP BY key, wide)`
		want := fmt.Sprint([][]any{{keys, keys*keys + keys*(keys-1)/2, rows, keys, 1000}})
		for _, mode := range []querytest.Mode{{Layout: querytest.Sealed, Workers: 2}, {Layout: querytest.Sealed, Workers: 2, Wire: querytest.Fragments}} {
			if got := fmt.Sprint(run(t, db.In(mode), query)); got != want {
				t.Errorf("%+v gives %s, want %s", mode, got, want)
			}
		}
	})
	want := fmt.Sprint([][]any{{keys, 3, 3, rows * (rows - 1) / 2, 1000, keys}})
	for _, by := range []string{"wide", "key, wide", "name, key", "name || '!'", "wide / 1e0, key", "key, MOD(key, 1000)", "key / 4, MOD(key, 4) * 1000 + MOD(key / 4, 1000)"} {
		query := `SELECT COUNT(*), MIN(n), MAX(n), SUM(total), SUM(early), COUNT(least) FROM (
			SELECT COUNT(*) n, SUM(id) total, COUNT(*) FILTER (WHERE id < 1000) early, MIN(name) least FROM t GROUP BY ` + by + `)`
		for _, mode := range []querytest.Mode{
			{Layout: querytest.Sealed, Workers: 2},
			{Layout: querytest.Live, Workers: 1, BudgetBytes: 16 << 20},
			{Layout: querytest.Pieces, Workers: 2, Wire: querytest.Fragments},
			{Layout: querytest.Sealed, Workers: 2, Wire: querytest.Fragments, BudgetBytes: 16 << 20},
		} {
			if got := fmt.Sprint(run(t, db.In(mode), query)); got != want {
				t.Errorf("grouping by %s in %+v gives %s, want %s", by, mode, got, want)
			}
		}
	}
}
