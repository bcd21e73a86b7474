package aggregate

import (
	"math"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/sketch/variance"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

var momentsType = types.SketchOf(variance.Name)

func init() {
	for _, kind := range []struct {
		names            []string
		doc              string
		population, root bool
	}{
		{[]string{"VAR_POP"}, "The variance of a population.", true, false},
		{[]string{"VAR_SAMP", "VARIANCE"}, "The variance of a sample, which is 0 for one value.", false, false},
		{[]string{"STDDEV_POP"}, "The standard deviation of a population.", true, true},
		{[]string{"STDDEV_SAMP", "STDDEV"}, "The standard deviation of a sample, which is 0 for one value.", false, true},
	} {
		register(&Definition{
			Names: kind.names, Usage: kind.names[0] + "(expr)", Doc: kind.doc, MinArgs: 1, MaxArgs: 1,
			bind: func(_ *expr.Env, args []*expr.Expr) (*Call, error) {
				return bindSpread(kind.names[0], args[0], func(m variance.Moments) float64 {
					if kind.root {
						return math.Sqrt(m.Variance(kind.population))
					}
					return m.Variance(kind.population)
				})
			},
		})
	}
}

// Moments returns the call that summarises numbers, or earlier summaries, as a *variance.Moments.
func Moments(arg *expr.Expr) (*Call, error) { return bindSpread("MOMENTS", arg, nil) }

func bindSpread(name string, arg *expr.Expr, measure func(variance.Moments) float64) (_ *Call, err error) {
	if arg.Type.Kind() == types.KindArray {
		return nil, errs.Invalid("%s takes numbers, not %s", name, arg.Type.Native())
	}
	if arg.Type != momentsType {
		if arg, err = function.Cast(nil, arg, types.Double); err != nil {
			return nil, err
		}
	}
	call := &Call{
		Name: name, Args: []*expr.Expr{arg}, Type: types.Double, Scalar: true,
		State: []types.Type{types.Long, types.Double, types.Double, types.Double},
		New:   func() Accumulator { return &spreads{measure: measure} },
	}
	if measure == nil {
		call.Type = momentsType
	}
	return call, nil
}

// spread sums the distances of numbers from the first of them, and the squares of those. That needs no division
// for each row, and unlike plain sums of squares it stays accurate for numbers that are far from zero.
type spread struct {
	count                int64
	origin, sum, squares float64
}

func (s *spread) merge(other spread) {
	if s.count == 0 {
		*s = other
	} else if other.count > 0 {
		apart, n := other.origin-s.origin, float64(other.count)
		s.count += other.count
		s.sum += other.sum + n*apart
		s.squares += other.squares + apart*(2*other.sum+n*apart)
	}
}

func (s *spread) moments() variance.Moments {
	n := float64(s.count)
	return variance.Moments{Count: s.count, Sum: s.origin*n + s.sum, Spread: max(s.squares-s.sum*s.sum/n, 0)}
}

type spreads struct {
	of      []spread
	measure func(variance.Moments) float64 // nil gives the moments themselves
}

func (s *spreads) Grow(n int)     { s.of = grown(s.of, n) }
func (s *spreads) SizeBytes() int { return 32 * cap(s.of) }

func (s *spreads) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	switch v := args[0].Flatten(a); {
	case v.Objects != nil:
		for i, group := range groups.Each(a) {
			m := v.Objects[i].(*variance.Moments)
			s.of[group].merge(spread{count: m.Count, origin: m.Sum / float64(m.Count), squares: m.Spread})
		}
	case groups.IDs != nil:
		addSpreads(s.of, groups.IDs, v.Doubles)
	case v.Len > 0:
		s.of[groups.Only].merge(spreadOf(v.Doubles))
	}
	return nil
}

func spreadOf(values []float64) spread {
	var sum, squares float64
	origin := values[0]
	for _, value := range values {
		distance := value - origin
		sum, squares = sum+distance, squares+distance*distance
	}
	return spread{int64(len(values)), origin, sum, squares}
}

func addSpreads(spreads []spread, groups []uint32, values []float64) {
	values = values[:len(groups)]
	for i, group := range groups {
		s := &spreads[group]
		if s.count == 0 {
			s.origin = values[i]
		}
		distance := values[i] - s.origin
		s.count, s.sum, s.squares = s.count+1, s.sum+distance, s.squares+distance*distance
	}
}

func (s *spreads) Export(a *vector.Arena, groups []uint32) []*vector.Vector {
	n := len(groups)
	counts, origins, sums, squares := a.Flat(types.Long, n), a.Flat(types.Double, n), a.Flat(types.Double, n), a.Flat(types.Double, n)
	for i, group := range groups {
		of := s.of[group]
		counts.Longs[i], origins.Doubles[i], sums.Doubles[i], squares.Doubles[i] = of.count, of.origin, of.sum, of.squares
	}
	return []*vector.Vector{counts, origins, sums, squares}
}

func (s *spreads) Merge(_ *vector.Arena, groups []uint32, states []*vector.Vector) error {
	for i, group := range groups {
		s.of[group].merge(spread{states[0].Longs[i], states[1].Doubles[i], states[2].Doubles[i], states[3].Doubles[i]})
	}
	return nil
}

func (s *spreads) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	result := types.Double
	if s.measure == nil {
		result = momentsType
	}
	out := a.Flat(result, len(groups))
	for i, group := range groups {
		switch of := &s.of[group]; {
		case of.count == 0:
			out.SetNull(a, i)
		case s.measure == nil:
			out.Objects[i] = new(of.moments())
		default:
			out.Doubles[i] = s.measure(of.moments())
		}
	}
	return out, nil
}
