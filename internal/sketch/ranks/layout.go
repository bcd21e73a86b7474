package ranks

import (
	"math"

	"github.com/ogham-db/ogham/internal/errs"
)

// Layout is a summary as the formats store it: an item of Levels[h] stands for 2^h values.
type Layout struct {
	Count    uint64
	Min, Max float64
	Levels   [][]float64
}

// FromLayout checks a layout that has been read, and makes a summary of it.
func FromLayout(layout Layout, resolution, coarsest int) (Summary, error) {
	s := New(resolution)
	s.coarsest = uint32(coarsest)
	if layout.Count > MaxCount {
		return s, errs.Invalid("its count is out of range")
	}
	for h, level := range layout.Levels {
		if uint64(len(level)) > (layout.Count-s.placed)>>h {
			return s, errs.Invalid("its items outweigh its count")
		}
		s.placed += uint64(len(level)) << h
		for _, v := range level {
			if !(v >= layout.Min && v <= layout.Max) {
				return s, errs.Invalid("an item is outside its range")
			}
			s.extend(h, keyOf(v))
		}
	}
	if s.placed != layout.Count {
		return s, errs.Invalid("its items do not add up to its count")
	}
	if s.placed > 0 {
		s.min, s.max = layout.Min, layout.Max
	}
	return s, nil
}

// LayoutWithSizes returns the summary with exactly sizes[h] items at level h, each level sorted.
// The sizes must weigh Count in all.
func (s *Summary) LayoutWithSizes(sizes []int) Layout {
	c := s.Clone()
	c.extend(len(sizes) - 1)
	// Going up, compact the weight that the levels so far cannot hold, or note how much they lack.
	lacking := 0
	for h, size := range sizes {
		surplus := len(c.levels[h]) - size - lacking
		if lacking = max(0, -surplus/2); surplus > 0 {
			c.compact(h, surplus/2)
		}
	}
	// Going down, make up the lack by splitting items in two, which loses nothing.
	for h := len(c.levels) - 1; h > 0; h-- {
		kept := 0
		if h < len(sizes) {
			kept = sizes[h]
		}
		split := c.levels[h][kept:]
		c.levels[h-1] = append(append(c.levels[h-1], split...), split...)
		c.levels[h] = c.levels[h][:kept]
	}
	c.levels = c.levels[:len(sizes)]
	return c.layout()
}

// LayoutWithin returns the summary with no more items than its levels' capacities add up to, each
// level sorted. A level's capacity, at least 2, depends on how far it is below the top.
func (s *Summary) LayoutWithin(capacity func(depth int) int) Layout {
	c := s.Clone()
	for {
		room, lowestFull := 0, math.MaxInt
		for h, level := range c.levels {
			spare := capacity(len(c.levels)-1-h) - len(level)
			if room += spare; spare <= 0 {
				lowestFull = min(lowestFull, h)
			}
		}
		if room >= 0 {
			return c.layout()
		}
		c.compact(lowestFull, len(c.levels[lowestFull])/2)
	}
}

func (s *Summary) layout() Layout {
	layout := Layout{Count: s.placed, Min: s.min, Max: s.max, Levels: make([][]float64, len(s.levels))}
	for h, level := range s.levels {
		sortKeys(level)
		layout.Levels[h] = make([]float64, len(level))
		for i, item := range level {
			layout.Levels[h][i] = item.value()
		}
	}
	return layout
}
