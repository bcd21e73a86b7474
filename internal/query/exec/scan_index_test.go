package exec_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/querytest"
	"github.com/ogham-db/ogham/internal/vector"
)

// TestIndexesChangeNoAnswer asks questions until a sealed segment answers them by an index, and then some more.
// Live rows, which never have one, must give the same answers.
func TestIndexesChangeNoAnswer(t *testing.T) {
	const rows, keys, indexedRounds, mostRounds = 20_000, 7000, 12, 5000
	r := rand.New(rand.NewPCG(1, 2))
	wide := func(key int) int64 { return int64(vector.HashLong(int64(key))) }
	var lines []byte
	for id := range rows {
		key := r.IntN(keys)
		if lines = fmt.Appendf(lines, `{"t":%d,"id":%d`, 1700000000000+id, id); id%97 > 0 && id/vector.BatchRows != 3 {
			lines = fmt.Appendf(lines, `,"name":"n%d","small":%d,"visitor":%d,"view":%d,"ratio":%g,"doc":{"k":%d},"tags":["n%d",null],"numbers":[%d,%d]`,
				key, key, wide(key), wide(id), 1/float64(key+1), key, key, key, -key)
			lines = fmt.Appendf(lines, `,"text":"%s %x for Order %d, which took its time"`, []string{"Sent", "lost", "GRÜẞE İ\u212a"}[min(id%50, 2)%(2+key%2)], wide(id), key)
		}
		lines = append(lines, "}\n"...)
	}
	db := querytest.New(t)
	db.Load(querytest.Schema("t"), lines)
	live, sealed := db.In(querytest.Mode{Layout: querytest.Live}), db.In(querytest.Mode{Layout: querytest.Sealed})
	for _, c := range []struct{ condition, indexes string }{
		{"name = 'nKEY'", "blocks:name"},
		{"name IN ('nKEY', 'n1', 'none') AND id > 5000", "blocks:name"},
		{"small BETWEEN KEY AND KEY + 1", "blocks:small"},
		{"small = KEY OR name = 'n2'", "blocks:name blocks:small"},
		{"visitor = WIDE", "blocks:visitor"},
		{"view = WIDE", "blocks:view"},
		{"ratio = 1e0 / (KEY + 1)", "blocks:ratio"},
		{"JSON_VALUE(doc, '$.k' RETURNING BIGINT) = KEY", "blocks:"},
		{"ARRAY_CONTAINS(tags, 'nKEY')", "blocks:tags"},
		{"ARRAY_OVERLAP(numbers, ARRAY[-KEY, 3])", "blocks:numbers"},
		{"small = KEY OR small IS NULL AND id = 97 OR view IS NULL AND id = 0 OR ARRAY_CONTAINS(tags, NULL) AND id = 1", ""},
		{"text LIKE '%Order KEY,%'", "text:text"},
		{"REGEXP_LIKE(text, '[a-f] for Order KEY,')", "text:text"},
		{"ICONTAINS_STRING(text, 'ORDER KEY,')", "text:text"},
		{"ICONTAINS_STRING(text, 'grüße i\u0307k') AND small < KEY", "text:text"},
		{`SEARCH(text, 'grüsse ik "order KEY"* -lost')`, "text:text"},
		{"SEARCH('HEX')", "text:text"},
	} {
		for round, answered := 0, 0; answered < indexedRounds; round++ {
			key := r.IntN(keys + 10)
			query := strings.NewReplacer("KEY", fmt.Sprint(key), "WIDE", fmt.Sprint(wide(key)), "HEX", fmt.Sprintf("%x", max(wide(key), -wide(key)))).
				Replace("SELECT id, name, visitor, small FROM t WHERE " + c.condition + " ORDER BY id")
			sealed.Profile = exec.Profile{}
			got, profile := run(t, sealed, query), ""
			for node := range sealed.Profile {
				profile += sealed.Profile.Describe(node)
			}
			if !strings.Contains(profile, c.indexes) {
				if round == mostRounds {
					t.Fatalf("%s never used %s: %s", query, c.indexes, profile)
				}
				continue
			}
			if want := run(t, live, query); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s gives %v by %s, want %v", query, got, profile, want)
			}
			answered++
		}
	}
}

// TestWideNumbersGroupAlikeInEveryForm has pieces whose numbers are linear, in a dictionary, and plain.
// The second run of each query uses the table's dictionary.
func TestWideNumbersGroupAlikeInEveryForm(t *testing.T) {
	const rows = 15_000
	var lines []byte
	for id := range int64(rows) {
		n := []int64{id % 5000 * 3, (id%40 - 20) << 50, (id%1000 - 20) << 50}[id/300%3]
		lines = fmt.Appendf(lines, `{"t":%d,"few":%d,"n":%s}`+"\n", 1700000000000+id, id%3, []string{fmt.Sprint(n), "null"}[id%77/76])
	}
	db := querytest.New(t)
	db.Load(querytest.Schema("t"), lines)
	for _, query := range []string{
		"SELECT n, COUNT(*) FROM t GROUP BY 1 ORDER BY 1",
		"SELECT few, COUNT(DISTINCT n), MIN(n), MAX(n), COUNT(n) FROM t WHERE n <> 0 AND n > -1e16 GROUP BY 1 ORDER BY 1",
		"SELECT n / 1024, few, COUNT(*) FROM t WHERE n IN (3, 1125899906842624, 1125899906842625) OR n IS NULL GROUP BY 1, 2 ORDER BY 1, 2",
	} {
		want := run(t, db.In(querytest.Mode{Layout: querytest.Live}), query)
		for _, mode := range querytest.Modes {
			for range 2 {
				if got := run(t, db.In(mode), query); !reflect.DeepEqual(got, want) {
					t.Fatalf("%s differs in mode %s", query, mode.Name)
				}
			}
		}
	}
}
