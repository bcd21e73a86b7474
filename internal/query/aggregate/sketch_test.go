package aggregate

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func bindSketch(tb testing.TB, name string, of types.Type, options ...*expr.Expr) *Call {
	call, err := Find(name).Bind(nil, append([]*expr.Expr{expr.NewColumn("x", of)}, options...)...)
	if err != nil {
		tb.Fatal(err)
	}
	return call
}

func randomSketchCodes(random *rand.Rand, n, below int) []uint32 {
	codes := make([]uint32, n)
	for i := range codes {
		codes[i] = random.Uint32N(uint32(below))
	}
	return codes
}

// Coded rows, with shifting domains and a growing number of groups, are split between two accumulators and merged.
// They must agree with the same rows fed flat to one.
func TestSketchesAgreeAcrossFormsAndMerges(t *testing.T) {
	for tolerance, calls := range map[float64][]*Call{
		0: {
			bindSketch(t, "APPROX_COUNT_DISTINCT", types.Long),
			bindSketch(t, "APPROX_COUNT_DISTINCT_DS_HLL", types.Long, expr.Long(8), expr.Text("HLL_8")),
			bindSketch(t, "APPROX_COUNT_DISTINCT_DS_THETA", types.Long, expr.Long(64)),
			bindSketch(t, "APPROX_QUANTILE_DS", types.Long, expr.Double(0.9), expr.Long(32768)),
		},
		20: {bindSketch(t, "APPROX_QUANTILE_DS", types.Long, expr.Double(0.3))},
	} {
		for _, call := range calls {
			random, groups := rand.New(rand.NewPCG(1, 2)), []uint32{0, 1, 2, 3}
			flat, parts := call.New(), []Accumulator{call.New(), call.New()}
			check := func(err error) {
				if err != nil {
					t.Fatal(call.Name, err)
				}
			}
			for batch := range 60 {
				domain := &vector.Linear{Of: types.Long, Base: int64(batch/10*37%100 - 50), Codes: 500 + batch/20*200}
				coded := (*vector.Arena)(nil).Coded(domain, randomSketchCodes(random, vector.BatchRows, domain.Codes))
				count := 1 + batch/15
				rows := Groups{Len: coded.Len, Only: uint32(count - 1)}
				if batch%3 > 0 {
					rows.IDs = randomSketchCodes(random, coded.Len, count)
				}
				for accumulator, values := range map[Accumulator]*vector.Vector{flat: coded.Flatten(nil), parts[batch%2]: coded} {
					accumulator.Grow(count)
					check(accumulator.Update(nil, rows, []*vector.Vector{values}))
					_, err := accumulator.Finish(nil, groups[:1]) // as a window does, between rows
					check(err)
				}
			}
			check(parts[0].Merge(nil, groups, parts[1].Export(nil, groups)))
			got, err := parts[0].Finish(nil, groups)
			check(err)
			want, err := flat.Finish(nil, groups)
			check(err)
			for group := range groups {
				x, _ := types.ToDouble(got.Value(group))
				y, _ := types.ToDouble(want.Value(group))
				if !(math.Abs(x-y) <= tolerance) || y < 100 || flat.SizeBytes() < 1024 {
					t.Errorf("%s, group %d: got %v, want %v, in %d bytes", call.Name, group, x, y, flat.SizeBytes())
				}
			}
		}
	}
}

type shelvedTexts struct {
	vector.Listed
	shelf *memory.Shelf
}

func (d *shelvedTexts) Shelf() *memory.Shelf { return d.shelf }
func (d *shelvedTexts) Distinct() bool       { return true }

func BenchmarkSketches(b *testing.B) {
	const rows = 10_000_000 / vector.BatchRows * vector.BatchRows
	texts := vector.NewBuilder(types.String)
	for i := range 1_000_000 {
		texts.AppendValue("user-" + strconv.Itoa(i))
	}
	users := &shelvedTexts{vector.Listed{Values: texts.Vector()}, new(memory.Shelf)}
	small, decimals := &vector.Linear{Of: types.Long, Codes: 1000}, &vector.Linear{Of: types.Double, Divisor: 100, Codes: 1_000_000}
	p90 := []*expr.Expr{expr.Double(0.9)}
	for _, bench := range []struct {
		name    string
		options []*expr.Expr
		domain  vector.Domain
		groups  int
	}{
		{"APPROX_COUNT_DISTINCT_DS_HLL", nil, users, 1},
		{"APPROX_COUNT_DISTINCT_DS_HLL", nil, users, 30},
		{"APPROX_COUNT_DISTINCT_DS_HLL", nil, decimals, 1},
		{"APPROX_COUNT_DISTINCT_DS_THETA", nil, users, 1},
		{"APPROX_QUANTILE_DS", p90, small, 12},
		{"APPROX_QUANTILE_DS", p90, decimals, 1},
		{"APPROX_QUANTILE_DS", p90, decimals, 12},
	} {
		b.Run(bench.name+"/"+bench.domain.Type().String()+"/"+strconv.Itoa(bench.groups), func(b *testing.B) {
			random, a := rand.New(rand.NewPCG(1, 2)), vector.NewArena()
			codes := randomSketchCodes(random, rows, bench.domain.Size()-1)
			for i := range codes {
				codes[i]++
			}
			groups := Groups{Len: vector.BatchRows}
			if bench.groups > 1 {
				groups.IDs = randomSketchCodes(random, groups.Len, bench.groups)
			}
			for b.Loop() {
				accumulator := bindSketch(b, bench.name, bench.domain.Type(), bench.options...).New()
				accumulator.Grow(bench.groups)
				for from := 0; from < rows; from += groups.Len {
					a.Reset()
					values := a.Coded(bench.domain, codes[from:from+groups.Len])
					values.Low, values.Expected = 1, rows
					if err := accumulator.Update(a, groups, []*vector.Vector{values}); err != nil {
						b.Fatal(err)
					}
				}
				if _, err := accumulator.Finish(a, a.Sequence(0, bench.groups)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
