package sql

import "strings"

// joins reads a FROM clause. As in Druid, commas and JOINs alike group to the left.
func (p *parser) joins() Source {
	outer := p.enter()
	left := p.source()
	for join := p.joinOperator(); join != nil; join = p.joinOperator() {
		p.deepen()
		join.Left, join.Right = left, p.source()
		p.joinCondition(join)
		left = join
	}
	p.leave(outer)
	return left
}

// joinOperator returns nil if no join follows.
func (p *parser) joinOperator() *Join {
	at := p.tok.At
	if p.accept(",") {
		return &Join{At: at, Kind: CrossJoin}
	}
	natural, kind := p.accept("NATURAL"), InnerJoin
	switch p.tok.key {
	case "LEFT", "RIGHT", "FULL":
		kind = JoinKind(p.tok.key)
		p.advance()
		p.accept("OUTER")
	case "INNER", "CROSS":
		if kind = JoinKind(p.tok.key); natural && kind == CrossJoin {
			invalid(at, "a CROSS JOIN cannot be NATURAL")
		}
		p.advance()
	case "JOIN", "ASOF", "SEMI", "ANTI":
	default:
		if !natural {
			return nil
		}
	}
	if key := p.tok.key; key == "ASOF" || key == "SEMI" || key == "ANTI" {
		unsupported(at, key+" JOIN")
	}
	p.expect("JOIN")
	return &Join{At: at, Kind: kind, Natural: natural}
}

func (p *parser) joinCondition(join *Join) {
	switch {
	case join.Natural || join.Kind == CrossJoin:
		if p.tok.key == "ON" || p.tok.key == "USING" {
			invalid(p.tok.At, "a comma, CROSS JOIN or NATURAL JOIN takes no %s; write a plain JOIN", p.tok.key)
		}
	case p.accept("ON"):
		join.On = p.expr()
	case p.accept("USING"):
		join.Using = parenthesized(p, p.name)
	default:
		p.expected("ON or USING")
	}
}

// source reads one operand of a join.
func (p *parser) source() Source {
	s := p.aliased(p.plainSource())
	for {
		at := p.tok.At
		switch {
		case p.accept("PIVOT"):
			s = p.aliased(p.pivot(at, s))
		case p.accept("UNPIVOT"):
			s = p.aliased(p.unpivot(at, s))
		case p.tok.key == "TABLESAMPLE":
			unsupported(at, "TABLESAMPLE")
		default:
			return s
		}
		p.deepen()
	}
}

func (p *parser) plainSource() Source {
	at, lateral := p.tok.At, false
	if p.tok.key == "LATERAL" {
		next := p.peek().key
		lateral = (next == "(" || next == "UNNEST" || next == "TABLE") && p.accept("LATERAL")
	}
	switch {
	case lateral && p.tok.key == "(":
		return &Derived{At: at, Query: p.parenthesizedQuery(), Lateral: true}
	case p.tok.key == "(":
		return p.parenthesizedSource()
	case p.is("UNNEST", "("):
		p.advance()
		return &Unnest{At: at, Arrays: parenthesized(p, p.expr), Ordinality: p.acceptPair("WITH", "ORDINALITY")}
	case p.is("TABLE", "("):
		p.advance()
		return p.tableFunc()
	case p.is("VALUES", "("):
		p.advance()
		return &Derived{At: at, Query: &Query{At: at, Body: p.values(at)}}
	}
	return p.table()
}

func (p *parser) tableName() *Table {
	if !p.tok.isName() {
		if p.tok.kind == stringToken {
			invalid(p.tok.At, "a table's name goes in double quotes, not single: %s", quote(excerpt(p.tok.text), `"`))
		}
		p.expectedName("a table or a subquery")
	}
	t := &Table{At: p.tok.At}
	t.Path = []string{p.anyName()}
	for p.accept(".") {
		t.Path = append(t.Path, p.anyName())
	}
	return t
}

func (p *parser) table() *Table {
	t := p.tableName()
	if p.tok.key == "(" && strings.HasPrefix(p.prev.key, "READ_") {
		invalid(t.At, "there is no %s; load the file into a table with \"ogham load\", or read it with TABLE(EXTERN(...))", excerpt(p.prev.text))
	} else if p.tok.key == "(" {
		invalid(t.At, "a table function is written TABLE(%s(...))", excerpt(p.prev.text))
	}
	t.Hints = p.hints()
	return t
}

func (p *parser) parenthesizedSource() (s Source) {
	opened := p.open()
	if p.startsQuery() {
		s = &Derived{At: opened, Query: p.query()}
	} else {
		s = p.joins()
		if first, ok := s.(*Derived); ok && first.Alias.Name == "" && p.continuesQuery() {
			first.Query = p.resumeQuery(first.Query)
		}
	}
	p.close(opened)
	return s
}

// aliased reads the alias that may follow s.
func (p *parser) aliased(s Source) Source {
	if !p.accept("AS") && (!p.tok.isName() || startsClause(p.tok.key) || continuesSource(p.tok.key)) {
		return s
	}
	alias := Alias{Name: p.name()}
	if p.tok.key == "(" {
		alias.Columns = parenthesized(p, p.name)
	}
	if slot := aliasOf(s); slot != nil {
		*slot = alias
		return s
	}
	at := At(s.Pos())
	return &Derived{At: at, Query: &Query{At: at, Body: selectAll(at, s)}, Alias: alias}
}

// aliasOf returns nil for a join, which has no alias.
func aliasOf(s Source) *Alias {
	switch s := s.(type) {
	case *Table:
		return &s.Alias
	case *Derived:
		return &s.Alias
	case *Unnest:
		return &s.Alias
	case *TableFunc:
		return &s.Alias
	case *Pivot:
		return &s.Alias
	case *Unpivot:
		return &s.Alias
	}
	return nil
}

func (p *parser) tableFunc() *TableFunc {
	outer := p.open()
	f := p.tableCall()
	p.close(outer)
	if p.accept("EXTEND") || p.tok.key == "(" {
		f.Extend = parenthesized(p, p.columnDef)
	}
	return f
}

func (p *parser) tableCall() *TableFunc {
	f := &TableFunc{At: p.tok.At}
	p.name()
	f.Name = functionName(&p.prev)
	inner := p.open()
	for more := p.tok.key != ")"; more; more = p.accept(",") {
		if p.peek().key == "=>" {
			name := p.anyName()
			p.advance()
			f.NamedArgs = append(f.NamedArgs, Item{Alias: name, Expr: p.expr()})
		} else if f.NamedArgs == nil {
			f.Args = append(f.Args, p.expr())
		} else {
			p.expected("name => value, since named arguments come last,")
		}
	}
	p.close(inner)
	return f
}

func (p *parser) columnDef() ColumnDef {
	at := p.tok.At
	return ColumnDef{At: at, Name: p.anyName(), Type: p.dataType()}
}

func (p *parser) pivot(at At, input Source) *Pivot {
	opened := p.open()
	pivot := &Pivot{At: at, Input: input, Aggregates: list(p, p.item)}
	p.expect("FOR")
	pivot.For = oneOrParenthesized(p, p.column)
	p.expect("IN")
	pivot.In = parenthesized(p, func() PivotCase {
		return PivotCase{Values: p.tuple(len(pivot.For)), Alias: p.columnAlias()}
	})
	p.close(opened)
	return pivot
}

func (p *parser) unpivot(at At, input Source) *Unpivot {
	unpivot := &Unpivot{At: at, Input: input}
	unpivot.IncludeNulls = !p.acceptPair("EXCLUDE", "NULLS") && p.acceptPair("INCLUDE", "NULLS")
	opened := p.open()
	unpivot.Measures = oneOrParenthesized(p, p.name)
	p.expect("FOR")
	unpivot.For = oneOrParenthesized(p, p.name)
	p.expect("IN")
	unpivot.In = parenthesized(p, func() UnpivotCase {
		c := UnpivotCase{Columns: oneOrParenthesized(p, p.column)}
		if len(c.Columns) != len(unpivot.Measures) {
			invalid(c.Columns[0].At, "expected %d columns here, one for each name before FOR, but found %d", len(unpivot.Measures), len(c.Columns))
		}
		if p.accept("AS") {
			c.Labels = p.tuple(len(unpivot.For))
		}
		return c
	})
	p.close(opened)
	return unpivot
}

// tuple reads one value for each of the columns after FOR.
func (p *parser) tuple(width int) []Expr {
	at, values := p.tok.At, fields(p.expr())
	if len(values) != width {
		invalid(at, "expected %d values here, one for each column after FOR, but found %d", width, len(values))
	}
	return values
}
