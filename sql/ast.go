// Package sql turns Druid SQL into a syntax tree ([Parse]) and a tree back into text ([Format]).
// It knows nothing of tables, types or functions.
//
// The tree is small and regular. Operators and special call forms are plain [Call] nodes; identifiers keep
// their case, while function, type and unit names are upper case. Every node has a position. No tree is more
// than a small multiple of [MaxDepth] high, so code may recurse over it freely.
package sql

import "github.com/ogham-db/ogham/internal/errs"

// MaxDepth limits the nesting of expressions, joins and subqueries. Chains of AND, of OR and of one
// set operation are flat, and count once.
const MaxDepth = 1000

// Node is any part of the tree.
type Node interface {
	Pos() errs.Position
}

// At is a node's place in the text: where it starts or, for an operator, where the operator is.
type At errs.Position

// Pos returns the place in the form that errs.At takes.
func (a At) Pos() errs.Position { return errs.Position(a) }

// Statement is a whole request: `[SET k = v;]... [EXPLAIN ...] query`, or a change in place of the query.
type Statement struct {
	At
	Settings []Setting
	Explain  Explain
	Change   Change  // nil for a plain query
	Command  Command // in place of both
	Query    *Query  // nil for a *Restore or *Clone
	Params   int     // how many `?` there are
}

// Setting is a leading SET statement, which overrides a key of the query context.
type Setting struct {
	At
	Key   string
	Value any // nil, bool, int64, float64, string, or []any of those
}

// Explain says whether the caller wants the plan rather than the rows.
type Explain uint8

// The forms of EXPLAIN.
const (
	NoExplain      Explain = iota
	ExplainPlanFor         // Druid's form
	ExplainPlain           // EXPLAIN query
	ExplainAnalyze         // EXPLAIN ANALYZE query
)

// Query is anything that yields rows, with the clauses that apply to all of them.
type Query struct {
	At
	With    []CTE
	Body    Body
	OrderBy []Order
	Limit   Expr // nil, a non-negative integer *Literal or a *Param; FETCH FIRST is the same thing
	Offset  Expr // likewise
}

// CTE is one entry of WITH. It sees the entries before it, and not itself.
type CTE struct {
	At
	Name    string
	Columns []string
	Query   *Query
}

// Body is a *Select, *SetOp, *Values, or a *Query that was in parentheses and has clauses of its own.
type Body interface {
	Node
	body()
}

// Select is one SELECT block. Absent clauses are nil.
type Select struct {
	At
	Hints    []Hint
	Distinct bool
	Items    []Item
	From     Source
	Where    Expr
	GroupBy  *GroupBy
	Having   Expr
	Windows  []NamedWindow
	Qualify  Expr // filters on window functions, as HAVING does on aggregates
}

// Hint is one entry of a `/*+ name(args) */` comment after SELECT or a table's name. Hints change no result.
type Hint struct {
	At
	Name string
	Args []string
}

// Item is an expression with an optional alias.
type Item struct {
	Expr  Expr
	Alias string
}

// GroupBy is a GROUP BY clause with ROLLUP, CUBE and GROUPING SETS already expanded.
type GroupBy struct {
	At
	// Keys are as written, so they may be ordinals or aliases, and may repeat. GROUP BY () has none.
	Keys []Expr
	// Sets is nil for a plain grouping by all Keys. Otherwise each set lists indexes into Keys.
	Sets [][]int
	// All stands for the select list's items that hold no aggregate, in place of Keys.
	All bool
}

// Order is one sort key.
type Order struct {
	Expr       Expr
	Descending bool
	Nulls      Nulls
}

// Nulls says where a sort puts nulls.
type Nulls uint8

// The places for nulls.
const (
	NullsDefault Nulls = iota
	NullsFirst
	NullsLast
)

// SetOp combines two or more inputs, from left to right.
type SetOp struct {
	At
	Kind   SetKind
	All    bool
	Inputs []Body
}

// SetKind is a set operation, spelled as in SQL.
type SetKind string

// The set operations.
const (
	Union     SetKind = "UNION"
	Intersect SetKind = "INTERSECT"
	Except    SetKind = "EXCEPT"
)

// Values is `VALUES (a, b), (c, d)`. There is at least one row, and all rows have the same length.
type Values struct {
	At
	Rows [][]Expr
}

func (*Query) body()  {}
func (*Select) body() {}
func (*SetOp) body()  {}
func (*Values) body() {}
