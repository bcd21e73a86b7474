package join

import (
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
)

const (
	// quietTime is how long a partition that has been read to its end must be silent to count as idle.
	quietTime = 5 * time.Second
	// A partition's clock is set by its latest events: as many as came within quietTime, between these bounds.
	fewestSamples, mostSamples = 3, 255
)

// clock is how far in event time a partition has come. Neither time can be moved far by a few wild events.
type clock struct {
	// Reached is the median of its latest events' times, and Front is near their top, with the time that has passed
	// since each was read added to it. Both are never at first.
	Reached int64 `json:"reached"`
	Front   int64 `json:"front"`
	// HeardMillis is when it last gave an event.
	HeardMillis int64 `json:"heardMillis"`
}

type sample struct{ eventMillis, heardMillis int64 }

// sampler keeps a partition's latest events.
type sampler []sample

func (s *sampler) add(times []int64, nowMillis int64) {
	for _, millis := range times[max(len(times)-mostSamples, 0):] {
		*s = append(*s, sample{millis, nowMillis})
	}
	stale := max(len(*s)-mostSamples, 0)
	for len(*s)-stale > fewestSamples && nowMillis-(*s)[stale].heardMillis > quietTime.Milliseconds() {
		stale++
	}
	*s = slices.Delete(*s, 0, stale)
}

// set moves a clock to what the samples say, where they are enough to outvote one of them.
func (s sampler) set(c *clock) {
	const wildShare = 16
	nowMillis := s[len(s)-1].heardMillis
	times, aged := make([]int64, len(s)), make([]int64, len(s))
	for i, one := range s {
		times[i], aged[i] = one.eventMillis, one.eventMillis+nowMillis-one.heardMillis
	}
	slices.Sort(times)
	switch slices.Sort(aged); {
	case len(s) >= fewestSamples:
		c.Reached, c.Front = times[(len(s)-1)/2], aged[len(s)-1-max(1, len(s)/wildShare)]
	case c.Reached == never:
		c.Front = aged[0]
	default:
		c.Front += nowMillis - c.HeardMillis
	}
	c.HeardMillis = nowMillis
}

// reached returns the event time that all partitions have come to, which is never past the present. An idle one has
// no say. Once all are idle, time flows on from the newest events at the pace of the wall clock.
func reached(inputs []inputProgress, nowMillis int64) int64 {
	slowest, front, lone, heardMillis := chrono.MaxMillis, never, chrono.MaxMillis, int64(0)
	for _, in := range inputs {
		for _, p := range in.Partitions {
			switch heardMillis = max(heardMillis, p.HeardMillis); {
			case !p.Idle:
				slowest = min(slowest, p.Reached)
			case p.Reached != never:
				front = max(front, p.Front)
			case p.Front != never:
				lone = min(lone, p.Front)
			}
		}
	}
	switch {
	case slowest != chrono.MaxMillis:
		return min(slowest, nowMillis)
	case front == never && lone == chrono.MaxMillis:
		return never
	case front == never:
		front = lone
	}
	return min(front+nowMillis-heardMillis, nowMillis)
}

func (p *progress) countIdle() (partitions int) {
	for _, in := range p.Inputs {
		for _, at := range in.Partitions {
			if at.Idle {
				partitions++
			}
		}
	}
	return partitions
}
