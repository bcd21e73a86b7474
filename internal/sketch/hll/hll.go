// Package hll is the Apache DataSketches HyperLogLog sketch, for distinct counts.
//
// Estimates come from the registers alone, as they do after any union in DataSketches, so they do
// not depend on the order of rows or on how work was divided. Only a sketch read from elsewhere, and
// not changed since, reports the running estimate that its maker stored.
package hll

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	datasketches "github.com/apache/datasketches-go/hll"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/sketch/murmur"
	"github.com/ogham-db/ogham/internal/sketch/registers"
)

// Name is Druid's name for the complex type.
const Name = "HLLSketch"

// The range and default of lgK, the base-2 logarithm of the number of registers.
const (
	MinLgK     = 4
	MaxLgK     = 21
	DefaultLgK = 12
)

// Target says how many bits a register takes when serialised. It does not affect estimates.
type Target uint8

// The targets, numbered as in the format.
const (
	HLL4 Target = iota
	HLL6
	HLL8
)

var targetNames = []string{"HLL_4", "HLL_6", "HLL_8"}

func (t Target) String() string { return targetNames[t] }

// ParseTarget reads a name such as HLL_4.
func ParseTarget(name string) (Target, error) {
	i := slices.Index(targetNames, strings.ToUpper(name))
	if i < 0 {
		return 0, errs.Invalid("tgtHllType must be HLL_4, HLL_6 or HLL_8, not [%s]", name)
	}
	return Target(i), nil
}

// CheckLgK refuses a size that the format cannot hold.
func CheckLgK(lgK int) error {
	if lgK < MinLgK || lgK > MaxLgK {
		return errs.Invalid("lgK must be from %d to %d, not [%d]", MinLgK, MaxLgK, lgK)
	}
	return nil
}

func coupon(low, high uint64) uint32 {
	return registers.Coupon(low, bits.LeadingZeros64(high|2)+1)
}

// CouponsOfLongs hashes integers.
func CouponsOfLongs(dst []uint32, values []int64) {
	for i, hash := range murmur.DataSketches.Longs(values) {
		dst[i] = coupon(hash.Low, hash.High)
	}
}

// CouponOfString hashes text as UTF-16LE, Druid's default. Empty text is not counted.
func CouponOfString(text string) uint32 {
	if text == "" {
		return 0
	}
	return coupon(murmur.DataSketches.UTF16(text))
}

// CouponOfUTF8 hashes text as UTF-8, as Spark and DataSketches itself do. Empty text is not counted.
func CouponOfUTF8(text string) uint32 {
	if text == "" {
		return 0
	}
	return coupon(murmur.DataSketches.UTF8(text))
}

// Sketch is a finished sketch. Build one by filling a registers.Array with coupons.
type Sketch struct {
	registers registers.Array
	target    Target
	stored    float64 // the maker's running (HIP) estimate, or 0
}

// New adopts an array whose lgK passes CheckLgK.
func New(array registers.Array, target Target) *Sketch {
	return &Sketch{registers: array, target: target}
}

// Registers returns the state, for merging into another array.
func (s *Sketch) Registers() *registers.Array { return &s.registers }

// Name returns the complex type's name.
func (s *Sketch) Name() string { return Name }

// SizeBytes returns the memory in use.
func (s *Sketch) SizeBytes() int { return 16 + s.registers.SizeBytes() }

// Estimate returns the estimated number of distinct values.
func (s *Sketch) Estimate() float64 {
	if s.registers.Dense() == nil {
		// Add the expected number of collisions: two values share a coupon once in 3 × 2^26.
		n := float64(s.registers.CouponCount())
		return n + n*(n-1)/(6<<registers.AddressBits)
	}
	estimate, _ := s.estimator().GetEstimate() // fails only for a header that we never write
	return estimate
}

// Bounds returns the confidence interval at 1, 2 or 3 standard deviations.
func (s *Sketch) Bounds(deviations int) (lower, upper float64) {
	if s.registers.Dense() == nil {
		const couponError = 0.409 / (1 << 13)
		estimate, spread := s.Estimate(), float64(deviations)*couponError
		return max(estimate/(1+spread), float64(s.registers.CouponCount())), estimate / (1 - spread)
	}
	estimator := s.estimator()
	lower, _ = estimator.GetLowerBound(deviations) // fails only for deviations out of range
	upper, _ = estimator.GetUpperBound(deviations)
	return lower, upper
}

// estimator hands dense registers to the DataSketches library, which has the measured bias tables.
func (s *Sketch) estimator() datasketches.HllSketch {
	image := s.appendDense(make([]byte, 0, denseHeaderBytes+len(s.registers.Dense())), HLL8)
	estimator, _ := datasketches.NewHllSketchFromSlice(image, false) // the image is well formed
	return estimator
}

// String summarises the sketch for a person.
func (s *Sketch) String() string {
	lower, upper := s.Bounds(1)
	return fmt.Sprintf("### HLL SKETCH SUMMARY: \n  Log Config K   : %d\n  Hll Target     : %s\n  Current Mode   : %s\n"+
		"  LB             : %v\n  Estimate       : %v\n  UB             : %v\n",
		s.registers.LgK(), s.target, [...]string{"LIST", "SET", "HLL"}[s.mode()], lower, s.Estimate(), upper)
}
