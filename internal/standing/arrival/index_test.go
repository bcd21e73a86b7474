package arrival

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/rewrite"
	"github.com/ogham-db/ogham/internal/query/upkeep"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/sql"
)

var schema = types.Schema{
	{Name: "n", Type: types.Long}, {Name: "x", Type: types.Double}, {Name: "s", Type: types.String},
	{Name: "tags", Type: types.MultiString}, {Name: "list", Type: types.ArrayOf(types.String)},
}

type oneTable struct{}

func (oneTable) Table(_, name string) (*plan.Table, error) {
	return &plan.Table{Name: name, Schema: schema, PartCount: 1}, nil
}
func (oneTable) TableNames(string) []string { return nil }

func scanWhere(t *testing.T, condition string) *plan.Scan {
	t.Helper()
	parsed, err := sql.Parse("SELECT * FROM t WHERE " + condition)
	var node plan.Node
	if err == nil {
		node, err = binder.Bind(parsed, binder.Options{Catalog: oneTable{}})
	}
	if err == nil {
		node, err = rewrite.Apply(t.Context(), node)
	}
	if err != nil {
		t.Fatalf("%s: %v", condition, err)
	}
	return upkeep.ScanOf(node)
}

var words = []string{"disk", "Disk full", "STRASSE", "straße", "İstanbul", "a", "time-out", "timeouts now", "数据库错误", ""}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

func randomRows(random *rand.Rand) vector.Batch {
	rows := vector.NewBatchBuilder([]types.Type{types.Long, types.Double, types.String, types.MultiString, schema[4].Type})
	for range 300 {
		word := func() string { return pick(random, words...) }
		row := []any{random.Int64N(10) - 5, float64(random.IntN(10)-5) / 2, word(), []any{word(), word()}, []any{word(), nil}}
		row[random.IntN(len(row))] = nil
		rows.AppendRow(row...)
	}
	return rows.Batch()
}

func randomCondition(random *rand.Rand, depth int) string {
	if depth > 0 && random.IntN(3) > 0 {
		return fmt.Sprintf("%s(%s %s %s)", pick(random, "", "", "", "NOT "), randomCondition(random, depth-1), pick(random, "AND", "OR"), randomCondition(random, depth-1))
	}
	op, number, word := pick(random, "=", "<", "<=", ">", ">=", "<>"), random.IntN(10)-5, pick(random, words[:len(words)-1]...)
	return pick(random,
		fmt.Sprintf("n %s %d", op, number), fmt.Sprintf("x %s %d / 2.0", op, number), fmt.Sprintf("n %s %d.5", op, number),
		fmt.Sprintf("n IN (%d, 3)", number), fmt.Sprintf("s %s '%s'", op, word), fmt.Sprintf("s IN ('%s', '')", word), "s IS NULL",
		fmt.Sprintf("tags = '%s'", word), fmt.Sprintf("ARRAY_CONTAINS(list, '%s')", word), fmt.Sprintf("tags LIKE '%%%s%%'", word),
		fmt.Sprintf("s LIKE '%s%%'", word), fmt.Sprintf("LOWER(s) LIKE '%%%s%%'", word), fmt.Sprintf("REGEXP_LIKE(s, '%s.*')", word),
		fmt.Sprintf("ICONTAINS_STRING(s, '%s')", word), fmt.Sprintf("SEARCH('%s')", word), fmt.Sprintf(`SEARCH(s, '"%s"* -full')`, word))
}

func find(t *testing.T, x *guardIndex, rows vector.Batch) candidates {
	passed, err := x.find(nil, func(field Field) (*vector.Vector, error) {
		planned, err := field.planned()
		return rows.Columns[schema.Index(planned.Path[0])], err
	})
	if err != nil {
		t.Fatal(err)
	}
	return passed
}

func TestNoMatchingRowIsLeftOut(t *testing.T) {
	random, x := rand.New(rand.NewPCG(1, 1)), newGuardIndex()
	scans := map[uint64]*plan.Scan{}
	for round := range uint64(4) {
		for id := round * 200; id < (round+1)*200; id++ {
			scans[id] = scanWhere(t, randomCondition(random, 2))
			interest := InterestOf(scans[id])
			interest.ID = id
			x.add(interest)
			gone := random.Uint64N(3 * (id + 1))
			x.remove(gone)
			delete(scans, gone)
		}
		rows := randomRows(random)
		passed := find(t, x, rows)
		for id, scan := range scans {
			if x.interests[id].guard == nil {
				continue
			}
			matched, err := eval.CompileCondition(scan.Columns(), scan.Filter).Match(nil, rows)
			if err != nil {
				t.Fatal(err)
			}
			for row := range matched.All() {
				if !slices.Contains(passed[id], uint32(row)) {
					t.Fatalf("row %d matches %v, but was left out", row, scan.Filter)
				}
			}
		}
	}
	for id := range scans {
		x.remove(id)
	}
	if x.sizeBytes() != 0 || x.open != 0 || len(x.fields)+len(x.unguarded) != 0 {
		t.Errorf("an empty index holds %+v", x)
	}
}

func TestAGuardThatLetsTooMuchThroughIsLeft(t *testing.T) {
	rows, x := randomRows(rand.New(rand.NewPCG(3, 3))), newGuardIndex()
	x.add(InterestOf(scanWhere(t, "s = 'disk' AND n = 77")))
	for range 400 {
		find(t, x, rows)
	}
	if guard := x.interests[0].guard; guard[0].Low != 77 {
		t.Errorf("the interest is filed under %+v", guard)
	}
}

func TestOnlyLikelyRowsPass(t *testing.T) {
	rows := randomRows(rand.New(rand.NewPCG(2, 2)))
	for _, condition := range []string{
		"n = 3", "x BETWEEN 1 AND 2", "s = 'disk' AND n IN (1, 2)", "s = 'a' OR n >= 4", "tags = 'disk'", "SEARCH('full')", "SEARCH(s, 'strasse')", "s LIKE '%outs%'",
	} {
		scan, x := scanWhere(t, condition), newGuardIndex()
		x.add(InterestOf(scan))
		matched, err := eval.CompileCondition(scan.Columns(), scan.Filter).Match(nil, rows)
		if got, want := find(t, x, rows)[0], matched.Rows(nil); err != nil || len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: %d rows passed, and %d match (%v)", condition, len(got), len(want), err)
		}
	}
}
