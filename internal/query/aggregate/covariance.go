package aggregate

import (
	"math"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	define := func(name, doc string, measure func(comoments) (float64, bool)) {
		register(&Definition{
			Names: []string{name}, Usage: name + "(y, x)", Doc: doc, MinArgs: 2, MaxArgs: 2,
			bind: func(env *expr.Env, args []*expr.Expr) (*Call, error) {
				call := &Call{Name: name, Type: types.Double, Scalar: true, New: func() Accumulator { return &covariances{measure: measure} }}
				for _, arg := range args {
					number, err := function.Numeric(arg)
					if err == nil {
						number, err = function.Cast(env, number, types.Double)
					}
					if err != nil {
						return nil, err
					}
					call.Args = append(call.Args, number)
				}
				for range new(comoments).parts() {
					call.State = append(call.State, types.Double)
				}
				return call, nil
			},
		})
	}
	define("COVAR_POP", "The covariance of a population of pairs in which neither is null.",
		func(m comoments) (float64, bool) { return m.xy / m.count, m.count > 0 })
	define("COVAR_SAMP", "The covariance of a sample of such pairs, which is null for one.",
		func(m comoments) (float64, bool) { return m.xy / (m.count - 1), m.count > 1 })
	define("CORR", "Pearson's correlation, which is null if either side is constant.",
		func(m comoments) (float64, bool) {
			scale := math.Sqrt(m.xx * m.yy)
			if scale == 0 || math.IsInf(scale, 0) { // the product is out of range
				scale = math.Sqrt(m.xx) * math.Sqrt(m.yy)
			}
			return max(-1, min(m.xy/scale, 1)), m.xx != 0 && m.yy != 0
		})
}

// comoments has the means of some pairs, and the sums of products of their distances from those.
type comoments struct{ count, x, y, xx, yy, xy float64 }

func (m *comoments) parts() [6]*float64 {
	return [...]*float64{&m.count, &m.x, &m.y, &m.xx, &m.yy, &m.xy}
}

func (m *comoments) merge(other comoments) {
	if m.count == 0 {
		*m = other
	} else if other.count > 0 {
		dx, dy, share := other.x-m.x, other.y-m.y, other.count/(m.count+other.count)
		weight := m.count * share
		*m = comoments{
			m.count + other.count, m.x + dx*share, m.y + dy*share,
			m.xx + other.xx + dx*dx*weight, m.yy + other.yy + dy*dy*weight, m.xy + other.xy + dx*dy*weight,
		}
	}
}

type covariances struct {
	of      []comoments
	measure func(comoments) (float64, bool)
}

func (c *covariances) Grow(n int)     { c.of = grown(c.of, n) }
func (c *covariances) SizeBytes() int { return 48 * cap(c.of) }

func (c *covariances) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	y, x := args[0].Flatten(a), args[1].Flatten(a)
	for row, group := range groups.Each(a) {
		if !x.IsNull(row) {
			c.of[group].merge(comoments{count: 1, x: x.Doubles[row], y: y.Doubles[row]})
		}
	}
	return nil
}

func (c *covariances) Export(a *vector.Arena, groups []uint32) (states []*vector.Vector) {
	for range new(comoments).parts() {
		states = append(states, a.Flat(types.Double, len(groups)))
	}
	for i, group := range groups {
		for column, part := range c.of[group].parts() {
			states[column].Doubles[i] = *part
		}
	}
	return states
}

func (c *covariances) Merge(_ *vector.Arena, groups []uint32, states []*vector.Vector) error {
	for i, group := range groups {
		var other comoments
		for column, part := range other.parts() {
			*part = states[column].Doubles[i]
		}
		c.of[group].merge(other)
	}
	return nil
}

func (c *covariances) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	out := a.Flat(types.Double, len(groups))
	for i, group := range groups {
		var ok bool
		if out.Doubles[i], ok = c.measure(c.of[group]); !ok {
			out.SetNull(a, i)
		}
	}
	return out, nil
}
