package binder

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// The checks here refuse what people write by habit, and what would run here with a meaning that nobody intends.

// checkUnquotedDates refuses to compare a time or text with 2024-01-31, which is the number 1992.
func checkUnquotedDates(written []sql.Expr, values []*expr.Expr) {
	if !slices.ContainsFunc(values, func(value *expr.Expr) bool { return value.Type.IsTime() || value.Type == types.String }) {
		return
	}
	if at := slices.IndexFunc(written, isUnquotedDate); at >= 0 {
		fail(written[at], "without quotes a date is arithmetic; write it as '2024-01-31'")
	}
}

func isUnquotedDate(e sql.Expr) bool {
	outer, ok := e.(*sql.Call)
	if !ok || outer.Name != sql.OpSubtract && outer.Name != sql.OpDivide {
		return false
	}
	inner, ok := outer.Args[0].(*sql.Call)
	if !ok || inner.Name != outer.Name {
		return false
	}
	within := func(e sql.Expr, low, high int64) bool {
		number, ok := e.(*sql.Literal)
		return ok && number.Kind == sql.Integer && number.Int >= low && number.Int <= high
	}
	isYear := func(e sql.Expr) bool { return within(e, 1900, 2200) }
	first, last := inner.Args[0], outer.Args[1]
	return within(inner.Args[1], 1, 31) && (isYear(first) && within(last, 1, 31) || within(first, 1, 31) && isYear(last))
}

// checkTerms looks at the two sides of a + or a -.
func checkTerms(call *sql.Call, terms []*expr.Expr) {
	for i, term := range terms {
		other := terms[1-i]
		text, isText := other.Value.(string)
		_, isNumber := types.ParseDouble(text)
		isWords := isText && other.Type == types.String && !isNumber
		count, _ := other.Value.(int64)
		const second = 1000
		switch {
		case term.Type == types.Date: // other databases count days here, and milliseconds would pass for an answer
			fail(call, "a DATE can only be moved by an interval, as in d %s INTERVAL '7' DAY; for the days between two, use TIMESTAMPDIFF(DAY, from, to)", call.Name)
		case term.Type == types.Timestamp && (isWords || term.IsLiteral() && other.Type == types.Long && count > 0 && count < second && !isInterval(call.Args[1-i])):
			fail(call, "move a time by an interval, as in t %s INTERVAL '7' DAY; for the days between two, use TIMESTAMPDIFF(DAY, from, to)", call.Name)
		case term.Type == types.String && isWords && call.Name == sql.OpAdd:
			fail(call, "+ adds numbers; to join text, use ||")
		}
	}
}

func (s *scope) isTimeDifference(e *expr.Expr) bool { return slices.Contains(s.timeDifferences, e) }

// checkTimeDifferences refuses to take a difference of times for a date in 1970, whose day is not the number of days.
func (s *scope) checkTimeDifferences(call *sql.Call, args []*expr.Expr) {
	takesPart := slices.Contains([]string{"EXTRACT", "DATE_PART", "TIME_EXTRACT", "YEAR", "MONTH", "DAY"}, call.Name)
	isWithinDay := func(arg *expr.Expr) bool { // so that it comes out as it would of an interval
		unit, _ := arg.Value.(string)
		return slices.Contains([]string{"EPOCH", "HOUR", "MINUTE", "SECOND", "MILLISECOND"}, strings.TrimSuffix(strings.ToUpper(unit), "S"))
	}
	if takesPart && slices.ContainsFunc(args, s.isTimeDifference) && !slices.ContainsFunc(args, isWithinDay) {
		fail(call, "one time less another is a number of milliseconds; for days or months, use TIMESTAMPDIFF(DAY, from, to)")
	}
}

// checkQuotedName refuses ORDER BY 'total', which sorts by nothing.
func (s *scope) checkQuotedName(key sql.Expr) {
	text, ok := key.(*sql.Literal)
	if ok && text.Kind == sql.String && slices.ContainsFunc(s.items, func(it *item) bool {
		_, isConstant := it.written.(*sql.Literal)
		return it.name == text.Text && !isConstant
	}) {
		fail(key, "single quotes make text, which is the same in every row; to sort by the column, write %s", sql.QuoteName(text.Text))
	}
}
