package chrono

import (
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// Unit is a part of a date or time that SQL can extract, truncate to or add.
type Unit uint8

// The units.
const (
	UnitEpoch Unit = iota // whole seconds since 1970
	UnitMillisecond
	UnitSecond
	UnitMinute
	UnitHour
	UnitDay
	UnitDOW // Monday is 1 and Sunday 7, as for UnitISODOW
	UnitISODOW
	UnitDOY
	UnitWeek // the ISO week
	UnitMonth
	UnitQuarter
	UnitYear
	UnitISOYear
	UnitDecade
	UnitCentury
	UnitMillennium
)

var units = [...]struct {
	name   string
	period Period
}{
	UnitEpoch:       {name: "EPOCH"},
	UnitMillisecond: {"MILLISECOND", Period{Millis: 1}},
	UnitSecond:      {"SECOND", Period{Seconds: 1}},
	UnitMinute:      {"MINUTE", Period{Minutes: 1}},
	UnitHour:        {"HOUR", Period{Hours: 1}},
	UnitDay:         {"DAY", Period{Days: 1}},
	UnitDOW:         {name: "DOW"},
	UnitISODOW:      {name: "ISODOW"},
	UnitDOY:         {name: "DOY"},
	UnitWeek:        {"WEEK", Period{Weeks: 1}},
	UnitMonth:       {"MONTH", Period{Months: 1}},
	UnitQuarter:     {"QUARTER", Period{Months: 3}},
	UnitYear:        {"YEAR", Period{Years: 1}},
	UnitISOYear:     {name: "ISOYEAR"},
	UnitDecade:      {"DECADE", Period{Years: 10}},
	UnitCentury:     {"CENTURY", Period{Years: 100}},
	UnitMillennium:  {"MILLENNIUM", Period{Years: 1000}},
}

// ParseUnit finds a unit by its name, in any letter case, or by the name's plural.
func ParseUnit(name string) (Unit, error) {
	singular := strings.TrimSuffix(strings.ToUpper(name), "S")
	var known []string
	for i, unit := range units {
		if unit.name == singular {
			return Unit(i), nil
		}
		known = append(known, unit.name)
	}
	return 0, errs.Invalid("unknown time unit %s; use one of %s", quote(name), strings.Join(known, ", "))
}

// String returns the unit's upper-case name.
func (u Unit) String() string { return units[u].name }

// UnitPeriod returns the length of one unit. It fails for those, such as DOW, that are only positions.
func UnitPeriod(unit Unit) (Period, bool) {
	period := units[unit].period
	return period, !period.IsZero()
}

// Extract returns one part of what the zone's clock and calendar show at an instant.
func Extract(unit Unit, millis int64, zone *Zone) int64 {
	values := [1]int64{millis}
	ExtractAll(values[:], values[:], unit, zone)
	return values[0]
}

// ExtractAll sets dst[i] to Extract(unit, src[i], zone). dst is at least as long as src, and may be src.
func ExtractAll(dst, src []int64, unit Unit, zone *Zone) {
	dst = dst[:len(src)]
	if unit != UnitEpoch && !zone.IsUTC() {
		for i, millis := range src {
			dst[i] = zone.ToLocal(millis)
		}
		src = dst
	}
	// Each loop divides by constants, which the compiler turns into multiplications.
	switch unit {
	case UnitEpoch:
		for i, millis := range src {
			dst[i] = millis / Second // Druid rounds toward zero
		}
	case UnitMillisecond:
		for i, local := range src {
			dst[i] = floorMod(local, Second)
		}
	case UnitSecond:
		for i, local := range src {
			dst[i] = int64(uint32(floorMod(local, Minute)) / uint32(Second))
		}
	case UnitMinute:
		for i, local := range src {
			dst[i] = int64(uint32(floorMod(local, Hour)) / uint32(Minute))
		}
	case UnitHour:
		for i, local := range src {
			dst[i] = int64(uint32(floorMod(local, Day)) / uint32(Hour))
		}
	default:
		lastDay, value := MinMillis, int64(0) // no instant is on such a day
		for i, local := range src {
			if days := floorDiv(local, Day); days != lastDay {
				lastDay, value = days, datePart(unit, days)
			}
			dst[i] = value
		}
	}
}

func datePart(unit Unit, days int64) int64 {
	switch unit {
	case UnitDOW, UnitISODOW:
		return weekdayOf(days)
	case UnitDOY:
		return dayOfYear(days)
	case UnitWeek:
		_, week := isoWeekOf(days)
		return week
	case UnitISOYear:
		year, _ := isoWeekOf(days)
		return year
	default:
	}
	year, month, day := dateOf(days)
	switch unit {
	case UnitDay:
		return day
	case UnitMonth:
		return month
	case UnitQuarter:
		return (month + 2) / 3
	case UnitDecade:
		return floorDiv(year, 10)
	case UnitCentury:
		return floorDiv(year+99, 100)
	case UnitMillennium:
		return floorDiv(year+999, 1000)
	default:
		return year
	}
}
