package nrql

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/sql"
)

// longestMillis keeps sums of times and lengths far from overflowing.
const longestMillis = 10_000 * 365 * chrono.Day

type unit struct {
	millis   int64 // in "n units"
	calendar chrono.Period
}

var units = map[string]unit{
	"MILLISECOND": {1, chrono.Period{Millis: 1}},
	"SECOND":      {chrono.Second, chrono.Period{Seconds: 1}},
	"MINUTE":      {chrono.Minute, chrono.Period{Minutes: 1}},
	"HOUR":        {chrono.Hour, chrono.Period{Hours: 1}},
	"DAY":         {chrono.Day, chrono.Period{Days: 1}},
	"WEEK":        {chrono.Week, chrono.Period{Weeks: 1}},
	"MONTH":       {30 * chrono.Day, chrono.Period{Months: 1}},
	"QUARTER":     {91 * chrono.Day, chrono.Period{Months: 3}},
	"YEAR":        {365 * chrono.Day, chrono.Period{Years: 1}},
}

var weekdays = strings.Fields("MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY")

func unitOf(t token) (unit, bool) {
	u, found := units[strings.TrimSuffix(t.key, "S")]
	return u, found
}

// duration reads a number and its unit, which is milliseconds if it is left out.
func (p *parser) duration() int64 {
	t := p.takeKind(numberToken, "a number")
	millis := numberOf(t).Float
	if u, found := unitOf(p.peek()); found {
		p.take()
		millis *= float64(u.millis)
	}
	if millis > float64(longestMillis) {
		invalid(t, "a time or its length must be less than 10,000 years, in milliseconds unless a unit follows")
	}
	return int64(math.Round(millis))
}

// moment is a time as written.
type moment struct {
	sql.At
	// agoMillis is set for NOW and for "n units AGO", which move with the clock.
	agoMillis *int64
	fixed     func(now int64, zone *chrono.Zone) int64
	// daily marks a time of today. As the start of a range it is yesterday's, unless it has passed.
	daily bool
}

func (m *moment) resolve(now int64, zone *chrono.Zone) int64 {
	if m.agoMillis != nil {
		return now - *m.agoMillis
	}
	return m.fixed(now, zone)
}

func (m *moment) resolveStart(now int64, zone *chrono.Zone) int64 {
	start := m.resolve(now, zone)
	if m.daily && start > now {
		return m.resolve(units["DAY"].calendar.Add(now, -1, zone), zone)
	}
	return start
}

// startOf returns the start of the calendar's period that lies some periods before the one that holds a time.
func startOf(period chrono.Period, millis, back int64, zone *chrono.Zone) int64 {
	granularity, _ := chrono.NewPeriodGranularity(period, nil, zone) // every unit makes one
	for start := granularity.Floor(millis); ; back-- {
		if back == 0 {
			return start
		}
		start = granularity.Floor(start - 1)
	}
}

func (p *parser) moment() *moment {
	t := p.peek()
	m := &moment{At: t.At}
	switch _, hasUnit := unitOf(p.ahead(1)); {
	case p.accept("NOW"):
		if m.agoMillis = new(int64); p.accept("(") {
			p.expect(")")
		}
	case t.kind == numberToken && hasUnit:
		m.agoMillis = new(p.duration())
		p.expect("AGO")
	case t.kind == numberToken && p.ahead(1).kind == wordToken && p.ahead(2).key == "AGO":
		invalid(p.ahead(1), "unknown unit '%.60s'; use milliseconds, seconds, minutes, hours, days, weeks, months, quarters or years", p.ahead(1).text)
	case t.kind == numberToken:
		millis := p.duration()
		m.fixed = func(int64, *chrono.Zone) int64 { return millis }
	case t.kind == stringToken:
		p.take()
		m.daily = timeOnly.MatchString(t.text)
		m.fixed = func(now int64, zone *chrono.Zone) int64 { return readTime(t, now, zone) }
	case (t.key == "THIS" || t.key == "LAST") && hasUnit:
		back := int64(slices.Index([]string{"THIS", "LAST"}, p.take().key))
		u, _ := unitOf(p.take())
		m.fixed = func(now int64, zone *chrono.Zone) int64 { return startOf(u.calendar, now, back, zone) }
	case t.key == "TODAY" || t.key == "YESTERDAY" || slices.Contains(weekdays, t.key):
		p.day(m)
	default:
		p.expected("a time, such as 2 hours AGO, YESTERDAY, THIS WEEK or '2025-01-31 12:00'")
	}
	return m
}

func (p *parser) day(m *moment) {
	day := p.take().key
	midnight := func(now int64, zone *chrono.Zone) int64 {
		back := int64(slices.Index([]string{"TODAY", "YESTERDAY"}, day))
		if back < 0 {
			back = (chrono.Extract(chrono.UnitDOW, now, zone) + 6 - int64(slices.Index(weekdays, day))) % 7
		}
		return startOf(units["DAY"].calendar, now, back, zone)
	}
	if m.fixed = midnight; !p.accept("AT") {
		return
	}
	if !timeOnly.MatchString(p.peek().text) {
		p.expected("a time of day such as '13:30'")
	}
	clock := p.take()
	m.daily = day == "TODAY"
	m.fixed = func(now int64, zone *chrono.Zone) int64 { return readTime(clock, midnight(now, zone), zone) }
}

var (
	timeOnly = regexp.MustCompile(`^\s*\d\d?:`)
	dateTime = regexp.MustCompile(`^(\d{4}-?\d\d(?:-?\d\d)?)?(?:[T ]?(\d\d?):?(\d\d)(?::?(\d\d(?:\.\d+)?))?)?` +
		` ?(?:([AP]M)|\[(.+)\]|(Z|UTC|GMT|[+-]\d\d:?\d\d)(?: ([AP]M))?)?$`)
)

// readTime reads a date, a time of the day that holds now, or both.
func readTime(t token, now int64, zone *chrono.Zone) int64 {
	parts := dateTime.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(t.text)))
	if parts == nil || parts[1]+parts[2] == "" {
		invalid(t, "'%.60s' is not a time; write '2025-01-31 12:00:00', with an offset such as -05:00 or a zone such as [Asia/Tokyo] if need be", t.text)
	}
	date, half, offset := strings.ReplaceAll(parts[1], "-", ""), parts[5]+parts[8], parts[7]
	if _, name, named := strings.Cut(strings.TrimRight(t.text, "] "), "["); named {
		var err error
		zone, err = chrono.LoadZone(name)
		check(t, err)
	}
	if offset == "UTC" || offset == "GMT" {
		offset = "Z"
	}
	if date == "" {
		date = string(chrono.AppendDate(nil, now, zone))
	} else {
		date = date[:4] + "-" + date[4:6] + "-" + (date + "01")[6:8]
	}
	hour, _ := strconv.Atoi(parts[2]) // none is midnight
	if half != "" && hour <= 12 {
		hour = hour%12 + 12*strings.Count(half, "P")
	}
	millis, err := chrono.ParseISO(fmt.Sprintf("%sT%02d:%02s:%02s%s", date, hour, parts[3], parts[4], offset), zone)
	check(t, err)
	return millis
}
