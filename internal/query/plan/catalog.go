package plan

import (
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// The schemas in which tables are found.
const (
	DataSchema        = "druid"
	LookupSchema      = "lookup"
	SystemSchema      = "sys"
	InformationSchema = "INFORMATION_SCHEMA"
)

// Catalog is the tables that one query can see.
type Catalog interface {
	// Table returns nil if there is no such table.
	Table(schema, name string) (*Table, error)
	TableNames(schema string) []string
}

// Table is a stored table, or one whose rows are at hand.
type Table struct {
	Schema types.Schema
	// Name is what a Scan of a stored table gives as its Table.
	Name string
	// Times is the least interval that holds the time of every stored row.
	Times    chrono.Interval
	RowCount int64
	// PartCount is the number of its segments and of its sets of live rows.
	PartCount int
	// Rows is nil for a stored table.
	Rows *vector.Batch
	// Condition, unless nil, hides the rows for which it is not true, given the table's columns. It is made from Filter.
	Condition func([]*expr.Column) *expr.Expr
	Filter    RowFilter
}

// RowFilter is a condition that limits the rows of a table that someone may see.
type RowFilter struct {
	SQL       string `json:"sql"`
	NowMillis int64  `json:"now"`
}

// Read returns a relation of the table's rows, with new columns.
func (t *Table) Read() Node {
	all := t.readAll()
	if t.Condition == nil {
		return all
	}
	return Where(all, t.Condition(all.Columns()))
}

func (t *Table) readAll() Node {
	columns := make([]*expr.Column, len(t.Schema))
	for i, field := range t.Schema {
		columns[i] = expr.NewColumn(field.Name, field.Type)
	}
	if t.Rows != nil {
		return &Values{Output: columns, Rows: *t.Rows}
	}
	scan := &Scan{Table: t.Name, Fields: make([]Field, len(columns)), TableRows: t.RowCount, TableParts: t.PartCount}
	for i, column := range columns {
		scan.Fields[i] = Field{Column: column, Path: []string{column.Name}}
	}
	return scan
}
