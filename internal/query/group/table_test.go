package group

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Whichever indexes two tables move through, together they count what a map does.
func TestIndexesAgreeWithAMap(t *testing.T) {
	const batches = 60
	for _, c := range []struct {
		index    index
		expected int
		key      func(r *rand.Rand) [3]int64
	}{
		{&directIndex{}, 1 << 20, func(r *rand.Rand) [3]int64 { return [3]int64{r.Int64N(3), r.Int64N(5), r.Int64N(7)} }},
		{&directIndex{}, 1 << 20, func(r *rand.Rand) [3]int64 { return [3]int64{r.Int64N(20_000), r.Int64N(3), 1} }},
		{&hashedIndex{}, 0, func(r *rand.Rand) [3]int64 { return [3]int64{r.Int64N(999), r.Int64N(999), r.Int64N(999)} }},
		{&hashedIndex{}, 0, func(r *rand.Rand) [3]int64 { return [3]int64{r.Int64(), r.Int64(), r.Int64()} }},
		{&anchoredIndex{}, 1 << 20, func(r *rand.Rand) [3]int64 {
			user := r.Int64N(50_000)
			return [3]int64{user % 1000, user, r.Int64N(10) / 9}
		}},
	} {
		r, want := rand.New(rand.NewPCG(1, 2)), map[[3]int64]int64{}
		keys, calls := NewKeys([]types.Type{types.Long, types.Long, types.Long}), []*aggregate.Call{aggregate.Count()}
		tables := []*Table{NewTable(keys, calls), NewTable(keys, calls)}
		for i := range batches {
			rows := vector.NewBatchBuilder([]types.Type{types.Long, types.Long, types.Long})
			for range vector.BatchRows {
				key := c.key(r)
				want[key]++
				rows.AppendRow(key[0], key[1], key[2])
			}
			tables[i%2].ExpectedRows = c.expected
			must(t, tables[i%2].Add(nil, rows.Batch(), []Measure{{}}))
		}
		must(t, tables[0].Absorb(tables[1]))
		if got := fmt.Sprintf("%T", tables[0].index); got != fmt.Sprintf("%T", c.index) {
			t.Errorf("the table has a %s, want a %T", got, c.index)
		}
		if got := countsOf(t, tables[0]); !maps.Equal(got, want) {
			t.Errorf("a %T has %d groups, want %d, or their counts differ", c.index, len(got), len(want))
		}
	}
}

func countsOf(t *testing.T, table *Table) map[[3]int64]int64 {
	results, err := table.Finish()
	must(t, err)
	counts := map[[3]int64]int64{}
	for piece := range results.Pieces() {
		must(t, results.Read(nil, piece, func(a *vector.Arena, batch vector.Batch) error {
			c := batch.Flatten(a).Columns
			for row := range batch.Len {
				key := [3]int64{c[0].Longs[row], c[1].Longs[row], c[2].Longs[row]}
				if counts[key] != 0 {
					return fmt.Errorf("the group %v came twice", key)
				}
				counts[key] = c[3].Longs[row]
			}
			return nil
		}))
	}
	return counts
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
