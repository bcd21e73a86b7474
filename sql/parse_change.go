package sql

import "slices"

// changeOrQuery reads what follows a statement's SET and EXPLAIN.
func (p *parser) changeOrQuery(s *Statement) {
	at := p.tok.At
	if s.Command = p.command(); s.Command != nil {
		if s.Explain != NoExplain {
			invalid(at, "this statement has no plan to EXPLAIN")
		}
		return
	}
	switch {
	case p.accept("INSERT"), p.accept("REPLACE"):
		p.insert(s, &Insert{At: at, Replace: p.prev.key == "REPLACE"})
	case p.accept("DELETE"), p.accept("UPDATE"):
		s.Change = p.modify(at)
	case p.accept("PURGE"):
		s.Change = p.purge(at)
	case p.accept("RESTORE"):
		p.expect("TABLE")
		restore := &Restore{At: at, Table: p.tableName()}
		p.expect("AS")
		p.expect("OF")
		restore.AsOf, s.Change = p.expr(), restore
	case p.acceptPair("CREATE", "TABLE"):
		p.createTable(s, at)
	case slices.Contains(otherStatements, p.tok.key):
		unsupported(at, "the "+p.tok.key+" statement"+insteadOfStatement[p.tok.key])
	default:
		s.Query = p.query()
	}
}

func (p *parser) insert(s *Statement, insert *Insert) {
	p.expect("INTO")
	if p.is("EXTERN", "(") {
		p.export(s, insert)
		return
	}
	insert.Table = p.tableName()
	if next := p.peek(); p.tok.key == "(" && next.isName() && next.key != "VALUES" {
		unsupported(p.tok.At, "a list of target columns (name them with AS in the SELECT)")
	}
	switch {
	case !insert.Replace:
	case !p.accept("OVERWRITE"):
		p.expected("OVERWRITE ALL or OVERWRITE WHERE")
	case p.accept("WHERE"):
		insert.Where = p.expr()
	case !p.accept("ALL"):
		p.expected("ALL or WHERE")
	}
	s.Change, s.Query = insert, p.query()
	if !p.acceptPair("PARTITIONED", "BY") {
		p.expected("PARTITIONED BY, with HOUR, DAY, MONTH, YEAR or ALL,")
	}
	insert.PartitionedBy = p.partitioning()
	if p.acceptPair("CLUSTERED", "BY") {
		insert.ClusteredBy = list(p, p.clusterKey)
	}
}

func (p *parser) partitioning() Expr {
	if p.tok.kind != wordToken || p.peek().key == "(" {
		return p.expr()
	}
	word := &Literal{At: p.tok.At, Kind: String, Text: p.tok.key}
	if p.advance(); word.Text == "ALL" {
		p.accept("TIME")
	}
	return word
}

func (p *parser) clusterKey() Expr {
	key := p.expr()
	if p.tok.key == "DESC" {
		invalid(p.tok.At, "CLUSTERED BY cannot sort in descending order")
	}
	p.accept("ASC")
	return key
}

func (p *parser) export(s *Statement, written *Insert) {
	p.advance()
	export := &Export{At: written.At, Destination: p.tableFunc()}
	p.expect("AS")
	export.Format = p.tok.key
	p.name()
	if written.Replace {
		invalid(written.At, "an export never overwrites: write INSERT INTO EXTERN")
	}
	s.Change, s.Query = export, p.query()
	if p.tok.key == "PARTITIONED" || p.tok.key == "CLUSTERED" {
		invalid(p.tok.At, "an export takes no %s BY", p.tok.key)
	}
}

// changeOrQuery prints what follows a statement's SET and EXPLAIN.
func (f *formatter) changeOrQuery(s *Statement) {
	if s.Command != nil {
		s.Command.format(f)
		return
	}
	switch change := s.Change.(type) {
	case nil:
		f.query(s.Query)
	case *Insert:
		f.writeIf(!change.Replace, "INSERT INTO ")
		f.writeIf(change.Replace, "REPLACE INTO ")
		f.source(change.Table)
		f.writeIf(change.Replace && change.Where == nil, " OVERWRITE ALL")
		f.clause(" OVERWRITE WHERE ", change.Where)
		f.write(" ")
		f.query(s.Query)
		f.clause(" PARTITIONED BY ", change.PartitionedBy)
		each(f, " CLUSTERED BY ", change.ClusteredBy, f.expr, "")
	case *Export:
		f.write("INSERT INTO ")
		f.tableFunc("EXTERN", change.Destination)
		f.write(" AS ", change.Format, " ")
		f.query(s.Query)
	case *Modify:
		f.modify(change)
	case *Purge:
		f.write("PURGE TABLE ")
		f.source(change.Table)
		f.writeIf(change.KeepRejects, " KEEP REJECTS")
		f.writeIf(change.DropRejects, " DROP REJECTS")
	case *Restore:
		f.write("RESTORE TABLE ")
		f.source(change.Table)
		f.clause(" AS OF ", change.AsOf)
	case *Clone:
		f.write("CREATE TABLE ")
		f.source(change.Table)
		f.write(" CLONE ")
		f.source(change.Source)
	}
}

// insteadOfStatement says how to do the job of some of otherStatements.
var insteadOfStatement = map[string]string{
	"DROP": " in this form (DROP TABLE drops a table)",
	"SHOW": " in this form (SHOW TABLES lists the tables, and DESCRIBE name a table's columns)",
}
