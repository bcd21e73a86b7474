package aggregate

import (
	"math"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/sketch/hll"
	"github.com/ogham-db/ogham/internal/sketch/kmv"
	"github.com/ogham-db/ogham/internal/sketch/murmur"
	"github.com/ogham-db/ogham/internal/sketch/theta"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	registerSketch(Definition{
		Names: []string{"APPROX_COUNT_DISTINCT", "APPROX_COUNT_DISTINCT_BUILTIN"}, Usage: "(expr)", MinArgs: 1, MaxArgs: 1,
		Doc: "Estimates the number of distinct values, to about 2%, or merges hyperUnique, HLL or theta sketches.",
	}, countingDistinct(func(args []*expr.Expr) (*Call, error) {
		switch args[0].Type.SketchName() {
		case hll.Name:
			return HLLSketch(args[0], hll.DefaultLgK, hll.HLL4, false)
		case theta.Name:
			return ThetaSketch(args[0], kmv.DefaultK)
		}
		return Cardinality(args, false)
	}))
}

// countingDistinct turns the bind function of a sketch into that of its rounded estimate.
func countingDistinct(bind func(args []*expr.Expr) (*Call, error)) func(args []*expr.Expr) (*Call, error) {
	return func(args []*expr.Expr) (*Call, error) {
		call, err := bind(args)
		if err != nil {
			return nil, err
		}
		return readingSketch(call, "estimate", func(s sketchAccumulator, group uint32) int64 {
			return types.Truncate(math.Round(s.(interface{ estimate(group uint32) float64 }).estimate(group)))
		}), nil
	}
}

// sketchHashKey names a way of hashing, so that a dictionary's hashes are kept from query to query.
type sketchHashKey string

// newSketchHasher returns a tabulator of the hashes of numbers and text. Null rows get arbitrary hashes.
func newSketchHasher[H any](key sketchHashKey, ofText func(string) H, ofLongs func([]H, []int64)) *vector.Tabulator[H] {
	return vector.NewTabulator(key, func(a *vector.Arena, values *vector.Vector, dst []H) {
		switch values.Type.Layout() {
		case types.Longs:
			ofLongs(dst, values.Longs)
		case types.Doubles:
			longs := a.Longs(values.Len)
			for i, double := range values.Doubles {
				longs[i] = murmur.DoubleBits(double)
			}
			ofLongs(dst, longs)
		default:
			for i, text := range values.Strings {
				if !values.IsNull(i) {
					dst[i] = ofText(text)
				}
			}
		}
	})
}

// listsAsTexts casts the elements of a list to text, which is how Druid hashes them.
func listsAsTexts(arg *expr.Expr) (*expr.Expr, error) {
	if arg.Type.IsList() {
		return asTexts(arg)
	}
	return arg, nil
}
