package aggregate

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	for _, kind := range []struct {
		name, doc string
		start     bits
	}{
		{"BIT_AND", "The bits that are set in every whole number.", bits{of: types.Long, flip: -1}},
		{"BIT_OR", "The bits that are set in any whole number.", bits{of: types.Long}},
		{"BIT_XOR", "The bits that are set in an odd number of whole numbers.", bits{of: types.Long, exclusive: true}},
		{"BOOL_AND", "Whether a condition is true wherever it is not null.", bits{of: types.Boolean, flip: -1}},
		{"BOOL_OR", "Whether a condition is ever true.", bits{of: types.Boolean}},
	} {
		register(&Definition{
			Names: []string{kind.name}, Usage: kind.name + "(expr)", Doc: kind.doc, MinArgs: 1, MaxArgs: 1,
			bind: func(env *expr.Env, args []*expr.Expr) (*Call, error) {
				of := kind.start.of
				if args[0].Type.Kind() == types.KindArray {
					return nil, errs.Invalid("%s takes single values, not %s", kind.name, args[0].Type.Native())
				}
				arg, err := function.Cast(env, args[0], of)
				return &Call{
					Name: kind.name, Args: []*expr.Expr{arg}, Type: of, State: []types.Type{of}, Scalar: true,
					New: func() Accumulator { return new(kind.start) },
				}, err
			},
		})
	}
}

// bits keeps the OR or XOR of each group. AND is the OR of flipped values, flipped back.
type bits struct {
	of        types.Type
	flip      int64
	exclusive bool
	words     []int64
	seen      vector.Mask
}

func (b *bits) Grow(n int)     { b.words, b.seen = grown(b.words, n), b.seen.Grown(n) }
func (b *bits) SizeBytes() int { return 8 * (cap(b.words) + cap(b.seen)) }

func (b *bits) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	values, words, flip := args[0].Flatten(a).Longs, b.words, b.flip
	if groups.IDs == nil {
		var or, xor int64
		for _, value := range values {
			or, xor = or|(value^flip), xor^value
		}
		if b.seen.Set(int(groups.Only)); b.exclusive {
			words[groups.Only] ^= xor
		} else {
			words[groups.Only] |= or
		}
		return nil
	}
	if b.seen.SetAll(a, groups.IDs); b.exclusive {
		for i, group := range groups.IDs {
			words[group] ^= values[i]
		}
		return nil
	}
	for i, group := range groups.IDs {
		words[group] |= values[i] ^ flip
	}
	return nil
}

func (b *bits) Export(a *vector.Arena, groups []uint32) []*vector.Vector {
	words, _ := b.Finish(a, groups)
	return []*vector.Vector{words}
}

func (b *bits) Merge(a *vector.Arena, groups []uint32, states []*vector.Vector) error {
	return mergeValues(b, a, groups, states[0])
}

func (b *bits) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	out := a.Flat(b.of, len(groups))
	out.Nulls = unseenRows(a, b.seen, groups)
	for i, group := range groups {
		out.Longs[i] = b.words[group] ^ b.flip
	}
	return out, nil
}
