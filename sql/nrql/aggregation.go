package nrql

import (
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// groups is how a scope's aggregators reach their events.
type groups struct {
	// measure returns what stands for one of SQL's aggregates of the events.
	measure func(*sql.Call) sql.Expr
	// merged means that it adds up the results of smaller groups, so can only take the aggregates that merge.
	merged bool
	filter sql.Expr // on the events
	// start and end bound a group's time, in milliseconds.
	start, end sql.Expr
}

// over returns the scope of groups that cover the whole range.
func (s *scope) over(at place, measure func(*sql.Call) sql.Expr) *scope {
	grouped := *s
	grouped.groups = &groups{measure: measure, start: at.long(s.span.Start), end: at.long(s.span.End)}
	return &grouped
}

// directly is over for the block that itself groups the events.
func (s *scope) directly(at place) *scope {
	return s.over(at, func(call *sql.Call) sql.Expr { return call })
}

func (s *scope) aggregation(q *query) *result {
	if q.series != nil || q.compareWith != nil {
		return s.staged(q)
	}
	r, at := newResult(s.read(q)), place{q.At}
	for _, facet := range q.facets {
		r.Facets = append(r.Facets, r.give(nameOf(facet), s.expr(facet), s.typeOf(facet)))
	}
	q.groupByItems(r.block)
	grouped := s.directly(at)
	for _, value := range q.values() {
		r.Values = append(r.Values, r.give(nameOf(value), grouped.expr(value), types.Null))
	}
	if q.facets != nil {
		r.OrderBy = []sql.Order{q.ranked(grouped.expr(q.score()))}
		r.cut(q)
	}
	return r
}

// groupByItems groups by all the items that a block has so far, and drops the groups in which a facet is null.
func (q *query) groupByItems(block *sql.Select) {
	at := place{block.At}
	block.GroupBy = &sql.GroupBy{At: block.At}
	var present []sql.Expr
	for i, item := range block.Items {
		block.GroupBy.Keys = append(block.GroupBy.Keys, at.long(int64(i+1)))
		switch _, isStored := item.Expr.(*sql.Column); {
		case i >= len(q.facets):
		case isStored || slices.ContainsFunc(q.items, isUnmergeable): // for which a count can cost another scan
			present = append(present, at.fill("$1 IS NOT NULL", item.Expr))
		default: // a test of the key alone would move down to the events, and compute it twice for each
			present = append(present, at.fill("$1 IS NOT NULL OR COUNT(*) = 0", item.Expr))
		}
	}
	block.Having = at.all(present...)
}

// values returns an expression for each column of values.
func (q *query) values() (values []*node) {
	for _, item := range q.items {
		values = append(values, columnsOf(item)...)
	}
	return values
}

// score returns what facets are chosen and ordered by.
func (q *query) score() *node {
	if len(q.orderBy) > 1 {
		refuse(q.orderBy[1], "ordering facets by more than one value")
	}
	for _, key := range q.orderBy {
		if score := q.labelled(key.node); score.contains(isAggregator) {
			return columnsOf(score)[0]
		}
		invalid(key, "facets are ordered by an aggregator, as in ORDER BY max(duration)")
	}
	for _, value := range q.values() {
		if value.contains(givesList) {
			break
		} else if value.contains(isAggregator) {
			return value
		}
	}
	return &node{At: q.At, kind: callNode, name: "count", args: []*node{{kind: starNode}}}
}

func (q *query) ranked(score sql.Expr) sql.Order {
	return sql.Order{Expr: score, Descending: q.orderBy == nil || !q.orderBy[0].ascending, Nulls: sql.NullsLast}
}
