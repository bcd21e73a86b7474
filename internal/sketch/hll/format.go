package hll

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ogham-db/ogham/internal/sketch/internal/wire"
	"github.com/ogham-db/ogham/internal/sketch/registers"
)

// Every image starts with eight bytes: the header's length in 4-byte words, version, family, lgK,
// lg of the table's size, flags, a list's length or the lowest register, and target<<2 | mode.
//
//	list   the coupons
//	set    their count (4 bytes), then the coupons
//	dense  running estimate and two sums of 2^-register (8 bytes each), the number of lowest registers
//	       and of exceptions (4 bytes each), the packed registers, then HLL_4's exceptions as coupons
//
// A compact image lists coupons; an updatable one holds their whole hash table.
const (
	serialVersion = 1
	family        = 7

	flagEmpty      = 4
	flagCompact    = 8
	flagOutOfOrder = 16

	modeList  = 0
	modeSet   = 1
	modeDense = 2

	denseHeaderBytes = 40
	exceptionNibble  = 15
)

var headerWords = [...]uint8{modeList: 2, modeSet: 3, modeDense: denseHeaderBytes / 4}

func (s *Sketch) mode() uint8 {
	switch {
	case s.registers.Dense() != nil:
		return modeDense
	case s.registers.CouponCount() < registers.ListLimit:
		return modeList
	}
	return modeSet
}

func (s *Sketch) appendHeader(dst []byte, target Target, lgTable, flags, extra uint8) []byte {
	mode := s.mode()
	return append(dst, headerWords[mode], serialVersion, family, uint8(s.registers.LgK()),
		lgTable, flags|flagCompact, extra, uint8(target)<<2|mode)
}

// AppendBinary appends the compact form.
func (s *Sketch) AppendBinary(dst []byte) ([]byte, error) {
	count := s.registers.CouponCount()
	switch mode := s.mode(); {
	case mode == modeDense:
		return s.appendDense(dst, s.target), nil
	case mode == modeSet:
		lgTable := max(5, bits.Len(uint(count*4-1)/3))
		dst = wire.Append(s.appendHeader(dst, s.target, uint8(lgTable), 0, 0), uint32(count))
	case count == 0:
		dst = s.appendHeader(dst, s.target, 3, flagEmpty, 0)
	default:
		dst = s.appendHeader(dst, s.target, 3, 0, uint8(count))
	}
	return wire.Append(dst, s.registers.Coupons()...), nil
}

func (s *Sketch) appendDense(dst []byte, target Target) []byte {
	values := s.registers.Dense()
	histogram := registers.Count(values)
	var flags, base uint8
	var exceptions []uint32
	if s.stored == 0 {
		flags = flagOutOfOrder
	}
	if target == HLL4 {
		base = histogram.Lowest()
		for slot, v := range values {
			if v-base >= exceptionNibble {
				exceptions = append(exceptions, registers.Coupon(uint64(slot), int(v)))
			}
		}
	}
	dst = s.appendHeader(dst, target, 0, flags, base)
	dst = wire.Append(dst, s.stored, histogram.InverseSum(0, 32), histogram.InverseSum(32, len(histogram)))
	dst = wire.Append(dst, uint32(histogram[base]), uint32(len(exceptions)))
	switch target {
	case HLL4:
		for i := 0; i < len(values); i += 2 {
			dst = append(dst, min(values[i]-base, exceptionNibble)|min(values[i+1]-base, exceptionNibble)<<4)
		}
		return wire.Append(dst, exceptions...)
	case HLL6:
		for v := range slices.Chunk(values, 4) {
			dst = append(dst, v[0]|v[1]<<6, v[1]>>2|v[2]<<4, v[2]>>4|v[3]<<2)
		}
		return append(dst, 0)
	}
	return append(dst, values...)
}

// Decode reads a sketch in any mode, compact or updatable.
func Decode(data []byte) (*Sketch, error) {
	r := wire.NewReader(Name, data)
	words := r.Uint8() & 0x3f
	r.Expect("serial version", serialVersion)
	r.Expect("family", family)
	lgK, lgTable, flags, extra, modes := int(r.Uint8()), r.Uint8(), r.Uint8(), r.Uint8(), r.Uint8()
	mode, target := modes&3, Target(modes>>2&3)
	if CheckLgK(lgK) != nil || mode > modeDense || target > HLL8 || words != headerWords[mode] {
		return nil, r.Fail("its header is damaged")
	}
	readCoupons := func(count int) []uint32 {
		if flags&flagCompact == 0 && mode != modeList && count > 0 {
			count = 1 << min(lgTable, registers.AddressBits)
			if lgTable == 0 { // early writers left the size out
				count = r.Len() / 4
			}
		}
		return wire.Slice[uint32](r, count)
	}

	s := New(registers.New(lgK), target)
	switch mode {
	case modeList:
		s.registers.AddCoupons(readCoupons(int(extra)))
	case modeSet:
		s.registers.AddCoupons(readCoupons(int(r.Uint(4))))
	default:
		if stored := r.Float64(); flags&flagOutOfOrder == 0 && stored > 0 && !math.IsInf(stored, 1) {
			s.stored = stored
		}
		r.Bytes(20) // sums that follow from the registers
		exceptions := int(r.Uint(4))
		values := unpack(r, lgK, target, extra)
		if r.Err() != nil || slices.Max(values) > registers.MaxValue {
			return nil, r.Fail("a register is out of range")
		}
		s.registers = registers.FromDense(lgK, values)
		if target == HLL4 {
			s.registers.AddCoupons(readCoupons(exceptions))
		}
	}
	return s, r.Err()
}

func unpack(r *wire.Reader, lgK int, target Target, base uint8) []uint8 {
	packed := r.Bytes((4 + 2*int(target)) << lgK / 8)
	if target == HLL8 || packed == nil {
		return slices.Clone(packed)
	}
	values := make([]uint8, 0, 1<<lgK)
	if target == HLL4 {
		for _, b := range packed {
			values = append(values, base+b&15, base+b>>4)
		}
		return values
	}
	for b := range slices.Chunk(packed, 3) {
		values = append(values, b[0]&63, (b[0]>>6|b[1]<<2)&63, (b[1]>>4|b[2]<<4)&63, b[2]>>2)
	}
	return values
}
