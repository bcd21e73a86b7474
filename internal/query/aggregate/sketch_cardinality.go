package aggregate

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/sketch/hyperunique"
	"github.com/ogham-db/ogham/internal/sketch/murmur"
	"github.com/ogham-db/ogham/internal/sketch/registers"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// HyperUnique returns the call that builds a hyperUnique sketch as Druid's ingestion does, from the
// text of values, or merges such sketches.
func HyperUnique(arg *expr.Expr) (*Call, error) {
	arg, err := asTexts(arg)
	if err != nil {
		return nil, err
	}
	return hyperUniqueCall("text", []*expr.Expr{arg}, newSketchHasher("hyperUnique UTF-8", hyperunique.CouponOfUTF8, hyperunique.CouponsOfLongs))
}

// Cardinality returns the call that builds a hyperUnique sketch of the values of all the arguments or,
// with byRow, of their combinations.
func Cardinality(args []*expr.Expr, byRow bool) (_ *Call, err error) {
	args = slices.Clone(args)
	for i, arg := range args {
		if byRow && (arg.Type.IsList() || arg.Type.Layout() == types.Objects) {
			if args[i], err = function.Cast(nil, arg, types.MultiString); err != nil {
				return nil, err
			}
		}
	}
	hasher := newSketchHasher("hyperUnique UTF-16", hyperunique.CouponOfString, hyperunique.CouponsOfLongs)
	call, err := hyperUniqueCall(fmt.Sprintf("byRow %t", byRow), args, hasher)
	if err == nil && byRow {
		create := call.New
		call.New = func() Accumulator { return &rowSketcher{sketcher: create().(*sketcher)} }
	}
	return call, err
}

func hyperUniqueCall(options string, args []*expr.Expr, hasher *vector.Tabulator[uint32]) (*Call, error) {
	return sketchCall(hyperunique.Name, options, args, func() sketchAccumulator {
		return newRegisterStates(hyperunique.LgK, hasher, func(array registers.Array) hyperLogLog { return hyperunique.New(array) })
	})
}

// rowSketcher hashes whole rows, laid out as Druid lays them out.
type rowSketcher struct {
	*sketcher
	row   []byte
	texts []string
}

func (s *rowSketcher) Update(a *vector.Arena, groups Groups, args []*vector.Vector) error {
	columns, elements := a.Vectors(len(args)), a.Vectors(len(args))
	for i, arg := range args {
		if columns[i] = arg.Flatten(a); arg.Type.IsList() {
			elements[i] = columns[i].Elements.Flatten(a)
		}
	}
	coupons := a.Codes(groups.Len)
	for row := range coupons {
		s.row = s.row[:0]
		for i, column := range columns {
			if i > 0 {
				s.row = append(s.row, 0)
			}
			if !column.IsNull(row) {
				s.appendValue(column, elements[i], row)
			}
		}
		coupons[row] = hyperunique.CouponOfBytes(s.row)
	}
	s.sketchAccumulator.(*registerStates).addCoupons(groups, coupons)
	return nil
}

func (s *rowSketcher) appendValue(column, elements *vector.Vector, row int) {
	switch column.Type.Layout() {
	case types.Longs:
		s.row = binary.LittleEndian.AppendUint64(s.row, uint64(column.Longs[row]))
	case types.Doubles:
		s.row = binary.LittleEndian.AppendUint64(s.row, uint64(murmur.DoubleBits(column.Doubles[row])))
	case types.Strings:
		s.row = murmur.AppendUTF16(s.row, column.Strings[row])
	default:
		s.texts = s.texts[:0]
		for i, end := column.Span(row); i < end; i++ {
			if elements.IsNull(i) {
				s.texts = append(s.texts, "\x00")
			} else {
				s.texts = append(s.texts, elements.Strings[i])
			}
		}
		slices.Sort(s.texts)
		for i, text := range s.texts {
			if i > 0 {
				s.row = append(s.row, 1, 0)
			}
			s.row = murmur.AppendUTF16(s.row, text)
		}
	}
}
