package sql

// CreateTable is `CREATE TABLE [IF NOT EXISTS] table [(column type, …, PRIMARY KEY (column, …))] [VERSION BY column]`.
type CreateTable struct {
	At
	IfNotExists bool
	Table       *Table
	Columns     []DeclaredColumn
	Key         []string
	Version     string
}

// DeclaredColumn is a name and a type in a CreateTable.
type DeclaredColumn struct {
	At
	Name string
	Type Type
}

// createTable reads what follows CREATE TABLE. It is not among the commands, since a clone runs as a task.
func (p *parser) createTable(s *Statement, at At) {
	create := &CreateTable{At: at, IfNotExists: p.acceptPair("IF", "NOT")}
	if create.IfNotExists {
		p.expect("EXISTS")
	}
	create.Table = p.tableName()
	if !create.IfNotExists && p.accept("CLONE") {
		s.Change = &Clone{At: at, Table: create.Table, Source: p.tableName()}
		return
	}
	if s.Explain != NoExplain {
		invalid(at, "this statement has no plan to EXPLAIN")
	}
	if p.tok.key == "(" {
		parenthesized(p, func() *CreateTable { return p.tableElement(create) })
	}
	if p.acceptPair("VERSION", "BY") {
		create.Version = p.name()
	}
	if p.tok.key == "AS" {
		unsupported(p.tok.At, "CREATE TABLE with AS (INSERT INTO makes a table of a query's rows)")
	}
	s.Command = create
}

// tableElement adds a column, a key, or a column that is the key.
func (p *parser) tableElement(create *CreateTable) *CreateTable {
	at, key := p.tok.At, []string(nil)
	if p.acceptPair("PRIMARY", "KEY") {
		key = parenthesized(p, p.name)
	} else {
		column := DeclaredColumn{At: at, Name: p.name(), Type: p.dataType()}
		create.Columns = append(create.Columns, column)
		if p.acceptPair("PRIMARY", "KEY") {
			key = []string{column.Name}
		}
		if word := p.tok.key; word == "NOT" || word == "DEFAULT" || word == "UNIQUE" || word == "REFERENCES" || word == "CHECK" {
			unsupported(p.tok.At, "a default, or a constraint other than PRIMARY KEY,")
		}
	}
	if key != nil && create.Key != nil {
		invalid(at, "a table has one PRIMARY KEY; for a key of several columns write PRIMARY KEY (a, b)")
	} else if key != nil {
		create.Key = key
	}
	return create
}

func (c *CreateTable) format(f *formatter) {
	f.write("CREATE TABLE ")
	f.writeIf(c.IfNotExists, "IF NOT EXISTS ")
	f.source(c.Table)
	listed := len(c.Columns)+len(c.Key) > 0
	f.writeIf(listed, " (")
	each(f, "", c.Columns, func(column DeclaredColumn) { f.write(QuoteName(column.Name), " ", column.Type.String()) }, "")
	f.writeIf(len(c.Columns) > 0 && len(c.Key) > 0, ", ")
	each(f, "PRIMARY KEY (", c.Key, f.name, ")")
	f.writeIf(listed, ")")
	f.writeIf(c.Version != "", " VERSION BY "+QuoteName(c.Version))
}
