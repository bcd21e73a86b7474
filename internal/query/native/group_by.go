package native

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
)

func groupBy(r request) answer {
	rows := r.selection()
	a := r.aggregated(rows, r.get("dimensions").list(), r.get("subtotalsSpec").list())
	if rows.granularity.IsAll() {
		a.bucket = expr.Long(rows.start())
	}
	node := a.nonEmpty()
	if having := r.get("having"); having.present() {
		node = plan.Where(node, having.having(a.grouped))
	}
	limitSpec := r.get("limitSpec")
	limitSpec.get("type").choice("default", "NoopLimitSpec")
	offset, limit := limitSpec.get("offset").count(0, 0), limitSpec.get("limit").limit()
	order := a.order(limitSpec.get("columns"), r.option("sortByDimsFirst"))
	if r.showsOrder || offset > 0 || limit != plan.NoLimit {
		node = page(node, order, offset, limit)
	}
	results := a.results(node)
	asArrays, first := r.option("resultAsArray"), 1
	if asArrays && !rows.granularity.IsAll() {
		first = 0
	}
	format := formatOf(results.columns[first:], !asArrays)
	return answer{rows: results, write: func(ctx context.Context, out *reply) error {
		return out.eachRow(ctx, results.node, func(columns []*vector.Vector, row int) {
			if asArrays {
				out.item("")
				out.row(format, columns[first:], row)
				return
			}
			out.item(`{"version":"v1","timestamp":`)
			out.time(columns[0].Longs[row], rows.granularity.Zone())
			out.put(`,"event":`)
			out.row(format, columns[first:], row)
			out.put("}")
		})
	}}
}

// order returns a groupBy's order: that of its limitSpec's columns, and then that of its subtotals and dimensions.
// Time comes before the columns, and before the dimensions, unless dimensions are to come first.
func (a *aggregated) order(columns spec, dimensionsFirst bool) []plan.SortKey {
	withTime := func(keys []plan.SortKey) []plan.SortKey {
		if dimensionsFirst {
			return append(keys, sortKeys(false, a.bucket)...)
		}
		return append(sortKeys(false, a.bucket), keys...)
	}
	var order, byDimensions []plan.SortKey
	if asked := columns.list(); len(asked) > 0 {
		order = withTime(slices.Concat(each(asked, a.orderBy)...))
	}
	if a.node.SetColumn != nil {
		order = append(order, sortKeys(false, a.node.SetColumn)...)
	}
	for _, dimension := range a.dimensions {
		byDimensions = append(byDimensions, sortKeys(false, dimension.value)...)
	}
	return append(order, withTime(byDimensions)...)
}

// orderBy reads one column of a limitSpec. Its dimensionOrder only applies to a dimension.
func (a *aggregated) orderBy(column spec) []plan.SortKey {
	if !column.isObject() {
		column.value = map[string]any{"dimension": column.text()}
	}
	name, order := column.get("dimension"), natural
	if a.keyOf(name.text()) >= 0 {
		order = column.get("dimensionOrder").ordering()
	}
	return sortKeys(column.get("direction").descending(), order.keys(column, a.final(a.field(name)))...)
}

// Unlike filters, having specs are never unknown: not(x > 1) keeps the groups where x is null.
var havings = family[func(spec, grouped) *expr.Expr]{what: "having"}

func init() {
	for name, op := range map[string]expr.Op{"equalTo": expr.OpEqual, "greaterThan": expr.OpGreater, "lessThan": expr.OpLess} {
		havings.add(name, func(s spec, g grouped) *expr.Expr {
			return s.compare(op, g.final(g.field(s.get("aggregation"))), s.get("value").number())
		})
	}
	parts := func(s spec, g grouped) []*expr.Expr {
		return each(s.get("havingSpecs").list(), func(part spec) *expr.Expr { return part.having(g) })
	}
	havings.add("and", func(s spec, g grouped) *expr.Expr { return expr.And(parts(s, g)...) })
	havings.add("or", func(s spec, g grouped) *expr.Expr { return expr.Or(parts(s, g)...) })
	havings.add("not", func(s spec, g grouped) *expr.Expr { return expr.Not(function.IsTrue(s.get("havingSpec").having(g))) })
	havings.add("always", func(spec, grouped) *expr.Expr { return expr.True })
	havings.add("filter", func(s spec, g grouped) *expr.Expr { return s.get("filter").filter(g.finalScope) })
	havings.add("dimSelector", func(s spec, g grouped) *expr.Expr { return s.columnFilter(g.finalScope, selectorTest) })
}

func (s spec) having(g grouped) *expr.Expr {
	read, found := havings.of(s)
	if !found {
		return expr.False
	}
	return function.Condition(read(s, g))
}
