package exec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/querytest"
)

// Joins and windows go by a column's table-wide ids where those fit in memory, and by its text where they do not.
func TestIDsStandInForText(t *testing.T) {
	const rows, names = 60_000, 20_000
	var lines []byte
	for id := range rows {
		name := fmt.Sprintf(`"%s %d"`, strings.Repeat("long ", 30), id*7919%names)
		if id%names == 0 {
			name = "null"
		}
		lines = fmt.Appendf(lines, `{"t":%d,"id":%d,"name":%s,"kind":"k%d"}`+"\n", 1700000000000+id, id, name, id%2)
	}
	const places = "SELECT id, name, ROW_NUMBER() OVER (PARTITION BY name ORDER BY id) place FROM t"
	answers := [][2]string{
		{"SELECT SUM(place), COUNT(name) FROM (" + places + ") WHERE place = id / 20000 + 1", "120000 59997"},
		{"SELECT COUNT(*) FROM t WHERE name IN (SELECT name FROM t WHERE id < 1000)", "2997"},
		{"SELECT COUNT(*) FROM t WHERE name NOT IN (SELECT name FROM t WHERE id BETWEEN 1 AND 1000)", "56997"},
		{"SELECT COUNT(*) FROM t WHERE name NOT IN (SELECT name FROM t WHERE id < 1000)", "0"},
		{"SELECT COUNT(*), COUNT(b.name) FROM t a JOIN t b ON a.name IS NOT DISTINCT FROM b.name AND a.kind = b.kind WHERE b.id < 1000", "3000 2997"},
		{"SELECT COUNT(*), COUNT(b.id) FROM t a LEFT JOIN (SELECT * FROM t WHERE id < 1000) b ON a.name = b.name", "60000 2997"},
		{"SELECT id, place FROM (" + places + ") ORDER BY place DESC LIMIT 1 OFFSET 7", "40007 3"},
	}
	db := querytest.New(t)
	db.Load(querytest.Schema("t"), lines)
	for _, answer := range answers {
		session := db.In(querytest.Mode{Layout: querytest.Pieces, Workers: 2, Wire: querytest.Fragments, Overstated: true})
		if got := fmt.Sprint(run(t, session, answer[0])); got != "[["+answer[1]+"]]" {
			t.Errorf("through fragments, %s gives %s, want %s", answer[0], got, answer[1])
		}
	}
	for _, cacheBytes := range []int64{0, 1 << 10} {
		for i, answer := range answers {
			t.Run(fmt.Sprint(cacheBytes, " ", answer[0]), func(t *testing.T) {
				memory.SetCacheShare(cacheBytes, nil)
				defer memory.SetCacheShare(0, nil)
				// A mode of another name has another engine, which has no dictionary yet.
				session := db.In(querytest.Mode{Name: fmt.Sprint(cacheBytes, i), Layout: querytest.Pieces, Workers: 2, BudgetBytes: 8 << 20, Overstated: true})
				session.Profile = exec.Profile{}
				for range 2 { // the second finds what the first has left in the cache
					if got := fmt.Sprint(run(t, session, answer[0])); got != "[["+answer[1]+"]]" {
						t.Errorf("got %s, want %s", got, answer[1])
					}
				}
				restarted := false
				for node := range session.Profile {
					restarted = restarted || strings.Contains(session.Profile.Describe(node), "tooManyKeys")
				}
				if want := cacheBytes > 0 && strings.Contains(answer[0], places); restarted != want {
					t.Errorf("restarted: %v, want %v", restarted, want)
				}
			})
		}
	}
}
