package chrono

// zoneNames are the English names of common offsets.
var zoneNames = []struct {
	short, long string
	offset      int64
	readable    bool // RFC 2822 fixes its meaning; most abbreviations have several
}{
	{"UTC", "Coordinated Universal Time", 0, true},
	{"UT", "Universal Time", 0, true},
	{"GMT", "Greenwich Mean Time", 0, true},
	{"EST", "Eastern Standard Time", -5 * Hour, true},
	{"EDT", "Eastern Daylight Time", -4 * Hour, true},
	{"CST", "Central Standard Time", -6 * Hour, true},
	{"CDT", "Central Daylight Time", -5 * Hour, true},
	{"MST", "Mountain Standard Time", -7 * Hour, true},
	{"MDT", "Mountain Daylight Time", -6 * Hour, true},
	{"PST", "Pacific Standard Time", -8 * Hour, true},
	{"PDT", "Pacific Daylight Time", -7 * Hour, true},
	{"AKST", "Alaska Standard Time", -9 * Hour, false},
	{"AKDT", "Alaska Daylight Time", -8 * Hour, false},
	{"BST", "British Summer Time", Hour, false},
	{"WET", "Western European Standard Time", 0, false},
	{"WEST", "Western European Summer Time", Hour, false},
	{"CET", "Central European Standard Time", Hour, false},
	{"CEST", "Central European Summer Time", 2 * Hour, false},
	{"EET", "Eastern European Standard Time", 2 * Hour, false},
	{"EEST", "Eastern European Summer Time", 3 * Hour, false},
	{"MSK", "Moscow Standard Time", 3 * Hour, false},
	{"IST", "India Standard Time", 330 * Minute, false},
	{"CST", "China Standard Time", 8 * Hour, false},
	{"JST", "Japan Standard Time", 9 * Hour, false},
	{"KST", "Korean Standard Time", 9 * Hour, false},
	{"AEST", "Australian Eastern Standard Time", 10 * Hour, false},
	{"AEDT", "Australian Eastern Daylight Time", 11 * Hour, false},
	{"NZST", "New Zealand Standard Time", 12 * Hour, false},
	{"NZDT", "New Zealand Daylight Time", 13 * Hour, false},
}

// appendName writes the zone's short or long name at an instant or, as Joda does when it knows none, its offset.
func (z *Zone) appendName(dst []byte, millis int64, long bool) []byte {
	short, offset := z.String(), z.OffsetAt(millis)
	if !z.IsFixed() {
		short = z.spanAt(millis).abbreviation
	} else if offset == 0 && short != "GMT" {
		short = "UTC"
	} else if len(short) > len("EST") {
		short = ""
	}
	if !long && short != "" && isLetter(short[0]) {
		return append(dst, short...)
	}
	for _, name := range zoneNames {
		if name.short == short && name.offset == offset {
			return append(dst, name.long...)
		}
	}
	return appendOffset(dst, offset, true)
}

// zoneAbbreviation consumes a word such as GMT or PDT and returns its offset.
func (s *scanner) zoneAbbreviation() (offset int64, ok bool) {
	start := s.at
	for _, name := range zoneNames {
		if name.readable && s.skipText(name.short) && !isLetter(s.peek()) {
			return name.offset, true
		}
		s.at = start
	}
	return 0, false
}

// zoneID consumes the longest text that LoadZone knows.
func (s *scanner) zoneID() (*Zone, bool) {
	const longestID = 40
	start := s.at
	for c := s.peek(); s.at-start < longestID; c = s.peek() {
		if !isLetter(c) && !isDigit(c) && c != '/' && c != '_' && c != '+' && c != '-' && (c != ':' || isLetter(s.text[start])) {
			break
		}
		s.at++
	}
	for end := s.at; s.at > start; s.at-- {
		if s.at < end && isLetter(s.text[s.at]) {
			continue // an ID does not end inside a word
		}
		if zone, err := LoadZone(string([]byte(s.text[start:s.at]))); err == nil { // the copy keeps the scanned text off the heap
			return zone, true
		}
	}
	return nil, false
}
