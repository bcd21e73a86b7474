package native

import (
	"cmp"
	"context"
	"math"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func topN(r request) answer {
	rows := r.selection()
	a := r.aggregated(rows, []spec{r.get("dimension").required()}, nil)
	ranked := r.get("metric").ranking(a, false)
	order := append(ranked.order, sortKeys(false, a.dimensions[0].value)...)
	threshold := r.get("threshold").required().count(1, 1)
	return rows.listsByBucket(a.results(firstOfEachBucket(plan.Where(a.node, ranked.condition), a.bucket, order, threshold)))
}

// ranking is the order that a topN's metric asks for, and the condition that groups must meet to take part.
type ranking struct {
	order     []plan.SortKey
	condition *expr.Expr
}

var metrics = family[func(s spec, a *aggregated, inverted bool) ranking]{what: "topN metric"}

func init() {
	metrics.add("numeric", func(s spec, a *aggregated, inverted bool) ranking {
		order := sortKeys(!inverted, a.final(a.field(s.get("metric"))))
		for i := range order {
			order[i].NullsLast = true
		}
		return ranking{order: order}
	})
	metrics.add("inverted", func(s spec, a *aggregated, inverted bool) ranking { return s.get("metric").ranking(a, !inverted) })
	for name, implied := range map[string]ordering{"dimension": "", "lexicographic": lexicographic, "alphaNumeric": alphanumeric} {
		metrics.add(name, func(s spec, a *aggregated, inverted bool) ranking {
			order, dimension := cmp.Or(implied, s.get("ordering").ordering()), a.dimensions[0].value
			ranked := ranking{order: sortKeys(inverted, order.keys(s, dimension)...)}
			if stop := s.get("previousStop"); stop.present() && inverted {
				ranked.condition = expr.Or(order.compare(s, expr.OpLess, dimension, stop.optionalText()), expr.IsNull(dimension))
			} else if stop.present() {
				ranked.condition = order.compare(s, expr.OpGreater, dimension, stop.optionalText())
			}
			return ranked
		})
	}
}

func (s spec) ranking(a *aggregated, inverted bool) ranking {
	if !s.isObject() {
		s.value = map[string]any{"type": "numeric", "metric": s.text()}
	}
	read, found := metrics.of(s)
	if !found {
		return ranking{}
	}
	return read(s, a, inverted)
}

// firstOfEachBucket keeps the first n rows of each bucket, in an order, and sorts them by bucket and that order.
func firstOfEachBucket(node plan.Node, bucket *expr.Expr, order []plan.SortKey, n int64) plan.Node {
	if bucket.IsLiteral() {
		return page(node, order, 0, n)
	}
	rank := expr.NewColumn("rank", types.Long)
	node = &plan.Window{Input: node, PartitionBy: []*expr.Expr{bucket}, OrderBy: order, Calls: []plan.WindowCall{{Column: rank, Function: plan.RowNumber}}}
	return page(plan.Where(node, expr.Compare(expr.OpLessOrEqual, rank, expr.Long(n))), sortKeys(false, bucket, rank), 0, plan.NoLimit)
}

// listsByBucket answers with a list of rows for each bucket, which is the first column of the results.
// Buckets without rows get an empty list, unless there are more than maxFilledBuckets in all.
func (rows selection) listsByBucket(results relation) answer {
	return answer{rows: results, write: func(ctx context.Context, out *reply) error {
		format, zone := formatOf(results.columns[1:], true), rows.granularity.Zone()
		pending, _ := rows.buckets(false, plan.NoLimit)
		var current *int64
		moveTo := func(start int64) {
			if current != nil {
				out.put("]}")
			}
			for ; len(pending) > 0 && pending[0] <= start; pending = pending[1:] {
				if pending[0] < start {
					out.result(pending[0], zone)
					out.put("[]}")
				}
			}
			current = &start
		}
		err := out.eachRow(ctx, results.node, func(columns []*vector.Vector, row int) {
			if start := columns[0].Longs[row]; current == nil || *current != start {
				moveTo(start)
				out.result(start, zone)
				out.put("[")
			}
			out.item("")
			out.row(format, columns[1:], row)
		})
		moveTo(math.MaxInt64)
		return err
	}}
}
