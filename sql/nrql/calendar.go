package nrql

import (
	"strings"

	"github.com/ogham-db/ogham/sql"
)

func init() {
	// In these, $1 is a time and $2 a zone.
	formatted := func(pattern string) string { return "TIME_FORMAT($1, '" + pattern + "', $2)" }
	part := func(unit string) string { return "TIME_EXTRACT($1, '" + unit + "', $2)" }
	const lastDay = "TIME_EXTRACT(TIME_SHIFT(TIME_FLOOR($1, 'P1M', NULL, $2), 'P1M-1D', 1, $2), 'DAY', $2)"
	for name, forms := range map[string]struct{ text, numeric string }{
		"yearOf":        {formatted("yyyy"), part("YEAR")},
		"quarterOf":     {"CONCAT('Q', " + part("QUARTER") + ", " + formatted(" yyyy") + ")", part("QUARTER")},
		"monthOf":       {formatted("MMMM yyyy"), part("MONTH")},
		"weekOf":        {"CONCAT('Week of ', TIME_FORMAT(TIME_FLOOR($1, 'P1W', NULL, $2), 'MMMM d', $2))", ""},
		"weekdayOf":     {formatted("EEEE"), "MOD(" + part("DOW") + ", 7)"},
		"dateOf":        {formatted("MMMM d, yyyy"), ""},
		"dayOfMonthOf":  {formatted("d"), part("DAY")},
		"daysInMonthOf": {"CAST(" + lastDay + " AS VARCHAR)", lastDay},
		"hourOf":        {formatted("H:00"), part("HOUR")},
		"minuteOf":      {formatted("m"), part("MINUTE")},
	} {
		define(scalars, name, "timestamp format?", func(c *invocation) sql.Expr {
			template := forms.text
			switch format := c.args[1]; {
			case format == nil || strings.EqualFold(format.text, "string"):
			case strings.EqualFold(format.text, "numeric") && forms.numeric != "":
				template = forms.numeric
			default:
				invalid(format, "%s() has no format %.60s", name, format.text)
			}
			return c.fill(template, c.arg(0), c.zoneName(nil))
		})
	}
	define(scalars, "toDatetime fromTimestamp", "timestamp pattern? timezone?", func(c *invocation) sql.Expr {
		return c.fill("TIME_FORMAT($1, $2, $3)", c.arg(0), c.timePattern(), c.zoneName(c.args[2]))
	})
	define(scalars, "toTimestamp fromDatetime", "text pattern? timezone?", func(c *invocation) sql.Expr {
		return c.fill("TIME_PARSE($1, $2, $3)", c.arg(0), c.timePattern(), c.zoneName(c.args[2]))
	})
}

func (c *invocation) zoneName(given *node) sql.Expr {
	if given != nil {
		return c.text(c.constantText(given))
	}
	return c.text(c.zone.String())
}

// timePattern takes the letters that Java's patterns and Joda's have in common. Null stands for ISO 8601.
func (c *invocation) timePattern() sql.Expr {
	if c.args[1] == nil {
		return c.null()
	}
	pattern, quoted := c.constantText(c.args[1]), false
	for _, r := range pattern {
		isLetter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
		if quoted = quoted != (r == '\''); !quoted && (r == '[' || isLetter && !strings.ContainsRune("yMdDEHhmsSaZ", r)) {
			refuse(c.args[1], "'"+string(r)+"' in a pattern of time")
		}
	}
	return c.text(pattern)
}
