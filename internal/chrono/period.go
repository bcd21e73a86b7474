package chrono

import (
	"math"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// Period is an amount of calendar time. Its parts are kept as written, because P1D and PT24H differ under daylight saving.
type Period struct {
	Years, Months, Weeks, Days, Hours, Minutes, Seconds, Millis int32
}

// ParsePeriod reads an ISO 8601 period such as P1DT2H or PT0.5S. Each part may be negative.
func ParsePeriod(text string) (Period, error) {
	var p Period
	s := scanner{text: strings.TrimSpace(text)}
	ok := s.skip('P') && !s.done()
	s.periodPart('Y', &p.Years)
	s.periodPart('M', &p.Months)
	s.periodPart('W', &p.Weeks)
	s.periodPart('D', &p.Days)
	if s.skip('T') {
		ok = ok && !s.done()
		s.periodPart('H', &p.Hours)
		s.periodPart('M', &p.Minutes)
		p.Millis = s.periodPart('S', &p.Seconds)
	}
	if !ok || !s.done() {
		return Period{}, errs.Invalid("%s is not a valid ISO 8601 period, such as PT15M, PT1H, P1D or P1M", quote(text))
	}
	return p, nil
}

// periodPart consumes a number and its letter, if they are next. Only seconds may have a fraction, which is returned.
func (s *scanner) periodPart(letter byte, part *int32) (millis int32) {
	start := s.at
	sign := s.sign()
	whole, ok := s.number(18)
	fraction, hasFraction := s.fraction(Second)
	if !ok || whole > math.MaxInt32 || hasFraction && letter != 'S' || !s.skip(letter) {
		s.at = start
		return 0
	}
	*part = int32(sign * whole)
	return int32(sign * fraction)
}

// String writes the form that ParsePeriod reads.
func (p Period) String() string {
	if p.IsZero() {
		return "PT0S"
	}
	text := []byte{'P'}
	write := func(n int32, letter byte) {
		if n != 0 {
			text = append(strconv.AppendInt(text, int64(n), 10), letter)
		}
	}
	write(p.Years, 'Y')
	write(p.Months, 'M')
	write(p.Weeks, 'W')
	write(p.Days, 'D')
	if p.Hours|p.Minutes|p.Seconds|p.Millis != 0 {
		text = append(text, 'T')
	}
	write(p.Hours, 'H')
	write(p.Minutes, 'M')
	if p.Millis == 0 {
		write(p.Seconds, 'S')
		return string(text)
	}
	return string(strconv.AppendFloat(text, float64(p.Seconds)+float64(p.Millis)/1000, 'f', 3, 64)) + "S"
}

// MarshalText writes what String does.
func (p Period) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText is ParsePeriod.
func (p *Period) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePeriod(string(text))
	return err
}

// IsZero reports whether every part is zero.
func (p Period) IsZero() bool { return p == Period{} }

// FixedMillis returns the period's length where a day is 24 hours, as in UTC. It fails if there are years or months.
func (p Period) FixedMillis() (int64, bool) {
	if p.Years != 0 || p.Months != 0 {
		return 0, false
	}
	return p.totalDays()*Day + p.clockMillis(), true
}

func (p Period) totalMonths() int64 { return int64(p.Years)*12 + int64(p.Months) }
func (p Period) totalDays() int64   { return int64(p.Weeks)*7 + int64(p.Days) }

func (p Period) clockMillis() int64 {
	return int64(p.Hours)*Hour + int64(p.Minutes)*Minute + int64(p.Seconds)*Second + int64(p.Millis)
}

// Add moves an instant by the period, times times, largest part first. Days and longer move the zone's
// clock; hours and shorter are elapsed time. The result stops at MinMillis or MaxMillis.
func (p Period) Add(millis, times int64, zone *Zone) int64 {
	millis = clamp(millis)
	for _, months := range [...]int64{int64(p.Years) * 12, int64(p.Months)} {
		if months == 0 || times == 0 {
			continue
		}
		if end, passed := passesEnd(millis, float64(months)*float64(averageMonth), times); passed {
			return end
		}
		millis = zone.FromLocal(addMonths(zone.ToLocal(millis), months*times))
	}
	for _, step := range [...]int64{int64(p.Weeks) * Week, int64(p.Days) * Day} {
		if step == 0 || times == 0 {
			continue
		}
		if end, passed := passesEnd(millis, float64(step), times); passed {
			return end
		}
		millis = zone.FromLocal(zone.ToLocal(millis) + step*times)
	}
	step := p.clockMillis()
	if end, passed := passesEnd(millis, float64(step), times); passed {
		return end
	}
	return clamp(millis + step*times)
}

// passesEnd reports a move so far beyond an end of time that exact arithmetic could overflow.
func passesEnd(millis int64, step float64, times int64) (end int64, passed bool) {
	const limit = 1.01 * float64(MaxMillis)
	estimate := float64(millis) + step*float64(times)
	if estimate < 0 {
		return MinMillis, estimate < -limit
	}
	return MaxMillis, estimate > limit
}

// MonthsBetween counts the whole months from one instant to another, as Joda's Months.monthsBetween does:
// negative if to is earlier, and with 31 January to 29 February a whole month.
func MonthsBetween(from, to int64, zone *Zone) int64 {
	from, to = zone.ToLocal(clamp(from)), zone.ToLocal(clamp(to))
	sign := int64(1)
	if to < from {
		from, to, sign = to, from, -1
	}
	fromYear, fromMonth, _ := dateOf(floorDiv(from, Day))
	toYear, toMonth, _ := dateOf(floorDiv(to, Day))
	months := (toYear-fromYear)*12 + toMonth - fromMonth
	if addMonths(from, months) > to {
		months--
	}
	return sign * months
}
