// Package naive is the reference that tests hold the executor and the rewrites against. It runs a plan as a
// front end made it, one boxed row at a time, with nested loops and no shortcut.
package naive

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// Tables holds each stored table's rows, in order, as boxed values by column name.
type Tables map[string][]map[string]any

// row gives the value of every column in scope, those of enclosing queries included.
type row map[*expr.Column]any

func (r row) with(other row) row {
	joined := maps.Clone(r)
	maps.Copy(joined, other)
	return joined
}

// failure carries a query's error up the stack, which keeps the evaluator as plain as its definition.
type failure struct{ err error }

func must[T any](value T, err error) T {
	if err != nil {
		panic(failure{err})
	}
	return value
}

// Run returns a plan's rows.
func Run(node plan.Node, tables Tables) (results [][]any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			failed, expected := cause.(failure)
			if !expected {
				panic(cause)
			}
			results, err = nil, failed.err
		}
	}()
	for _, r := range tables.rows(node, row{}) {
		results = append(results, r.values(node.Columns()))
	}
	return results, nil
}

func (t Tables) rows(node plan.Node, outer row) (rows []row) {
	switch node := node.(type) {
	case *plan.Scan:
		return t.scan(node, outer)
	case *plan.Values:
		for i := range node.Rows.Len {
			r := maps.Clone(outer)
			for c, column := range node.Output {
				r[column] = node.Rows.Columns[c].Value(i)
			}
			rows = append(rows, r)
		}
	case *plan.Filter:
		return where(t.rows(node.Input, outer), node.Condition)
	case *plan.Project:
		for _, input := range t.rows(node.Input, outer) {
			r := maps.Clone(outer)
			for _, assignment := range node.Output {
				r[assignment.Column] = input.value(assignment.Value)
			}
			rows = append(rows, r)
		}
	case *plan.Aggregate:
		return groups(node, t.rows(node.Input, outer), outer)
	case *plan.Sort:
		rows = t.rows(node.Input, outer)
		slices.SortStableFunc(rows, func(a, b row) int { return compareRows(node.Keys, a, b) })
	case *plan.Limit:
		rows = t.rows(node.Input, outer)
		if rows = rows[min(node.Offset, int64(len(rows))):]; node.Count != plan.NoLimit {
			rows = rows[:min(node.Count, int64(len(rows)))]
		}
	case *plan.Union:
		for _, input := range node.Inputs {
			for _, r := range t.rows(input, outer) {
				rows = append(rows, outer.with(rowOf(node.Output, r.values(input.Columns()))))
			}
		}
	case *plan.Unnest:
		return unnest(node, t.rows(node.Input, outer))
	case *plan.Join:
		return t.join(node, outer)
	case *plan.Window:
		return windows(node, t.rows(node.Input, outer))
	default:
		panic(fmt.Sprintf("unknown node %T", node))
	}
	return rows
}

// rowOf pairs columns with values; without values, they are all null.
func rowOf(columns []*expr.Column, values []any) row {
	r := row{}
	for i, column := range columns {
		if r[column] = nil; values != nil {
			r[column] = values[i]
		}
	}
	return r
}

func where(rows []row, condition *expr.Expr) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.meets(condition) })
}

func (t Tables) scan(node *plan.Scan, outer row) (rows []row) {
	for _, stored := range t[node.Table] {
		r := maps.Clone(outer)
		for _, field := range node.Fields {
			if len(field.Path) > 1 {
				panic("only rewrites read into objects")
			}
			value, of := stored[field.Path[0]], field.Column.Type
			if field.Path[0] == types.OverflowColumn {
				value = unlisted(stored, field.Listed)
			}
			if _, isLong := value.(int64); of != types.JSON && value != nil && types.Of(value) != of && (!isLong || !of.IsTime()) {
				value = row{}.value(must(function.CastExactly(nil, expr.Literal(types.JSON, value), of)))
			}
			r[field.Column] = value
		}
		rows = append(rows, r)
	}
	return where(rows, node.Filter)
}

// unlisted returns the object of a row's values that a schema has no column for, or nil.
func unlisted(stored map[string]any, listed types.Schema) any {
	object := maps.Clone(stored)
	overflow, _ := stored[types.OverflowColumn].(map[string]any)
	maps.Copy(object, overflow)
	maps.DeleteFunc(object, func(name string, value any) bool {
		return value == nil || name == types.OverflowColumn || listed.Index(name) >= 0
	})
	if len(object) == 0 {
		return nil
	}
	return object
}

func compareRows(keys []plan.SortKey, a, b row) int {
	for _, key := range keys {
		x, y := a.value(key.Value), b.value(key.Value)
		order, reversed := types.Compare(x, y), key.Descending
		if x == nil || y == nil {
			reversed = key.NullsLast
		}
		if order != 0 && reversed {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}

func unnest(node *plan.Unnest, inputs []row) (rows []row) {
	for _, input := range inputs {
		list, _ := input.value(node.List).([]any)
		if len(list) == 0 && node.KeepEmpty {
			list = []any{nil}
		}
		for i, element := range list {
			rows = append(rows, input.with(row{node.Element: element, node.Ordinal: int64(i + 1)}))
		}
	}
	return rows
}

func (t Tables) join(node *plan.Join, outer row) (rows []row) {
	if len(node.Keys) > 0 {
		panic("only rewrites pick out join keys")
	}
	var rights []row
	if !node.Correlated {
		rights = t.rows(node.Right, outer)
	}
	rightMatched := map[int]bool{}
	for _, left := range t.rows(node.Left, outer) {
		if node.Correlated {
			rights = t.rows(node.Right, left)
		}
		var pairs []row
		for i, right := range rights {
			if pair := left.with(right); pair.meets(node.Condition) {
				pairs, rightMatched[i] = append(pairs, pair), true
			}
		}
		rows = append(rows, joined(node, left, pairs)...)
	}
	for i, right := range rights {
		if (node.Kind == plan.RightJoin || node.Kind == plan.FullJoin) && !rightMatched[i] {
			rows = append(rows, right.with(rowOf(node.Left.Columns(), nil)))
		}
	}
	return rows
}

// joined returns what one left row gives.
func joined(node *plan.Join, left row, pairs []row) []row {
	switch kind := node.Kind; {
	case kind == plan.MarkJoin && node.Member != nil:
		var comparisons []any
		for _, pair := range pairs {
			comparisons = append(comparisons, compare(expr.OpEqual, pair.value(node.Member.Left), pair.value(node.Member.Right)))
		}
		return []row{left.with(row{node.Mark: connect(comparisons, truth(true))})}
	case kind == plan.MarkJoin:
		return []row{left.with(row{node.Mark: truth(len(pairs) > 0)})}
	case kind == plan.SemiJoin || kind == plan.AntiJoin:
		if (len(pairs) > 0) == (kind == plan.SemiJoin) {
			return []row{left}
		}
		return nil
	case kind == plan.SingleJoin && len(pairs) > 1:
		panic(failure{errs.Invalid("a subquery that is used as a value gave more than one row; aggregate it, or add LIMIT 1")})
	case len(pairs) == 0 && kind != plan.InnerJoin && kind != plan.RightJoin:
		return []row{left.with(rowOf(node.Right.Columns(), nil))}
	}
	return pairs
}
