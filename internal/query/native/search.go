package native

import (
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

const defaultSearchLimit = 1000

func search(r request) answer {
	rows := r.selection()
	dimensions := each(r.get("searchDimensions").list(), func(item spec) named { return item.dimension(rows.names) })
	if len(dimensions) == 0 {
		for _, column := range rows.columns {
			if isText(column.value.Type) {
				dimensions = append(dimensions, column)
			}
		}
	}
	if len(dimensions) == 0 {
		dimensions = []named{{value: unknown}}
	}
	union := &plan.Union{}
	var hits relation
	for _, dimension := range dimensions {
		hits = r.hits(rows, dimension)
		union.Inputs = append(union.Inputs, hits.node)
	}
	for _, column := range hits.columns {
		union.Output = append(union.Output, expr.NewColumn(column.name, column.value.Type))
	}
	bucket, name, value := rows.bucketOf(plan.Pass(union.Output)), union.Output[1], union.Output[2]
	order := sortKeys(false, append(r.get("sort").ordering().keys(r.spec, value), name, value)...)
	first := firstOfEachBucket(union, bucket, order, r.get("limit").count(1, defaultSearchLimit))
	return rows.listsByBucket(project(first, relationOf(union, rows.times).columns...))
}

// hits counts the rows with each of a dimension's values that the search matches.
func (r request) hits(rows selection, dimension named) relation {
	matches := func(value *expr.Expr) *expr.Expr {
		if query := r.get("query"); query.present() {
			return expr.And(query.searchMatches(value), expr.Not(expr.IsNull(value)))
		}
		return expr.Not(expr.IsNull(value))
	}
	text := r.asText(dimension.value)
	value, count := plan.GroupKey("value", text), expr.NewColumn("count", types.Long)
	keys := append(rows.bucketKeys(), value)
	var node plan.Node = plan.GroupBy(
		plan.Where(rows.node, function.Condition(r.eachValue(text, matches))), keys, []plan.Measure{{Column: count, Call: aggregate.Count()}})
	if text.Type == types.MultiString { // the rows that passed have other values too
		node = plan.Where(node, matches(value.Column))
	}
	return project(node,
		named{types.TimeColumn, rows.bucketOf(keys)}, named{"dimension", expr.Text(dimension.name)}, named{"value", value.Column}, named{"count", count})
}
