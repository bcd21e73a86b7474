package aggregate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	for suffix, doc := range map[string]string{
		"CONT": "The exact percentile of numbers or times, between the two nearest values.",
		"DISC": "The first value, in order, at which the given fraction of all values is reached.",
	} {
		register(&Definition{
			Names: []string{"QUANTILE_" + suffix, "PERCENTILE_" + suffix}, Doc: doc, MinArgs: 2, MaxArgs: 2,
			Usage: "QUANTILE_" + suffix + "(expr, fraction) or PERCENTILE_" + suffix + "(fraction) WITHIN GROUP (ORDER BY expr)",
			bind: func(_ *expr.Env, args []*expr.Expr) (*Call, error) {
				return Percentile(OrderKey{Value: args[0]}, args[1], suffix == "DISC")
			},
		})
	}
	register(&Definition{
		Names: []string{"MEDIAN"}, Usage: "MEDIAN(expr)", Doc: "The exact middle of numbers or times.", MinArgs: 1, MaxArgs: 1,
		bind: func(_ *expr.Env, args []*expr.Expr) (*Call, error) {
			return Percentile(OrderKey{Value: args[0]}, expr.Double(0.5), false)
		},
	})
}

// Percentile returns PERCENTILE_DISC or PERCENTILE_CONT of a fraction, WITHIN GROUP (ORDER BY key).
func Percentile(key OrderKey, fraction *expr.Expr, discrete bool) (_ *Call, err error) {
	p, isNumber := types.ToDouble(fraction.Value)
	if !isNumber || !(p >= 0 && p <= 1) {
		return nil, errs.Invalid("the fraction of a percentile must be a constant from 0 to 1, not %s", fraction)
	}
	at, value := percentile{fraction: p, discrete: discrete, descending: key.Descending}, key.Value
	name, result := fmt.Sprintf("PERCENTILE%+v", at), value.Type
	if discrete && value.Type.Layout() > types.Doubles {
		return buffered(name, []*expr.Expr{value}, result, at.ofSorted), nil
	}
	if !discrete && !value.Type.IsTime() {
		if value, err = function.Numeric(value); err != nil {
			return nil, err
		}
		result = types.Double
	} else if !discrete {
		result = types.Timestamp
	}
	return &Call{
		Name: name, Args: []*expr.Expr{value}, Type: result, State: []types.Type{types.ArrayOf(types.Long)},
		New: func() Accumulator {
			return &numberPercentile{percentile: at, doubles: value.Type.Layout() == types.Doubles, result: result}
		},
	}, nil
}

type percentile struct {
	fraction             float64
	discrete, descending bool
}

// position returns the rank, from 0 and ascending, of the percentile among n values, and how far it is on to the next.
func (p percentile) position(n int) (rank int, onwards float64) {
	at := p.fraction * float64(n-1)
	if p.discrete {
		const roundingSlack = 1 - 1e-15 // 0.07 × 100 comes to a little over 7
		at = max(math.Ceil(p.fraction*float64(n)*roundingSlack)-1, 0)
	}
	if p.descending {
		at = float64(n-1) - at
	}
	return int(at), at - math.Floor(at)
}

func (p percentile) ofSorted(a *vector.Arena, lists []*vector.Vector) (*vector.Vector, error) {
	values := lists[0].Elements
	rows, picked := sortedRows(a, lists[0], []*vector.Vector{values}, nil), vector.NewBuilder(values.Type)
	for list := range lists[0].Len {
		var value any
		if from, to := lists[0].Span(list); from < to {
			rank, _ := p.position(to - from)
			value = values.Value(int(rows[from+rank]))
		}
		picked.AppendValue(value)
	}
	return picked.Vector(), nil
}

// numberPercentile keeps the sort keys of each group's values.
type numberPercentile struct {
	percentile
	doubles bool
	result  types.Type
	keysOf  [][]int64
	count   int
}

func (p *numberPercentile) Grow(n int)     { p.keysOf = grown(p.keysOf, n) }
func (p *numberPercentile) SizeBytes() int { return 24*cap(p.keysOf) + 14*p.count }

func (p *numberPercentile) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	keys := args[0].SortKeys(a)
	if p.count += len(keys); groups.IDs == nil {
		p.extend(groups.Only, keys)
	}
	for i, group := range groups.IDs {
		own := &p.keysOf[group]
		if len(*own) == cap(*own) { // append would grow a large group by only a quarter
			*own = slices.Grow(*own, len(*own))
		}
		*own = append(*own, keys[i])
	}
	return nil
}

// extend doubles the room when it runs out; append would copy a large group many more times.
func (p *numberPercentile) extend(group uint32, keys []int64) {
	had := len(p.keysOf[group])
	p.keysOf[group] = grown(p.keysOf[group], had+len(keys))
	copy(p.keysOf[group][had:], keys)
}

func (p *numberPercentile) Export(a *vector.Arena, groups []uint32) []*vector.Vector {
	offsets := offsetsOf(a, p.keysOf, groups)
	keys := a.Flat(types.Long, int(offsets[len(groups)]))
	for i, group := range groups {
		copy(keys.Longs[offsets[i]:], p.keysOf[group])
	}
	return []*vector.Vector{listsOf(a, offsets, keys)}
}

func (p *numberPercentile) Merge(a *vector.Arena, groups []uint32, states []*vector.Vector) error {
	keys := states[0].Elements.Flatten(a).Longs
	for i, group := range groups {
		from, to := states[0].Span(i)
		p.extend(group, keys[from:to])
	}
	p.count += len(keys)
	return nil
}

func (p *numberPercentile) number(key int64) float64 {
	if p.doubles {
		return types.FromSortKey(key)
	}
	return float64(key)
}

func (p *numberPercentile) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	p.selectRanks(groups)
	out := a.Flat(p.result, len(groups))
	for i, group := range groups {
		keys := p.keysOf[group]
		if len(keys) == 0 {
			out.SetNull(a, i)
			continue
		}
		rank, onwards := p.position(len(keys))
		low, high := keys[rank], keys[rank]
		if onwards > 0 {
			high = slices.Min(keys[rank+1:])
		}
		switch {
		case out.Longs != nil:
			out.Longs[i] = low + int64(math.Round(onwards*(float64(high)-float64(low))))
		case low == high:
			out.Doubles[i] = p.number(low)
		default:
			out.Doubles[i] = (1-onwards)*p.number(low) + onwards*p.number(high)
		}
	}
	return out, nil
}

// selectRanks puts each group's wanted key in its place, large groups on other cores where those are free.
func (p *numberPercentile) selectRanks(groups []uint32) {
	const leastShared = 1 << 14
	var helpers errgroup.Group
	helpers.SetLimit(runtime.GOMAXPROCS(0) - 1)
	for _, group := range groups {
		keys := p.keysOf[group]
		if len(keys) == 0 {
			continue
		}
		rank, _ := p.position(len(keys))
		if len(keys) < leastShared || !helpers.TryGo(func() error { selectRank(keys, rank); return nil }) {
			selectRank(keys, rank)
		}
	}
	_ = helpers.Wait() // selecting cannot fail
}

// selectRank puts at a rank the key that sorting would, with none greater before it and none less after it.
func selectRank(keys []int64, rank int) {
	const few = 12
	for len(keys) > few {
		pivot := keys[rand.IntN(len(keys))] //nolint:gosec // it only has to be unrelated to the data
		less := moveLessFirst(keys, pivot)
		if rank < less {
			keys = keys[:less]
			continue
		}
		if less == 0 { // set the pivot's equals aside, or there might be no progress
			if less = moveLessFirst(keys, pivot+1); rank < less || pivot == math.MaxInt64 {
				return
			}
		}
		keys, rank = keys[less:], rank-less
	}
	slices.Sort(keys)
}

// moveLessFirst partitions without a branch that could be mispredicted, and returns how many keys are below the pivot.
func moveLessFirst(keys []int64, pivot int64) (less int) {
	for i, key := range keys {
		keys[i], keys[less] = keys[less], key
		less += int(types.FromBool(key < pivot))
	}
	return less
}
