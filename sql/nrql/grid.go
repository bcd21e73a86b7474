package nrql

import (
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/sql"
)

// How many buckets a series has at most: with AUTO, with MAX, and with a length of its own.
const (
	autoBuckets   = 60
	finestBuckets = 366
	maxBuckets    = 2500
)

var autoSteps = []int64{
	chrono.Second, 5 * chrono.Second, 10 * chrono.Second, 30 * chrono.Second,
	chrono.Minute, 2 * chrono.Minute, 5 * chrono.Minute, 10 * chrono.Minute, 15 * chrono.Minute, 30 * chrono.Minute,
	chrono.Hour, 2 * chrono.Hour, 6 * chrono.Hour, 12 * chrono.Hour, chrono.Day, 2 * chrono.Day, chrono.Week,
}

// grid is the buckets of TIMESERIES. Each is some consecutive panes, and without SLIDE BY just one.
type grid struct {
	place
	period chrono.Period // of a pane
	origin *int64
	zone   *chrono.Zone
	// reach has how long before a pane's start each bucket starts that holds it.
	reach  []int64
	starts []int64
}

func ceilDivide(a, b int64) int64 { return (a + b - 1) / b }

// length settles AUTO and MAX for a range. Under SLIDE BY, they give a length that divides the window.
func (st *step) length(rangeMillis, window int64) int64 {
	if st.millis > 0 {
		return st.millis
	}
	least := ceilDivide(rangeMillis, autoBuckets)
	if st.finest {
		least = ceilDivide(rangeMillis, finestBuckets)
	}
	if i := slices.IndexFunc(autoSteps, func(step int64) bool { return step >= least && window%step == 0 }); i >= 0 && (window > 0 || !st.finest) {
		return autoSteps[i]
	} else if window > 0 {
		return window
	}
	whole := chrono.Second
	for _, unit := range []int64{chrono.Minute, chrono.Hour, chrono.Day} {
		if least > unit {
			whole = unit
		}
	}
	return max(ceilDivide(least, whole), 1) * whole
}

// periodOf counts days on the calendar.
func periodOf(millis int64) chrono.Period {
	part := func(unit, next int64) int32 { return int32(millis % next / unit) } //nolint:gosec // lengths are bounded
	switch {
	case millis == chrono.Week:
		return chrono.Period{Weeks: 1}
	case millis%chrono.Day == 0:
		return chrono.Period{Days: part(chrono.Day, millis+1)}
	}
	return chrono.Period{
		Hours: part(chrono.Hour, millis+1), Minutes: part(chrono.Minute, chrono.Hour),
		Seconds: part(chrono.Second, chrono.Minute), Millis: part(1, chrono.Second),
	}
}

// newGrid also moves the start of the scope's range to that of the first bucket.
//
// Buckets end at a fixed UNTIL, as in New Relic. Where the end moves with the clock they must stay put for live
// queries and caches, so they count from a fixed SINCE, or else lie on the clock's own divisions.
func (s *scope) newGrid(q *query) *grid {
	g, within := &grid{place: place{q.series.At}, zone: s.zone}, &s.span
	window := q.series.length(within.End-within.Start, 0)
	pane := window
	if q.slide != nil {
		if pane = q.slide.length(within.End-within.Start, window); q.series.millis == 0 || window%pane != 0 || window/pane > maxBuckets {
			invalid(q.slide, "SLIDE BY needs a TIMESERIES that is from 1 to %d times its own length, as in TIMESERIES 5 minutes SLIDE BY 1 minute", maxBuckets)
		}
		// Windows are all of one length, whatever the zone's clock does.
		g.zone, g.origin = chrono.UTC, new(startOf(units["WEEK"].calendar, 0, 0, s.zone))
	}
	if within.fixedEnd {
		g.origin = new(within.End)
	} else if within.fixedStart {
		g.origin = new(within.Start)
	}
	g.period = periodOf(pane)
	panes, err := chrono.NewPeriodGranularity(g.period, g.origin, g.zone)
	check(g, err)
	first := panes.Floor(within.Start)
	if whole := panes.Ceil(within.Start); !within.fixedEnd {
		within.Start = first
	} else if whole < within.End {
		first, within.Start = whole, whole
	}
	for back := int64(0); back < window; back += pane {
		g.reach = append(g.reach, back)
	}
	for start := first; start == first || start+window-pane < within.End; start = panes.Next(start) {
		if g.starts = append(g.starts, start); len(g.starts) > maxBuckets {
			invalid(g, "the series would have more than %d buckets; make them longer, or write TIMESERIES MAX", maxBuckets)
		}
	}
	return g
}

// paneOf returns the start of the pane that holds a time.
func (g *grid) paneOf(time sql.Expr) sql.Expr {
	origin := g.null()
	if g.origin != nil {
		origin = g.time(*g.origin)
	}
	return g.fill("TIME_FLOOR($1, $2, $3, $4)", time, g.text(g.period.String()), origin, g.text(g.zone.String()))
}

// endOf returns the end of the bucket that has a start. Both are in milliseconds.
func (g *grid) endOf(start sql.Expr) sql.Expr {
	return g.fill("TIMESTAMP_TO_MILLIS(TIME_SHIFT(MILLIS_TO_TIMESTAMP($1), $2, $3, $4))",
		start, g.text(g.period.String()), g.long(int64(len(g.reach))), g.text(g.zone.String()))
}
