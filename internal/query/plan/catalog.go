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

// Table is a stored table, an external one, or one whose rows are at hand.
type Table struct {
	Schema types.Schema
	// Name is what a Scan of a stored table gives as its Table.
	Name string
	// Times is the least interval that holds the time of every stored row.
	Times    chrono.Interval
	RowCount int64
	// PartCount is the number of its segments and of its sets of live rows.
	PartCount int
	// Forms, unless nil, returns those of the stored values at a path, as types.PathToKey writes it: none if it is not sure.
	Forms func(path string) types.Forms
	// Rows is nil for a stored table.
	Rows *vector.Batch
	// External, unless nil, says how the rows of a table that lives elsewhere are read.
	External *External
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
	columns, all := make([]*expr.Column, len(t.Schema)), make([]expr.Column, len(t.Schema)) // there may be thousands
	for i, field := range t.Schema {
		all[i], columns[i] = *expr.NewColumn(field.Name, field.Type), &all[i]
	}
	if t.Rows != nil {
		return &Values{Output: columns, Rows: *t.Rows}
	}
	if t.External != nil {
		return edited(t.External, func(n *External) { n.Output, n.Table, n.Rows = columns, t.Name, t.RowCount })
	}
	scan := &Scan{Table: t.Name, Fields: make([]Field, len(columns)), TableRows: t.RowCount, TableParts: t.PartCount}
	names := t.Schema.Names()
	for i, column := range columns {
		if scan.Fields[i] = (Field{Column: column, Path: names[i : i+1 : i+1]}); column.Name == types.OverflowColumn {
			scan.Fields[i].Listed = t.Schema
		}
	}
	return scan
}
