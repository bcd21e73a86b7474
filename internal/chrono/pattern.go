package chrono

import (
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// Pattern is a compiled Joda pattern, such as yyyy-MM-dd HH:mm:ss.
type Pattern struct {
	source string
	fields []field
	locale *locale
}

// field is a run of one pattern letter or, where letter is 0, literal text.
type field struct {
	letter       byte
	width        int
	literal      string
	beforeNumber bool // digits follow at once, so that only the width says where this field ends
}

const (
	patternLetters = "GCYxweEyDMdaKhHkmsSzZ"
	longestPattern = 4096
)

func (f field) isWord() bool {
	return f.letter == 'G' || f.letter == 'E' || f.letter == 'a' || f.letter == 'M' && f.width >= 3
}

func (f field) isNumber() bool {
	return f.letter != 0 && f.letter != 'z' && f.letter != 'Z' && !f.isWord()
}

// CompilePattern compiles a Joda pattern with English names.
func CompilePattern(pattern string) (*Pattern, error) { return CompilePatternIn(pattern, "") }

// CompilePatternIn compiles a Joda pattern with the names of a locale such as fr or pt-BR.
// An unknown locale is refused if the pattern has any names.
func CompilePatternIn(pattern, locale string) (*Pattern, error) {
	if pattern == "" || len(pattern) > longestPattern {
		return nil, errs.Invalid("time pattern %s must be from 1 to %d bytes long", quote(pattern), longestPattern)
	}
	p := &Pattern{source: pattern}
	for s := (scanner{text: pattern}); !s.done(); {
		next := s.patternField()
		if next.letter != 0 && strings.IndexByte(patternLetters, next.letter) < 0 {
			return nil, errs.Invalid("time pattern %s has the unknown letter %c; put literal text in single quotes, as in yyyy-MM-dd'T'HH:mm",
				quote(pattern), next.letter)
		}
		if next.isWord() {
			var err error
			if p.locale, err = findLocale(locale); err != nil {
				return nil, err
			}
		}
		if len(p.fields) > 0 {
			p.fields[len(p.fields)-1].beforeNumber = next.isNumber()
		}
		p.fields = append(p.fields, next)
	}
	return p, nil
}

func (s *scanner) patternField() field {
	if letter := s.peek(); isLetter(letter) {
		start := s.at
		for s.peek() == letter {
			s.at++
		}
		return field{letter: letter, width: s.at - start}
	}
	var literal []byte
	for quoted := false; !s.done() && (quoted || !isLetter(s.peek())); {
		switch {
		case s.skipText("''"):
			literal = append(literal, '\'')
		case s.skip('\''):
			quoted = !quoted
		default:
			literal = append(literal, s.peek())
			s.at++
		}
	}
	return field{literal: string(literal)}
}

// String returns the pattern as it was written.
func (p *Pattern) String() string { return p.source }

// Format is Append to a string.
func (p *Pattern) Format(millis int64, zone *Zone) string {
	return string(p.Append(make([]byte, 0, 64), millis, zone))
}

// Append writes what the zone's clock shows at an instant.
func (p *Pattern) Append(dst []byte, millis int64, zone *Zone) []byte {
	m := momentAt(millis, zone.OffsetAt(millis))
	return p.appendFields(dst, p.fields, &m, zone)
}

func (p *Pattern) appendFields(dst []byte, fields []field, m *moment, zone *Zone) []byte {
	for i := range fields {
		switch f := &fields[i]; {
		case len(f.literal) == 1:
			dst = append(dst, f.literal[0])
		case f.letter == 0:
			dst = append(dst, f.literal...)
		case f.letter == 'z':
			dst = zone.appendName(dst, m.millis, f.width >= 4)
		case f.letter == 'Z' && f.width >= 3:
			dst = append(dst, zone.String()...)
		case f.letter == 'Z':
			dst = appendOffset(dst, m.offset/Minute*Minute, f.width == 2)
		case f.letter == 'S':
			dst = appendFraction(dst, m.clock%Second, f.width)
		case f.isWord():
			long, short, first := p.locale.words(f.letter)
			if f.width < 4 {
				long = short
			}
			dst = append(dst, long[m.value(f.letter)-first]...)
		default:
			dst = appendNumber(dst, m.value(f.letter), f)
		}
	}
	return dst
}

// words returns the names for a letter, and the value that the first of them stands for.
func (l *locale) words(letter byte) (long, short []string, first int64) {
	switch letter {
	case 'M':
		return l.months, l.shortMonths, 1
	case 'E':
		return l.weekdays, l.shortWeekdays, 1
	case 'a':
		return l.halfDays, l.halfDays, 0
	}
	return l.eras, l.eras, 0
}

func isYearLetter(letter byte) bool { return letter == 'y' || letter == 'Y' || letter == 'x' }

func appendNumber(dst []byte, n int64, f *field) []byte {
	if f.width == 2 && isYearLetter(f.letter) {
		n = max(n, -n) % 100
	}
	if f.width == 2 && n < 100 {
		return append(dst, tens(uint32(n)), ones(uint32(n)))
	}
	return appendPadded(dst, n, f.width)
}

func appendFraction(dst []byte, millis int64, width int) []byte {
	for range width {
		dst = append(dst, byte('0'+millis/100))
		millis = millis % 100 * 10
	}
	return dst
}

// moment is a local time, taken apart once for all of a pattern's fields.
type moment struct{ millis, offset, days, clock, year, month, day int64 }

func momentAt(millis, offset int64) moment {
	m := moment{millis: millis, offset: offset}
	m.days, m.clock = splitDay(millis + offset)
	m.year, m.month, m.day = dateOf(m.days)
	return m
}

func (m *moment) value(letter byte) int64 {
	switch letter {
	case 'G':
		return min(max(m.year, 0), 1)
	case 'C':
		return max(m.year, -m.year) / 100
	case 'Y':
		return max(m.year, 1-m.year)
	case 'y':
		return m.year
	case 'x':
		return datePart(UnitISOYear, m.days)
	case 'w':
		return datePart(UnitWeek, m.days)
	case 'e', 'E':
		return weekdayOf(m.days)
	case 'D':
		return dayOfYear(m.days)
	case 'M':
		return m.month
	case 'd':
		return m.day
	case 'a':
		return m.clock / (12 * Hour)
	case 'K':
		return m.clock / Hour % 12
	case 'h':
		return (m.clock/Hour+11)%12 + 1
	case 'H':
		return m.clock / Hour
	case 'k':
		return (m.clock/Hour+23)%24 + 1
	case 'm':
		return m.clock / Minute % 60
	}
	return m.clock / Second % 60
}
