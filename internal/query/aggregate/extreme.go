package aggregate

import (
	"math"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	for name, doc := range map[string]string{"MIN": "The least number, time or text.", "MAX": "The greatest number, time or text."} {
		register(&Definition{
			Names: []string{name}, Usage: name + "(expr)", Doc: doc, MinArgs: 1, MaxArgs: 1,
			bind: func(env *expr.Env, args []*expr.Expr) (*Call, error) { return bindExtreme(env, name, args[0]) },
		})
	}
}

func bindExtreme(env *expr.Env, name string, arg *expr.Expr) (_ *Call, err error) {
	if arg.Type == types.JSON || arg.Type == types.MultiString {
		if arg, err = function.Cast(env, arg, types.Double); err != nil {
			return nil, err
		}
	}
	of, greatest := arg.Type, name == "MAX"
	call := &Call{Name: name, Args: []*expr.Expr{arg}, Type: of, State: []types.Type{of}, Scalar: true}
	switch of.Layout() {
	case types.Longs, types.Doubles:
		call.New = func() Accumulator { return &numberExtreme{of: of, flip: types.FromBool(greatest) - 1} }
	case types.Strings:
		call.Scalar, call.New = false, func() Accumulator { return &textExtreme{greatest: greatest} }
	default:
		return nil, errs.Invalid("%s takes numbers, times or text, not %s", name, of.Native())
	}
	return call, nil
}

// unseenRows returns the positions in groups of those that are not in seen, or nil.
func unseenRows(a *vector.Arena, seen vector.Mask, groups []uint32) vector.Mask {
	unseen := a.Mask(len(groups))
	kernel.MatchSet(unseen, groups, seen)
	if unseen.Invert(len(groups)); !unseen.Any() {
		return nil
	}
	return unseen
}

// mergeValues merges states that are nothing but the aggregate's own result.
func mergeValues(into Accumulator, a *vector.Arena, groups []uint32, values *vector.Vector) error {
	present := a.FullMask(values.Len)
	present.AndNot(values.Nulls)
	selected := vector.Select(present)
	if selected.Count == 0 {
		return nil
	}
	return into.Update(a, Groups{Len: len(groups), IDs: groups}.Filter(a, &selected), []*vector.Vector{values.Filter(a, &selected)})
}

// numberExtreme keeps the greatest sort key of each group; for the least, keys have all their bits flipped.
type numberExtreme struct {
	of     types.Type
	flip   int64
	best   []int64
	seen   vector.Mask
	staged staging
}

func (e *numberExtreme) Grow(n int) {
	if had := len(e.best); n > had {
		e.best, e.seen = grown(e.best, n), e.seen.Grown(n)
		kernel.Fill64(e.best[had:], math.MinInt64)
	}
}

func (e *numberExtreme) SizeBytes() int { return 8 * (cap(e.best) + cap(e.seen) + cap(e.staged.cells)) }

func (e *numberExtreme) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	v := args[0]
	if groups.IDs != nil {
		e.seen.SetAll(a, groups.IDs)
		raise(e.best, groups.IDs, v.SortKeys(a), e.flip)
		return nil
	}
	if _, sorted := v.Domain.(vector.Sorted); sorted {
		ends := a.Codes(2)
		ends[0], ends[1] = kernel.MinMax32(v.Codes)
		v = v.Domain.Decode(a, ends)
	}
	low, high := kernel.MinMaxLongs(v.SortKeys(a))
	e.seen.Set(int(groups.Only))
	e.best[groups.Only] = max(e.best[groups.Only], low^e.flip, high^e.flip)
	return nil
}

func (e *numberExtreme) TakeCodes(_ *vector.Arena, groups Groups, v *vector.Vector) bool {
	return e.staged.takeExtremes(groups, v, len(e.best), uint32(e.flip|1), e.Settle)
}

func (e *numberExtreme) Settle() {
	if groups, values := e.staged.drainExtremes(uint32(e.flip | 1)); groups != nil {
		e.seen.SetAll(nil, groups)
		raise(e.best, groups, values.SortKeys(nil), e.flip)
	}
}

func raise(best []int64, groups []uint32, keys []int64, flip int64) {
	keys = keys[:len(groups)]
	for i, group := range groups {
		if key := keys[i] ^ flip; key > best[group] {
			best[group] = key
		}
	}
}

func (e *numberExtreme) Export(a *vector.Arena, groups []uint32) []*vector.Vector {
	best, _ := e.Finish(a, groups)
	return []*vector.Vector{best}
}

func (e *numberExtreme) Merge(a *vector.Arena, groups []uint32, states []*vector.Vector) error {
	return mergeValues(e, a, groups, states[0])
}

func (e *numberExtreme) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	v := a.Flat(e.of, len(groups))
	v.Nulls = unseenRows(a, e.seen, groups)
	for i, group := range groups {
		if key := e.best[group] ^ e.flip; v.Longs != nil {
			v.Longs[i] = key
		} else {
			v.Doubles[i] = types.FromSortKey(key)
		}
	}
	return v, nil
}

type textExtreme struct {
	greatest  bool
	best      []string
	seen      vector.Mask
	textBytes int
	staged    staging
}

func (e *textExtreme) Grow(n int)     { e.best, e.seen = grown(e.best, n), e.seen.Grown(n) }
func (e *textExtreme) SizeBytes() int { return 16*cap(e.best) + 8*cap(e.staged.cells) + e.textBytes }

func (e *textExtreme) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	v := args[0]
	if _, sorted := v.Domain.(vector.Sorted); sorted && groups.IDs == nil {
		ends := a.Codes(2)
		ends[0], ends[1] = kernel.MinMax32(v.Codes)
		v, groups.Len = v.Domain.Decode(a, ends), len(ends)
	}
	texts := v.Flatten(a).Strings
	if groups.IDs == nil {
		texts, groups.Len = texts[extremeText(texts, e.greatest):], 1
	}
	e.offer(groups.Each(a), texts)
	return nil
}

func (e *textExtreme) sign() uint32 { return uint32(2*types.FromBool(e.greatest) - 1) }

func (e *textExtreme) TakeCodes(_ *vector.Arena, groups Groups, v *vector.Vector) bool {
	return e.staged.takeExtremes(groups, v, len(e.best), e.sign(), e.Settle)
}

func (e *textExtreme) Settle() {
	if groups, values := e.staged.drainExtremes(e.sign()); groups != nil {
		e.offer(groups, values.Strings)
	}
}

func (e *textExtreme) offer(groups []uint32, texts []string) {
	for i, group := range groups {
		text, best := texts[i], e.best[group]
		if e.greatest && text > best || !e.greatest && text < best || !e.seen.Has(int(group)) {
			e.seen.Set(int(group))
			e.best[group], e.textBytes = strings.Clone(text), e.textBytes+len(text)-len(best)
		}
	}
}

// extremeText returns the position of the greatest or least string. First bytes settle most comparisons without a call.
func extremeText(texts []string, greatest bool) (at int) {
	best, flip := texts[0], byte(types.FromBool(greatest)-1)
	for i, text := range texts {
		if text != "" && best != "" && text[0]^flip < best[0]^flip {
			continue
		}
		if greatest && text > best || !greatest && text < best {
			best, at = text, i
		}
	}
	return at
}

func (e *textExtreme) Export(a *vector.Arena, groups []uint32) []*vector.Vector {
	best, _ := e.Finish(a, groups)
	return []*vector.Vector{best}
}

func (e *textExtreme) Merge(a *vector.Arena, groups []uint32, states []*vector.Vector) error {
	return mergeValues(e, a, groups, states[0])
}

func (e *textExtreme) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	v := a.Flat(types.String, len(groups))
	v.Nulls = unseenRows(a, e.seen, groups)
	for i, group := range groups {
		v.Strings[i] = e.best[group]
	}
	return v, nil
}
