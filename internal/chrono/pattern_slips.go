package chrono

import (
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// CheckSlips refuses a pattern that Joda takes, but in which a letter has its meaning from elsewhere, as in dd/mm/yyyy.
// Such a pattern reads every time without an error, and wrongly.
func (f TimestampFormat) CheckSlips() error {
	if f.pattern == nil {
		return nil
	}
	var letters []byte
	for _, field := range f.pattern.fields {
		if field.letter != 0 {
			letters = append(letters, field.letter)
		}
	}
	has := func(some string) bool { return strings.ContainsAny(string(letters), some) }
	var slip string
	switch {
	case strings.Contains(f.pattern.source, "%Y") || strings.Contains(f.pattern.source, "%d"):
		slip = "% codes are not known"
	case has("m") && !has("M") && has("d"):
		slip = "m is the minute, and M the month"
	case has("D") && has("Mm") && (has("M") || !has("HhKk")):
		slip = "D is the day of the year, and d that of the month"
	case strings.Contains(strings.ToUpper(string(letters)), "HM") && !has("m"):
		slip = "M is the month, and m the minute"
	case strings.Contains(f.pattern.source, ":SS") && !has("s"):
		slip = "S is a fraction of a second, and s the second"
	case has("h") && !has("a"):
		slip = "h counts only to 12, and H to 23"
	default:
		return nil
	}
	return errs.Invalid("in the time pattern %s, %s; write it like dd/MM/yyyy HH:mm:ss", quote(f.pattern.source), slip)
}
