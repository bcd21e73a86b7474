package nrql

import (
	"cmp"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

const (
	// quantilesSize makes percentiles exact up to about 2,000 values, and right to about 0.2% in rank beyond.
	quantilesSize = 1024
	// funnelSize is how many values a step of a funnel counts exactly.
	funnelSize = 1 << 20

	maxUniques = 10_000
	maxBins    = 500
)

// merges has, for the aggregates whose results add up to that of their groups together, the one that adds them.
var merges = map[string]string{
	"COUNT": "SUM", "SUM": "SUM", "MIN": "MIN", "MAX": "MAX", "DS_QUANTILES_SKETCH": "DS_QUANTILES_SKETCH", "DS_THETA": "DS_THETA",
}

// isUnmergeable reports whether an expression needs an aggregate that is not among merges.
func isUnmergeable(n *node) bool {
	return n.contains(func(part *node) bool {
		return givesList(part) || slices.ContainsFunc([]string{"uniquecount", "latest", "earliest", "stddev", "stdvar"}, part.isCall)
	})
}

func givesList(n *node) bool { return n.isCall("uniques") || n.isCall("histogram") }

func init() {
	define(aggregators, "count", "attribute", func(c *invocation) sql.Expr {
		if c.args[0].kind == starNode {
			return c.aggregate("COUNT")
		}
		return c.aggregate("COUNT", c.value())
	})
	define(aggregators, "sum", "attribute", func(c *invocation) sql.Expr { return c.fill("COALESCE($1, 0)", c.aggregate("SUM", c.number())) })
	define(aggregators, "average", "attribute", func(c *invocation) sql.Expr {
		if c.groups.merged {
			return c.fill(divide, c.aggregate("SUM", c.number()), c.aggregate("COUNT", c.number()))
		}
		return c.aggregate("AVG", c.number())
	})
	for name, aggregate := range map[string]string{"min": "MIN", "max": "MAX", "stddev": "STDDEV_SAMP", "stdvar": "VAR_SAMP"} {
		define(aggregators, name, "attribute", func(c *invocation) sql.Expr { return c.aggregate(aggregate, c.number()) })
	}
	for name, aggregate := range map[string]string{"latest": "LATEST_BY", "earliest": "EARLIEST_BY"} {
		define(aggregators, name, "attribute", func(c *invocation) sql.Expr {
			return c.withValue().aggregate(aggregate, c.value(), c.scope.time(c.place))
		})
	}
	define(aggregators, "uniqueCount", "attribute more*", func(c *invocation) sql.Expr {
		if c.rest == nil {
			return c.distinct("COUNT", c.value())
		}
		return c.distinct("COUNT", c.ungrouped().exprs(append(c.args[:1:1], c.rest...))...)
	})
	define(aggregators, "uniques", "attribute limit?", func(c *invocation) sql.Expr {
		limit := c.constantCount(c.args[1], 1000, 1, maxUniques)
		return c.fill("ARRAY_SLICE($1, 0, LEAST($2, ARRAY_LENGTH($1)))", c.withValue().distinct("ARRAY_AGG", c.value()), c.long(limit))
	})
	define(aggregators, "median", "attribute", func(c *invocation) sql.Expr { return c.percentile(50) })
	define(aggregators, "percentile", "attribute percent?", func(c *invocation) sql.Expr { return c.percentile(c.constantNumber(c.args[1], 95)) })
	define(aggregators, "cdfPercentage", "attribute threshold", func(c *invocation) sql.Expr {
		return c.percent(c.countUpTo(c.constantNumber(c.args[1], 0)), c.aggregate("COUNT", c.number()))
	})
	define(aggregators, "apdex", "attribute t?", func(c *invocation) sql.Expr {
		const toleratedTimes = 4
		t := c.constantNumber(c.args[1], 0.5)
		return c.fill("SAFE_DIVIDE(($1 + $2) / 2e0, $3)", c.countUpTo(t), c.countUpTo(toleratedTimes*t), c.aggregate("COUNT", c.number()))
	})
	define(aggregators, "histogram", "attribute width? buckets? start?", histogram)
	define(aggregators, "funnel", "attribute steps*", funnel)
	define(aggregators, "filter", "aggregator condition", func(c *invocation) sql.Expr { return c.only(c.ungrouped().where(c.args[1])).inner() })
	define(aggregators, "percentage", "aggregator condition", func(c *invocation) sql.Expr {
		return c.percent(c.only(c.ungrouped().where(c.args[1])).inner(), c.inner())
	})
	define(aggregators, "rate", "aggregator interval?", func(c *invocation) sql.Expr {
		per := c.constantNumber(c.args[1], float64(chrono.Minute))
		return c.fill("SAFE_DIVIDE($1 * $2, $3 - $4)", c.inner(), c.double(per), c.groups.end, c.groups.start)
	})
	define(aggregators, "aggregationEndTime", "", func(c *invocation) sql.Expr { return c.place.call("MILLIS_TO_TIMESTAMP", c.groups.end) })
}

// columnsOf returns an expression for each column that an item of SELECT gives.
func columnsOf(item *node) (columns []*node) {
	variant := func(label string, args ...*node) {
		column := *item
		column.label, column.args = label, args
		columns = append(columns, &column)
	}
	switch several := len(item.args) > 2; {
	case len(item.args) < 2:
	case item.isCall("percentile") || item.isCall("cdfpercentage"):
		for _, point := range item.args[1:] {
			label := item.label
			if several || label == "" {
				label = nameOf(item) + "." + point.text
			}
			variant(label, item.args[0], point)
		}
	case item.isCall("funnel"):
		for i, step := range item.args[1:] {
			variant(nameOf(step), item.args[:i+2]...)
		}
	case item.isCall("filter"):
		if inner := columnsOf(item.args[0]); len(inner) > 1 {
			for _, column := range inner {
				variant(cmp.Or(item.label, item.name)+"."+column.label, append([]*node{column}, item.args[1:]...)...)
			}
		}
	}
	if columns == nil {
		return []*node{item}
	}
	return columns
}

func (s *scope) ungrouped() *scope {
	events := *s
	events.groups = nil
	return &events
}

// value returns the first argument's value in an event.
func (c *invocation) value() sql.Expr { return c.ungrouped().expr(c.args[0]) }

// number is value without what is no number.
func (c *invocation) number() sql.Expr {
	if c.typeOf(c.args[0]) == types.String {
		return c.fill("CAST($1 AS DOUBLE)", c.value())
	}
	return c.value()
}

// inner lowers a first argument that is itself an aggregator.
func (c *invocation) inner() sql.Expr {
	if !c.args[0].contains(isAggregator) {
		invalid(c.args[0], "expected an aggregator such as count(*) here")
	}
	return c.arg(0)
}

// only returns the same call of those events that also meet a condition.
func (c *invocation) only(condition sql.Expr) *invocation {
	narrow, s, g := *c, *c.scope, *c.groups
	narrow.scope, s.groups, g.filter = &s, &g, c.all(g.filter, condition)
	return &narrow
}

func (c *invocation) withValue() *invocation { return c.only(c.fill("$1 IS NOT NULL", c.value())) }

func (c *invocation) aggregate(name string, args ...sql.Expr) sql.Expr {
	return c.groups.measure(&sql.Call{At: c.At, Name: name, Args: args, Filter: c.groups.filter})
}

func (c *invocation) distinct(name string, args ...sql.Expr) sql.Expr {
	return c.groups.measure(&sql.Call{At: c.At, Name: name, Args: args, Filter: c.groups.filter, Distinct: true})
}

func (c *invocation) countUpTo(most float64) sql.Expr {
	return c.only(c.fill("$1 <= $2", c.number(), c.double(most))).aggregate("COUNT")
}

func (c *invocation) percent(part, whole sql.Expr) sql.Expr {
	return c.fill("SAFE_DIVIDE(100e0 * $1, $2)", part, whole)
}

func (c *invocation) percentile(percent float64) sql.Expr {
	if percent < 0 || percent > 100 {
		invalid(c.args[1], "a percentile must be from 0 to 100")
	}
	sketch := c.aggregate("DS_QUANTILES_SKETCH", c.number(), c.long(quantilesSize))
	return c.fill("CASE WHEN DS_QUANTILE_COUNT($1) > 0 THEN DS_GET_QUANTILE($1, $2) END", sketch, c.double(percent/100))
}

func histogram(c *invocation) sql.Expr {
	width, bins, start := c.constantNumber(c.args[1], 10), c.constantCount(c.args[2], 40, 1, maxBins), c.constantNumber(c.args[3], 0)
	if width <= 0 {
		invalid(c.args[1], "the width must be more than 0")
	}
	counts := c.aggregate("BUCKET_COUNTS", c.number(), c.double(start), c.double(start+width), c.long(bins))
	return c.fill("COALESCE($1, $2)", counts, c.longs(make([]int64, bins)))
}

// funnel counts the values that have taken all of the steps, in any order.
func funnel(c *invocation) sql.Expr {
	if c.rest == nil {
		invalid(c.place, "funnel() needs steps, as in funnel(session, WHERE page = 'cart', WHERE page = 'paid')")
	}
	common := c.place.call("THETA_SKETCH_INTERSECT", c.long(funnelSize))
	for _, step := range c.rest {
		common.Args = append(common.Args, c.only(c.ungrouped().where(step)).aggregate("DS_THETA", c.value(), c.long(funnelSize)))
	}
	return c.fill("CAST(ROUND(THETA_SKETCH_ESTIMATE($1)) AS BIGINT)", common)
}
