// Package plan is the typed relational tree that SQL and native queries are both lowered to.
//
// Nodes are immutable, so a subtree may stand in several places. A node's expressions refer to the columns of
// its inputs by address. Rows have an order only above a Sort, for as long as only Project, Filter, Limit,
// Unnest and an Ordered Union stand between.
package plan

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Node is a relation.
type Node interface {
	// Columns lists what each row holds, in order. The caller must not change the list.
	Columns() []*expr.Column
}

// Scan reads a stored table.
type Scan struct {
	Table  string
	Fields []Field
	Filter *expr.Expr // nil keeps every row
	// TableRows and TableParts are the size of the whole table, for estimates and profiles.
	TableRows  int64
	TableParts int

	Projections ProjectionChoice
}

// IsLarge reports whether the table has enough rows to repay a longer way round, such as reading it twice.
func (n *Scan) IsLarge() bool { return n.TableRows >= LargeRows }

// LargeRows is the least size of a table that IsLarge.
const LargeRows = 1 << 18

// Field is a column that a Scan can give. Only those that something uses are read.
type Field struct {
	Column *expr.Column
	// Path is a stored column's name, whose values are cast to Column's type; one that a segment lacks is null.
	// Further names lead into its objects, and give what JSON_VALUE would find there.
	Path []string
	// AsSent gives, as JSON, what JSON_QUERY would find at the path instead.
	AsSent bool
	// Listed has, for types.OverflowColumn, the columns that are not among its keys. Without any, it is the whole row.
	Listed types.Schema
}

// Values is rows that the plan itself holds.
type Values struct {
	Output []*expr.Column
	Rows   vector.Batch // of any length
	From   Node         // that gave them on another server, with the same columns; it may be nil
}

// Filter keeps the rows for which a condition is true.
type Filter struct {
	Input     Node
	Condition *expr.Expr
}

// Assignment names an expression's value. To pass a column on, assign it to itself.
type Assignment struct {
	Column *expr.Column
	Value  *expr.Expr
}

// Project computes columns, and drops all others.
type Project struct {
	Input  Node
	Output []Assignment
}

// Aggregate gives one row for each distinct combination of keys: the keys, the measures, and then SetColumn if
// there is one. With no keys it gives exactly one row.
type Aggregate struct {
	Input    Node
	Keys     []Assignment
	Measures []Measure
	// Sets, unless nil, lists grouping sets as positions in Keys; keys outside a row's set are null, and
	// SetColumn holds the set's position. Rewrites turn these into plain aggregates.
	Sets      [][]int
	SetColumn *expr.Column
}

// Measure is one aggregated column.
type Measure struct {
	Column *expr.Column
	Call   *aggregate.Call
	Filter *expr.Expr // nil takes every row
	// Distinct takes each combination of arguments once; COUNT then takes the values of a multi-value string
	// one by one. Rewrites turn it into plain aggregates.
	Distinct bool
}

// SortKey is one level of an order.
type SortKey struct {
	Value      *expr.Expr
	Descending bool
	NullsLast  bool // wherever Descending puts the other values
}

// Sort orders rows.
type Sort struct {
	Input Node
	Keys  []SortKey
}

// NoLimit is the Count of a Limit that only skips rows.
const NoLimit = -1

// Limit skips Offset rows, and keeps at most Count of the rest.
type Limit struct {
	Input         Node
	Offset, Count int64
}

// JoinKind says which rows a join gives.
type JoinKind uint8

// The kinds of join. The first five give the columns of both sides, the rest those of the left.
const (
	InnerJoin  JoinKind = iota
	LeftJoin            // also left rows with no match
	RightJoin           // also right rows with no match
	FullJoin            // also both
	SingleJoin          // a LeftJoin that fails if a row has two matches: a scalar subquery
	SemiJoin            // left rows with a match
	AntiJoin            // left rows with none
	MarkJoin            // each left row, with a Mark that says whether it has a match: EXISTS and IN
)

// JoinKey is a pair of values of one type, one from each side, that must be equal.
type JoinKey struct {
	Left, Right *expr.Expr
	NullsEqual  bool
}

// Join pairs the rows that agree on all Keys and meet Condition. Front ends put everything in Condition.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	Keys        []JoinKey
	Condition   *expr.Expr // nil is true
	Mark        *expr.Column
	// Member makes a MarkJoin an IN: the mark is the three-valued OR of this comparison over a row's matches.
	Member *JoinKey
	// Correlated means that Right refers to columns of Left, and is another relation for each left row.
	// Rewrites remove the need.
	Correlated bool
}

// Union gives the rows of all inputs, whose columns have Output's types, in its order.
type Union struct {
	Inputs  []Node
	Output  []*expr.Column
	Ordered bool // each input's rows come after those of the one before
}

// Unnest repeats each row for each element of a list, adding Element and then, unless nil, its Ordinal from 1.
type Unnest struct {
	Input            Node
	List             *expr.Expr
	Element, Ordinal *expr.Column
	// KeepEmpty gives one row with a null element for a null or empty list, as grouping by a multi-value string does.
	KeepEmpty bool
}

// Columns implements Node.
func (n *Scan) Columns() []*expr.Column {
	columns := make([]*expr.Column, len(n.Fields))
	for i, field := range n.Fields {
		columns[i] = field.Column
	}
	return columns
}

// Columns implements Node.
func (n *Values) Columns() []*expr.Column { return n.Output }

// Columns implements Node.
func (n *Filter) Columns() []*expr.Column { return n.Input.Columns() }

// Columns implements Node.
func (n *Project) Columns() []*expr.Column { return assigned(n.Output) }

// Columns implements Node.
func (n *Aggregate) Columns() []*expr.Column {
	columns := assigned(n.Keys)
	for _, measure := range n.Measures {
		columns = append(columns, measure.Column)
	}
	return followedBy(columns, n.SetColumn)
}

// Columns implements Node.
func (n *Sort) Columns() []*expr.Column { return n.Input.Columns() }

// Columns implements Node.
func (n *Limit) Columns() []*expr.Column { return n.Input.Columns() }

// Columns implements Node.
func (n *Join) Columns() []*expr.Column {
	if n.Kind >= SemiJoin {
		return followedBy(n.Left.Columns(), n.Mark)
	}
	return slices.Concat(n.Left.Columns(), n.Right.Columns())
}

// Columns implements Node.
func (n *Union) Columns() []*expr.Column { return n.Output }

// Columns implements Node.
func (n *Unnest) Columns() []*expr.Column { return followedBy(n.Input.Columns(), n.Element, n.Ordinal) }

func assigned(assignments []Assignment) []*expr.Column {
	columns := make([]*expr.Column, len(assignments))
	for i, assignment := range assignments {
		columns[i] = assignment.Column
	}
	return columns
}

func followedBy(columns []*expr.Column, optional ...*expr.Column) []*expr.Column {
	columns = slices.Clip(columns)
	for _, column := range optional {
		if column != nil {
			columns = append(columns, column)
		}
	}
	return columns
}

// CountsValues reports whether the measure is a distinct count that takes each value of a multi-value string by itself.
func (m Measure) CountsValues() bool {
	return m.Distinct && m.Call.Name == "COUNT" && slices.ContainsFunc(m.Call.Args, func(arg *expr.Expr) bool { return arg.Type == types.MultiString })
}
