package ddl

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

var periodPart = regexp.MustCompile(`^(\d{1,9}) *(year|month|week|day|hour|minute|second)s?\b,? *`)

type periodUnit struct {
	name  string
	count *int32
}

func unitsOf(p *chrono.Period) []periodUnit {
	return []periodUnit{
		{"year", &p.Years}, {"month", &p.Months}, {"week", &p.Weeks}, {"day", &p.Days}, {"hour", &p.Hours}, {"minute", &p.Minutes}, {"second", &p.Seconds},
	}
}

// parsePeriod reads words, as in "1 day 12 hours", or ISO 8601.
func parsePeriod(text string) (period chrono.Period, err error) {
	unreadable := errs.Invalid("'%s' is not a period; write one such as '12 hours', '30 days', '1 year 6 months' or 'P30D'", text)
	rest := strings.ToLower(strings.TrimSpace(text))
	if strings.HasPrefix(rest, "p") || rest == "" {
		if period, err = chrono.ParsePeriod(strings.ToUpper(rest)); err != nil || strings.Contains(rest, "-") {
			return period, unreadable
		}
		return period, nil
	}
	for _, unit := range unitsOf(&period) {
		if match := periodPart.FindStringSubmatch(rest); match != nil && match[2] == unit.name {
			count, _ := strconv.ParseInt(match[1], 10, 32) // nine digits fit
			*unit.count, rest = int32(count), rest[len(match[0]):]
		}
	}
	if rest != "" {
		return period, unreadable
	}
	return period, nil
}

// formatPeriod writes words where it can.
func formatPeriod(period chrono.Period) string {
	var parts []string
	for _, unit := range unitsOf(&period) {
		if *unit.count != 0 {
			parts = append(parts, strconv.Itoa(int(*unit.count))+" "+english.PluralWord(int(*unit.count), unit.name, ""))
		}
	}
	if len(parts) == 0 || period.Millis != 0 {
		return period.String()
	}
	return strings.Join(parts, " ")
}

// longer compares periods, of which nil is the shortest.
func longer(a, b *chrono.Period) bool {
	return a != nil && (b == nil || a.Add(0, 1, nil) > b.Add(0, 1, nil))
}
