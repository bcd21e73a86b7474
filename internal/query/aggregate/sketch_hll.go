package aggregate

import (
	"cmp"
	"fmt"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/sketch/hll"
	"github.com/ogham-db/ogham/internal/sketch/registers"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	const usage = "(expr[, lgK[, tgtHllType]])"
	registerSketch(Definition{
		Names: []string{"DS_HLL"}, Usage: usage, MinArgs: 1, MaxArgs: 3,
		Doc: "Builds or merges an HLL sketch, which has 2^lgK registers (lgK is 12 by default).",
	}, bindHLL(false))
	registerSketch(Definition{
		Names: []string{"APPROX_COUNT_DISTINCT_DS_HLL"}, Usage: usage, MinArgs: 1, MaxArgs: 3,
		Doc: "Estimates the number of distinct values with an HLL sketch, to about 1.6% by default.",
	}, countingDistinct(bindHLL(false)))
	registerSketch(Definition{
		Names: []string{"APPROX_COUNT_DISTINCT_DS_HLL_UTF8"}, Usage: usage, MinArgs: 1, MaxArgs: 3,
		Doc: "APPROX_COUNT_DISTINCT_DS_HLL with text hashed as UTF-8 rather than UTF-16.",
	}, countingDistinct(bindHLL(true)))
}

func bindHLL(utf8 bool) func(args []*expr.Expr) (*Call, error) {
	return func(args []*expr.Expr) (*Call, error) {
		lgK, sizeErr := sizeOption(args, 1, "lgK", hll.DefaultLgK)
		name, nameErr := sketchOption(args, 2, "tgtHllType", hll.HLL4.String(), types.ToString)
		target, targetErr := hll.ParseTarget(name)
		if err := cmp.Or(sizeErr, nameErr, targetErr); err != nil {
			return nil, err
		}
		return HLLSketch(args[0], lgK, target, utf8)
	}
}

// HLLSketch returns the call that builds an HLL sketch from values or other such sketches.
func HLLSketch(arg *expr.Expr, lgK int, target hll.Target, utf8 bool) (*Call, error) {
	arg, err := listsAsTexts(arg)
	if err = cmp.Or(err, hll.CheckLgK(lgK)); err != nil {
		return nil, err
	}
	hasher := newSketchHasher("hll UTF-16", hll.CouponOfString, hll.CouponsOfLongs)
	if utf8 {
		hasher = newSketchHasher("hll UTF-8", hll.CouponOfUTF8, hll.CouponsOfLongs)
	}
	return sketchCall(hll.Name, fmt.Sprintf("%d, %s, %t", lgK, target, utf8), []*expr.Expr{arg}, func() sketchAccumulator {
		return newRegisterStates(lgK, hasher, func(array registers.Array) hyperLogLog { return hll.New(array, target) })
	})
}

// hyperLogLog is either kind of HyperLogLog sketch.
type hyperLogLog interface {
	types.Sketch
	Registers() *registers.Array
	Estimate() float64
}

type registerStates struct {
	sketchStates[registers.Array]
	hasher *vector.Tabulator[uint32]
	wrap   func(registers.Array) hyperLogLog
}

func newRegisterStates(lgK int, hasher *vector.Tabulator[uint32], wrap func(registers.Array) hyperLogLog) *registerStates {
	return &registerStates{sketchStates[registers.Array]{empty: registers.New(lgK)}, hasher, wrap}
}

func (s *registerStates) addValues(a *vector.Arena, groups Groups, values *vector.Vector) error {
	coupons := a.Codes(values.Len)
	if table := s.hasher.Table(values); table != nil {
		kernel.Gather32(coupons, table, values.Codes)
	} else {
		s.hasher.Apply(a, values.Flatten(a), coupons)
	}
	s.addCoupons(groups, coupons)
	return nil
}

func (s *registerStates) addCoupons(groups Groups, coupons []uint32) {
	if groups.IDs != nil {
		s.grownBytes += registers.AddGrouped(s.of, groups.IDs, coupons)
		return
	}
	array := &s.of[groups.Only]
	before := array.SizeBytes()
	array.AddCoupons(coupons)
	s.grownBytes += array.SizeBytes() - before
}

func (s *registerStates) addSketch(group uint32, other types.Sketch) error {
	array := &s.of[group]
	before := array.SizeBytes()
	array.Merge(other.(hyperLogLog).Registers())
	s.grownBytes += array.SizeBytes() - before
	return nil
}

func (s *registerStates) sketch(group uint32, share bool) types.Sketch {
	if share {
		return s.wrap(s.of[group])
	}
	return s.wrap(s.of[group].Clone())
}

func (s *registerStates) estimate(group uint32) float64 { return s.wrap(s.of[group]).Estimate() }
