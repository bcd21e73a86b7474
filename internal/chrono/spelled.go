package chrono

import (
	"regexp"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// parseSpelled reads the common spellings of a time that are not ISO and can mean only one thing. The default zone is UTC.
func parseSpelled(text string) (int64, bool) {
	s := scanner{text: text}
	bracketed := s.skip('[') // as in a web server's log
	if _, ok := s.word(english.weekdays, english.shortWeekdays); ok {
		s.skipAny(" ,.")
	}
	year, month, day, ok := s.spelledDate()
	if !ok {
		return 0, false
	}
	var clock int64
	if s.skipAny(" ,:Tt_"); s.skipText("at ") || isDigit(s.peek()) {
		if clock, ok = s.spelledClock(); !ok {
			return 0, false
		}
	} else if c := s.peek(); c == '-' && text[s.at-1] != ' ' {
		return 0, false // in 2024-01-31-05 the last part is not clearly an offset
	}
	offset, zone, ok := s.spelledZone()
	if year < 0 { // as the date command prints it, the year is last
		year = s.fullYear()
	}
	days, exists := calendarDate(year, month, day)
	if !ok || year < 0 || !exists || bracketed && !s.skip(']') || !s.done() {
		return 0, false
	}
	return zone.FromLocal(days*Day+clock) - offset, true
}

// skipAny consumes a run of the given bytes. The no-break spaces that some programs write count as spaces.
func (s *scanner) skipAny(set string) {
	for {
		if strings.IndexByte(set, s.peek()) >= 0 {
			s.at++
		} else if s.peek() < 0x80 || !s.skipText("\u00a0") && !s.skipText("\u202f") {
			return
		}
	}
}

// fullYear consumes exactly four digits, or consumes nothing and returns -1.
func (s *scanner) fullYear() int64 {
	start := s.at
	if year, count := s.digits(5); count == 4 {
		return year
	}
	s.at = start
	return -1
}

func (s *scanner) monthName() (int64, bool) {
	if !isLetter(s.peek()) {
		return 0, false
	}
	index, ok := s.word(english.months, english.shortMonths)
	if index+1 == 9 {
		s.skip('T') // Sept
	}
	return index + 1, ok
}

var ordinalEndings = []string{"st", "nd", "rd", "th"}

// spelledDate returns a year of -1 if a month's name and a day are not followed by one.
func (s *scanner) spelledDate() (year, month, day int64, ok bool) {
	const separators = " /-.,"
	if year = s.fullYear(); year >= 0 {
		s.skipAny(separators)
		if month, ok = s.monthName(); !ok {
			month, _ = s.number(2)
		}
		s.skipAny(separators)
		day, ok = s.number(2)
		return year, month, day, ok && !isDigit(s.peek())
	}
	month, monthFirst := s.monthName()
	if monthFirst {
		s.skipAny(separators)
	}
	if day, ok = s.number(2); !ok || isDigit(s.peek()) {
		return 0, 0, 0, false
	}
	if isLetter(s.peek()) {
		s.word(ordinalEndings)
	}
	dotted := s.peek() == '.'
	s.skipAny(separators)
	if monthFirst {
		return s.fullYear(), month, day, true
	}
	if month, ok = s.monthName(); !ok && dotted { // those who write points put the day first
		month, _ = s.number(2)
		ok = s.peek() == '.'
	}
	s.skipAny(separators)
	year = s.fullYear()
	return year, month, day, ok && year >= 0
}

func (s *scanner) spelledClock() (int64, bool) {
	start := s.at
	clock, ok := s.clock()
	written := s.text[start:s.at]
	if !strings.Contains(written, ":") && strings.ContainsAny(written, ".,") {
		return 0, false // 12.30 is half past to a person, and 12:18 to ISO
	}
	s.skipAny(" ")
	afternoon := s.skipText("PM") || s.skipText("p.m.")
	if !afternoon && !s.skipText("AM") && !s.skipText("a.m.") {
		return clock, ok
	}
	ok = ok && clock < 13*Hour
	if clock %= 12 * Hour; afternoon {
		clock += 12 * Hour
	}
	return clock, ok
}

// spelledZone reads what may follow a clock: +0100, GMT, GMT+01:00, +0100 CET, +0100 (CET) or Europe/Paris.
func (s *scanner) spelledZone() (offset int64, zone *Zone, ok bool) {
	defer s.skipAny(" ")
	s.skipAny(" ")
	if s.done() {
		return 0, nil, true
	}
	offset, named := s.zoneAbbreviation()
	switch c := s.peek(); {
	case offset == 0 && (c == '+' || c == '-'):
		offset, ok = s.offset()
		s.skipZoneComment()
		return offset, nil, ok
	case named || !isLetter(c):
		return offset, nil, true
	}
	if s.skip('Z') {
		return 0, nil, true
	}
	zone, ok = s.zoneID()
	return 0, zone, ok
}

// skipZoneComment consumes a zone's name that only repeats an offset.
func (s *scanner) skipZoneComment() {
	s.skipAny(" ")
	if s.peek() == '(' {
		s.at += strings.IndexByte(s.rest(), ')') + 1
	} else if rest := s.rest(); !strings.EqualFold(rest, "AM") && !strings.EqualFold(rest, "PM") {
		for isLetter(s.peek()) {
			s.at++
		}
	}
}

var dayOrMonthFirst = regexp.MustCompile(
	`^\d\d?([/-])\d\d?[/-](\d{4}|\d\d)(?:([ ,T]+)\d\d?:\d\d(:\d\d)?([.,]\d+)?( ?[AaPp][Mm])?( ?)(?:(Z|[+-][\d:]+)|([A-Z]{2,3}))?)?$`)

// unreadable explains why auto could not read text. A date such as 31/01/2024 is refused along with
// 01/02/2024, since otherwise a file would load in part.
func unreadable(text string) error {
	m := dayOrMonthFirst.FindStringSubmatch(strings.Clone(text))
	if m == nil {
		return errs.Invalid("%s is not a valid time in a known spelling; write it as 2024-01-31T12:00:00Z, "+
			"or set the timestamp format to a Joda pattern such as \"dd.MM.yy HH:mm\"", quote(text))
	}
	separator, year, beforeClock, seconds, fraction, halfDay, beforeZone, offset, zoneName := m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8], m[9]
	rest := separator + strings.Repeat("y", len(year))
	add := func(present, pattern string) {
		if present != "" {
			rest += pattern
		}
	}
	hours := "HH"
	if halfDay != "" {
		hours = "hh"
	}
	add(beforeClock, strings.ReplaceAll(beforeClock, "T", "'T'")+hours+":mm")
	add(seconds, ":ss")
	if fraction != "" {
		rest += fraction[:1] + strings.Repeat("S", min(len(fraction)-1, 18))
	}
	add(halfDay, strings.TrimRight(halfDay, "AaPpMm")+"a")
	add(offset, beforeZone+"Z")
	add(zoneName, beforeZone+"z")
	return errs.Invalid("in a date written like %s either the day or the month could be first; set the timestamp format to %q for day first, or %q for month first",
		quote(text), "dd"+separator+"MM"+rest, "MM"+separator+"dd"+rest)
}
