// Package kmv holds the state of theta and tuple sketches: the k minimum values among the hashes of
// a set, which are a uniform sample of it. Every hash below a threshold, theta, is kept, and each may
// carry a row of numbers that add up when it recurs. A result does not depend on the order of updates.
package kmv

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/sketch/murmur"
	"github.com/ogham-db/ogham/internal/types"
)

// MaxTheta is the threshold of a sample that has dropped nothing.
const MaxTheta = math.MaxInt64

// SeedHash is how a serialised sketch says that it was made with the default seed.
const SeedHash = 0x93cc

// The range and default of k, the nominal number of hashes kept.
const (
	MinK     = 16
	MaxK     = 1 << 26
	DefaultK = 16384
)

// CheckK refuses a size that DataSketches would not take.
func CheckK(k int) error {
	if k < MinK || k > MaxK || bits.OnesCount(uint(k)) != 1 {
		return errs.Invalid("a sketch's size must be a power of 2 from %d to %d, not [%d]", MinK, MaxK, k)
	}
	return nil
}

// HashesOfLongs hashes integers.
func HashesOfLongs(dst []uint64, values []int64) {
	for i, hash := range murmur.DataSketches.Longs(values) {
		dst[i] = hash.Low >> 1
	}
}

// HashOfString hashes text as UTF-8. Empty text gives 0, the hash that is never counted.
func HashOfString(text string) uint64 {
	if text == "" {
		return 0
	}
	low, _ := murmur.DataSketches.UTF8(text)
	return low >> 1
}

// Sample is a finished sample.
type Sample struct {
	Theta  uint64
	Hashes []uint64  // ascending, above 0 and below Theta
	Width  int       // numbers for each hash
	Values []float64 // row by row
}

// Sketch is a sample in one of its formats.
type Sketch interface {
	types.Sketch
	Entries() *Sample
}

// NewSample makes a sample from hashes in any order, as found in a hash table. It may keep its arguments.
func NewSample(theta uint64, hashes []uint64, width int, values []float64) (Sample, error) {
	if theta == 0 || theta > MaxTheta {
		return Sample{}, errs.Invalid("its threshold is out of range")
	}
	raw := Sample{Theta: theta, Hashes: hashes, Width: width, Values: values}
	s := raw
	if len(hashes) > 0 && (hashes[0] == 0 || hashes[len(hashes)-1] >= theta || !slices.IsSorted(hashes)) {
		s = raw.sorted()
	}
	for i := 1; i < len(s.Hashes); i++ {
		if s.Hashes[i] == s.Hashes[i-1] {
			return Sample{}, errs.Invalid("it holds a hash twice")
		}
	}
	return s, nil
}

// sorted copies the entries that are in range, in order.
func (s *Sample) sorted() Sample {
	var order []int32
	for i, hash := range s.Hashes {
		if hash-1 < s.Theta-1 {
			order = append(order, int32(i))
		}
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(s.Hashes[a], s.Hashes[b]) })
	out := Sample{
		Theta: s.Theta, Hashes: make([]uint64, 0, len(order)),
		Width: s.Width, Values: make([]float64, 0, len(order)*s.Width),
	}
	for _, i := range order {
		out.appendEntry(s, int(i))
	}
	return out
}

// Row returns the numbers that the i-th hash carries.
func (s *Sample) Row(i int) []float64 { return s.Values[i*s.Width : (i+1)*s.Width] }

func (s *Sample) appendEntry(from *Sample, i int) {
	s.Hashes = append(s.Hashes, from.Hashes[i])
	s.Values = append(s.Values, from.Row(i)...)
}

// Entries returns s, so that the sketches that embed a sample share an interface.
func (s *Sample) Entries() *Sample { return s }

// IsEmpty reports whether the set is known to be empty.
func (s *Sample) IsEmpty() bool { return len(s.Hashes) == 0 && s.Theta == MaxTheta }

// Fraction returns the share of the set that the sample holds.
func (s *Sample) Fraction() float64 { return float64(s.Theta) / MaxTheta }

// Estimate returns the estimated size of the set.
func (s *Sample) Estimate() float64 { return float64(len(s.Hashes)) / s.Fraction() }

// SizeBytes returns the memory in use.
func (s *Sample) SizeBytes() int { return 64 + 8*(cap(s.Hashes)+cap(s.Values)) }

// CheckWidth refuses a sample that cannot be combined with those of the given width.
func (s *Sample) CheckWidth(width int) error {
	if s.Width != width && !s.IsEmpty() {
		return errs.Invalid("cannot combine a tuple sketch of %d values with one of %d", s.Width, width)
	}
	return nil
}

// Intersect samples the members of both sets, adding their numbers.
func Intersect(a, b *Sample) (Sample, error) {
	if a.IsEmpty() || b.IsEmpty() {
		return Sample{Theta: MaxTheta, Width: max(a.Width, b.Width)}, nil
	}
	if err := b.CheckWidth(a.Width); err != nil {
		return Sample{}, err
	}
	return filter(a, b, true), nil
}

// Subtract samples the members of a that are not in b.
func Subtract(a, b *Sample) Sample {
	if a.IsEmpty() {
		return *a
	}
	return filter(a, b, false)
}

func filter(a, b *Sample, keepShared bool) Sample {
	out := Sample{Theta: min(a.Theta, b.Theta), Width: a.Width}
	j := 0
	for i, hash := range a.Hashes {
		if hash >= out.Theta {
			break
		}
		for j < len(b.Hashes) && b.Hashes[j] < hash {
			j++
		}
		shared := j < len(b.Hashes) && b.Hashes[j] == hash
		if shared != keepShared {
			continue
		}
		out.appendEntry(a, i)
		if shared {
			addRow(out.Row(len(out.Hashes)-1), b.Row(j))
		}
	}
	return out
}

func addRow(sums, row []float64) {
	for i, v := range row {
		sums[i] += v
	}
}
