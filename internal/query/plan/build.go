package plan

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Assign gives a value a new column.
func Assign(name string, value *expr.Expr) Assignment {
	return Assignment{Column: expr.NewColumn(name, value.Type), Value: value}
}

// Pass returns the assignments that hand columns on unchanged.
func Pass(columns []*expr.Column) []Assignment {
	passed := make([]Assignment, len(columns))
	for i, column := range columns {
		passed[i] = Assignment{Column: column, Value: column}
	}
	return passed
}

// Extend returns input with more columns after its own.
func Extend(input Node, added ...Assignment) Node {
	if len(added) == 0 {
		return input
	}
	return &Project{Input: input, Output: append(Pass(input.Columns()), added...)}
}

// Where returns the rows of input that meet all conditions, of which any may be nil.
func Where(input Node, conditions ...*expr.Expr) Node {
	condition := expr.And(conditions...)
	if condition.Is(true) {
		return input
	}
	return &Filter{Input: input, Condition: condition}
}

// OneRow returns a relation of one row and no columns: what a SELECT without FROM reads.
func OneRow() *Values { return &Values{Rows: vector.Batch{Len: 1}} }

// ValuesOf returns a relation that holds rows of boxed values.
func ValuesOf(columns []*expr.Column, rows ...[]any) *Values {
	columnTypes := make([]types.Type, len(columns))
	for i, column := range columns {
		columnTypes[i] = column.Type
	}
	builder := vector.NewBatchBuilder(columnTypes)
	for _, row := range rows {
		builder.AppendRow(row...)
	}
	return &Values{Output: columns, Rows: builder.Batch()}
}

// GroupKey gives a key of GroupBy a new column, which for a multi-value string holds a single string.
func GroupKey(name string, value *expr.Expr) Assignment {
	key := Assign(name, value)
	if value.Type == types.MultiString {
		key.Column.Type = types.String
	}
	return key
}

// GroupBy aggregates as Druid does: a row counts once for each value of a multi-value key, whose Column must be a
// String, or under null if it has none. Two such keys give every pair of values, even if they read one column.
// Measures still see the whole row.
func GroupBy(input Node, keys []Assignment, measures []Measure) *Aggregate {
	keys = slices.Clone(keys)
	for i, key := range keys {
		if key.Value.Type == types.MultiString {
			element := expr.NewColumn(key.Column.Name, types.String)
			input = &Unnest{Input: input, List: key.Value, Element: element, KeepEmpty: true}
			keys[i].Value = element
		}
	}
	return &Aggregate{Input: input, Keys: keys, Measures: measures}
}

// KeyOf returns the join key that compares two values of one layout.
func KeyOf(left, right *expr.Expr) JoinKey {
	if left.Type != right.Type {
		common := types.Widen(left.Type, right.Type)
		left, right = expr.Retype(left, common), expr.Retype(right, common)
	}
	return JoinKey{Left: left, Right: right}
}

// IsLike reports whether two measures give the same values.
func (m Measure) IsLike(other Measure) bool {
	return m.Distinct == other.Distinct && m.Call.Equal(other.Call) && expr.Equal(m.Filter, other.Filter)
}
