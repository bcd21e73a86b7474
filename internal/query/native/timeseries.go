package native

import (
	"context"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func timeseries(r request) answer {
	rows := r.selection()
	a := r.aggregated(rows, nil, nil)
	descending, limit := r.get("descending").flagOr(false), r.get("limit").limit()
	var node plan.Node = a.node
	switch {
	case r.option("skipEmptyBuckets") || rows.times.Empty():
		node = a.nonEmpty()
	case !rows.granularity.IsAll() && r.err == nil:
		starts, ok := rows.buckets(descending, limit)
		if !ok {
			r.check(errs.New(errs.ResourceLimit,
				"the reply would have more than %d buckets; choose a coarser granularity, shorter intervals or skipEmptyBuckets", maxFilledBuckets))
		}
		node = a.filled(r.spec, starts)
	}
	if field := r.get("context").get("timestampResultField"); field.textOr("") != "" {
		a.define(field, field.text(), a.bucket, a.bucket)
	}
	results := a.results(page(node, sortKeys(descending, a.bucket), 0, limit))
	format, grandTotal := formatOf(a.shown, true), r.option("grandTotal")
	return answer{rows: results, write: func(ctx context.Context, out *reply) error {
		shown := chrono.Interval{Start: chrono.MaxMillis, End: chrono.MinMillis}
		err := out.eachRow(ctx, results.node, func(columns []*vector.Vector, row int) {
			bucket := rows.granularity.Bucket(columns[0].Longs[row])
			shown = chrono.Interval{Start: min(shown.Start, bucket.Start), End: max(shown.End, bucket.End)}
			out.result(columns[0].Longs[row], rows.granularity.Zone())
			out.row(format, columns[1:], row)
			out.put("}")
		})
		if err != nil || !grandTotal {
			return err
		}
		return r.writeGrandTotal(ctx, out, rows, shown)
	}}
}

// writeGrandTotal aggregates the rows of the buckets that were shown once more, since not all results can be merged.
func (r request) writeGrandTotal(ctx context.Context, out *reply, rows selection, shown chrono.Interval) error {
	rows.node, rows.granularity = plan.Where(rows.node, during(rows.time, []chrono.Interval{shown})), chrono.All
	total := r.aggregated(rows, nil, nil)
	return out.eachRow(ctx, project(total.node, total.shown...).node, func(columns []*vector.Vector, row int) {
		out.item(`{"timestamp":null,"result":`)
		out.row(formatOf(total.shown, true), columns, row)
		out.put("}")
	})
}

// filled returns a row for each of some buckets. Those without a group get what each aggregate gives for no rows.
func (a *aggregated) filled(s spec, starts []int64) plan.Node {
	found, wanted := a.bucket, expr.NewColumn(types.TimeColumn, a.bucket.Type)
	buckets := &plan.Values{Output: []*expr.Column{wanted}, Rows: vector.Batch{
		Len: len(starts), Columns: []*vector.Vector{{Type: wanted.Type, Len: len(starts), Longs: starts}},
	}}
	orEmpty := map[*expr.Column]*expr.Expr{}
	for _, measure := range a.node.Measures {
		accumulator := measure.Call.New()
		accumulator.Grow(1)
		if empty, err := accumulator.Finish(nil, []uint32{0}); s.check(err) && empty.Value(0) != nil {
			orEmpty[measure.Column] = expr.Case(expr.IsNull(found), expr.Literal(measure.Column.Type, empty.Value(0)), measure.Column)
		}
	}
	for i, shown := range a.shown {
		a.shown[i].value = expr.Substitute(shown.value, orEmpty)
	}
	a.bucket = wanted
	return &plan.Join{Kind: plan.LeftJoin, Left: buckets, Right: a.node, Condition: expr.Compare(expr.OpEqual, wanted, found)}
}
