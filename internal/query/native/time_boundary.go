package native

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
)

// boundary is a name in the reply, and whether it is for the greatest time or the least.
type boundary struct {
	name     string
	greatest bool
}

func timeBoundary(r request) answer {
	wanted := []boundary{{"minTime", false}, {"maxTime", true}}
	if bound := r.get("bound"); bound.textOr("") != "" {
		name := bound.choice("minTime", "maxTime")
		wanted = []boundary{{name, name == "maxTime"}}
	}
	return r.boundaries(wanted)
}

func dataSourceMetadata(r request) answer {
	return r.boundaries([]boundary{{"maxIngestedEventTime", true}})
}

func (r request) boundaries(wanted []boundary) answer {
	intervals := []chrono.Interval{chrono.Eternity}
	if r.get("intervals").present() {
		intervals = r.get("intervals").intervals()
	}
	rows := r.selectionIn(intervals)
	measures, ends, likely := make([]plan.Measure, len(wanted)), make([]chrono.Interval, len(wanted)), make([]int64, len(wanted))
	for i, bound := range wanted {
		name := "MIN"
		if likely[i] = rows.times.Start; bound.greatest {
			name, likely[i] = "MAX", rows.times.End-1
		}
		measures[i] = plan.Measure{Column: expr.NewColumn(bound.name, rows.time.Type), Call: r.aggregate(name, rows.time)}
		ends[i] = chrono.Interval{Start: likely[i], End: likely[i] + 1}
	}
	among := func(condition *expr.Expr) plan.Node {
		return plan.Where(plan.GroupBy(plan.Where(rows.node, condition), nil, measures), expr.Not(expr.IsNull(measures[0].Column)))
	}
	return answer{rows: relationOf(among(nil), chrono.Eternity), write: func(ctx context.Context, out *reply) (err error) {
		var times []int64
		note := func(columns []*vector.Vector, row int) {
			times = nil
			for _, column := range columns {
				times = append(times, column.Longs[row])
			}
		}
		// The answer is usually the ends of the table, and looking for rows just there reads almost nothing.
		if rows.times != chrono.Eternity {
			err = out.eachRow(ctx, among(during(rows.time, ends)), note)
		}
		if err == nil && !slices.Equal(times, likely) {
			err = out.eachRow(ctx, among(nil), note)
		}
		if err == nil && times != nil {
			writeBoundaries(out, wanted, times)
		}
		return err
	}}
}

func writeBoundaries(out *reply, wanted []boundary, times []int64) {
	out.result(times[0], nil)
	separator := "{"
	for i, bound := range wanted {
		out.put(separator + `"` + bound.name + `":`)
		out.time(times[i], nil)
		separator = ","
	}
	out.put("}}")
}
