package native

import (
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// aggregated is a query's rows grouped by time and dimensions, with its aggregators and post-aggregators.
type aggregated struct {
	grouped
	node *plan.Aggregate
	// bucket is the start of a row's bucket of time.
	bucket     *expr.Expr
	dimensions []named
	// shown is the dimensions, aggregators and post-aggregators as the reply has them.
	shown []named
}

const maxGroupColumns = 5000

// aggregated groups rows. Sets, unless nil, lists the subtotals to give as the names of their dimensions.
func (r request) aggregated(rows selection, dimensions, sets []spec) *aggregated {
	a := &aggregated{grouped: grouped{values: map[string]*expr.Expr{}, finals: map[*expr.Column]*expr.Expr{}}}
	if len(dimensions)+len(r.get("aggregations").values()) > maxGroupColumns {
		r.check(errs.New(errs.ResourceLimit, "the query has more than %d dimensions and aggregators", maxGroupColumns))
	}
	keys := rows.bucketKeys()
	a.bucket = rows.bucketOf(keys)
	for _, item := range dimensions {
		dimension := item.dimension(rows.names)
		if dimension.value.Type == types.MultiString && !r.get("context").get("groupByEnableMultiValueUnnesting").flagOr(true) {
			item.fail("[%s] has several values in some rows, and groupByEnableMultiValueUnnesting is false", dimension.name)
		}
		key := plan.GroupKey(dimension.name, dimension.value)
		keys = append(keys, key)
		a.define(item, dimension.name, key.Column, key.Column)
	}
	a.dimensions, a.node = slices.Clip(a.shown), plan.GroupBy(rows.node, keys, nil)
	a.subtotal(sets)
	finalize := r.get("context").get("finalize").flagOr(r.finalizes)
	for _, item := range r.get("aggregations").list() {
		if item.get("type").value == "grouping" {
			bits := a.groupingBits(item.get("groupings"))
			a.define(item, item.get("name").text(), bits, bits)
			continue
		}
		aggregator := item.aggregator(rows.names)
		column := aggregator.Measure.Column
		a.node.Measures, a.finals[column] = append(a.node.Measures, aggregator.Measure), aggregator.Final
		if finalize {
			a.define(item, aggregator.Name, column, aggregator.Final)
		} else {
			a.define(item, aggregator.Name, column, column)
		}
	}
	for _, item := range r.get("postAggregations").list() {
		value := item.bounded(item.postAggregator(a.grouped))
		a.define(item, item.get("name", "fieldName").text(), value, value)
	}
	return a
}

func (a *aggregated) define(place spec, name string, value, shown *expr.Expr) {
	if a.values[name] != nil {
		place.fail("the name [%s] is used twice", name)
	}
	a.values[name], a.shown = value, append(a.shown, named{name, shown})
}

// keyOf returns the position among the keys of the dimension with a name, or -1.
func (a *aggregated) keyOf(name string) int {
	return slices.IndexFunc(a.node.Keys, func(key plan.Assignment) bool { return key.Column == a.values[name] })
}

func (a *aggregated) subtotal(sets []spec) {
	if len(sets) == 0 {
		return
	}
	a.node.SetColumn = expr.NewColumn("subtotal", types.Long)
	a.node.Sets = each(sets, func(set spec) []int {
		keys := each(set.list(), func(name spec) int {
			key := a.keyOf(name.text())
			if key < 0 {
				name.fail("[%s] is not among the query's dimensions", name.text())
			}
			return key
		})
		if !a.bucket.IsLiteral() {
			keys = append(keys, 0)
		}
		slices.Sort(keys)
		return slices.Compact(keys)
	})
}

// groupingBits has a bit for each of some dimensions, the first the highest, that is set where a subtotal leaves it out.
func (a *aggregated) groupingBits(groupings spec) *expr.Expr {
	const mostGroupings = 63
	keys := each(groupings.some(), func(name spec) int { return a.keyOf(name.text()) })
	if len(keys) > mostGroupings {
		groupings.fail("can list at most %d dimensions", mostGroupings)
	}
	bitsOf := func(set []int) *expr.Expr {
		var bits int64
		for _, key := range keys {
			bits = bits<<1 | types.FromBool(key < 0 || a.node.Sets != nil && !slices.Contains(set, key))
		}
		return expr.Long(bits)
	}
	var cases []*expr.Expr
	for i, set := range a.node.Sets {
		cases = append(cases, expr.Compare(expr.OpEqual, a.node.SetColumn, expr.Long(int64(i))), bitsOf(set))
	}
	return expr.Case(append(cases, bitsOf(nil))...)
}

// nonEmpty returns the groups without the one that a grouping by nothing has even when there are no rows.
func (a *aggregated) nonEmpty() plan.Node {
	if len(a.node.Keys) > 0 && !slices.ContainsFunc(a.node.Sets, func(set []int) bool { return len(set) == 0 }) {
		return a.node
	}
	rows := plan.Measure{Column: expr.NewColumn("rows", types.Long), Call: aggregate.Count()}
	a.node.Measures = append(a.node.Measures, rows)
	return plan.Where(a.node, expr.Compare(expr.OpGreater, rows.Column, expr.Long(0)))
}

// results returns the bucket's start as the first column, and then what is shown.
func (a *aggregated) results(node plan.Node) relation {
	return project(node, append([]named{{types.TimeColumn, a.bucket}}, a.shown...)...)
}
