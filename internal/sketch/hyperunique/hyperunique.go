// Package hyperunique is Druid's own HyperLogLog sketch, behind the hyperUnique and cardinality
// aggregators. It has 2,048 registers, and its hashes do not mix with those of package hll.
package hyperunique

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ogham-db/ogham/internal/sketch/murmur"
	"github.com/ogham-db/ogham/internal/sketch/registers"
)

// Name is Druid's name for the complex type.
const Name = "hyperUnique"

// LgK is the base-2 logarithm of the number of registers.
const LgK = 11

const slots = 1 << LgK

func coupon(low, high uint64) uint32 {
	return registers.Coupon(bits.ReverseBytes64(high)%slots, bits.TrailingZeros64(low|1<<62)+1)
}

// CouponsOfLongs hashes integers as the cardinality aggregator does.
func CouponsOfLongs(dst []uint32, values []int64) {
	for i, hash := range murmur.Druid.Longs(values) {
		dst[i] = coupon(hash.Low, hash.High)
	}
}

// CouponOfString hashes text as the cardinality aggregator does, as UTF-16LE.
func CouponOfString(text string) uint32 { return coupon(murmur.Druid.UTF16(text)) }

// CouponOfUTF8 hashes text as the hyperUnique aggregator does.
func CouponOfUTF8(text string) uint32 { return coupon(murmur.Druid.UTF8(text)) }

// CouponOfBytes hashes an encoded row.
func CouponOfBytes(row []byte) uint32 { return coupon(murmur.Druid.Bytes(row)) }

// Sketch is a finished sketch. Build one by filling a registers.Array with coupons.
type Sketch struct{ registers registers.Array }

// New adopts an array of size LgK.
func New(array registers.Array) *Sketch { return &Sketch{array} }

// Registers returns the state, for merging into another array.
func (s *Sketch) Registers() *registers.Array { return &s.registers }

// Name returns the complex type's name.
func (s *Sketch) Name() string { return Name }

// SizeBytes returns the memory in use.
func (s *Sketch) SizeBytes() int { return s.registers.SizeBytes() }

// Estimate returns the estimated number of distinct values, by the method of Flajolet and others (2007).
func (s *Sketch) Estimate() float64 {
	if s.registers.Dense() == nil {
		used := s.registers.Coupons()
		for i := range used {
			used[i] %= slots
		}
		slices.Sort(used)
		return linearCount(slots - len(slices.Compact(used)))
	}
	const alpha = 0.7213 / (1 + 1.079/slots)
	histogram := registers.Count(s.registers.Dense())
	raw := alpha * slots * slots / histogram.InverseSum(0, len(histogram))
	if raw <= 2.5*slots && histogram[0] > 0 {
		return linearCount(histogram[0])
	}
	return raw
}

func linearCount(unused int) float64 { return slots * math.Log(slots/float64(unused)) }
