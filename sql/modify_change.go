package sql

// Modify is `DELETE FROM table` or, with Sets, `UPDATE table SET ...`.
type Modify struct {
	At
	Table *Table
	Sets  []Set
	Where Expr // nil takes every row
}

// Set is `column = value`.
type Set struct {
	Column *Column
	Value  Expr
}

// Purge is `PURGE TABLE table [KEEP REJECTS | DROP REJECTS]`.
type Purge struct {
	At
	Table                    *Table
	KeepRejects, DropRejects bool
}

func (*Modify) change() {}
func (*Purge) change()  {}

// modify reads what follows DELETE or UPDATE.
func (p *parser) modify(at At) *Modify {
	updates := p.prev.key == "UPDATE"
	if !updates {
		p.expect("FROM")
	}
	m := &Modify{At: at, Table: p.tableName()}
	if p.accept("AS") || p.tok.isName() && p.tok.key != "SET" && !startsClause(p.tok.key) && !continuesSource(p.tok.key) {
		m.Table.Alias.Name = p.name()
	}
	if updates {
		p.expect("SET")
		m.Sets = list(p, p.set)
	}
	if p.tok.key == "FROM" || p.tok.key == "USING" || p.tok.key == "JOIN" {
		unsupported(p.tok.At, p.tok.key+" in DELETE or UPDATE (write a subquery)")
	}
	if p.accept("WHERE") {
		m.Where = p.expr()
	}
	return m
}

// purge reads what follows PURGE.
func (p *parser) purge(at At) *Purge {
	p.expect("TABLE")
	purge := &Purge{At: at, Table: p.tableName()}
	if p.accept("KEEP") || p.accept("DROP") {
		purge.KeepRejects, purge.DropRejects = p.prev.key == "KEEP", p.prev.key == "DROP"
		p.expect("REJECTS")
	}
	return purge
}

func (p *parser) set() Set {
	column := &Column{At: p.tok.At, Path: []string{p.name()}}
	for p.accept(".") {
		column.Path = append(column.Path, p.anyName())
	}
	p.expect("=")
	return Set{column, p.expr()}
}

func (f *formatter) modify(m *Modify) {
	f.writeIf(m.Sets == nil, "DELETE FROM ")
	f.writeIf(m.Sets != nil, "UPDATE ")
	f.source(m.Table)
	each(f, " SET ", m.Sets, func(set Set) {
		f.expr(set.Column)
		f.clause(" = ", set.Value)
	}, "")
	f.clause(" WHERE ", m.Where)
}
