package druidimport

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/types"
)

// remainders is the kind of total for longs that may be ids, whose plain sum would overflow.
const remainders = "sum of remainders"

// total is one figure about some rows, which stays the same however far they are rolled up.
type total struct {
	Kind   string `json:"kind"` // an aggregator's type, or remainders
	Column string `json:"column,omitempty"`
	Value  string `json:"value"`

	magnitude float64 // of a sum of fractions: that of their absolute values
}

// tally is what is measured of some rows.
type tally struct {
	rows   int64
	times  chrono.Interval // from the earliest to just after the latest
	totals []total
}

// totals lists what can be compared of a chunk with this schema.
func (s schema) totals() []total {
	totals := []total{{Kind: "longMin", Column: types.TimeColumn}, {Kind: "longMax", Column: types.TimeColumn}}
	if !s.rollup {
		totals = append(totals, total{Kind: "count"})
	}
	for _, c := range s.columns {
		kind := strings.TrimSuffix(c.kind(), "Merge")
		switch {
		case strings.HasPrefix(kind, "quantiles"), strings.HasPrefix(kind, "Kll"): // which give their number of values
		case !s.rollup && c.TypeSignature == "LONG":
			kind = remainders
		case !s.rollup && (c.TypeSignature == "FLOAT" || c.TypeSignature == "DOUBLE"):
			kind = "doubleSum"
		case !plainAggregator.MatchString(kind) || strings.HasSuffix(kind, "Any"):
			continue
		}
		totals = append(totals, total{Kind: kind, Column: c.name})
	}
	return totals
}

// measure takes some totals with a timeseries query, which complete must give a table and intervals.
func measure(ctx context.Context, side caller, wanted []total, complete func(query object) client.Request) (tally, error) {
	aggregators := []object{
		{"type": "count", "name": "rows"},
		{"type": "longMin", "name": "earliest", "fieldName": types.TimeColumn},
		{"type": "longMax", "name": "latest", "fieldName": types.TimeColumn},
	}
	for i, t := range wanted {
		aggregator := object{"type": t.Kind, "name": fmt.Sprint("total", i), "fieldName": t.Column}
		switch t.Kind {
		case remainders:
			aggregator = object{"type": "longSum", "name": aggregator["name"], "expression": identifier(t.Column) + " % 1000000007"}
		case "floatSum", "doubleSum":
			aggregator["type"] = "doubleSum"
			aggregators = append(aggregators, object{"type": "doubleSum", "name": fmt.Sprint("magnitude", i), "expression": "abs(" + identifier(t.Column) + ")"})
		}
		aggregators = append(aggregators, aggregator)
	}
	var reply []struct{ Result map[string]client.Value }
	if err := side.Do(ctx, complete(object{"queryType": "timeseries", "granularity": "all", "aggregations": aggregators}), &reply); err != nil || len(reply) == 0 {
		return tally{}, err
	}
	result := reply[0].Result
	long := func(name string) int64 {
		n, _ := strconv.ParseInt(result[name].String(), 10, 64) // null with no rows
		return n
	}
	found := tally{rows: long("rows"), times: chrono.Interval{Start: long("earliest"), End: long("latest") + 1}, totals: slices.Clone(wanted)}
	for i := range found.totals {
		found.totals[i].Value = result[fmt.Sprint("total", i)].String()
		found.totals[i].magnitude, _ = strconv.ParseFloat(result[fmt.Sprint("magnitude", i)].String(), 64) // zero for other kinds
	}
	return found, nil
}

// measureOurs measures the table's rows in Ogham.
func (t *table) measureOurs(ctx context.Context, wanted []total, intervals ...chrono.Interval) (tally, error) {
	if len(intervals) == 0 {
		return tally{}, nil
	}
	return measure(ctx, t.Ogham, wanted, func(query object) client.Request {
		query["dataSource"], query["intervals"] = t.name, intervals
		return post(query, "/druid/v2")
	})
}

// difference describes the first of some expected totals that the rows do not have, or is "".
func (found tally) difference(expected []total) string {
	if found.rows == 0 {
		return "there are no rows"
	}
	for i, want := range expected {
		if got := found.totals[i]; !got.agrees(want.Value) {
			return fmt.Sprintf("the %s of [%s] is %s, not %s", want.Kind, cmp.Or(want.Column, "*"), got.Value, want.Value)
		}
	}
	return ""
}

// agrees allows fractions the rounding that adding them in another order brings.
func (t total) agrees(value string) bool {
	var tolerance float64
	switch {
	case t.Value == value:
		return true
	case strings.HasPrefix(t.Kind, "float"):
		tolerance = 1e-4
	case strings.HasPrefix(t.Kind, "double"):
		tolerance = 1e-9
	default:
		return false
	}
	a, unreadA := strconv.ParseFloat(t.Value, 64)
	b, unreadB := strconv.ParseFloat(value, 64)
	return unreadA == nil && unreadB == nil && math.Abs(a-b) <= tolerance*max(math.Abs(a), t.magnitude)
}
