package aggregate

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	register(&Definition{
		Names: []string{"SUM"}, Usage: "SUM(expr)", MinArgs: 1, MaxArgs: 1,
		Doc:  "Adds numbers up. A total that does not fit in a BIGINT is an error.",
		bind: func(env *expr.Env, args []*expr.Expr) (*Call, error) { return bindSum(env, "SUM", args[0], false) },
	})
	register(&Definition{
		Names: []string{"AVG"}, Usage: "AVG(expr)", MinArgs: 1, MaxArgs: 1,
		Doc:  "The mean of numbers, as a DOUBLE.",
		bind: func(env *expr.Env, args []*expr.Expr) (*Call, error) { return bindSum(env, "AVG", args[0], true) },
	})
}

func bindSum(env *expr.Env, name string, arg *expr.Expr, mean bool) (*Call, error) {
	of := types.Double
	if arg.Type.Layout() == types.Longs {
		of = types.Long
	}
	if arg.Type.Kind() == types.KindArray || arg.Type.Kind() == types.KindSketch {
		return nil, errs.Invalid("%s takes numbers, not %s", name, arg.Type.Native())
	}
	arg, err := function.Cast(env, arg, of)
	if err != nil {
		return nil, err
	}
	call := &Call{Name: name, Args: []*expr.Expr{arg}, Type: of, State: []types.Type{of, types.Long}, Scalar: true}
	if mean {
		call.Type = types.Double
	}
	if of == types.Long {
		call.State = append(call.State, types.Long)
		call.New = func() Accumulator { return &longSum{mean: mean} }
	} else {
		call.New = func() Accumulator { return &doubleSum{mean: mean} }
	}
	return call, nil
}

type total[T int64 | float64] struct {
	sum   T
	count int64
}

// totals is what sums of longs and of doubles have in common.
type totals[T int64 | float64] struct {
	of     []total[T]
	staged staging
}

func (t *totals[T]) Grow(n int)     { t.of = grown(t.of, n) }
func (t *totals[T]) SizeBytes() int { return 16*cap(t.of) + 8*cap(t.staged.cells) }

// gather writes the groups' sums, and returns their counts and the groups that have none.
func (t *totals[T]) gather(a *vector.Arena, sums []T, groups []uint32) (counts *vector.Vector, empty vector.Mask) {
	counts, empty = a.Flat(types.Long, len(groups)), a.Mask(len(groups))
	for i, group := range groups {
		sums[i], counts.Longs[i] = t.of[group].sum, t.of[group].count
	}
	if kernel.MatchLongs(empty, counts.Longs, 0, 0); !empty.Any() {
		empty = nil
	}
	return counts, empty
}

// takeCodes implements CodeTaker for a sum whose add takes totals in units of the domain's spacing.
func (t *totals[T]) takeCodes(a *vector.Arena, groups Groups, v *vector.Vector, add addScaled) bool {
	domain, count := linearOf(v), int64(v.Len)
	if domain == nil {
		return false
	}
	if groups.IDs != nil {
		if !t.staged.admit(v, len(t.of), true, func() { t.settle(add) }) {
			return false
		}
		stageSums(t.staged.cells, groups.IDs, v.Codes)
		return true
	}
	count -= int64(v.NullMask(a).Count())
	add(groups.Only, int64(kernel.Sum32(v.Codes))+domain.Base*count, count, domain)
	return true
}

type addScaled func(group uint32, sum, count int64, domain *vector.Linear)

func (t *totals[T]) settle(add addScaled) {
	domain, _ := t.staged.domain.(*vector.Linear)
	t.staged.drain(func(group uint32, cell uint64) {
		count := int64(cell >> stagedSumBits)
		add(group, int64(cell&(1<<stagedSumBits-1))+domain.Base*count, count, domain)
	})
}

type doubleSum struct {
	totals[float64]
	mean bool
}

func (s *doubleSum) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	if groups.IDs != nil {
		addDoubles(s.of, groups.IDs, args[0].Flatten(a).Doubles)
		return nil
	}
	t := &s.of[groups.Only]
	t.sum += kernel.SumDoubles(args[0].Flatten(a).Doubles)
	t.count += int64(groups.Len)
	return nil
}

func (s *doubleSum) TakeCodes(a *vector.Arena, groups Groups, v *vector.Vector) bool {
	return s.takeCodes(a, groups, v, s.addScaled)
}

func (s *doubleSum) Settle() { s.settle(s.addScaled) }

func (s *doubleSum) addScaled(group uint32, sum, count int64, domain *vector.Linear) {
	s.of[group].sum += float64(sum) / domain.Divisor
	s.of[group].count += count
}

func addDoubles(totals []total[float64], groups []uint32, values []float64) {
	kernel.PrefetchAt(totals, groups)
	values = values[:len(groups)]
	for i, group := range groups {
		t := &totals[group]
		t.sum += values[i]
		t.count++
	}
}

func (s *doubleSum) Export(a *vector.Arena, groups []uint32) []*vector.Vector {
	sums := a.Flat(types.Double, len(groups))
	counts, _ := s.gather(a, sums.Doubles, groups)
	return []*vector.Vector{sums, counts}
}

func (s *doubleSum) Merge(_ *vector.Arena, groups []uint32, states []*vector.Vector) error {
	for i, group := range groups {
		s.of[group].sum += states[0].Doubles[i]
		s.of[group].count += states[1].Longs[i]
	}
	return nil
}

func (s *doubleSum) Run(from, to uint32) {
	for group := from + 1; group < to; group++ {
		s.of[group].sum += s.of[group-1].sum
		s.of[group].count += s.of[group-1].count
	}
}

func (s *doubleSum) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	sums := a.Flat(types.Double, len(groups))
	counts, empty := s.gather(a, sums.Doubles, groups)
	if sums.Nulls = empty; s.mean {
		for i, count := range counts.Longs {
			sums.Doubles[i] /= float64(count)
		}
	}
	return sums, nil
}

// longSum counts the times that a sum wraps around, so that only a final total can overflow,
// in whatever order the rows came.
type longSum struct {
	totals[int64]
	wraps map[uint32]int64 // upwards less downwards
	mean  bool
}

func (s *longSum) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	values := args[0].Flatten(a).Longs
	if groups.IDs == nil {
		done, sum := sumLongs(values)
		s.add(groups.Only, sum, int64(done))
		for _, value := range values[done:] {
			s.add(groups.Only, value, 1)
		}
		return nil
	}
	for i := addLongs(s.of, groups.IDs, values); i < len(values); i++ {
		s.add(groups.IDs[i], values[i], 1)
	}
	return nil
}

func (s *longSum) TakeCodes(a *vector.Arena, groups Groups, v *vector.Vector) bool {
	return s.takeCodes(a, groups, v, s.addScaled)
}

func (s *longSum) Settle() { s.settle(s.addScaled) }

func (s *longSum) addScaled(group uint32, sum, count int64, _ *vector.Linear) {
	s.add(group, sum, count)
}

func wrapped(before, added, after int64) bool { return (before^after)&(added^after) < 0 }

// sumLongs adds values up until one would wrap the sum around, and returns how many it took.
func sumLongs(values []int64) (done int, sum int64) {
	for i, value := range values {
		if wrapped(sum, value, sum+value) {
			return i, sum
		}
		sum += value
	}
	return len(values), sum
}

// addLongs is sumLongs for rows of many groups.
func addLongs(totals []total[int64], groups []uint32, values []int64) (done int) {
	kernel.PrefetchAt(totals, groups)
	values = values[:len(groups)]
	for i, group := range groups {
		t := &totals[group]
		sum := t.sum + values[i]
		if wrapped(t.sum, values[i], sum) {
			return i
		}
		t.sum = sum
		t.count++
	}
	return len(groups)
}

func (s *longSum) add(group uint32, sum, count int64) {
	t := &s.of[group]
	if wrapped(t.sum, sum, t.sum+sum) {
		s.addWraps(group, sum>>63|1)
	}
	t.sum += sum
	t.count += count
}

func (s *longSum) addWraps(group uint32, wraps int64) {
	if s.wraps == nil {
		s.wraps = map[uint32]int64{}
	}
	s.wraps[group] += wraps
}

func (s *longSum) Export(a *vector.Arena, groups []uint32) []*vector.Vector {
	sums, wraps := a.Flat(types.Long, len(groups)), a.Flat(types.Long, len(groups))
	counts, _ := s.gather(a, sums.Longs, groups)
	if clear(wraps.Longs); s.wraps != nil {
		for i, group := range groups {
			wraps.Longs[i] = s.wraps[group]
		}
	}
	return []*vector.Vector{sums, counts, wraps}
}

func (s *longSum) Merge(_ *vector.Arena, groups []uint32, states []*vector.Vector) error {
	for i, group := range groups {
		s.add(group, states[0].Longs[i], states[1].Longs[i])
		if wraps := states[2].Longs[i]; wraps != 0 {
			s.addWraps(group, wraps)
		}
	}
	return nil
}

func (s *longSum) Run(from, to uint32) {
	for group := from + 1; group < to; group++ {
		if s.add(group, s.of[group-1].sum, s.of[group-1].count); s.wraps != nil && s.wraps[group-1] != 0 {
			s.addWraps(group, s.wraps[group-1])
		}
	}
}

func (s *longSum) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	sums := a.Flat(types.Long, len(groups))
	counts, empty := s.gather(a, sums.Longs, groups)
	sums.Nulls = empty
	if s.mean {
		means := a.Flat(types.Double, len(groups))
		means.Nulls = empty
		for i, group := range groups {
			means.Doubles[i] = (float64(sums.Longs[i]) + float64(s.wraps[group])*(1<<64)) / float64(counts.Longs[i])
		}
		return means, nil
	}
	for i := 0; s.wraps != nil && i < len(groups); i++ {
		if s.wraps[groups[i]] != 0 {
			return nil, errs.Invalid("SUM overflows a BIGINT; cast its argument to DOUBLE")
		}
	}
	return sums, nil
}
