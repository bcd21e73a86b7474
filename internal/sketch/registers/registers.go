// Package registers holds the state of a HyperLogLog sketch: for each of 2^lgK slots, the highest
// value seen. While few values have been seen it keeps them as a set of coupons, which is smaller
// and counts almost exactly. The state does not depend on the order of updates and merges.
package registers

import (
	"encoding/binary"
	"slices"
)

// A coupon is a hashed value: a register value from 1 to 63 above a 26-bit address, whose low bits
// choose the slot. The coupon 0 stands for no value, and adding it does nothing.
const (
	AddressBits = 26
	MaxValue    = 63
)

// Coupon joins an address and a register value.
func Coupon(address uint64, value int) uint32 {
	return uint32(value)<<AddressBits | uint32(address)&(1<<AddressBits-1)
}

// ListLimit is the number of coupons that the smallest sketches never reach.
const ListLimit = 8

// Array is a set of registers.
type Array struct {
	dense   []uint8  // nil until there are too many coupons
	coupons []uint32 // a hash table, probed linearly
	count   int32
	lgK     uint8
}

// New returns an empty array of 2^lgK registers.
func New(lgK int) Array { return Array{lgK: uint8(lgK)} }

// FromDense adopts 2^lgK register values.
func FromDense(lgK int, values []uint8) Array { return Array{lgK: uint8(lgK), dense: values} }

// Clone returns a copy that shares nothing with a.
func (a *Array) Clone() Array {
	return Array{slices.Clone(a.dense), slices.Clone(a.coupons), a.count, a.lgK}
}

// LgK returns the base-2 logarithm of the number of registers.
func (a *Array) LgK() int { return int(a.lgK) }

// Dense returns the registers, or nil while the array holds coupons.
func (a *Array) Dense() []uint8 { return a.dense }

// CouponCount returns the number of coupons held; it is 0 once the array is dense.
func (a *Array) CouponCount() int { return int(a.count) }

// Coupons returns a sorted copy of the coupons held.
func (a *Array) Coupons() []uint32 {
	sorted := slices.Sorted(slices.Values(a.coupons))
	return sorted[len(sorted)-int(a.count):]
}

// SizeBytes returns the memory in use.
func (a *Array) SizeBytes() int { return 64 + len(a.dense) + 4*len(a.coupons) }

// AddCoupons adds a batch of hashed values.
func (a *Array) AddCoupons(coupons []uint32) {
	for ; a.dense == nil && len(coupons) > 0; coupons = coupons[1:] {
		a.addSparse(coupons[0])
	}
	dense := a.dense
	for _, coupon := range coupons {
		raise(dense, coupon)
	}
}

// AddGrouped adds coupons[i] to arrays[groups[i]], and returns the growth in bytes.
func AddGrouped(arrays []Array, groups, coupons []uint32) (grownBytes int) {
	groups = groups[:len(coupons)]
	for i, coupon := range coupons {
		a := &arrays[groups[i]]
		if a.dense != nil {
			raise(a.dense, coupon)
			continue
		}
		grownBytes -= a.SizeBytes()
		a.addSparse(coupon)
		grownBytes += a.SizeBytes()
	}
	return grownBytes
}

func raise(dense []uint8, coupon uint32) {
	slot := &dense[int(coupon)&(len(dense)-1)]
	if value := uint8(coupon >> AddressBits); value > *slot {
		*slot = value
	}
}

func (a *Array) addSparse(coupon uint32) {
	if coupon>>AddressBits == 0 {
		return
	}
	if int(a.count)*4 > len(a.coupons)*3-4 {
		old := a.coupons
		a.coupons = make([]uint32, max(4, 2*len(old)))
		for _, c := range old {
			if c != 0 {
				*a.find(c) = c
			}
		}
	}
	slot := a.find(coupon)
	if *slot != 0 {
		return
	}
	*slot = coupon
	// DataSketches turns dense at the same count, and its readers rely on that.
	if a.count++; a.count >= ListLimit && a.count > 3<<a.lgK/32 {
		a.resize(a.lgK)
	}
}

func (a *Array) find(coupon uint32) *uint32 {
	for i := int(coupon * 0x9e3779b1 >> 8); ; i++ {
		if slot := &a.coupons[i&(len(a.coupons)-1)]; *slot == 0 || *slot == coupon {
			return slot
		}
	}
}

// resize makes the array dense, with no more registers than it had.
func (a *Array) resize(lgK uint8) {
	old := *a
	*a = Array{lgK: lgK, dense: make([]uint8, 1<<lgK)}
	a.Merge(&old)
}

// Merge adds all that other has seen. If other is dense and has fewer registers, a shrinks to match.
func (a *Array) Merge(other *Array) {
	a.AddCoupons(other.coupons)
	if other.dense == nil {
		return
	}
	if a.dense == nil || other.lgK < a.lgK {
		a.resize(min(a.lgK, other.lgK))
	}
	for part := range slices.Chunk(other.dense, len(a.dense)) {
		raiseAll(a.dense, part)
	}
}

// raiseAll takes the larger of each pair, eight at a time; a register's top bit is free for the borrow.
func raiseAll(dst, src []uint8) {
	const tops = 0x8080808080808080
	for ; len(dst) >= 8 && len(src) >= 8; dst, src = dst[8:], src[8:] {
		d, s := binary.LittleEndian.Uint64(dst), binary.LittleEndian.Uint64(src)
		keep := ((d | tops) - s) & tops >> 7 * 0xff
		binary.LittleEndian.PutUint64(dst, d&keep|s&^keep)
	}
}

// Values returns the registers whether or not the array is dense. The caller must not change them.
func (a *Array) Values() []uint8 {
	view := *a
	if view.dense == nil {
		view.resize(a.lgK)
	}
	return view.dense
}

// Histogram counts the registers that hold each value.
type Histogram [MaxValue + 1]int

// Count returns the histogram of values.
func Count(values []uint8) *Histogram {
	var h Histogram
	for _, v := range values {
		h[v&MaxValue]++
	}
	return &h
}

// Lowest returns the smallest value that a register holds.
func (h *Histogram) Lowest() uint8 {
	return uint8(slices.IndexFunc(h[:], func(n int) bool { return n > 0 }))
}

// InverseSum adds 2^-value over the registers whose value is in [from, to).
func (h *Histogram) InverseSum(from, to int) (sum float64) {
	for value := from; value < to; value++ {
		sum += float64(h[value]) / float64(uint64(1)<<value)
	}
	return sum
}
