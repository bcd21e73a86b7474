package chrono

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// Granularity cuts time into buckets. The zero value is All. Compare with Equal.
//
// The edges are Druid's. In the few places where Druid's own buckets overlap or leave gaps (a month counted
// from the 31st, a midnight that is skipped or repeated), these still tile time: each ends where the next starts.
type Granularity struct{ spec *granularitySpec }

type granularitySpec struct {
	definition
	name string // of a standard granularity
	grid grid
}

// definition is what the user wrote: a period or a duration, and where it starts.
type definition struct {
	period    Period
	duration  int64
	zone      *Zone
	origin    int64
	hasOrigin bool
}

// The granularities that have names.
var (
	All             = Granularity{}
	None            = Granularity{&granularitySpec{definition{duration: 1, zone: UTC}, "NONE", evenGrid{step: 1}}}
	BySecond        = standard("SECOND", Period{Seconds: 1})
	ByMinute        = standard("MINUTE", Period{Minutes: 1})
	ByFiveMinute    = standard("FIVE_MINUTE", Period{Minutes: 5})
	ByTenMinute     = standard("TEN_MINUTE", Period{Minutes: 10})
	ByFifteenMinute = standard("FIFTEEN_MINUTE", Period{Minutes: 15})
	ByThirtyMinute  = standard("THIRTY_MINUTE", Period{Minutes: 30})
	ByHour          = standard("HOUR", Period{Hours: 1})
	BySixHour       = standard("SIX_HOUR", Period{Hours: 6})
	ByEightHour     = standard("EIGHT_HOUR", Period{Hours: 8})
	ByDay           = standard("DAY", Period{Days: 1})
	ByWeek          = standard("WEEK", Period{Weeks: 1})
	ByMonth         = standard("MONTH", Period{Months: 1})
	ByQuarter       = standard("QUARTER", Period{Months: 3})
	ByYear          = standard("YEAR", Period{Years: 1})

	namedGranularities = []Granularity{
		All, None, BySecond, ByMinute, ByFiveMinute, ByTenMinute, ByFifteenMinute, ByThirtyMinute,
		ByHour, BySixHour, ByEightHour, ByDay, ByWeek, ByMonth, ByQuarter, ByYear,
	}
)

// longestBucket, about 30 million years, keeps the edges around any instant within an int64.
const longestBucket = 1e18

func standard(name string, period Period) Granularity {
	d := definition{period: period, zone: UTC}
	return Granularity{&granularitySpec{d, name, d.periodGrid()}}
}

// ParseGranularity finds a granularity by its name, in any letter case.
func ParseGranularity(name string) (Granularity, error) {
	var known []string
	for _, g := range namedGranularities {
		if strings.EqualFold(name, g.Name()) {
			return g, nil
		}
		known = append(known, strings.ToLower(g.Name()))
	}
	return All, errs.Invalid("unknown granularity %s; use one of %s", quote(name), strings.Join(known, ", "))
}

// NewPeriodGranularity makes buckets one period long. With no origin they count from 1970-01-01 on the zone's
// clock, except that single weeks start on Monday.
func NewPeriodGranularity(period Period, origin *int64, zone *Zone) (Granularity, error) {
	parts := period.parts()
	if period.IsZero() || slices.Min(parts[:]) < 0 {
		return All, errs.Invalid("a granularity's period must be positive, not %s", quote(period.String()))
	}
	if float64(period.totalMonths())*float64(averageMonth)+float64(period.totalDays()*Day) > longestBucket {
		return All, errs.Invalid("period %s is too long for a granularity", quote(period.String()))
	}
	d := definition{period: period, zone: zone}
	if zone == nil {
		d.zone = UTC
	}
	if origin != nil {
		d.origin, d.hasOrigin = clamp(*origin), true
	}
	for _, g := range namedGranularities {
		if g.definition() == d {
			return g, nil
		}
	}
	grid := d.periodGrid()
	if _, walked := grid.(walkedGrid); walked && (d.origin < earliestWalkOrigin || d.origin > latestWalkOrigin) {
		return All, errs.Invalid("the origin for period %s must be in the years 0 to 3000, not %s", period, quote(FormatISO(d.origin)))
	}
	return Granularity{&granularitySpec{definition: d, grid: grid}}, nil
}

// NewDurationGranularity makes buckets of a fixed length, one of which starts at origin.
func NewDurationGranularity(millis, origin int64) (Granularity, error) {
	if millis <= 0 || millis > longestBucket {
		return All, errs.Invalid("a granularity's duration must be from 1 to %d milliseconds, not %d", int64(longestBucket), millis)
	}
	grid := newEvenGrid(millis, origin)
	return Granularity{&granularitySpec{definition: definition{duration: millis, zone: UTC, origin: grid.phase, hasOrigin: true}, grid: grid}}, nil
}

func (p Period) parts() [8]int32 {
	return [...]int32{p.Years, p.Months, p.Weeks, p.Days, p.Hours, p.Minutes, p.Seconds, p.Millis}
}

func (p Period) isCompound() bool {
	parts := p.parts()
	return len(slices.DeleteFunc(parts[:], func(n int32) bool { return n == 0 })) > 1
}

func (d definition) periodGrid() grid {
	p, zone := d.period, d.zone
	origin, localOrigin := d.origin, zone.ToLocal(d.origin)
	if !d.hasOrigin {
		localOrigin = 0
		if p == (Period{Weeks: 1}) {
			localOrigin = -3 * Day // a Monday
		}
		origin = zone.FromLocal(localOrigin)
	}
	months, days, clock := p.totalMonths(), p.totalDays(), p.clockMillis()
	switch {
	case months == 0 && days == 0:
		return d.clockPeriodGrid(origin)
	case months == 0 && zone.IsFixed():
		return newEvenGrid(days*Day+clock, origin)
	case p.isCompound():
		return newWalkedGrid(p, origin, zone)
	}
	return calendarGrid(months, days, localOrigin, zone)
}

// clockPeriodGrid serves periods of hours and less, which count elapsed time.
func (d definition) clockPeriodGrid(origin int64) grid {
	p, step := d.period, d.period.clockMillis()
	// Druid moves the edges of whole hours back to the local hour when their origin is before 1970.
	onTheHour := p == Period{Hours: p.Hours} && origin < 0
	switch {
	case d.zone.IsFixed() && onTheHour:
		return newEvenGrid(step, clockGrid{Hour, d.zone}.bucket(origin).Start)
	case d.zone.IsFixed():
	case !d.hasOrigin && (p == Period{Hours: 1} || p == Period{Minutes: 1}):
		return clockGrid{step, d.zone}
	case onTheHour:
		hours := clockGrid{Hour, d.zone}
		return numberedGrid{origin, step, func(n int64) int64 { return hours.bucket(origin + n*step).Start }}
	}
	return newEvenGrid(step, origin)
}

func (g Granularity) definition() definition {
	if g.IsAll() {
		return definition{zone: UTC}
	}
	return g.spec.definition
}

// IsAll reports whether all of time is one bucket.
func (g Granularity) IsAll() bool { return g.spec == nil }

// IsNone reports whether this is None, where each millisecond is a bucket.
func (g Granularity) IsNone() bool { return g == None }

// Equal reports whether the two were defined alike.
func (g Granularity) Equal(other Granularity) bool { return g.definition() == other.definition() }

// Zone returns the zone that places the edges, and in which they are printed.
func (g Granularity) Zone() *Zone { return g.definition().zone }

// Period returns the period of a period granularity.
func (g Granularity) Period() (Period, bool) {
	period := g.definition().period
	return period, !period.IsZero()
}

// Origin returns the origin, if one was given.
func (g Granularity) Origin() (int64, bool) {
	d := g.definition()
	return d.origin, d.hasOrigin
}

// FixedMillis returns the length of the buckets, if it is known to be the same for all.
func (g Granularity) FixedMillis() (int64, bool) {
	if g.IsAll() {
		return 0, false
	}
	even, ok := g.spec.grid.(evenGrid)
	return even.step, ok
}

// Name returns the upper-case name of a named granularity, or "".
func (g Granularity) Name() string {
	if g.IsAll() {
		return "ALL"
	}
	return g.spec.name
}

// Bucket returns the bucket that holds an instant. An instant outside Eternity counts as the nearest inside it.
func (g Granularity) Bucket(millis int64) Interval {
	if g.IsAll() {
		return Eternity
	}
	return g.spec.grid.bucket(min(max(millis, MinMillis), MaxMillis-1))
}

// Floor returns the start of the bucket that holds an instant.
func (g Granularity) Floor(millis int64) int64 { return g.Bucket(millis).Start }

// Next returns the start of the following bucket.
func (g Granularity) Next(bucketStart int64) int64 { return g.Bucket(bucketStart).End }

// Ceil returns the first bucket start at or after an instant.
func (g Granularity) Ceil(millis int64) int64 {
	if bucket := g.Bucket(millis); bucket.Start != millis {
		return bucket.End
	}
	return millis
}

// FloorAll sets dst[i] to Floor(src[i]). dst is at least as long as src, and may be src.
func (g Granularity) FloorAll(dst, src []int64) {
	dst = dst[:len(src)]
	var last Interval
	for i, millis := range src {
		if uint64(millis-last.Start) >= uint64(last.End-last.Start) {
			last = g.Bucket(millis)
		}
		dst[i] = last.Start
	}
}
