package aggregate

import (
	"cmp"
	"math"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/sketch/pair"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Druid's size arguments are accepted and change nothing: strings stay whole.
func init() {
	for name, doc := range map[string]string{
		"EARLIEST": "The value, which may be null, in the row with the earliest time; of several, the least.",
		"LATEST":   "The value, which may be null, in the row with the latest time; of several, the greatest.",
	} {
		register(&Definition{
			Names: []string{name}, Usage: name + "(expr[, size])", Doc: doc, MinArgs: 1, MaxArgs: 2, Timed: true,
			bind: func(env *expr.Env, args []*expr.Expr) (*Call, error) {
				value, time := Unpaired(args[0], args[len(args)-1])
				return bindTimed(env, name, value, time)
			},
		})
		register(&Definition{
			Names: []string{name + "_BY"}, Usage: name + "_BY(expr, time[, size])", MinArgs: 2, MaxArgs: 3,
			Doc: "Like " + name + ", by any time or whole number. Rows where that is null are skipped.",
			bind: func(env *expr.Env, args []*expr.Expr) (*Call, error) {
				value, _ := Unpaired(args[0], nil)
				return bindTimed(env, name, value, args[1])
			},
		})
	}
	register(&Definition{
		Names: []string{"ANY_VALUE"}, Usage: "ANY_VALUE(expr[, size[, aggregateMultipleValues]])", MinArgs: 1, MaxArgs: 3,
		Doc: "Some value that is not null. With false as the last argument, only the first value of a multi-value string.",
		bind: func(env *expr.Env, args []*expr.Expr) (_ *Call, err error) {
			value := args[0]
			if len(args) == 3 && args[2].Is(false) && value.Type == types.MultiString {
				if value, err = function.Native("array_offset").Bind(env, value, expr.Long(0)); err != nil {
					return nil, err
				}
			}
			return picking("ANY_VALUE", pickRule{of: value.Type}, value), nil
		},
	})
}

func bindTimed(env *expr.Env, name string, value, time *expr.Expr) (_ *Call, err error) {
	if time.Type.Layout() > types.Strings && time.Type != types.JSON {
		return nil, errs.Invalid("%s orders by a time or a whole number, not by %s", name, time.Type.Native())
	}
	if time.Type.Layout() != types.Longs {
		if time, err = function.Cast(env, time, types.Timestamp); err != nil {
			return nil, err
		}
	}
	return picking(name, pickRule{of: value.Type, timed: true, flip: types.FromBool(name == "LATEST") - 1}, value, time), nil
}

// Unpaired returns the value and the time in a stored pair. Any other value comes back with the time that is given.
func Unpaired(value, time *expr.Expr) (_, _ *expr.Expr) {
	of, isPair := pair.ValueType(value.Type)
	if !isPair {
		return value, time
	}
	part := func(name string, t types.Type, get func(*pair.Pair) any) *expr.Expr {
		return expr.Call(name, t, &expr.Kernel{Run: func(_ *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
			parts := vector.NewBuilder(t)
			for row, object := range args[0].Objects {
				if out.IsNull(row) {
					parts.AppendValue(nil)
				} else {
					parts.AppendValue(get(object.(*pair.Pair)))
				}
			}
			*out = *parts.Vector()
			return nil
		}}, value)
	}
	return part("PAIR_VALUE", of, func(p *pair.Pair) any { return p.Value }), part("PAIR_TIME", types.Long, func(p *pair.Pair) any { return p.Millis })
}

// Paired makes a call of EARLIEST or LATEST give its value in a *pair.Pair, from which it can go on later.
func Paired(call *Call) *Call {
	paired := *call
	paired.Name, paired.Type = call.Name+" WITH TIME", pair.TypeOf(call.Type)
	paired.New = func() Accumulator { return pairing{call.New(), call.Type} }
	return &paired
}

type pairing struct {
	Accumulator
	of types.Type
}

func (p pairing) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	states, out := p.Export(a, groups), a.Flat(pair.TypeOf(p.of), len(groups))
	out.Nulls = states[1].Nulls
	pairs := make([]pair.Pair, len(groups))
	for i := range pairs {
		pairs[i] = pair.Pair{Of: p.of, Millis: states[1].Longs[i], Value: states[0].Value(i)}
		out.Objects[i] = &pairs[i]
	}
	return out, nil
}

// pickRule says which row's value a group keeps: without times the first, and with them that of the greatest time.
// For the earliest, times have all their bits flipped.
type pickRule struct {
	of    types.Type
	timed bool
	flip  int64
}

func picking(name string, rule pickRule, args ...*expr.Expr) *Call {
	call := &Call{Name: name, Args: args, Type: rule.of, State: []types.Type{rule.of}, KeepsNulls: rule.timed}
	if rule.timed {
		call.State = append(call.State, types.Long)
	}
	switch rule.of.Layout() {
	case types.Longs:
		call.New = pickerOf(rule, cmp.Compare, nil, func(_ *vector.Arena, v *vector.Vector) []int64 { return v.Longs })
	case types.Doubles:
		call.New = pickerOf(rule, types.CompareDoubles, nil, func(_ *vector.Arena, v *vector.Vector) []float64 { return v.Doubles })
	case types.Strings:
		keep := func(old, text string) (string, int) { return strings.Clone(text), len(text) - len(old) }
		call.New = pickerOf(rule, strings.Compare, keep, func(_ *vector.Arena, v *vector.Vector) []string { return v.Strings })
	default:
		keep := func(old, value any) (any, int) { return value, types.SizeBytes(value) - types.SizeBytes(old) }
		call.New = pickerOf(rule, types.Compare, keep, boxedValues)
	}
	return call
}

func pickerOf[T any](rule pickRule, compare func(a, b T) int, keep func(old, value T) (T, int), valuesOf func(*vector.Arena, *vector.Vector) []T) func() Accumulator {
	return func() Accumulator {
		return &picker[T]{pickRule: rule, compare: compare, keep: keep, valuesOf: valuesOf}
	}
}

type picker[T any] struct {
	pickRule
	compare  func(a, b T) int
	keep     func(old, value T) (kept T, growthBytes int) // nil for numbers
	valuesOf func(*vector.Arena, *vector.Vector) []T

	values    []T
	keys      []int64     // the times, flipped
	seen      vector.Mask // the groups that have had a row
	held      vector.Mask // those whose value is not null
	heldBytes int
}

func (p *picker[T]) Grow(n int) {
	if had := len(p.values); n > had {
		p.values, p.keys, p.seen, p.held = grown(p.values, n), grown(p.keys, n), p.seen.Grown(n), p.held.Grown(n)
		kernel.Fill64(p.keys[had:], math.MinInt64)
	}
}

func (p *picker[T]) SizeBytes() int { return 24*cap(p.values) + p.heldBytes }

// Update finds the winning rows by their times alone, so that only their values are decoded.
func (p *picker[T]) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	var rows []uint32
	if p.timed {
		rows = p.rowsAtBestTime(a, groups, args[1].Flatten(a))
	} else {
		rows = p.firstRows(a, groups)
	}
	if len(rows) == 0 {
		return nil
	}
	candidates := args[0].Take(a, rows).Flatten(a)
	for i, value := range p.valuesOf(a, candidates) {
		group := groups.Only
		if groups.IDs != nil {
			group = groups.IDs[rows[i]]
		}
		p.seen.Set(int(group))
		if candidates.IsNull(i) || p.held.Has(int(group)) && p.compare(value, p.values[group])*int(p.flip|1) <= 0 {
			continue
		}
		if p.held.Set(int(group)); p.keep != nil {
			var growth int
			value, growth = p.keep(p.values[group], value)
			p.heldBytes += growth
		}
		p.values[group] = value
	}
	return nil
}

func (p *picker[T]) firstRows(a *vector.Arena, groups Groups) []uint32 {
	if groups.IDs == nil {
		groups.Len = min(groups.Len, 1)
	}
	rows := a.Codes(groups.Len)[:0]
	for i, group := range groups.Each(a) {
		if !p.seen.Has(int(group)) {
			p.seen.Set(int(group))
			rows = append(rows, uint32(i))
		}
	}
	return rows
}

// rowsAtBestTime moves each group on to its best time, and returns the rows that have it.
func (p *picker[T]) rowsAtBestTime(a *vector.Arena, groups Groups, times *vector.Vector) []uint32 {
	if groups.IDs == nil && times.Nulls == nil {
		low, high := kernel.MinMaxLongs(times.Longs)
		best := &p.keys[groups.Only]
		if key := max(low^p.flip, high^p.flip); key < *best {
			return nil
		} else if key > *best {
			*best = key
			p.held.Clear(int(groups.Only))
		}
		matches := a.Mask(groups.Len)
		kernel.MatchLongs(matches, times.Longs, *best^p.flip, *best^p.flip)
		return matches.Rows(a)
	}
	ids, keys, flip := groups.Each(a), p.keys, p.flip
	rows := a.Codes(groups.Len)[:0]
	// Rows mostly come in order of time; from the best end, few of them improve on those before.
	row, step := 0, 1
	if flip == 0 {
		row, step = len(ids)-1, -1
	}
	for ; uint(row) < uint(len(ids)); row += step {
		if group, key := ids[row], times.Longs[row]^flip; key >= keys[group] && !times.IsNull(row) {
			if key > keys[group] {
				keys[group] = key
				p.held.Clear(int(group))
			}
			rows = append(rows, uint32(row))
		}
	}
	best := rows[:0]
	for _, row := range rows {
		if times.Longs[row]^flip == keys[ids[row]] {
			best = append(best, row)
		}
	}
	return best
}

func (p *picker[T]) Export(a *vector.Arena, groups []uint32) []*vector.Vector {
	values, _ := p.Finish(a, groups)
	if !p.timed {
		return []*vector.Vector{values}
	}
	times := a.Flat(types.Long, len(groups))
	times.Nulls = unseenRows(a, p.seen, groups)
	for i, group := range groups {
		times.Longs[i] = p.keys[group] ^ p.flip
	}
	return []*vector.Vector{values, times}
}

func (p *picker[T]) Merge(a *vector.Arena, groups []uint32, states []*vector.Vector) error {
	if !p.timed {
		return mergeValues(p, a, groups, states[0])
	}
	return p.Update(a, Groups{Len: len(groups), IDs: groups}, states)
}

func (p *picker[T]) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	if p.of.Layout() > types.Strings {
		boxed := vector.NewBuilder(p.of)
		for _, group := range groups {
			if p.held.Has(int(group)) {
				boxed.AppendValue(p.values[group])
			} else {
				boxed.AppendValue(nil)
			}
		}
		return boxed.Vector(), nil
	}
	out := a.Flat(p.of, len(groups))
	out.Nulls = unseenRows(a, p.held, groups)
	values := p.valuesOf(a, out)
	for i, group := range groups {
		values[i] = p.values[group]
	}
	return out, nil
}
