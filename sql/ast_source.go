package sql

// Source is what FROM reads: a *Table, *Derived, *Unnest, *TableFunc, *Join, *Pivot or *Unpivot.
type Source interface {
	Node
	source()
}

// Alias is `AS name (columns)` after a source. The zero value means that there is none.
type Alias struct {
	Name    string
	Columns []string
}

// Table names a table or a CTE.
type Table struct {
	At
	Path  []string // such as ["wikipedia"] or ["lookup", "countries"]
	Hints []Hint
	Alias Alias
}

// Derived is a subquery or VALUES in FROM.
type Derived struct {
	At
	Query   *Query
	Lateral bool
	Alias   Alias
}

// Unnest is `UNNEST(arrays) [WITH ORDINALITY]`. It always sees the sources to its left, with or without LATERAL.
type Unnest struct {
	At
	Arrays     []Expr
	Ordinality bool
	Alias      Alias
}

// TableFunc is `TABLE(fn(args, name => arg)) [EXTEND (columns)]`.
type TableFunc struct {
	At
	Name      string // upper case
	Args      []Expr
	NamedArgs []Item // Alias is the parameter's name
	Extend    []ColumnDef
	Alias     Alias
}

// ColumnDef declares a column of a table function.
type ColumnDef struct {
	At
	Name string
	Type Type
}

// Join joins two sources. A comma is a CrossJoin. Any other kind has exactly one of Natural, On and Using.
type Join struct {
	At
	Kind        JoinKind
	Left, Right Source
	Natural     bool
	On          Expr
	Using       []string
}

// JoinKind is a kind of join, spelled as in SQL.
type JoinKind string

// The kinds of join.
const (
	InnerJoin JoinKind = "INNER"
	LeftJoin  JoinKind = "LEFT"
	RightJoin JoinKind = "RIGHT"
	FullJoin  JoinKind = "FULL"
	CrossJoin JoinKind = "CROSS"
)

// Pivot is `input PIVOT (aggregates FOR columns IN (cases))`.
type Pivot struct {
	At
	Input      Source
	Aggregates []Item
	For        []*Column
	In         []PivotCase
	Alias      Alias
}

// PivotCase is `values [AS alias]`, with one value for each FOR column.
type PivotCase struct {
	Values []Expr
	Alias  string
}

// Unpivot is `input UNPIVOT [INCLUDE NULLS] (measures FOR labels IN (cases))`.
type Unpivot struct {
	At
	Input        Source
	IncludeNulls bool
	Measures     []string // the new columns that receive values
	For          []string // the new columns that say where a value came from
	In           []UnpivotCase
	Alias        Alias
}

// UnpivotCase is `columns [AS labels]`, with one column for each measure, and no labels or one for each FOR column.
type UnpivotCase struct {
	Columns []*Column
	Labels  []Expr
}

func (*Table) source()     {}
func (*Derived) source()   {}
func (*Unnest) source()    {}
func (*TableFunc) source() {}
func (*Join) source()      {}
func (*Pivot) source()     {}
func (*Unpivot) source()   {}
