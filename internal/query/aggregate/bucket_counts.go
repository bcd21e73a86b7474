package aggregate

import (
	"fmt"
	"math"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

const maxBuckets = 1000

func init() {
	register(&Definition{
		Names: []string{"BUCKET_COUNTS"}, Usage: "BUCKET_COUNTS(expr, low, high, buckets)", MinArgs: 4, MaxArgs: 4,
		Doc:  "An exact histogram: how many numbers lie in each of some equal ranges from low up to high. Those outside count in the first or the last.",
		bind: bindBucketCounts,
	})
}

func bindBucketCounts(env *expr.Env, args []*expr.Expr) (*Call, error) {
	low, hasLow := types.ToDouble(args[1].Value)
	high, hasHigh := types.ToDouble(args[2].Value)
	buckets, _ := args[3].Value.(int64)
	if width := high - low; !hasLow || !hasHigh || !(width > 0) || math.IsInf(width, 0) || !args[3].IsLiteral() || buckets < 1 || buckets > maxBuckets {
		return nil, errs.Invalid("BUCKET_COUNTS takes constants: a low, a greater high, and from 1 to %d buckets", maxBuckets)
	}
	value, err := function.CastExactly(env, args[0], types.Double)
	if err != nil {
		return nil, err
	}
	counts := types.ArrayOf(types.Long)
	return &Call{
		Name: fmt.Sprintf("BUCKET_COUNTS(%v, %v, %d)", low, high, buckets), Args: []*expr.Expr{value}, Type: counts, State: []types.Type{counts},
		New: func() Accumulator { return &bucketCounter{low: low, width: high - low, buckets: int(buckets)} },
	}, nil
}

type bucketCounter struct {
	low, width float64
	buckets    int
	counts     []int64 // those of each group in turn
}

func (c *bucketCounter) Grow(n int)     { c.counts = grown(c.counts, n*c.buckets) }
func (c *bucketCounter) SizeBytes() int { return 8 * cap(c.counts) }

func (c *bucketCounter) of(group uint32) []int64 { return c.counts[int(group)*c.buckets:][:c.buckets] }

func (c *bucketCounter) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	ids, buckets := groups.Each(a), float64(c.buckets)
	for row, x := range args[0].Flatten(a).Doubles {
		if at := (x - c.low) * buckets / c.width; !math.IsNaN(at) {
			c.counts[int(ids[row])*c.buckets+int(min(max(at, 0), buckets-1))]++
		}
	}
	return nil
}

func (c *bucketCounter) Export(a *vector.Arena, groups []uint32) []*vector.Vector {
	offsets, counts := a.Codes(len(groups)+1), a.Flat(types.Long, len(groups)*c.buckets)
	offsets[0] = 0
	for i, group := range groups {
		offsets[i+1] = offsets[i] + uint32(copy(counts.Longs[offsets[i]:], c.of(group))) //nolint:gosec // at most maxBuckets
	}
	return []*vector.Vector{listsOf(a, offsets, counts)}
}

func (c *bucketCounter) Merge(a *vector.Arena, groups []uint32, states []*vector.Vector) error {
	counts := states[0].Elements.Flatten(a).Longs
	for i, group := range groups {
		from, to := states[0].Span(i)
		for bucket, count := range counts[from:min(to, from+c.buckets)] {
			c.of(group)[bucket] += count
		}
	}
	return nil
}

func (c *bucketCounter) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	return c.Export(a, groups)[0], nil
}
