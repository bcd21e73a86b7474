package aggregate

import (
	"cmp"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	register(&Definition{
		Names: []string{"MODE"}, Usage: "MODE(expr)", Doc: "The commonest number, time or text; of several, the least.", MinArgs: 1, MaxArgs: 1,
		bind: func(_ *expr.Env, args []*expr.Expr) (*Call, error) {
			of := args[0].Type
			call := &Call{Name: "MODE", Args: args, Type: of, State: []types.Type{types.ArrayOf(of), types.ArrayOf(types.Long)}}
			switch of.Layout() {
			case types.Longs:
				call.New = newModes(of, func(a *vector.Arena, v *vector.Vector) []int64 { return v.SortKeys(a) }, func(key int64) any { return key })
			case types.Doubles:
				call.New = newModes(of, func(a *vector.Arena, v *vector.Vector) []int64 { return v.SortKeys(a) }, func(key int64) any { return types.FromSortKey(key) })
			case types.Strings:
				call.New = newModes(of, func(a *vector.Arena, v *vector.Vector) []string { return v.Flatten(a).Strings }, func(key string) any { return key })
			default:
				return nil, errs.Invalid("MODE takes single numbers, times or text; cast the value, or use UNNEST")
			}
			return call, nil
		},
	})
}

// modes counts each group's values, by keys that order as they do.
type modes[K cmp.Ordered] struct {
	of        types.Type
	keysOf    func(*vector.Arena, *vector.Vector) []K
	valueOf   func(K) any
	counts    []map[K]*int64
	sizeBytes int
}

func newModes[K cmp.Ordered](of types.Type, keysOf func(*vector.Arena, *vector.Vector) []K, valueOf func(K) any) func() Accumulator {
	return func() Accumulator { return &modes[K]{of: of, keysOf: keysOf, valueOf: valueOf} }
}

func (m *modes[K]) Grow(n int)     { m.counts = grown(m.counts, n) }
func (m *modes[K]) SizeBytes() int { return 8*cap(m.counts) + m.sizeBytes }

func (m *modes[K]) add(group uint32, key K, count int64) {
	const groupBytes, keyBytes = 200, 56
	if known := m.counts[group][key]; known != nil {
		*known += count
		return
	}
	if m.counts[group] == nil {
		m.counts[group], m.sizeBytes = map[K]*int64{}, m.sizeBytes+groupBytes
	}
	kept := key
	if text, isText := any(&kept).(*string); isText {
		*text, m.sizeBytes = strings.Clone(*text), m.sizeBytes+len(*text)
	}
	m.counts[group][kept], m.sizeBytes = new(count), m.sizeBytes+keyBytes
}

func (m *modes[K]) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	keys := m.keysOf(a, args[0])
	for row, group := range groups.Each(a) {
		m.add(group, keys[row], 1)
	}
	return nil
}

func (m *modes[K]) Export(_ *vector.Arena, groups []uint32) []*vector.Vector {
	states := vector.NewBatchBuilder([]types.Type{types.ArrayOf(m.of), types.ArrayOf(types.Long)})
	for _, group := range groups {
		values, counts := []any{}, []any{}
		for key, count := range m.counts[group] {
			values, counts = append(values, m.valueOf(key)), append(counts, *count)
		}
		states.AppendRow(values, counts)
	}
	return states.Batch().Columns
}

func (m *modes[K]) Merge(a *vector.Arena, groups []uint32, states []*vector.Vector) error {
	keys, counts := m.keysOf(a, states[0].Elements), states[1].Elements.Flatten(a).Longs
	for i, group := range groups {
		for at, end := states[0].Span(i); at < end; at++ {
			m.add(group, keys[at], counts[at])
		}
	}
	return nil
}

func (m *modes[K]) Finish(_ *vector.Arena, groups []uint32) (*vector.Vector, error) {
	out := vector.NewBuilder(m.of)
	for _, group := range groups {
		var best K
		most := int64(0)
		for key, count := range m.counts[group] {
			if *count > most || *count == most && key < best {
				best, most = key, *count
			}
		}
		if most == 0 {
			out.AppendValue(nil)
		} else {
			out.AppendValue(m.valueOf(best))
		}
	}
	return out.Vector(), nil
}
