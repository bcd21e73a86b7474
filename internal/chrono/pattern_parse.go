package chrono

import (
	"time"

	"github.com/ogham-db/ogham/internal/errs"
)

// firstTwoDigitYear starts the century that two digits can mean: as in Joda, from 80 years ago to 19 years ahead.
var firstTwoDigitYear = int64(time.Now().Year()) - 80

// Parse reads text that the pattern describes. Text that has no offset or zone is read on the zone's clock.
func (p *Pattern) Parse(text string, zone *Zone) (int64, error) {
	if millis, ok := p.TryParse(text, zone); ok {
		return millis, nil
	}
	return 0, errs.Invalid("%s is not a valid time in the pattern %s", quote(text), quote(p.source))
}

// TryParse is Parse for callers that turn failure into null, and so need not pay for a message.
func (p *Pattern) TryParse(text string, zone *Zone) (int64, bool) {
	s := scanner{text: text}
	var r reading
	for i := range p.fields {
		f := &p.fields[i]
		var value int64
		var ok bool
		letter := f.letter
		switch {
		case letter == 0:
			if s.skipText(f.literal) {
				continue
			}
		case letter == 'Z' && f.width >= 3:
			if zone, ok = s.zoneID(); ok {
				continue
			}
		case letter == 'Z':
			value, ok = s.offset()
		case letter == 'z':
			value, ok = s.zoneAbbreviation()
			letter = 'Z'
		case letter == 'S':
			value, ok = s.fractionDigits(Second, f.width)
		case f.isWord():
			long, short, first := p.locale.words(letter)
			value, ok = s.word(long, short)
			value += first
		case isYearLetter(letter):
			value, ok = s.patternYear(f)
		default:
			value, ok = s.patternNumber(f)
		}
		if !ok {
			return 0, false
		}
		r.set(letter, value)
	}
	days, ok := r.days()
	if !ok || !s.done() {
		return 0, false
	}
	local := days*Day + r.clock()
	if r.has('Z') {
		return inRange(local - r.get('Z', 0))
	}
	return inRange(zone.FromLocal(local))
}

func (s *scanner) patternYear(f *field) (int64, bool) {
	start, most := s.at, 9
	sign := s.sign()
	if f.beforeNumber {
		most = min(f.width, most)
	}
	year, count := s.digits(most)
	if f.width == 2 && count == 2 && s.at-start == 2 {
		return firstTwoDigitYear + floorMod(year-firstTwoDigitYear, 100), true
	}
	return sign * year, count > 0
}

func (s *scanner) patternNumber(f *field) (int64, bool) {
	digits, lowest, highest := 2, int64(1), int64(0)
	switch f.letter {
	case 'C':
		lowest, highest = 0, maxYear/100
	case 'e':
		digits, highest = 1, 7
	case 'D':
		digits, highest = 3, 366
	case 'w':
		highest = 53
	case 'M', 'h':
		highest = 12
	case 'd':
		highest = 31
	case 'k':
		highest = 24
	case 'K':
		lowest, highest = 0, 11
	case 'H':
		lowest, highest = 0, 23
	default:
		lowest, highest = 0, 59
	}
	value, ok := s.number(min(max(digits, f.width), 18))
	return value, ok && value >= lowest && value <= highest
}

// reading holds the values read so far, by pattern letter.
type reading struct {
	seen   uint64
	values ['z' - 'A' + 1]int32
}

func (r *reading) set(letter byte, value int64) {
	r.seen |= 1 << (letter - 'A')
	r.values[letter-'A'] = int32(value)
}

func (r *reading) has(letter byte) bool { return r.seen&(1<<(letter-'A')) != 0 }

func (r *reading) get(letter byte, otherwise int64) int64 {
	if r.has(letter) {
		return int64(r.values[letter-'A'])
	}
	return otherwise
}

func (r *reading) year() int64 {
	year := int64(1970)
	if r.has('M') || r.has('d') || r.has('D') || r.has('w') || r.has('e') || r.has('E') {
		year = 2000 // Joda's choice, so that 29 February can be read
	}
	year = r.get('y', r.get('Y', r.get('x', year)))
	if r.has('C') {
		year = r.get('C', 0)*100 + floorMod(year, 100)
	}
	if r.get('G', 1) == 0 && year > 0 {
		return 1 - year
	}
	return year
}

func (r *reading) days() (days int64, ok bool) {
	year, weekday := r.year(), r.get('e', r.get('E', 0))
	weekYear := r.get('x', year)
	switch {
	case max(year, -year, weekYear, -weekYear) > maxYear:
		return 0, false
	case r.has('d'):
		return calendarDate(year, r.get('M', 1), r.get('d', 1))
	case r.has('D'):
		return ordinalDate(year, r.get('D', 1))
	case r.has('w') || r.has('x') && !r.has('M'):
		return weekDate(weekYear, r.get('w', 1), max(weekday, 1))
	}
	days = daysOf(year, r.get('M', 1), 1)
	if weekday != 0 {
		days += weekday - weekdayOf(days)
	}
	return days, true
}

func (r *reading) clock() int64 {
	hour := r.get('K', r.get('h', 0)%12) + 12*r.get('a', 0)
	hour = r.get('H', r.get('k', hour)%24)
	return hour*Hour + r.get('m', 0)*Minute + r.get('s', 0)*Second + r.get('S', 0)
}
