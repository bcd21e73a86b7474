package hyperunique

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/ogham-db/ogham/internal/sketch/internal/wire"
	"github.com/ogham-db/ogham/internal/sketch/registers"
)

// An image is big-endian: version, base, the number of registers above the base (2 bytes), and the
// value and slot (2 bytes) of the highest register that is more than 15 above it. Registers follow as
// nibbles above the base, even slots high: either all 1,024 bytes, or each used byte after the 2-byte
// position that it would have. Version 0 has only the base and the count in its header.
const (
	version        = 1
	headerBytes    = 7
	oldHeaderBytes = 3
	denseBytes     = slots / 2
	sparseLimit    = 128
	maxNibble      = 15
)

// AppendBinary appends the form that Druid stores.
func (s *Sketch) AppendBinary(dst []byte) ([]byte, error) {
	values := s.registers.Values()
	histogram := registers.Count(values)
	base := histogram.Lowest()
	raised := slots - histogram[base]
	overflow, overflowSlot := slices.Max(values), 0
	dense := raised >= sparseLimit || base > 0
	if overflow-base > maxNibble {
		overflowSlot = slices.Index(values, overflow)
	} else {
		overflow = 0
	}
	if overflow > 0 && !dense { // that value is likely the slot's only one, and Druid then has it in the header alone
		values = slices.Clone(values)
		values[overflowSlot], raised = 0, raised-1
	}
	if overflow == registers.MaxValue { // only the hash of empty text, which is zero, gets so high; Druid counts all its bits
		overflow++
	}
	dst = binary.BigEndian.AppendUint16(append(dst, version, base), uint16(raised))
	dst = binary.BigEndian.AppendUint16(append(dst, overflow), uint16(overflowSlot))
	for i := range denseBytes {
		pair := min(values[2*i]-base, maxNibble)<<4 | min(values[2*i+1]-base, maxNibble)
		if dense {
			dst = append(dst, pair)
		} else if pair != 0 {
			dst = append(binary.BigEndian.AppendUint16(dst, uint16(headerBytes+i)), pair)
		}
	}
	return dst, nil
}

// Decode reads a sketch of either version, sparse or dense.
func Decode(data []byte) (*Sketch, error) {
	s := New(registers.New(LgK))
	if len(data) == 0 { // how Druid stores a missing sketch
		return s, nil
	}
	r := wire.NewReader(Name, data)
	readShort := func() int { return int(bits.ReverseBytes16(uint16(r.Uint(2)))) }
	raise := func(slot, value int) {
		if slot < 0 || slot >= slots || value > registers.MaxValue+1 {
			_ = r.Fail("a register is out of range")
		}
		s.registers.AddCoupons([]uint32{registers.Coupon(uint64(slot), min(value, registers.MaxValue))})
	}

	old := len(data)%3 == 0 || len(data) == oldHeaderBytes+denseBytes // only the length tells
	if !old {
		r.Expect("version", version)
	}
	base := int(r.Uint8())
	readShort() // the count follows from the registers
	if !old {
		overflow := int(r.Uint8())
		raise(readShort(), overflow)
	}
	header := len(data) - r.Len()
	dense := r.Len() == denseBytes
	if dense || base > 0 {
		floor := registers.FromDense(LgK, slices.Repeat([]uint8{uint8(min(base, registers.MaxValue))}, slots))
		floor.Merge(&s.registers)
		s.registers = floor
	}
	for i := 0; r.Len() > 0; i++ {
		if !dense {
			i = readShort() - header
		}
		if pair := int(r.Uint8()); pair != 0 { // Druid pads a sparse image with zeros
			raise(2*i, base+pair>>4)
			raise(2*i+1, base+pair&maxNibble)
		}
	}
	return s, r.Err()
}
