package aggregate

import (
	"fmt"
	"unsafe"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// sketchAccumulator is the part of an accumulator that is particular to a family of sketches.
type sketchAccumulator interface {
	Grow(n int)
	SizeBytes() int
	// addValues takes in numbers or text, of any form and with no nulls.
	addValues(a *vector.Arena, groups Groups, values *vector.Vector) error
	addSketch(group uint32, s types.Sketch) error
	// sketch returns a group's sketch. It changes nothing, and with share it may be a view of the state.
	sketch(group uint32, share bool) types.Sketch
}

// sketcher makes an Accumulator of a sketchAccumulator. Its state is the sketch itself, as a table stores it.
type sketcher struct {
	sketchAccumulator
	of types.Type
}

// sketchCall returns the call that builds a sketch of the named type from values, lists of them and other sketches.
func sketchCall(name, options string, args []*expr.Expr, create func() sketchAccumulator) (*Call, error) {
	of := types.SketchOf(name)
	for _, arg := range args {
		if t := arg.Type.Element(); t.Kind() == types.KindSketch && t != of {
			return nil, errs.Invalid("cannot build a %s from %s, which is a %s", name, arg, t.SketchName())
		}
	}
	return &Call{
		Name: name + "(" + options + ")", Args: args, Type: of, State: []types.Type{of}, KeepsNulls: true,
		New: func() Accumulator { return &sketcher{create(), of} },
	}, nil
}

func (s *sketcher) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	for _, arg := range args {
		if err := s.add(a, groups, arg); err != nil {
			return err
		}
	}
	return nil
}

func (s *sketcher) add(a *vector.Arena, groups Groups, v *vector.Vector) error {
	groups, v = spreadValues(a, groups, v)
	switch {
	case groups.Len == 0:
		return nil
	case v.Type.Layout() == types.Objects:
		return s.addBoxed(a, groups.Each(a), v.Flatten(a).Objects)
	}
	return s.addValues(a, groups, v)
}

// spreadValues gives each element of a list a row of its own, and drops nulls.
func spreadValues(a *vector.Arena, groups Groups, v *vector.Vector) (Groups, *vector.Vector) {
	for v.Type.IsList() {
		v = v.Flatten(a)
		if groups.Len = v.Elements.Len; groups.IDs != nil {
			owners := v.Owners(a)
			ids := a.Codes(len(owners))
			for i, row := range owners {
				ids[i] = groups.IDs[row]
			}
			groups.IDs = ids
		}
		v = v.Elements
	}
	nulls := v.NullMask(a)
	if nulls == nil {
		return groups, v
	}
	present := a.FullMask(v.Len)
	present.AndNot(nulls)
	selected := vector.Select(present)
	return groups.Filter(a, &selected), v.Filter(a, &selected)
}

// addBoxed takes in sketches, and the values of a column of mixed types, each by its own type.
func (s *sketcher) addBoxed(a *vector.Arena, groups []uint32, values []any) error {
	type batch struct {
		groups []uint32
		values []any
	}
	batchTypes := [...]types.Type{types.Long, types.Double, types.String, types.ArrayOf(types.String)}
	var batches [len(batchTypes)]batch
	for row, value := range values {
		var b *batch
		switch value := value.(type) {
		case types.Sketch:
			if value.Name() != s.of.SketchName() {
				return errs.Invalid("cannot merge a %s into a %s", value.Name(), s.of.SketchName())
			}
			if err := s.addSketch(groups[row], value); err != nil {
				return err
			}
			continue
		case int64, bool:
			b = &batches[0]
		case float64:
			b = &batches[1]
		case string:
			b = &batches[2]
		case []any:
			b = &batches[3]
		default:
			return errs.Invalid("cannot add a JSON object to a %s; pick a value from it with JSON_VALUE", s.of.SketchName())
		}
		b.groups, b.values = append(b.groups, groups[row]), append(b.values, value)
	}
	for i, b := range batches {
		if b.groups == nil {
			continue
		}
		if err := s.add(a, Groups{Len: len(b.groups), IDs: b.groups}, vector.Of(batchTypes[i], b.values...)); err != nil {
			return err
		}
	}
	return nil
}

func (s *sketcher) Merge(a *vector.Arena, groups []uint32, states []*vector.Vector) error {
	return s.add(a, Groups{Len: len(groups), IDs: groups}, states[0])
}

func (s *sketcher) Export(a *vector.Arena, groups []uint32) []*vector.Vector {
	return []*vector.Vector{s.sketches(a, groups, true)}
}

func (s *sketcher) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	return s.sketches(a, groups, false), nil
}

func (s *sketcher) sketches(a *vector.Arena, groups []uint32, share bool) *vector.Vector {
	out := a.Flat(s.of, len(groups))
	for i, group := range groups {
		out.Objects[i] = s.sketch(group, share)
	}
	return out
}

// sketchReader finishes with one number from each group's sketch.
type sketchReader[T int64 | float64] struct {
	*sketcher
	read func(s sketchAccumulator, group uint32) T
}

// readingSketch turns a call of sketchCall into one that finishes with a number.
func readingSketch[T int64 | float64](call *Call, what string, read func(s sketchAccumulator, group uint32) T) *Call {
	reading := *call
	reading.Name, reading.Type = what+" of "+call.Name, types.Of(T(0))
	reading.New = func() Accumulator { return &sketchReader[T]{call.New().(*sketcher), read} }
	return &reading
}

func (r *sketchReader[T]) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	out := a.Flat(types.Of(T(0)), len(groups))
	results, isLongs := any(out.Longs).([]T)
	if !isLongs {
		results = any(out.Doubles).([]T)
	}
	for i, group := range groups {
		results[i] = r.read(r.sketchAccumulator, group)
	}
	return out, nil
}

// sketchStates holds a state for each group, and keeps count of the memory that they have come to hold.
type sketchStates[S any] struct {
	of         []S
	empty      S
	grownBytes int
}

func (s *sketchStates[S]) Grow(n int) {
	had := len(s.of)
	s.of = grown(s.of, n)
	for group := had; group < n; group++ {
		s.of[group] = s.empty
	}
}

func (s *sketchStates[S]) SizeBytes() int {
	return cap(s.of)*int(unsafe.Sizeof(s.empty)) + s.grownBytes
}

// sketchOption reads the literal argument at i, which may have been left out.
func sketchOption[T any](args []*expr.Expr, i int, name string, fallback T, convert func(any) (T, bool)) (T, error) {
	if i >= len(args) {
		return fallback, nil
	}
	value, ok := convert(args[i].Value)
	if !ok || !args[i].IsLiteral() {
		return fallback, errs.Invalid("%s must be a literal such as %v, but is %s", name, fallback, args[i])
	}
	return value, nil
}

func sizeOption(args []*expr.Expr, i int, name string, fallback int) (int, error) {
	return sketchOption(args, i, name, fallback, func(value any) (int, bool) {
		long, isLong := value.(int64)
		return int(long), isLong
	})
}

// registerSketch adds an aggregate whose errors in binding name it.
func registerSketch(d Definition, bind func(args []*expr.Expr) (*Call, error)) {
	d.Usage = d.Names[0] + d.Usage
	d.bind = func(_ *expr.Env, args []*expr.Expr) (*Call, error) {
		call, err := bind(args)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.Names[0], err)
		}
		return call, nil
	}
	register(&d)
}

// asTexts casts a value to text, and a list to a list of texts. Sketches and JSON stay as they are.
func asTexts(arg *expr.Expr) (*expr.Expr, error) {
	switch {
	case arg.Type.Element().Layout() == types.Objects || arg.Type == types.MultiString:
		return arg, nil
	case arg.Type.IsList():
		return function.Cast(nil, arg, types.ArrayOf(types.String))
	}
	return function.Cast(nil, function.AsNative(arg), types.String)
}
