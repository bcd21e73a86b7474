package broker

import (
	"testing"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

func TestValueRangesPruneOnlyWhatCannotMatch(t *testing.T) {
	table := plan.Table{Name: "t", Schema: types.Schema{{Name: "n", Type: types.Long}, {Name: "widened", Type: types.String}}}
	scan := table.Read().(*plan.Scan)
	n, widened := scan.Fields[0].Column, scan.Fields[1].Column
	summary := segment.Summary{Ranges: map[string]segment.ValueRange{
		"n": {Type: types.Long, Low: 10, High: 20}, "widened": {Type: types.Long, Low: 1, High: 2},
	}}
	compare := func(op expr.Op, value int64) *expr.Expr { return expr.Compare(op, n, expr.Literal(types.Long, value)) }
	check := func(filter *expr.Expr, want bool) {
		t.Helper()
		if scan.Filter = filter; valueTest(scan, "t")(&metadata.Segment{File: metadata.File{Summary: summary}}) != want {
			t.Errorf("%v: want the segment kept to be %v", filter, want)
		}
	}
	for op := expr.OpEqual; op <= expr.OpGreaterOrEqual; op++ {
		for value := int64(8); value <= 22; value++ {
			matches := false
			for stored := int64(10); stored <= 20; stored++ {
				matches = matches || op.Holds(types.Compare(stored, value))
			}
			check(compare(op, value), matches)
		}
	}
	check(nil, true)
	check(expr.Or(compare(expr.OpLess, 5), compare(expr.OpGreater, 25)), false)
	check(expr.Or(compare(expr.OpLess, 5), compare(expr.OpGreater, 15)), true)
	check(expr.And(compare(expr.OpGreater, 5), compare(expr.OpGreater, 25)), false)
	check(expr.IsNull(n), false)
	check(expr.Compare(expr.OpEqual, widened, expr.Literal(types.String, "9")), true)
}
