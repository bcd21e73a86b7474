package mysql

import (
	"strconv"
	"strings"

	"github.com/xwb1989/sqlparser"

	"github.com/ogham-db/ogham/sql"
)

// timeFunction translates the functions that take a unit, an interval or a format. It returns nil for others.
func (c *converter) timeFunction(name string, args []sqlparser.Expr) sql.Expr {
	switch name + "/" + strconv.Itoa(len(args)) {
	case "DATE_ADD/2", "ADDDATE/2", "DATE_SUB/2", "SUBDATE/2":
		interval, ok := args[1].(*sqlparser.IntervalExpr)
		if !ok && strings.HasPrefix(name, "DATE_") {
			invalid(c.at, "the second argument of %s is an interval, such as INTERVAL 1 DAY", name)
		} else if !ok {
			interval = &sqlparser.IntervalExpr{Expr: args[1], Unit: "DAY"}
		}
		return c.shift(args[0], interval, strings.Contains(name, "SUB"))
	case "TIMESTAMPADD/3":
		return c.shift(args[2], &sqlparser.IntervalExpr{Expr: args[1], Unit: c.unitArgument(args[0])}, false)
	case "TIMESTAMPDIFF/3":
		return c.call(name, c.text(c.unit(c.unitArgument(args[0]))), c.time(args[1]), c.time(args[2]))
	case "EXTRACT/2":
		unit := c.unit(c.unitArgument(args[0]))
		if unit == "WEEK" {
			refuse(c.at, "EXTRACT of WEEK"+alternatives[unit])
		}
		return c.call(name, c.text(unit), c.time(args[1]))
	case "DATE_FORMAT/2":
		return c.call("TIME_FORMAT", c.time(args[0]), c.pattern(args[1]))
	case "FROM_UNIXTIME/2":
		return c.call("TIME_FORMAT", c.fill(functions()["FROM_UNIXTIME/1"], args), c.pattern(args[1]))
	case "STR_TO_DATE/2":
		return c.call("TIME_PARSE", c.expr(args[0]), c.pattern(args[1]))
	}
	return nil
}

// time converts an argument that MySQL accepts as text too.
func (c *converter) time(e sqlparser.Expr) sql.Expr { return c.castTo("TIMESTAMP", c.subject(e)) }

var periods = map[string]string{
	"SECOND": "PT1S", "MINUTE": "PT1M", "HOUR": "PT1H", "DAY": "P1D", "WEEK": "P1W", "MONTH": "P1M", "QUARTER": "P3M", "YEAR": "P1Y",
}

func (c *converter) unit(reference string) string {
	t := c.token(reference)
	if periods[t.key] == "" {
		refuse(t.At, "the time unit "+t.raw)
	}
	return t.key
}

// unitArgument returns the reference to a unit, which the library took for a column.
func (c *converter) unitArgument(e sqlparser.Expr) string {
	column, ok := e.(*sqlparser.ColName)
	if !ok {
		invalid(c.at, "the first argument must be a time unit, such as DAY")
	}
	return column.Name.String()
}

// shift uses TIME_SHIFT because MySQL adds calendar days, where Druid's INTERVAL adds 24 hours.
func (c *converter) shift(time sqlparser.Expr, interval *sqlparser.IntervalExpr, backward bool) sql.Expr {
	start, period, count := c.time(time), periods[c.unit(interval.Unit)], c.expr(interval.Expr)
	if literal, ok := count.(*sql.Literal); ok && literal.Kind != sql.Null && literal.Kind != sql.Integer {
		n, err := strconv.ParseInt(strings.TrimSpace(literal.Text), 10, 64)
		if err != nil {
			refuse(literal.At, "an INTERVAL that is not a whole number")
		}
		count = &sql.Literal{At: literal.At, Kind: sql.Integer, Int: n}
	}
	if backward {
		count = c.call(sql.OpNegate, count)
	}
	return c.call("TIME_SHIFT", start, c.text(period), count)
}

var jodaFields = map[rune]string{
	'Y': "yyyy", 'y': "yy", 'm': "MM", 'c': "M", 'b': "MMM", 'M': "MMMM", 'd': "dd", 'e': "d", 'j': "DDD", 'a': "EEE", 'W': "EEEE",
	'H': "HH", 'k': "H", 'h': "hh", 'I': "hh", 'l': "h", 'i': "mm", 's': "ss", 'S': "ss", 'f': "SSSSSS", 'p': "a",
	'T': "HH:mm:ss", 'r': "hh:mm:ss a", 'v': "ww", 'x': "xxxx",
}

// pattern translates the % codes of DATE_FORMAT to a Joda pattern.
func (c *converter) pattern(e sqlparser.Expr) *sql.Literal {
	format, ok := c.expr(e).(*sql.Literal)
	if !ok || format.Kind != sql.String {
		refuse(c.at, "a date format that is not a constant string")
	}
	var pattern, plain strings.Builder
	flush := func() {
		// Letters need quotes, and a quote is doubled whether or not it is inside them.
		text := strings.ReplaceAll(plain.String(), "'", "''")
		if strings.ToUpper(text) != strings.ToLower(text) {
			text = "'" + text + "'"
		}
		pattern.WriteString(text)
		plain.Reset()
	}
	for codes := []rune(format.Text); len(codes) > 0; codes = codes[1:] {
		if codes[0] != '%' || len(codes) == 1 {
			plain.WriteRune(codes[0])
			continue
		}
		codes = codes[1:]
		field, known := jodaFields[codes[0]]
		if strings.ContainsRune("DUuVXw", codes[0]) {
			refuse(format.At, "the date format code %"+string(codes[0]))
		} else if !known {
			plain.WriteRune(codes[0]) // as in MySQL, %% and any unknown code stand for the character
			continue
		}
		if flush(); strings.HasSuffix(pattern.String(), field[:1]) {
			refuse(format.At, "a date format with two codes for the same field side by side")
		}
		pattern.WriteString(field)
	}
	flush()
	return c.text(pattern.String())
}
