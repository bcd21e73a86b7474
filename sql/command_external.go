package sql

import (
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
)

// CreateExternalTable is `CREATE [OR REPLACE] EXTERNAL TABLE name [(columns)] USING source(arguments)`.
type CreateExternalTable struct {
	At
	OrReplace bool
	Table     *Table
	// Source has constants for arguments, and the table's columns, if any are declared, as its Extend.
	Source *TableFunc
}

// DropExternalTable is `DROP EXTERNAL TABLE [IF EXISTS] name`.
type DropExternalTable struct {
	At
	IfExists bool
	Table    *Table
}

func init() {
	commands["CREATE EXTERNAL"] = (*parser).createExternalTable
	commands["DROP EXTERNAL"] = func(p *parser, start commandStart) Command {
		p.expect("TABLE")
		return &DropExternalTable{At: start.At, IfExists: p.acceptPair("IF", "EXISTS"), Table: p.tableName()}
	}
}

func (p *parser) createExternalTable(start commandStart) Command {
	p.expect("TABLE")
	create := &CreateExternalTable{At: start.At, OrReplace: start.orReplace, Table: p.tableName()}
	var columns []ColumnDef
	if p.tok.key == "(" {
		columns = parenthesized(p, p.columnDef)
	}
	var err error
	if create.Source, err = p.externalSource(); err != nil {
		// The parser's own message would quote what it found, which may be a password.
		invalid(At(errs.PositionOf(err)), "syntax error: expected USING source(name => 'value', ...) and then the end, with each text in single quotes")
	}
	create.Source.Extend = columns
	return create
}

func (p *parser) externalSource() (source *TableFunc, err error) {
	defer catch(&err)
	p.expect("USING")
	source = p.tableCall()
	arguments := slices.Clone(source.Args)
	for _, item := range source.NamedArgs {
		arguments = append(arguments, item.Expr)
	}
	for _, argument := range arguments {
		settingValue(argument) // which takes only constants
	}
	if p.tok.kind != endToken && p.tok.key != ";" {
		p.expected("the end")
	}
	return source, nil
}

func (c *CreateExternalTable) format(f *formatter) {
	f.write("CREATE ")
	f.writeIf(c.OrReplace, "OR REPLACE ")
	f.write("EXTERNAL TABLE ")
	f.source(c.Table)
	each(f, " (", c.Source.Extend, f.columnDef, ")")
	f.write(" USING ")
	f.tableCall(c.Source)
}

func (c *DropExternalTable) format(f *formatter) {
	f.write("DROP EXTERNAL TABLE ")
	f.writeIf(c.IfExists, "IF EXISTS ")
	f.source(c.Table)
}
