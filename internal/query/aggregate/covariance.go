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
			return max(-1, min(m.xy/scale, 1)), m.count > 0 && m.xx != 0 && m.yy != 0
		})
}

// comoments sums the distances of some pairs from the first of them, and the products of those, as spread does for one number.
type comoments struct{ count, originX, originY, x, y, xx, yy, xy float64 }

func (m *comoments) parts() [8]*float64 {
	return [...]*float64{&m.count, &m.originX, &m.originY, &m.x, &m.y, &m.xx, &m.yy, &m.xy}
}

func (m *comoments) merge(other comoments) {
	if m.count == 0 {
		*m = other
	} else if n := other.count; n > 0 {
		dx, dy := other.originX-m.originX, other.originY-m.originY
		m.count, m.x, m.y = m.count+n, m.x+other.x+n*dx, m.y+other.y+n*dy
		m.xx += other.xx + dx*(2*other.x+n*dx)
		m.yy += other.yy + dy*(2*other.y+n*dy)
		m.xy += other.xy + dx*other.y + dy*other.x + n*dx*dy
	}
}

// centred returns the products of the distances from the means.
func (m comoments) centred() comoments {
	meanX, meanY := m.x/m.count, m.y/m.count
	return comoments{count: m.count, xx: max(m.xx-m.x*meanX, 0), yy: max(m.yy-m.y*meanY, 0), xy: m.xy - m.x*meanY}
}

type covariances struct {
	of      []comoments
	measure func(comoments) (float64, bool)
}

func (c *covariances) Grow(n int)     { c.of = grown(c.of, n) }
func (c *covariances) SizeBytes() int { return 64 * cap(c.of) }

func (c *covariances) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	y, x := args[0].Flatten(a), args[1].Flatten(a)
	for row, group := range groups.Each(a) {
		if x.IsNull(row) {
			continue
		}
		m := &c.of[group]
		if m.count == 0 {
			m.originX, m.originY = x.Doubles[row], y.Doubles[row]
		}
		dx, dy := x.Doubles[row]-m.originX, y.Doubles[row]-m.originY
		m.count, m.x, m.y, m.xx, m.yy, m.xy = m.count+1, m.x+dx, m.y+dy, m.xx+dx*dx, m.yy+dy*dy, m.xy+dx*dy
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
		if out.Doubles[i], ok = c.measure(c.of[group].centred()); !ok {
			out.SetNull(a, i)
		}
	}
	return out, nil
}
