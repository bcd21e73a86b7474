package aggregate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// scattered aggregates rows as group 1 of 3. It deals them in random order to three accumulators, in both forms of
// Groups, and merges those through the binary form. It returns the results of that group and of an empty one.
func scattered(t *testing.T, call *Call, columns []*expr.Column, rows vector.Batch, random *rand.Rand) (result, empty any) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	args, err := eval.Compile(columns, call.Args...).Run(nil, rows)
	must(err)
	dealt := make([][]uint32, 3)
	for _, row := range random.Perm(rows.Len) {
		if part := random.IntN(len(dealt)); call.KeepsNulls || args.Columns[0].Value(row) != nil {
			dealt[part] = append(dealt[part], uint32(row))
		}
	}
	merged := call.New()
	merged.Grow(3)
	for _, part := range dealt {
		partial := call.New()
		partial.Grow(3)
		for chunk := range slices.Chunk(part, 1+random.IntN(rows.Len)) {
			groups := Groups{Len: len(chunk), Only: 1}
			if random.IntN(2) == 0 {
				groups.IDs = groups.Each(nil)
			}
			must(partial.Update(nil, groups, args.Take(nil, chunk).Columns))
		}
		data, err := vector.Batch{Len: 2, Columns: partial.Export(nil, []uint32{2, 1})}.AppendBinary(nil, nil)
		must(err)
		states, err := vector.DecodeBatch(nil, data, call.State)
		must(err)
		must(merged.Merge(nil, []uint32{0, 1}, states.Columns))
	}
	results, err := merged.Finish(nil, []uint32{0, 1})
	must(err)
	return results.Value(1), results.Value(0)
}

func TestResultsDoNotDependOnLayout(t *testing.T) {
	var columns []*expr.Column
	rows := vector.Batch{Len: 6}
	column := func(of types.Type, values ...any) *expr.Column {
		columns, rows.Columns = append(columns, expr.NewColumn("c", of)), append(rows.Columns, vector.Of(of, values...))
		return columns[len(columns)-1]
	}
	var (
		time  = column(types.Timestamp, int64(1), int64(1), int64(5), int64(9), int64(9), nil)
		id    = column(types.Long, int64(1), int64(2), int64(3), int64(4), int64(5), int64(6))
		n     = column(types.Long, int64(7), int64(3), nil, int64(15), nil, int64(11))
		far   = column(types.Double, 1e9+1, 1e9+3, nil, 1e9+1, 1e9+3, nil)
		s     = column(types.String, "b", "a", nil, "c", "d", "e")
		lone  = column(types.JSON, nil, nil, map[string]any{"k": true}, nil, nil, nil)
		lists = column(types.ArrayOf(types.Long), []any{int64(1)}, nil, []any{}, []any{int64(2), nil}, nil, nil)
		tags  = column(types.MultiString, []any{"x", "y"}, nil, []any{"z"}, nil, nil, nil)
	)
	bind := func(name string, args ...*expr.Expr) *Call {
		call, err := Find(name).Bind(nil, args...)
		if err != nil {
			t.Fatal(name, err)
		}
		return call
	}
	byID := func(call *Call) *Call { return Ordered(call, []OrderKey{{Value: id}}) }
	descending, _ := Percentile(OrderKey{Value: n, Descending: true}, expr.Double(0.25), true)
	total, input, other := expr.NewColumn("total", types.Long), expr.NewColumn("input", types.Long), expr.NewColumn("other", types.Long)
	greater := func(a, b *expr.Expr) *expr.Expr { return expr.Case(expr.Compare(expr.OpGreater, b, a), b, a) }
	fold := Fold{Total: total, Inputs: []*expr.Column{input}, Other: other, Step: greater(total, input), Combine: greater(total, other), Initial: int64(0)}
	for _, test := range []struct {
		call *Call
		want string
	}{
		{bind("EARLIEST", s, time), `"a"`},
		{bind("LATEST", s, time), `"d"`},
		{bind("LATEST", n, time), `15`},
		{bind("LATEST_BY", far, id), `null`},
		{bind("EARLIEST_BY", tags, id), `["x","y"]`},
		{Paired(bind("EARLIEST", n, time)), `{"lhs":1,"rhs":3}`},
		{bind("ANY_VALUE", lone), `{"k":true}`},
		{bind("BIT_AND", n), `3`},
		{bind("BIT_OR", n), `15`},
		{bind("BIT_XOR", id), `7`},
		{bind("BOOL_AND", expr.Compare(expr.OpGreater, n, expr.Long(2))), `1`},
		{bind("BOOL_AND", expr.Compare(expr.OpGreater, n, expr.Long(3))), `0`},
		{bind("BOOL_OR", expr.Compare(expr.OpGreater, n, expr.Long(11))), `1`},
		{bind("VAR_POP", far), `1.0`},
		{bind("STDDEV_POP", far), `1.0`},
		{bind("VARIANCE", id), `3.5`},
		{bind("MEDIAN", n), `9.0`},
		{bind("MEDIAN", time), `5`},
		{bind("QUANTILE_CONT", id, expr.Double(0.25)), `2.25`},
		{bind("QUANTILE_DISC", n, expr.Double(0.5)), `7`},
		{bind("QUANTILE_DISC", s, expr.Long(1)), `"e"`},
		{descending, `15`},
		{byID(bind("ARRAY_AGG", n)), `[7,3,null,15,null,11]`},
		{byID(bind("ARRAY_CONCAT_AGG", lists)), `[1,2,null]`},
		{byID(bind("STRING_AGG", tags, expr.Text("+"))), `"x+y+z"`},
		{Ordered(bind("STRING_AGG", s, expr.Text(", "), expr.Long(1)), []OrderKey{{Value: time, Descending: true}}), `"e, c, d, a, b"`},
		{Ordered(bind("ARRAY_AGG", id), []OrderKey{{Value: n, NullsLast: true}}), `[2,1,6,4,3,5]`},
		{fold.Call([]*expr.Expr{n}), `15`},
	} {
		for seed := range uint64(20) {
			result, empty := scattered(t, test.call, columns, rows, rand.New(rand.NewPCG(seed, 0)))
			if got := string(types.AppendJSON(nil, result)); got != test.want || empty != nil {
				t.Fatalf("%s, seed %d: got %s and %v for no rows, want %s and null", test.call.Name, seed, got, empty, test.want)
			}
		}
	}
}

func TestSelectRankAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		keys, spread := make([]int64, 1+random.IntN(200)), 1+random.Int64N(300)
		for i := range keys {
			keys[i] = math.MaxInt64 - random.Int64N(spread)
		}
		sorted, rank := slices.Sorted(slices.Values(keys)), random.IntN(len(keys))
		if selectRank(keys, rank); keys[rank] != sorted[rank] || slices.Min(keys[rank:]) != sorted[rank] {
			t.Fatalf("rank %d of %v", rank, keys)
		}
	}
}
