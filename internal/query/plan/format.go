package plan

import (
	"fmt"
	"strings"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

// Format prints a plan for people, a line for each node, with inputs indented beneath it.
// Whatever an annotator says about a node is added to its line.
func Format(node Node, annotators ...func(Node) string) string {
	var text strings.Builder
	var write func(node Node, depth int)
	write = func(node Node, depth int) {
		text.WriteString(strings.Repeat("  ", depth) + Describe(node))
		for _, annotate := range annotators {
			if note := annotate(node); note != "" {
				text.WriteString("  [" + note + "]")
			}
		}
		text.WriteByte('\n')
		for _, input := range Inputs(node) {
			write(input, depth+1)
		}
	}
	write(node, 0)
	return text.String()
}

// Describe prints one node without its inputs.
func Describe(node Node) string {
	switch n := node.(type) {
	case *Scan:
		return "Scan " + n.Table + list(":", n.Fields, describeField) + optional("where", n.Filter)
	case *Values:
		return fmt.Sprintf("Values (%d rows)", n.Rows.Len) + exprs(":", n.Output)
	case *Filter:
		return "Filter " + n.Condition.String()
	case *Project:
		return "Project" + list("", n.Output, describeAssignment)
	case *Aggregate:
		return "Aggregate" + list(" by", n.Keys, describeAssignment) + list(" in sets", n.Sets, func(set []int) string { return fmt.Sprint(set) }) +
			list(":", n.Measures, func(m Measure) string { return m.Column.Name + " = " + describeCall(m.Call, m.Distinct, m.Filter) })
	case *Sort:
		return "Sort" + list("", n.Keys, describeSortKey)
	case *Limit:
		return describeLimit(n)
	case *Join:
		return describeJoin(n)
	case *Union:
		return "Union" + when(n.Ordered, " in order") + exprs(":", n.Output)
	case *Unnest:
		return "Unnest " + n.List.String() + optional("as", n.Element) + optional("at", n.Ordinal) + when(n.KeepEmpty, " or null")
	case *Window:
		return "Window" + exprs(" partition by", n.PartitionBy) + list(" order by", n.OrderBy, describeSortKey) + list(":", n.Calls, describeWindowCall)
	case fmt.Stringer:
		return n.String()
	}
	return fmt.Sprintf("%T", node)
}

func describeField(field Field) string {
	if len(field.Path) == 1 && field.Path[0] == types.OverflowColumn && field.Listed == nil {
		return "* as sent"
	}
	return strings.Join(field.Path, ".") + when(field.AsSent, " as sent")
}

func describeAssignment(a Assignment) string {
	if value := a.Value.String(); value != a.Column.Name {
		return a.Column.Name + " = " + value
	}
	return a.Column.Name
}

func describeCall(call *aggregate.Call, distinct bool, filter *expr.Expr) string {
	return call.Name + "(" + strings.TrimSpace(when(distinct, "distinct")+exprs("", call.Args)) + ")" + optional("where", filter)
}

func describeSortKey(key SortKey) string {
	return key.Value.String() + when(key.Descending, " desc") +
		when(key.NullsLast && !key.Descending, " nulls last") + when(key.Descending && !key.NullsLast, " nulls first")
}

func describeLimit(n *Limit) string {
	return "Limit" + when(n.Count != NoLimit, fmt.Sprint(" ", n.Count)) + when(n.Offset > 0, fmt.Sprint(" offset ", n.Offset))
}

var joinNames = [...]string{
	InnerJoin: "Inner", LeftJoin: "Left", RightJoin: "Right", FullJoin: "Full", SingleJoin: "Single", SemiJoin: "Semi", AntiJoin: "Anti", MarkJoin: "Mark",
}

func describeJoin(n *Join) string {
	text := joinNames[n.Kind] + " join" + when(n.Correlated, " (correlated)") + list(" on", n.Keys, describeJoinKey) +
		optional("where", n.Condition) + optional("as", n.Mark)
	if n.Member != nil {
		text += " if any " + describeJoinKey(*n.Member)
	}
	return text
}

func describeJoinKey(key JoinKey) string {
	if key.NullsEqual {
		return key.Left.String() + " is " + key.Right.String()
	}
	return key.Left.String() + " = " + key.Right.String()
}

var windowNames = [...]string{
	RowNumber: "ROW_NUMBER", Rank: "RANK", DenseRank: "DENSE_RANK", PercentRank: "PERCENT_RANK", CumeDist: "CUME_DIST", NTile: "NTILE",
	Lag: "LAG", Lead: "LEAD", FirstValue: "FIRST_VALUE", LastValue: "LAST_VALUE", NthValue: "NTH_VALUE",
}

// String returns the function's name in SQL.
func (f WindowFunction) String() string { return windowNames[f] }

// UsesFrame reports whether the function's result depends on a Frame.
func (f WindowFunction) UsesFrame() bool { return f == WindowAggregate || f >= FirstValue }

var frameUnitNames = [...]string{RangeFrame: "range", RowsFrame: "rows", GroupsFrame: "groups"}

func describeWindowCall(call WindowCall) string {
	text := call.Function.String() + "(" + strings.TrimSpace(exprs("", call.Args)) + ")" + when(call.IgnoreNulls, " ignoring nulls")
	if call.Function == WindowAggregate {
		text = describeCall(call.Aggregate, call.Distinct, call.Filter)
	}
	if frame := call.Frame; call.Function.UsesFrame() {
		text += fmt.Sprintf(" %s [%s:%s]", frameUnitNames[frame.Unit], describeBound(frame.Start), describeBound(frame.End))
	}
	return call.Column.Name + " = " + text
}

func describeBound(bound FrameBound) string { return when(!bound.Unbounded, fmt.Sprint(bound.Offset)) }

func list[T any](label string, items []T, describe func(T) string) string {
	described := make([]string, len(items))
	for i, item := range items {
		described[i] = describe(item)
	}
	return when(len(items) > 0, label+" "+strings.Join(described, ", "))
}

func exprs(label string, items []*expr.Expr) string { return list(label, items, (*expr.Expr).String) }

func optional(label string, e *expr.Expr) string {
	if e == nil {
		return ""
	}
	return " " + label + " " + e.String()
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
