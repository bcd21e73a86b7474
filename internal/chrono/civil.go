// Package chrono is time as Druid understands it: instants, intervals, zones, periods, granularities and their text forms.
//
// An instant is an int64 of milliseconds since 1970-01-01T00:00:00Z, on the proleptic Gregorian calendar with a year 0.
// A "local" value counts the same way on a zone's wall clock. Every type is immutable and safe for concurrent use.
// Calendar arithmetic is on integers and does not allocate, because it runs once for each row.
package chrono

import (
	"math"
	"strconv"
)

// The ends of time, chosen so that the difference of any two instants fits an int64.
const (
	MinMillis int64 = math.MinInt64 / 2 // -146136543-09-08T08:23:32.096Z
	MaxMillis int64 = math.MaxInt64 / 2 // 146140482-04-24T15:36:27.903Z
)

// Standard lengths in milliseconds.
const (
	Second int64 = 1000
	Minute       = 60 * Second
	Hour         = 60 * Minute
	Day          = 24 * Hour
	Week         = 7 * Day
)

const (
	daysPerEra   = 146097 // the calendar repeats, weekdays included, every 400 years
	averageMonth = daysPerEra * Day / (400 * 12)
	maxYear      = 146140482

	// Date arithmetic counts from a 1 March so long ago that every int64 instant gives an unsigned number.
	shiftEras = 1 << 20
	shiftDays = shiftEras*daysPerEra + 719468
)

// floorDiv rounds down; divisor is positive.
func floorDiv(n, divisor int64) int64 {
	return n/divisor + (n%divisor)>>63
}

// floorMod is in [0, divisor); divisor is positive.
func floorMod(n, divisor int64) int64 {
	r := n % divisor
	return r + divisor&(r>>63)
}

func clamp(millis int64) int64 { return min(max(millis, MinMillis), MaxMillis) }

// dateOf turns days since 1970 into a date, by the method of Neri and Schneider.
func dateOf(days int64) (year, month, day int64) {
	quarterDays := 4*uint64(days+shiftDays) + 3
	century := quarterDays / daysPerEra
	inCentury := uint32(quarterDays%daysPerEra) | 3
	sinceMarch := inCentury % 1461 / 4
	packed := 2141*sinceMarch + 197913
	year = int64(100*century+uint64(inCentury/1461)) - 400*shiftEras
	month, day = int64(packed>>16), int64(packed&0xffff/2141+1)
	if month > 12 {
		year, month = year+1, month-12
	}
	return year, month, day
}

// daysOf is the inverse of dateOf.
func daysOf(year, month, day int64) int64 {
	y, m := uint64(year+400*shiftEras), uint64(month)
	if m <= 2 {
		y, m = y-1, m+12
	}
	return int64(1461*y/4-y/100+y/400+(979*m-2919)/32) + day - 1 - shiftDays
}

func daysInMonth(year, month int64) int64 {
	switch {
	case month != 2:
		return 30 + (month+month>>3)&1
	case year&3 == 0 && (year%100 != 0 || year&15 == 0):
		return 29
	}
	return 28
}

// splitDay gives days since 1970 and milliseconds since midnight.
func splitDay(local int64) (days, clock int64) {
	days = floorDiv(local, Day)
	return days, local - days*Day
}

// weekdayOf runs from Monday, 1, to Sunday, 7.
func weekdayOf(days int64) int64 { return floorMod(days+3, 7) + 1 }

func dayOfYear(days int64) int64 {
	year, _, _ := dateOf(days)
	return days - daysOf(year, 1, 1) + 1
}

// isoWeekOf gives the ISO week and its year, which are those of the week's Thursday.
func isoWeekOf(days int64) (year, week int64) {
	thursday := days - weekdayOf(days) + 4
	year, _, _ = dateOf(thursday)
	return year, (thursday-daysOf(year, 1, 1))/7 + 1
}

// calendarDate, ordinalDate and weekDate give days since 1970, and whether such a date exists.
func calendarDate(year, month, day int64) (int64, bool) {
	return daysOf(year, month, day), month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(year, month)
}

func ordinalDate(year, day int64) (int64, bool) {
	return daysOf(year, 1, day), day >= 1 && day <= 337+daysInMonth(year, 2)
}

func weekDate(year, week, weekday int64) (int64, bool) {
	fourth := daysOf(year, 1, 4) // always in week 1
	days := fourth - weekdayOf(fourth) + (week-1)*7 + weekday
	actualYear, _ := isoWeekOf(days)
	return days, actualYear == year && weekday >= 1 && weekday <= 7
}

// addMonths keeps the day of the month, or takes the last day of a month that is too short.
func addMonths(local, months int64) int64 {
	days, clock := splitDay(local)
	year, month, day := dateOf(days)
	months += year*12 + month - 1
	year, month = floorDiv(months, 12), floorMod(months, 12)+1
	return daysOf(year, month, min(day, daysInMonth(year, month)))*Day + clock
}

// quote shows offending text in a message. It copies, so that a parser's argument need not escape to the heap.
func quote(text string) string {
	const longestShown = 100
	if len(text) > longestShown {
		return strconv.Quote(text[:longestShown]) + "..."
	}
	return strconv.Quote(text)
}
