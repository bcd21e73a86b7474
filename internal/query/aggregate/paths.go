package aggregate

import (
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// A census that grows to mostCountedPaths goes on with the commonest keptPaths.
const (
	keptPaths        = 2 * types.MaxColumns
	mostCountedPaths = 2 * keptPaths
)

func init() {
	register(&Definition{
		Names: []string{"PATH_TYPES"}, Usage: "PATH_TYPES(json)", MinArgs: 1, MaxArgs: 1, Timed: true,
		Doc: "An array of [path, type, count, first time, last time] for what is inside JSON values; DESCRIBE shows it for whole rows.",
		bind: func(_ *expr.Env, args []*expr.Expr) (*Call, error) {
			if args[0].Type != types.JSON || args[1].Type.Layout() != types.Longs {
				return nil, errs.Invalid("PATH_TYPES takes JSON with a time, not %s", args[0].Type.SQL())
			}
			return &Call{
				Name: "PATH_TYPES", Args: args, Type: types.JSON, State: []types.Type{types.JSON}, KeepsNulls: true,
				New: func() Accumulator { return new(censuses) },
			}, nil
		},
	})
}

// Shapes reads a result of PATH_TYPES.
func Shapes(result any) ([]types.Shape, error) {
	items, _ := result.([]any)
	shapes := make([]types.Shape, len(items))
	for i, item := range items {
		if !readShape(&shapes[i], item) {
			return nil, errs.New(errs.Corrupt, "a partial result of PATH_TYPES is not well formed")
		}
	}
	return shapes, nil
}

func readShape(shape *types.Shape, item any) bool {
	const length = 5
	values, _ := item.([]any)
	if len(values) != length {
		return false
	}
	form, _ := values[1].(string)
	shape.Path, _ = values[0].(string)
	shape.Count, _ = values[2].(int64)
	shape.FirstMillis, _ = values[3].(int64)
	shape.LastMillis, _ = values[4].(int64)
	return shape.Form.UnmarshalText([]byte(form)) == nil
}

type censuses struct {
	of        []*types.Census
	sizeBytes int
}

func (c *censuses) Grow(n int)     { c.of = grown(c.of, n) }
func (c *censuses) SizeBytes() int { return 8*cap(c.of) + c.sizeBytes }

func (c *censuses) change(group uint32, add func(*types.Census)) {
	if c.of[group] == nil {
		c.of[group] = &types.Census{Limit: mostCountedPaths}
	}
	census := c.of[group]
	c.sizeBytes -= census.SizeBytes()
	if add(census); census.Paths() >= mostCountedPaths {
		census.Trim(keptPaths)
	}
	c.sizeBytes += census.SizeBytes()
}

func (c *censuses) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	times := args[1].Flatten(a).Longs[:groups.Len]
	documents, isStored := args[0].Domain.(vector.Documents)
	if isStored && groups.IDs == nil && slices.Equal(args[0].Codes, a.Sequence(0, documents.Size())) {
		c.change(groups.Only, func(census *types.Census) { documents.Count(a, census, times) })
		return nil
	}
	values := args[0].Flatten(a)
	for row, group := range groups.Each(a) {
		if !values.IsNull(row) {
			c.change(group, func(census *types.Census) { census.AddInside(census.At(""), values.Objects[row], times[row]) })
		}
	}
	return nil
}

func (c *censuses) Export(a *vector.Arena, groups []uint32) []*vector.Vector {
	out := a.Flat(types.JSON, len(groups))
	for i, group := range groups {
		items := []any{}
		if census := c.of[group]; census != nil {
			for _, s := range census.Shapes() {
				items = append(items, []any{s.Path, s.Form.String(), s.Count, s.FirstMillis, s.LastMillis})
			}
		}
		out.Objects[i] = items
	}
	return []*vector.Vector{out}
}

func (c *censuses) Merge(_ *vector.Arena, groups []uint32, states []*vector.Vector) error {
	for i, group := range groups {
		shapes, err := Shapes(states[0].Objects[i])
		if err != nil {
			return err
		}
		c.change(group, func(census *types.Census) {
			for _, shape := range shapes {
				census.At(shape.Path).Add(shape.Form, shape.Tally)
			}
		})
	}
	return nil
}

func (c *censuses) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	return c.Export(a, groups)[0], nil
}
