package eval

import (
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/expr"
)

// TimesWhere returns exactly the times that meet a condition, if that only compares the time with constants.
func TimesWhere(condition *expr.Expr, time *expr.Column) (intervals []chrono.Interval, ok bool) {
	if !isRangeCondition(condition) || !slices.Equal(expr.Columns(condition), []*expr.Column{time}) {
		return nil, false
	}
	for _, r := range solve(condition, numberLine(time.Type)) {
		interval := chrono.Interval{Start: max(r.low, chrono.Eternity.Start), End: min(r.high, chrono.Eternity.End-1) + 1}
		if interval.Start < interval.End {
			intervals = append(intervals, interval)
		}
	}
	return intervals, true
}
