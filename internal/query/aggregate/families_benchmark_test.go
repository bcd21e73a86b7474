package aggregate

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func BenchmarkFamilies(b *testing.B) {
	const batches = 256
	random := rand.New(rand.NewPCG(1, 0))
	for name, of := range map[string]types.Type{"VAR_POP": types.Double, "MEDIAN": types.Double, "BIT_XOR": types.Long, "LATEST": types.Long, "ARRAY_AGG": types.Long} {
		args := []*expr.Expr{expr.NewColumn("value", of)}
		if Find(name).Timed {
			args = append(args, expr.NewColumn("time", types.Timestamp))
		}
		call, err := Find(name).Bind(nil, args...)
		if err != nil {
			b.Fatal(err)
		}
		for _, groupCount := range []int{1, 100} {
			values, groups := vector.NewBuilder(of), Groups{Len: vector.BatchRows}
			for range groups.Len {
				if values.AppendValue(random.Int64N(1 << 40)); groupCount > 1 {
					groups.IDs = append(groups.IDs, uint32(random.IntN(groupCount)))
				}
			}
			b.Run(fmt.Sprint(name, "/", groupCount), func(b *testing.B) {
				a := vector.NewArena()
				defer a.Release()
				for b.Loop() {
					accumulator := call.New()
					accumulator.Grow(groupCount)
					for batch := range batches {
						a.Reset()
						times := a.Flat(types.Timestamp, groups.Len)
						for i := 0; len(args) > 1 && i < groups.Len; i++ {
							times.Longs[i] = int64(batch*groups.Len + i)
						}
						if err := accumulator.Update(a, groups, []*vector.Vector{values.Vector(), times}[:len(args)]); err != nil {
							b.Fatal(err)
						}
					}
					if _, err := accumulator.Finish(a, a.Sequence(0, groupCount)); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*batches*groups.Len), "ns/row")
			})
		}
	}
}
