package sql

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

func number(at At, text string) *Literal {
	if !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return &Literal{At: at, Kind: Integer, Int: n}
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		invalid(at, "the number %s is out of range", excerpt(text))
	}
	if strings.ContainsAny(text, "eE") {
		return &Literal{At: at, Kind: Double, Float: f, Text: text}
	}
	if f == 0 {
		f = 0 // exact numbers have no negative zero
	}
	return &Literal{At: at, Kind: Decimal, Float: f, Text: text}
}

// negate folds a minus sign into a literal, which is the only way to write the least integer.
func negate(at At, e Expr) Expr {
	if literal, ok := e.(*Literal); ok {
		switch literal.Kind {
		case Integer, IntervalMonths, IntervalMillis:
			if literal.Int != math.MinInt64 {
				return &Literal{At: at, Kind: literal.Kind, Int: -literal.Int}
			}
		case Decimal, Double:
			return number(at, strings.TrimPrefix("-"+literal.Text, "--"))
		}
	}
	return call(at, OpNegate, e)
}

func (p *parser) wholeNumber() *Literal {
	if p.tok.kind == numberToken {
		if n := number(p.tok.At, p.tok.text); n.Kind == Integer {
			p.advance()
			return n
		}
	}
	p.expected("a whole number from 0 to 9223372036854775807")
	return nil
}

// stringLiteral reads a string and, as the standard says, joins to it those that follow on later lines.
func (p *parser) stringLiteral(at At, kind LiteralKind) *Literal {
	if p.tok.kind != stringToken {
		p.expected("a string in single quotes")
	}
	parts := []string{p.tok.text}
	for p.advance(); p.tok.kind == stringToken && p.tok.Line > p.prev.Line; p.advance() {
		parts = append(parts, p.tok.text)
	}
	return &Literal{At: at, Kind: kind, Text: strings.Join(parts, "")}
}

// prefixedLiteral reads the string after a word such as DATE. It returns nil if the word is no such prefix.
func (p *parser) prefixedLiteral(prefix *token) *Literal {
	switch prefix.key {
	case "TIMESTAMP":
		return p.stringLiteral(prefix.At, Timestamp)
	case "DATE":
		return p.stringLiteral(prefix.At, Date)
	case "N", "_UTF8", "_UTF16":
		return p.stringLiteral(prefix.At, String)
	case "TIME":
		unsupported(prefix.At, "a TIME literal")
	case "X":
		unsupported(prefix.At, "a binary literal")
	}
	return nil
}

// intervalField is a unit that an interval may count.
type intervalField struct {
	unit      string
	kind      LiteralKind
	size      int64  // in months or milliseconds
	separator string // what comes between the field above and this one; empty if it cannot follow that one
}

var intervalFields = []intervalField{
	{"QUARTER", IntervalMonths, 3, ""},
	{"YEAR", IntervalMonths, 12, ""},
	{"MONTH", IntervalMonths, 1, "-"},
	{"WEEK", IntervalMillis, 7 * 86_400_000, ""},
	{"DAY", IntervalMillis, 86_400_000, ""},
	{"HOUR", IntervalMillis, 3_600_000, " "},
	{"MINUTE", IntervalMillis, 60_000, ":"},
	{"SECOND", IntervalMillis, 1000, ":"},
	{"MILLISECOND", IntervalMillis, 1, ""},
}

func intervalFieldIndex(word string) int {
	unit := canonicalUnit(word)
	return slices.IndexFunc(intervalFields, func(f intervalField) bool { return f.unit == unit })
}

// startsInterval says whether the word INTERVAL, just passed, is a keyword rather than a column.
func (p *parser) startsInterval() bool {
	switch p.tok.key {
	case "+", "-":
		return p.peek().kind == stringToken
	case "(", "?":
		return true
	}
	return p.tok.kind == stringToken || p.tok.kind == numberToken
}

func (p *parser) interval(at At) Expr {
	if p.tok.key == "(" || p.tok.key == "?" {
		count := p.exprAbove(postfixLevel)
		field := intervalFields[p.intervalUnit()]
		return call(at, OpMultiply, count, &Literal{At: at, Kind: field.kind, Int: field.size})
	}
	negative := !p.accept("+") && p.accept("-")
	text := strings.TrimSpace(p.tok.text)
	p.advance()
	var fields []intervalField
	if count, unit, _ := strings.Cut(text, " "); intervalFieldIndex(strings.ToUpper(unit)) >= 0 {
		text, fields = count, intervalFields[intervalFieldIndex(strings.ToUpper(unit)):][:1] // INTERVAL '2 days'
	} else if strings.ContainsFunc(text, unicode.IsLetter) && intervalFieldIndex(p.tok.key) < 0 {
		invalid(at, "cannot read the interval '%s': give one number and its unit, as in INTERVAL '1 hour' + INTERVAL '30 minutes'", excerpt(text))
	} else {
		fields = p.intervalQualifier()
	}
	digits, minus := strings.CutPrefix(text, "-")
	if !minus {
		digits = strings.TrimPrefix(digits, "+")
	}
	value, ok := intervalValue(digits, fields)
	if !ok {
		layout := fields[0].unit
		for _, field := range fields[1:] {
			layout += field.separator + field.unit
		}
		invalid(at, "cannot read the interval '%s': expected '%s', in whole numbers that are in range", excerpt(text), layout)
	}
	if minus != negative {
		value = -value
	}
	return &Literal{At: at, Kind: fields[0].kind, Int: value}
}

func (p *parser) intervalQualifier() []intervalField {
	at, first := p.tok.At, p.intervalUnit()
	last := first
	// In FLOOR(t + INTERVAL '1' HOUR TO DAY) the TO is not the interval's, which shows in the order of the units.
	if p.tok.key == "TO" && intervalFieldIndex(p.peek().key) > first {
		p.advance()
		last = p.intervalUnit()
	}
	fields := intervalFields[first : last+1]
	if slices.ContainsFunc(fields[1:], func(f intervalField) bool { return f.separator == "" }) {
		invalid(at, "an interval cannot run from %s to %s", fields[0].unit, intervalFields[last].unit)
	}
	return fields
}

// intervalUnit returns an index into intervalFields.
func (p *parser) intervalUnit() int {
	index := intervalFieldIndex(p.tok.key)
	if index < 0 {
		p.expected("YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE or SECOND")
	}
	if p.advance(); p.tok.key == "(" {
		parenthesized(p, p.wholeNumber) // a precision only limits the number of digits
	}
	return index
}

// intervalValue adds up text such as "1 02:03:04.5". Only seconds may have a fraction.
func intervalValue(text string, fields []intervalField) (total int64, ok bool) {
	if whole, fraction, found := strings.Cut(text, "."); found && fields[len(fields)-1].unit == "SECOND" {
		if strings.Trim(fraction, "0123456789") != "" {
			return 0, false
		}
		total, _ = strconv.ParseInt((fraction + "000")[:3], 10, 64)
		text = whole
	}
	for i, field := range fields {
		digits := text
		if i+1 < len(fields) {
			digits, text, _ = strings.Cut(text, fields[i+1].separator)
		}
		n, err := strconv.ParseUint(digits, 10, 63)
		count := int64(n)
		if err != nil || count > (math.MaxInt64-total)/field.size || i > 0 && count*field.size >= fields[i-1].size {
			return 0, false
		}
		total += count * field.size
	}
	return total, true
}
