package chrono

import (
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// ParseISO reads an ISO 8601 calendar, ordinal or week date, which may stop after any part, with an optional
// time after a T or a space. Text that has no offset is read on the zone's clock.
func ParseISO(text string, zone *Zone) (int64, error) {
	if millis, ok := TryParseISO(text, zone); ok {
		return millis, nil
	}
	return 0, errs.Invalid("%s is not a valid ISO 8601 time, such as 2024-01-31 or 2024-01-31T12:00:00Z", quote(text))
}

// TryParseISO is ParseISO for callers that turn failure into null, and so need not pay for a message.
func TryParseISO(text string, zone *Zone) (int64, bool) {
	if millis, ok := parseCommonISO(text, zone); ok {
		return millis, true
	}
	return parseAnyISO(strings.TrimSpace(text), zone)
}

// parseCommonISO is the fast path, for whole seconds followed by .000Z, Z or nothing.
func parseCommonISO(text string, zone *Zone) (int64, bool) {
	if local, ok := parseFullSeconds(text); ok {
		switch tail := text[19:]; {
		case len(tail) == 5 && tail[0] == '.' && tail[4] == 'Z':
			if a, b, c := tail[1]-'0', tail[2]-'0', tail[3]-'0'; a <= 9 && b <= 9 && c <= 9 {
				return local + int64(a)*100 + int64(b)*10 + int64(c), true
			}
		case tail == "Z":
			return local, true
		case tail == "":
			return zone.FromLocal(local), true
		}
	}
	return 0, false
}

func eightBytes(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// parseFullSeconds reads a leading 2024-01-31T12:00:00, eight bytes at a time.
func parseFullSeconds(text string) (local int64, ok bool) {
	if len(text) < 19 || text[10] != 'T' && text[10] != ' ' {
		return 0, false
	}
	// After the exclusive or, a digit is its value and a separator is 0; adding the slack sets the top bit of any byte that is more.
	date, clock := eightBytes(text)^eightBytes("0000-00-"), eightBytes(text[11:])^eightBytes("00:00:00")
	const dateSlack, clockSlack, topBits = 0x7f76767f76767676, 0x76767f76767f7676, 0x8080808080808080
	if (date|(date+dateSlack)|clock|(clock+clockSlack))&topBits != 0 || !isDigit(text[8]) || !isDigit(text[9]) {
		return 0, false
	}
	date, clock = date*10+date>>8, clock*10+clock>>8 // each byte now holds the two-digit number that starts there
	year, month, day := int64(date&0xff*100+date>>16&0xff), int64(date>>40&0xff), int64(text[8]-'0')*10+int64(text[9]-'0')
	hour, minute, second := int64(clock&0xff), int64(clock>>24&0xff), int64(clock>>48&0xff)
	if month < 1 || month > 12 || day < 1 || day > 28 && day > daysInMonth(year, month) || hour > 23 || minute > 59 || second > 59 {
		return 0, false
	}
	return daysOf(year, month, day)*Day + hour*Hour + minute*Minute + second*Second, true
}

func parseAnyISO(text string, zone *Zone) (int64, bool) {
	s := scanner{text: text}
	days, ok := s.isoDate()
	if !ok {
		return 0, false
	}
	var clock int64
	if s.skip('T') || s.skip(' ') {
		if isDigit(s.peek()) {
			if clock, ok = s.clock(); !ok {
				return 0, false
			}
			s.skip(' ')
		}
	} else if !s.done() && s.peek()|0x20 != 'z' {
		return 0, false // in 2024-01-31-05 the last part is not clearly an offset
	}
	if s.done() {
		return inRange(zone.FromLocal(days*Day + clock))
	}
	offset, ok := s.offset()
	if !ok || !s.done() {
		return 0, false
	}
	return inRange(days*Day + clock - offset)
}

func inRange(millis int64) (int64, bool) { return millis, millis >= MinMillis && millis <= MaxMillis }

func (s *scanner) isoDate() (days int64, ok bool) {
	unsigned := isDigit(s.peek())
	sign := s.sign()
	year, count := s.digits(9)
	if count == 0 || year > maxYear {
		return 0, false
	}
	year *= sign
	if !s.skip('-') {
		if count == 8 && unsigned {
			return calendarDate(year/10000, year/100%100, year%100)
		}
		return daysOf(year, 1, 1), true
	}
	isWeek := s.skip('W')
	middle, count := s.digits(3)
	if count == 3 && !isWeek {
		return ordinalDate(year, middle)
	}
	last := int64(1)
	if s.skip('-') {
		last, _ = s.digits(2)
	}
	if isWeek {
		return weekDate(year, middle, last)
	}
	return calendarDate(year, middle, last)
}

// AppendISO writes an instant as 2024-01-31T12:00:00.000Z, or with the zone's offset in place of Z.
func AppendISO(dst []byte, millis int64, zone *Zone) []byte {
	offset := zone.OffsetAt(millis)
	dst = appendLocal(dst, millis+offset, 'T')
	if offset == 0 {
		return append(dst, 'Z')
	}
	return appendOffset(dst, offset, true)
}

// FormatISO is AppendISO in UTC.
func FormatISO(millis int64) string {
	return string(AppendISO(make([]byte, 0, 32), millis, nil))
}

// AppendSQL writes the zone's clock as 2024-01-31 12:00:00, adding milliseconds unless they are zero.
func AppendSQL(dst []byte, millis int64, zone *Zone) []byte {
	dst = appendLocal(dst, zone.ToLocal(millis), ' ')
	if millis%Second == 0 {
		return dst[:len(dst)-len(".000")]
	}
	return dst
}

// FormatSQL is AppendSQL to a string.
func FormatSQL(millis int64, zone *Zone) string {
	return string(AppendSQL(make([]byte, 0, 32), millis, zone))
}

// AppendDate writes the zone's date as 2024-01-31.
func AppendDate(dst []byte, millis int64, zone *Zone) []byte {
	dst = appendLocal(dst, zone.ToLocal(millis), 'T')
	return dst[:len(dst)-len("T00:00:00.000")]
}

func tens(n uint32) byte { return byte('0' + n/10) }
func ones(n uint32) byte { return byte('0' + n%10) }

func appendLocal(dst []byte, local int64, separator byte) []byte {
	days, sinceMidnight := splitDay(local)
	year, month, day := dateOf(days)
	if y := uint32(year); year >= 0 && year <= 9999 {
		dst = append(dst, tens(y/100), ones(y/100), tens(y%100), ones(y))
	} else {
		dst = appendPadded(dst, year, 4)
	}
	mo, d, clock := uint32(month), uint32(day), uint32(sinceMidnight)
	h, m, s, ms := clock/uint32(Hour), clock/uint32(Minute)%60, clock/1000%60, clock%1000
	return append(dst, '-', tens(mo), ones(mo), '-', tens(d), ones(d), separator,
		tens(h), ones(h), ':', tens(m), ones(m), ':', tens(s), ones(s), '.', tens(ms/10), ones(ms/10), ones(ms))
}

// appendPadded writes at least width digits, after any sign.
func appendPadded(dst []byte, n int64, width int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	for rest := n / 10; rest > 0; rest /= 10 {
		width--
	}
	for ; width > 1; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}

// appendOffset writes +05:30 or +0530, with seconds for the old offsets that have them.
func appendOffset(dst []byte, offset int64, colons bool) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	seconds := uint32(offset / Second)
	dst = append(dst, sign, tens(seconds/3600), ones(seconds/3600))
	for i, part := range [...]uint32{seconds / 60 % 60, seconds % 60} {
		if i > 0 && part == 0 {
			break
		}
		if colons {
			dst = append(dst, ':')
		}
		dst = append(dst, tens(part), ones(part))
	}
	return dst
}
