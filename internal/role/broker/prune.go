package broker

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/segment"
)

// summaryTest is false only of segments in which no row can match.
type summaryTest func(*segment.Summary) bool

func anySegment(*segment.Summary) bool { return true }

// valueTest tells from the catalog's value ranges whether any of a plan's scans of a table can use a segment.
func valueTest(root plan.Node, table string) summaryTest {
	var scans []summaryTest
	plan.Walk(root, func(node plan.Node) bool {
		if scan, isScan := node.(*plan.Scan); isScan && scan.Table == table {
			scans = append(scans, conditionTest(scan, scan.Filter))
		}
		return true
	})
	return either(scans)
}

func either(tests []summaryTest) summaryTest {
	return func(s *segment.Summary) bool {
		return slices.ContainsFunc(tests, func(test summaryTest) bool { return test(s) })
	}
}

func conditionTest(scan *plan.Scan, e *expr.Expr) summaryTest {
	switch {
	case e == nil:
	case e.Op == expr.OpAnd || e.Op == expr.OpOr:
		tests := make([]summaryTest, len(e.Args))
		for i, arg := range e.Args {
			tests[i] = conditionTest(scan, arg)
		}
		if e.Op == expr.OpOr {
			return either(tests)
		}
		return func(s *segment.Summary) bool {
			return !slices.ContainsFunc(tests, func(test summaryTest) bool { return !test(s) })
		}
	case e.Op == expr.OpIsNull:
		return rangeTest(scan, e.Args[0], func(r segment.ValueRange) bool { return r.HasNulls })
	case e.Op == expr.OpIn:
		members := e.Value.([]any)
		return rangeTest(scan, e.Args[0], func(r segment.ValueRange) bool {
			low, high := r.Bounds()
			first, _ := slices.BinarySearchFunc(members, low, types.Compare)
			return first < len(members) && types.Compare(members[first], high) <= 0
		})
	case e.Op.IsComparison() && e.Args[1].IsLiteral():
		return rangeTest(scan, e.Args[0], func(r segment.ValueRange) bool {
			low, high := r.Bounds()
			lowest, highest := types.Compare(low, e.Args[1].Value), types.Compare(high, e.Args[1].Value)
			return e.Op.Holds(lowest) || e.Op.Holds(highest) || lowest < 0 && highest > 0 && e.Op.Holds(0)
		})
	}
	return anySegment
}

// rangeTest applies a test to the range of an operand that is a stored column, read as it is stored.
func rangeTest(scan *plan.Scan, operand *expr.Expr, test func(segment.ValueRange) bool) summaryTest {
	column := operand.Untyped()
	i := slices.IndexFunc(scan.Fields, func(f plan.Field) bool { return f.Column == column })
	if i < 0 || len(scan.Fields[i].Path) > 1 || column.Name == types.TimeColumn {
		return anySegment
	}
	name := scan.Fields[i].Path[0]
	return func(s *segment.Summary) bool {
		r, known := s.Ranges[name]
		return !known || r.Type != column.Type || test(r)
	}
}
