// Package ranks holds the state of the quantile sketches: a weighted sample of a stream of numbers.
//
// Items sit in levels, and an item at level h stands for 2^h values. A full level is sorted and every
// other item moves up, as in Karnin, Lang and Liberty (2016). A long stream is thinned first, by taking
// one random value from each block. Levels are four times the size that the accuracy asked for needs,
// which pays for the thinning. The count, minimum and maximum are always exact.
//
// Random choices are drawn from the data, so the same calls give the same summary.
package ranks

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
)

// MaxCount is the most values that a summary can stand for.
const MaxCount = 1 << 60

// Summary is a mergeable summary of a stream. NaNs are left out.
type Summary struct {
	skip     uint64 // values that the thinning will pass over before it takes one
	min, max float64

	levels     [][]key
	room       int    // the words allocated for levels
	placed     uint64 // the weight in levels
	random     uint64
	resolution uint32 // ranks are off by about 1/resolution
	coarsest   uint32 // the lowest resolution among the inexact summaries merged in

	// The value last taken waits here until its block is known to be whole.
	held      key
	heldLevel uint8
	nextLevel uint8
	span      uint64 // values from the start of held's block to the next one taken; 0 unless thinning
}

// New returns an empty summary whose rank error has a standard deviation below 1/resolution.
func New(resolution int) Summary {
	return Summary{min: math.Inf(1), max: math.Inf(-1), resolution: uint32(resolution), coarsest: uint32(resolution)}
}

// Ranks returns s, so that the sketches that embed a summary share an interface.
func (s *Summary) Ranks() *Summary { return s }

// Count returns the number of values seen.
func (s *Summary) Count() uint64 { return s.placed + s.span - s.skip }

// Resolution returns the resolution asked for, and the one that merges have left.
func (s *Summary) Resolution() (asked, left int) { return int(s.resolution), int(s.coarsest) }

// SizeBytes returns the memory in use.
func (s *Summary) SizeBytes() int { return 104 + 8*s.room }

// extend appends items to a level.
func (s *Summary) extend(h int, items ...key) {
	for len(s.levels) <= h {
		s.levels = append(s.levels, nil)
		s.room += 3
	}
	s.room -= cap(s.levels[h])
	if level := s.levels[h]; len(level)+len(items) > cap(level) { // append would copy a level many times on its way to being full
		s.levels[h] = slices.Grow(level[:len(level):len(level)], max(len(items), min(3*len(level), s.levelCapacity()-len(level))))
	}
	s.levels[h] = append(s.levels[h], items...)
	s.room += cap(s.levels[h])
}

// AddAll adds a batch of values.
func (s *Summary) AddAll(values []float64) {
	for len(values) > 0 {
		passed := countWithin(values[:min(uint64(len(values)), s.skip)], s.min, s.max)
		s.skip -= uint64(passed)
		if passed == len(values) {
			return
		}
		s.add(values[passed])
		values = values[passed+1:]
	}
}

func countWithin(values []float64, low, high float64) int {
	for i, v := range values {
		if !(v >= low && v <= high) {
			return i
		}
	}
	return len(values)
}

// AddGrouped adds values[i] to summaries[groups[i]], and returns the growth in bytes.
func AddGrouped(summaries []Summary, groups []uint32, values []float64) (grownBytes int) {
	groups = groups[:len(values)]
	for i, v := range values {
		if s := &summaries[groups[i]]; s.skip > 0 && v >= s.min && v <= s.max {
			s.skip--
		} else {
			before := s.room
			s.add(v)
			grownBytes += 8 * (s.room - before)
		}
	}
	return grownBytes
}

func (s *Summary) add(v float64) {
	if !s.widen(v) {
		return
	}
	if s.skip > 0 {
		s.skip--
		return
	}
	if s.span > 0 {
		s.place(s.held, int(s.heldLevel))
	} else if s.placed < 2*s.sampleSize() {
		s.place(keyOf(v), 0)
		return
	}
	// v is the choice from its block, which began span−2^heldLevel values ago. Choose from the next.
	var before uint64
	if s.span > 0 {
		before = s.span - 1<<s.heldLevel
	}
	s.held, s.heldLevel = keyOf(v), s.nextLevel
	s.nextLevel = uint8(bits.Len64(s.placed) - bits.Len64(s.sampleSize()))
	s.span = 1<<s.heldLevel + s.draw(s.held)&(1<<s.nextLevel-1)
	s.skip = s.span - before - 1
}

// sampleSize is about the number of values taken each time that the stream's length doubles.
func (s *Summary) sampleSize() uint64 {
	return max(1024, uint64(s.resolution)*uint64(s.resolution)/8)
}

// widen stretches the range to hold v, and reports whether v is a number.
func (s *Summary) widen(v float64) bool {
	if v < s.min {
		s.min = v
	}
	if v > s.max {
		s.max = v
	}
	return !math.IsNaN(v)
}

// draw returns random bits. Stirring in the data keeps summaries that will be merged from erring alike.
func (s *Summary) draw(salt key) uint64 {
	s.random += 0x9e3779b97f4a7c15
	high, low := bits.Mul64(s.random^uint64(salt), s.random^0xe7037ed1a0b428db)
	s.random += high
	return high ^ low
}

// AddWeighted adds a value count times, in time that grows with the logarithm of count.
func (s *Summary) AddWeighted(v float64, count uint64) {
	if count > 0 && s.widen(v) {
		s.placeWeighted(keyOf(v), count)
	}
}

func (s *Summary) placeWeighted(item key, count uint64) {
	for ; count != 0; count &= count - 1 {
		s.place(item, bits.TrailingZeros64(count))
	}
}

func (s *Summary) place(item key, h int) {
	s.extend(h, item)
	s.placed += 1 << h
	if len(s.levels[h]) >= s.levelCapacity() {
		s.relieve(h)
	}
}

func (s *Summary) levelCapacity() int { return 4 * int(s.resolution) }

// relieve compacts every full level from h up.
func (s *Summary) relieve(h int) {
	for ; h < len(s.levels); h++ {
		if size := len(s.levels[h]); size >= s.levelCapacity() {
			s.compact(h, size/2)
		}
	}
}

// compact replaces pairs of neighbours at level h by one of each at the level above.
func (s *Summary) compact(h, pairs int) {
	level := s.levels[h]
	sortKeys(level)
	kept := len(level) - 2*pairs
	coin := int(s.draw(level[len(level)/2]) & 1)
	for i := range pairs {
		level[kept+i] = level[kept+2*i+coin]
	}
	s.extend(h+1, level[kept:kept+pairs]...)
	s.levels[h] = level[:kept]
}

// Merge adds all that other has seen.
func (s *Summary) Merge(other *Summary) error {
	if s.Count()+other.Count() > MaxCount {
		return errs.New(errs.ResourceLimit, "a quantile sketch cannot stand for more than 2^60 values")
	}
	s.min, s.max = min(s.min, other.min), max(s.max, other.max)
	if len(other.levels) > 1 {
		s.coarsest = min(s.coarsest, other.coarsest)
	}
	for h, level := range other.levels {
		s.extend(h, level...)
	}
	s.placed += other.placed
	s.placeWeighted(other.held, other.span-other.skip)
	s.relieve(0)
	return nil
}

// Clone returns a copy that shares nothing with s, and has all of its weight in levels.
func (s *Summary) Clone() *Summary {
	c := *s
	c.levels, c.room, c.span, c.skip = nil, 0, 0, 0
	for h, level := range s.levels {
		c.extend(h, level...)
	}
	c.placeWeighted(s.held, s.span-s.skip)
	return &c
}
