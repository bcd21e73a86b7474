package chrono

import (
	"math"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// TimestampFormat reads a column of input as instants, as a timestampSpec's format says. The zero value is auto.
type TimestampFormat struct {
	kind    formatKind
	pattern *Pattern
}

type formatKind uint8

const (
	formatAuto formatKind = iota
	formatPosix
	formatRuby // seconds with a fraction
	formatMillis
	formatMicro
	formatNano
	formatISO
	formatPattern
)

var formatNames = [...]string{"auto", "posix", "ruby", "millis", "micro", "nano", "iso"}

// ParseTimestampFormat takes auto (or ""), iso, posix, ruby, millis, micro, nano or a Joda pattern.
func ParseTimestampFormat(name string) (TimestampFormat, error) {
	for kind, known := range formatNames {
		if name == "" || strings.EqualFold(name, known) {
			return TimestampFormat{kind: formatKind(kind)}, nil
		}
	}
	pattern, err := CompilePattern(name)
	if err != nil {
		return TimestampFormat{}, errs.Invalid("a timestamp format is one of %s, or a Joda pattern: %w", strings.Join(formatNames[:], ", "), err)
	}
	return TimestampFormat{formatPattern, pattern}, nil
}

// String returns what ParseTimestampFormat takes.
func (f TimestampFormat) String() string {
	if f.kind == formatPattern {
		return f.pattern.source
	}
	return formatNames[f.kind]
}

// FromText reads text, ignoring spaces and double quotes around it. It keeps no reference to the text.
func (f TimestampFormat) FromText(text string) (int64, error) {
	if f.kind == formatAuto || f.kind == formatISO {
		if millis, ok := parseCommonISO(text, nil); ok {
			return millis, nil
		}
	}
	text = strings.TrimSpace(text)
	if last := len(text) - 1; last > 0 && text[0] == '"' && text[last] == '"' {
		text = strings.TrimSpace(text[1:last])
	}
	switch {
	case f.kind == formatISO:
		return ParseISO(text, nil)
	case f.kind == formatPattern:
		return f.pattern.Parse(text, nil)
	case looksLikeNumber(text):
		if !strings.ContainsAny(text, ".eE") {
			if n, err := strconv.ParseInt(text, 10, 64); err == nil {
				return f.FromLong(n)
			}
		}
		if x, err := strconv.ParseFloat(text, 64); err == nil {
			return f.FromDouble(x)
		}
	}
	if f.kind != formatAuto {
		return 0, errs.Invalid("%s is not a number, which timestamp format %s needs", quote(text), f)
	}
	if millis, ok := parseAnyISO(text, nil); ok && hasFullYear(text) {
		return millis, nil
	}
	if millis, ok := parseSpelled(text); ok {
		return millis, nil
	}
	return 0, unreadable(text)
}

// hasFullYear keeps 01-02-24 from being read as an ISO date in the year 1.
func hasFullYear(text string) bool {
	s := scanner{text: text}
	s.sign()
	_, count := s.digits(4)
	return count == 4
}

func looksLikeNumber(text string) bool {
	s := scanner{text: text}
	s.sign()
	_, ok := s.number(18)
	s.digits(18)
	s.fraction(1)
	if s.skip('E') {
		s.sign()
		s.digits(3)
	}
	return ok && s.done()
}

// byMagnitude picks the unit that puts a number between 1973 and 5138, or seconds for a smaller one.
func byMagnitude(x float64) formatKind {
	switch x = math.Abs(x); {
	case x < 1e11:
		return formatRuby
	case x < 1e14:
		return formatMillis
	case x < 1e17:
		return formatMicro
	}
	return formatNano
}

// compactDate reads a number whose digits spell a date from 1900 to 2199, alone or followed by HHmmss.
// As counts from 1970, those would be times in 1970 and after 2570.
func compactDate(n int64) (int64, bool) {
	var hour, minute, second int64
	if n >= 1900_00_00_000000 && n < 2200_00_00_000000 {
		n, hour, minute, second = n/1e6, n/1e4%100, n/100%100, n%100
	}
	if n < 1900_00_00 || n >= 2200_00_00 {
		return 0, false
	}
	days, ok := calendarDate(n/1e4, n/100%100, n%100)
	return days*Day + hour*Hour + minute*Minute + second*Second, ok && hour < 24 && minute < 60 && second < 60
}

// FromLong reads a whole number. The iso format and patterns read its digits.
func (f TimestampFormat) FromLong(n int64) (int64, error) {
	kind := f.kind
	if kind == formatAuto {
		if millis, ok := compactDate(n); ok {
			return millis, nil
		}
		if n >= 1990_00_00_0000 && n < 2100_00_00_0000 {
			if _, ok := compactDate(n * 100); ok {
				return 0, errs.Invalid(`%d could be a date and time, or milliseconds in 1976; set the timestamp format to "yyyyMMddHHmm" or "millis"`, n)
			}
		}
		kind = byMagnitude(float64(n))
	}
	switch kind {
	case formatPosix, formatRuby:
		if n >= MinMillis/Second && n <= MaxMillis/Second {
			return n * Second, nil
		}
	case formatMillis:
		if _, ok := inRange(n); ok {
			return n, nil
		}
	case formatMicro:
		return floorDiv(n, 1e3), nil
	case formatNano:
		return floorDiv(n, 1e6), nil
	default:
		return f.FromText(strconv.FormatInt(n, 10))
	}
	return 0, errs.Invalid("%d is out of range for timestamp format %s", n, f)
}

// FromDouble reads a number that may have a fraction. Only ruby and auto keep a fraction of a second.
func (f TimestampFormat) FromDouble(x float64) (int64, error) {
	isSeconds := f.kind == formatRuby || f.kind == formatAuto && byMagnitude(x) == formatRuby
	whole := math.Floor(x)
	switch {
	case !(math.Abs(x) < math.MaxInt64): // NaN too
		return 0, errs.Invalid("%v is out of range for timestamp format %s", x, f)
	case x != whole && isSeconds:
		// A double holds today's seconds to about a microsecond, so that .001 may arrive as .00099993.
		return int64(whole)*Second + int64(math.Round((x-whole)*1e6))/1000, nil
	case f.kind == formatISO || f.kind == formatPattern:
		return f.FromText(strconv.FormatFloat(x, 'f', -1, 64))
	}
	return f.FromLong(int64(whole))
}
