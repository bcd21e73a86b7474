package broker

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// segmentTest is false only of segments in which no row can match.
type segmentTest func(*metadata.Segment) bool

func anySegment(*metadata.Segment) bool { return true }

// valueTest tells from the catalog's value ranges whether any of a plan's scans of a table can use a segment.
func valueTest(root plan.Node, table string) segmentTest {
	var scans []segmentTest
	plan.Walk(root, func(node plan.Node) bool {
		if scan, isScan := node.(*plan.Scan); isScan && scan.Table == table {
			inRange, inShard := conditionTest(scan, scan.Filter, nil), shardTest(scan)
			scans = append(scans, func(s *metadata.Segment) bool { return inRange(s) && inShard(s) })
		}
		return true
	})
	return either(scans)
}

func either(tests []segmentTest) segmentTest {
	return func(s *metadata.Segment) bool {
		return slices.ContainsFunc(tests, func(test segmentTest) bool { return test(s) })
	}
}

// filterSource returns a column's Bloom filter, or nil.
type filterSource func(s *metadata.Segment, column string) segment.Filter

// conditionTest goes by Bloom filters if it is given any, and otherwise by value ranges.
func conditionTest(scan *plan.Scan, e *expr.Expr, filters filterSource) segmentTest {
	switch {
	case e == nil:
	case e.Op == expr.OpAnd || e.Op == expr.OpOr:
		tests := make([]segmentTest, len(e.Args))
		for i, arg := range e.Args {
			tests[i] = conditionTest(scan, arg, filters)
		}
		if e.Op == expr.OpOr {
			return either(tests)
		}
		return func(s *metadata.Segment) bool {
			return !slices.ContainsFunc(tests, func(test segmentTest) bool { return !test(s) })
		}
	case filters != nil && e.Op == expr.OpIn:
		return filterTest(scan, e.Args[0], e.Value.([]any), filters)
	case filters != nil && e.Op == expr.OpEqual && e.Args[1].IsLiteral():
		return filterTest(scan, e.Args[0], []any{e.Args[1].Value}, filters)
	case filters != nil:
	case e.Op == expr.OpIsNull:
		return rangeTest(scan, e.Args[0], func(r segment.ValueRange) bool { return r.HasNulls })
	case e.TestsConstants():
		return rangeTest(scan, e.Args[0], func(r segment.ValueRange) bool { return e.MayHoldBetween(r.Bounds()) })
	}
	return anySegment
}

// storedName returns the name of the top-level column, other than the time, that an operand is.
func storedName(scan *plan.Scan, operand *expr.Expr) (name string, is bool) {
	column := operand.Untyped()
	i := slices.IndexFunc(scan.Fields, func(f plan.Field) bool { return f.Column == column })
	if i < 0 || len(scan.Fields[i].Path) > 1 || column.Name == types.TimeColumn {
		return "", false
	}
	return scan.Fields[i].Path[0], true
}

// rangeTest applies a test to the range of an operand that is a stored column, read as it is stored.
func rangeTest(scan *plan.Scan, operand *expr.Expr, test func(segment.ValueRange) bool) segmentTest {
	name, isStored := storedName(scan, operand)
	if !isStored {
		return anySegment
	}
	return func(s *metadata.Segment) bool {
		r, known := s.Summary.Ranges[name]
		return !known || r.Type != operand.Untyped().Type || test(r)
	}
}

// filterTest asks whether an operand that is a stored column of text may have one of some values.
func filterTest(scan *plan.Scan, operand *expr.Expr, values []any, filters filterSource) segmentTest {
	name, isStored := storedName(scan, operand)
	if !isStored || operand.Untyped().Type != types.String {
		return anySegment
	}
	return func(s *metadata.Segment) bool {
		filter := filters(s, name)
		return filter == nil || slices.ContainsFunc(values, func(value any) bool {
			text, isText := value.(string)
			return !isText || filter.MayHold(text)
		})
	}
}
