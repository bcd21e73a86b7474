package chrono

import (
	"slices"
	"sync"
)

// A grid cuts time into buckets that neither overlap nor leave gaps.
type grid interface {
	// bucket takes an instant in Eternity.
	bucket(millis int64) Interval
}

// evenGrid has an edge every step milliseconds. One is at phase, which is in [0, step).
type evenGrid struct{ step, phase int64 }

func newEvenGrid(step, origin int64) evenGrid { return evenGrid{step, floorMod(origin, step)} }

func (g evenGrid) bucket(millis int64) Interval {
	start := millis - floorMod(millis-g.phase, g.step)
	return Interval{start, start + g.step}
}

// clockGrid has an edge whenever a zone's clock shows a whole hour or minute, even for the second time.
type clockGrid struct {
	unit int64
	zone *Zone
}

func (g clockGrid) bucket(millis int64) Interval {
	offset := g.zone.OffsetAt(millis)
	start := millis - floorMod(millis+offset, g.unit)
	end := start + g.unit
	// A change of offset by part of a unit moves the edge that lies beyond it.
	if before := g.zone.OffsetAt(start); before != offset {
		if start = millis - floorMod(millis+before, g.unit); g.zone.OffsetAt(start) != before {
			start -= g.unit
		}
	}
	if after := g.zone.OffsetAt(end); after != offset {
		if end = millis - floorMod(millis+after, g.unit) + g.unit; g.zone.OffsetAt(end) != after {
			end += g.unit
		}
	}
	return Interval{start, end}
}

// numberedGrid can compute its nth edge, which is near origin + n*length.
type numberedGrid struct {
	origin, length int64
	edge           func(n int64) int64
}

func (g numberedGrid) bucket(millis int64) Interval {
	n := floorDiv(millis-g.origin, g.length)
	start, end := g.edge(n), g.edge(n+1)
	for start > millis {
		n--
		start, end = g.edge(n), start
	}
	for end <= millis {
		n++
		start, end = end, g.edge(n+1)
	}
	return Interval{start, end}
}

// calendarGrid has its edges at multiples of some months or some days from a local origin.
func calendarGrid(months, days, localOrigin int64, zone *Zone) numberedGrid {
	originDays, clock := splitDay(localOrigin)
	year, month, day := dateOf(originDays)
	edge := func(n int64) int64 { return zone.FromLocal(localOrigin + n*days*Day) }
	if months > 0 {
		first := year*12 + month - 1
		edge = func(n int64) int64 {
			y, m := floorDiv(first+n*months, 12), floorMod(first+n*months, 12)+1
			return zone.FromLocal(daysOf(y, m, min(day, daysInMonth(y, m)))*Day + clock)
		}
	}
	return numberedGrid{zone.FromLocal(localOrigin), months*averageMonth + days*Day, edge}
}

// walkedGrid serves periods such as P1M1D, where each edge is one period from the last and no formula gives the nth.
// The edges from the origin across the years 1800 to 2300 are listed on first use; beyond them it takes multiples of the period.
type walkedGrid struct {
	period Period
	zone   *Zone
	edges  func() []int64
}

const (
	walkEnd = 120530 * Day // 2300-01-01

	// A walk starts at the origin, so the origin's range bounds the list.
	earliestWalkOrigin = -719528 * Day // 0000-01-01
	latestWalkOrigin   = 376200 * Day  // 3000-01-01
)

func newWalkedGrid(period Period, origin int64, zone *Zone) walkedGrid {
	return walkedGrid{period, zone, sync.OnceValue(func() []int64 {
		edges := []int64{origin}
		for at := origin; at > tableStart; {
			at = min(period.Add(at, -1, zone), at-1) // a zone that skipped a whole day can undo the step
			edges = append(edges, at)
		}
		slices.Reverse(edges)
		for at := origin; at < walkEnd; {
			at = period.Add(at, 1, zone)
			edges = append(edges, at)
		}
		return edges
	})}
}

func (g walkedGrid) bucket(millis int64) Interval {
	edges := g.edges()
	next, _ := slices.BinarySearch(edges, millis+1)
	if next > 0 && next < len(edges) {
		return Interval{edges[next-1], edges[next]}
	}
	outermost := edges[max(next-1, 0)]
	length := g.period.totalMonths()*averageMonth + g.period.totalDays()*Day + g.period.clockMillis()
	return numberedGrid{outermost, length, func(n int64) int64 { return g.period.Add(outermost, n, g.zone) }}.bucket(millis)
}
