package aggregate

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/sketch/kmv"
	"github.com/ogham-db/ogham/internal/sketch/theta"
	"github.com/ogham-db/ogham/internal/sketch/tuple"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	registerSketch(Definition{
		Names: []string{"DS_THETA"}, Usage: "(expr[, size])", MinArgs: 1, MaxArgs: 2,
		Doc: "Builds or merges a theta sketch, which is exact up to size (16,384) values and allows set operations.",
	}, bindTheta)
	registerSketch(Definition{
		Names: []string{"APPROX_COUNT_DISTINCT_DS_THETA"}, Usage: "(expr[, size])", MinArgs: 1, MaxArgs: 2,
		Doc: "Estimates the number of distinct values with a theta sketch, to about 0.8% by default.",
	}, countingDistinct(bindTheta))
	registerSketch(Definition{
		Names: []string{"DS_TUPLE_DOUBLES"}, Usage: "(key, value, …[, size] | sketch[, size])", MinArgs: 1, MaxArgs: tuple.MaxWidth + 2,
		Doc: "Builds or merges a tuple sketch: a sample of the keys, each with the sums of its values.",
	}, func(args []*expr.Expr) (_ *Call, err error) {
		k := kmv.DefaultK
		if last := len(args) - 1; last > 0 && args[last].IsLiteral() && args[last].Type == types.Long {
			if k, err = sizeOption(args, last, "size", k); err != nil {
				return nil, err
			}
			args = args[:last]
		}
		if len(args) == 1 {
			return TupleSketchUnion(args[0], k, 1)
		}
		return TupleSketch(args[0], args[1:], k)
	})
}

func bindTheta(args []*expr.Expr) (*Call, error) {
	k, err := sizeOption(args, 1, "size", kmv.DefaultK)
	if err != nil {
		return nil, err
	}
	return ThetaSketch(args[0], k)
}

// ThetaSketch returns the call that builds a theta sketch from values or other such sketches.
func ThetaSketch(arg *expr.Expr, k int) (*Call, error) {
	arg, err := listsAsTexts(arg)
	if err = cmp.Or(err, kmv.CheckK(k)); err != nil {
		return nil, err
	}
	return sketchCall(theta.Name, strconv.Itoa(k), []*expr.Expr{arg},
		sampleStatesOf(k, 0, func(s kmv.Sample) types.Sketch { return &theta.Sketch{Sample: s} }))
}

// TupleSketchUnion returns the call that merges tuple sketches, or base64 text of them.
// Width is the number of values in a result that merged nothing.
func TupleSketchUnion(arg *expr.Expr, k, width int) (*Call, error) {
	arg, err := function.AsSketch(tuple.Name, arg)
	if err != nil {
		return nil, err
	}
	return tupleCall([]*expr.Expr{arg}, k, width)
}

// TupleSketch returns the call that builds a tuple sketch from the rows in which no value is null.
func TupleSketch(key *expr.Expr, values []*expr.Expr, k int) (*Call, error) {
	if key.Type.Element().Layout() == types.Objects {
		var err error
		if key, err = function.Cast(nil, key, types.MultiString); err != nil {
			return nil, err
		}
	}
	key, err := asTexts(key)
	if err != nil {
		return nil, err
	}
	args := []*expr.Expr{key}
	for _, value := range values {
		if value, err = function.CastExactly(nil, value, types.Double); err != nil {
			return nil, err
		}
		args = append(args, value)
	}
	call, err := tupleCall(args, k, len(values))
	if err != nil {
		return nil, err
	}
	create := call.New
	call.New = func() Accumulator { return tupleSketcher{create().(*sketcher)} }
	return call, nil
}

func tupleCall(args []*expr.Expr, k, width int) (*Call, error) {
	if width < 1 || width > tuple.MaxWidth {
		return nil, errs.Invalid("a tuple sketch must have from 1 to %d values, not [%d]", tuple.MaxWidth, width)
	}
	if err := kmv.CheckK(k); err != nil {
		return nil, err
	}
	return sketchCall(tuple.Name, fmt.Sprintf("%d, %d", k, width), args,
		sampleStatesOf(k, width, func(s kmv.Sample) types.Sketch { return &tuple.Sketch{Sample: s} }))
}

type sampleStates struct {
	sketchStates[kmv.Union]
	hasher *vector.Tabulator[uint64]
	wrap   func(kmv.Sample) types.Sketch
	hashes []uint64
}

func sampleStatesOf(k, width int, wrap func(kmv.Sample) types.Sketch) func() sketchAccumulator {
	hasher := newSketchHasher("theta", kmv.HashOfString, kmv.HashesOfLongs)
	return func() sketchAccumulator {
		return &sampleStates{sketchStates: sketchStates[kmv.Union]{empty: kmv.NewUnion(k, width)}, hasher: hasher, wrap: wrap}
	}
}

func (s *sampleStates) hash(a *vector.Arena, values *vector.Vector) []uint64 {
	s.hashes = grown(s.hashes, values.Len)
	s.hasher.Apply(a, values, s.hashes[:values.Len])
	return s.hashes[:values.Len]
}

func (s *sampleStates) addValues(a *vector.Arena, groups Groups, values *vector.Vector) error {
	ids := groups.Each(a)
	for i, hash := range s.hash(a, values) {
		if union := &s.of[ids[i]]; union.Wants(hash) {
			s.grownBytes += union.Add(hash, nil)
		}
	}
	return nil
}

func (s *sampleStates) addSketch(group uint32, other types.Sketch) error {
	union := &s.of[group]
	before := union.SizeBytes()
	err := union.AddSample(other.(kmv.Sketch).Entries())
	s.grownBytes += union.SizeBytes() - before
	return err
}

func (s *sampleStates) sketch(group uint32, _ bool) types.Sketch { return s.wrap(s.of[group].Result()) }

func (s *sampleStates) estimate(group uint32) float64 { return s.of[group].Estimate() }

// tupleSketcher takes a key and its values from each row.
type tupleSketcher struct{ *sketcher }

func (t tupleSketcher) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	states, ids := t.sketchAccumulator.(*sampleStates), groups.Each(a)
	columns, skipped := a.Vectors(len(args)-1), a.Mask(groups.Len)
	for i := range columns {
		columns[i] = args[i+1].Flatten(a)
		skipped.Or(columns[i].Nulls)
	}
	rows, keys := spreadValues(a, Groups{Len: groups.Len, IDs: a.Sequence(0, groups.Len)}, args[0])
	values := a.Doubles(len(columns))
	for i, hash := range states.hash(a, keys) {
		row := rows.IDs[i]
		if union := &states.of[ids[row]]; union.Wants(hash) && !skipped.Has(int(row)) {
			for j, column := range columns {
				values[j] = column.Doubles[row]
			}
			states.grownBytes += union.Add(hash, values)
		}
	}
	return nil
}
