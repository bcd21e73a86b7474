package sql

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// functionName refuses quoted names that would pass for operators.
func functionName(name *token) string {
	if name.kind == wordToken {
		return name.key
	}
	upper := strings.ToUpper(name.text)
	if !isWord(upper) || reserved(upper) {
		invalid(name.At, "%s is not the name of a function", name.describe())
	}
	return upper
}

// function reads a call, from its opening parenthesis.
func (p *parser) function(name *token) Expr {
	c := &Call{At: name.At, Name: functionName(name)}
	if c.Name == "EXISTS" {
		return &Subquery{At: c.At, Kind: Exists, Query: p.parenthesizedQuery()}
	}
	var result Expr = c
	opened := p.open()
	switch c.Name {
	case "CAST":
		result = p.castArgs(c.At)
	case "JSON_VALUE":
		if c.Args = list(p, p.expr); p.accept("RETURNING") {
			result = &Cast{At: c.At, Expr: c, Type: p.dataType()}
		}
	case OpRow:
		c.Args = list(p, p.expr)
	case OpArray:
		if p.startsQuery() {
			unsupported(c.At, "ARRAY of a subquery (use ARRAY_AGG inside it)")
		}
		if p.tok.key != ")" {
			c.Args = list(p, p.expr)
		}
	case "TRY_CAST", "SAFE_CAST":
		unsupported(c.At, c.Name+" (CAST already gives null for text that it cannot read)")
	case "EXTRACT", "TIMESTAMPADD", "TIMESTAMPDIFF":
		c.Args = []Expr{p.timeUnit()}
		if c.Name != "EXTRACT" || !p.accept("FROM") {
			p.expect(",")
		}
		c.Args = append(c.Args, list(p, p.expr)...)
	case "FLOOR", "CEIL", "CEILING":
		c.Name = strings.TrimSuffix(c.Name, "ING")
		if c.Args = list(p, p.expr); p.accept("TO") {
			c.Args = append(c.Args, p.timeUnit())
		}
	case "POSITION":
		c.Args = p.keywordArgs(p.exprAbove(predicateLevel), "IN", "FROM")
	case "SUBSTRING":
		c.Args = p.keywordArgs(p.expr(), "FROM", "FOR")
	case "TRIM":
		p.trimArgs(c)
	case "JSON_OBJECT":
		if p.tok.key != ")" {
			c.Args = slices.Concat(list(p, p.jsonMember)...)
		}
	default:
		p.plainArgs(c)
		p.close(opened)
		p.callClauses(c)
		return c
	}
	p.close(opened)
	return result
}

func (p *parser) castArgs(at At) *Cast {
	cast := &Cast{At: at, Expr: p.expr()}
	p.expect("AS")
	cast.Type = p.dataType()
	return cast
}

// keywordArgs reads the arguments after first, each of which follows its keyword or a comma.
func (p *parser) keywordArgs(first Expr, keywords ...string) []Expr {
	args := []Expr{first}
	for _, keyword := range keywords {
		if !p.accept(keyword) && !p.accept(",") {
			break
		}
		args = append(args, p.expr())
	}
	return args
}

var trimFunctions = map[string]string{"BOTH": "BTRIM", "LEADING": "LTRIM", "TRAILING": "RTRIM"}

func (p *parser) trimArgs(c *Call) {
	c.Name = "BTRIM"
	if name, ok := trimFunctions[p.tok.key]; ok {
		if next := p.peek(); next.startsExpr() || next.key == "FROM" {
			c.Name = name
			p.advance()
		}
	}
	fromFirst := p.accept("FROM")
	c.Args = []Expr{p.expr()}
	switch {
	case fromFirst:
	case p.accept("FROM"):
		c.Args = []Expr{p.expr(), c.Args[0]}
	case p.accept(","):
		c.Args = append(c.Args, p.expr())
	}
}

func (p *parser) jsonMember() []Expr {
	if p.tok.key == "KEY" {
		if next := p.peek(); next.startsExpr() && next.key != "VALUE" {
			p.advance()
		}
	}
	key := p.expr()
	if !p.accept("VALUE") && !p.accept(":") && !p.accept(",") {
		p.expected("VALUE or ':'")
	}
	return []Expr{key, p.expr()}
}

func (p *parser) timeUnit() *Literal {
	word := p.tok.key
	if p.tok.kind == stringToken {
		word = strings.ToUpper(p.tok.text)
	}
	unit := canonicalUnit(word)
	if !slices.Contains(timeUnits, unit) {
		invalid(p.tok.At, "expected a time unit, such as HOUR or DAY, but found %s%s", p.tok.describe(), errs.Suggest(unit, timeUnits))
	}
	p.advance()
	return &Literal{At: p.prev.At, Kind: String, Text: unit}
}

func (p *parser) plainArgs(c *Call) {
	if c.Name == "COUNT" || c.Name == "AS_SENT" {
		if p.accept("*") || p.acceptPair("ALL", "*") {
			return
		}
	} else if p.tok.key == ")" {
		return
	}
	c.Distinct = p.distinct()
	c.Args = list(p, p.expr)
	p.nullTreatment(c)
	c.OrderBy = p.orderBy()
	if p.tok.key == "=>" {
		unsupported(p.prev.At, "a named argument outside TABLE(...)")
	}
}

func (p *parser) nullTreatment(c *Call) {
	if !p.acceptPair("RESPECT", "NULLS") && p.acceptPair("IGNORE", "NULLS") {
		c.IgnoreNulls = true
	}
}

// callClauses reads what may follow an aggregate or a window function.
func (p *parser) callClauses(c *Call) {
	if p.tok.kind != wordToken {
		return
	}
	p.nullTreatment(c)
	p.withinGroup(c)
	if p.acceptPair("FILTER", "(") {
		opened := p.prev.At
		p.expect("WHERE")
		c.Filter = p.expr()
		p.close(opened)
		p.withinGroup(c)
	}
	if p.tok.key != "OVER" {
		return
	}
	if next := p.peek(); next.key == "(" {
		p.advance()
		c.Over = p.window()
	} else if next.isName() { // otherwise OVER is an alias
		p.advance()
		c.Over = &Window{At: next.At, Base: p.name()}
	}
}

func (p *parser) withinGroup(c *Call) {
	if c.OrderBy != nil || !p.acceptPair("WITHIN", "GROUP") {
		return
	}
	opened := p.open()
	if c.OrderBy, c.WithinGroup = p.orderBy(), true; c.OrderBy == nil {
		p.expected("ORDER BY")
	}
	p.close(opened)
}

func (p *parser) namedWindow() NamedWindow {
	name := p.name()
	p.expect("AS")
	return NamedWindow{Name: name, Window: p.window()}
}

func (p *parser) window() *Window {
	w := &Window{At: p.open()}
	if p.tok.isName() && p.tok.key != "PARTITION" && !p.startsFrame() {
		w.Base = p.name()
	}
	if p.accept("PARTITION") {
		p.expect("BY")
		w.PartitionBy = slices.Concat(list(p, func() []Expr { return fields(p.expr()) })...)
	}
	w.OrderBy = p.orderBy()
	if p.startsFrame() {
		w.Frame = p.frame()
	}
	p.close(w.At)
	return w
}

func (p *parser) startsFrame() bool {
	unit := FrameUnit(p.tok.key)
	return unit == Rows || unit == Range || unit == Groups
}

func (p *parser) frame() *Frame {
	f := &Frame{At: p.tok.At, Unit: FrameUnit(p.tok.key), End: Bound{Kind: CurrentRow}}
	p.advance()
	between := p.accept("BETWEEN")
	if f.Start = p.bound(); between {
		p.expect("AND")
		f.End = p.bound()
	} else if f.Start.Kind > CurrentRow {
		f.Start, f.End = f.End, f.Start // not standard, but Druid reads ROWS 1 FOLLOWING this way
	}
	if f.Start.Kind > f.End.Kind || f.Start.Kind == UnboundedFollowing || f.End.Kind == UnboundedPreceding {
		invalid(f.At, "a window frame cannot run from %s to %s", boundWords[f.Start.Kind], boundWords[f.End.Kind])
	}
	if p.accept("EXCLUDE") && !p.acceptPair("NO", "OTHERS") {
		unsupported(p.prev.At, "EXCLUDE in a window frame")
	}
	return f
}

var boundWords = [...]string{"UNBOUNDED PRECEDING", "PRECEDING", "CURRENT ROW", "FOLLOWING", "UNBOUNDED FOLLOWING"}

func (p *parser) bound() Bound {
	if p.acceptPair("CURRENT", "ROW") {
		return Bound{Kind: CurrentRow}
	}
	before, after := Bound{Kind: UnboundedPreceding}, Bound{Kind: UnboundedFollowing}
	if !p.accept("UNBOUNDED") {
		offset := p.exprAbove(predicateLevel)
		before, after = Bound{Preceding, offset}, Bound{Following, offset}
	}
	if p.accept("PRECEDING") {
		return before
	}
	if !p.accept("FOLLOWING") {
		p.expected("PRECEDING or FOLLOWING")
	}
	return after
}

func (p *parser) dataType() (t Type) {
	if !p.tok.isName() {
		p.expected("a type, such as BIGINT, DOUBLE or VARCHAR,")
	}
	t.Name = strings.ToUpper(p.anyName())
	switch {
	case t.Name == "TYPE" && p.tok.key == "(":
		opened := p.open()
		t = Type{Name: p.stringLiteral(p.tok.At, String).Text, Native: true}
		p.close(opened)
	case t.Name == "DOUBLE":
		p.accept("PRECISION")
	case (t.Name == "CHARACTER" || t.Name == "CHAR") && p.accept("VARYING"):
		t.Name = "VARCHAR"
	}
	if !t.Native && p.tok.key == "(" {
		t.Args = parenthesized(p, func() int { return int(p.wholeNumber().Int) })
	}
	if p.acceptPair("CHARACTER", "SET") {
		p.name() // all text is Unicode
	}
	if p.acceptPair("WITHOUT", "TIME") {
		p.expect("ZONE")
	} else if p.is("WITH", "TIME") || p.is("WITH", "LOCAL") {
		unsupported(p.tok.At, "a type WITH TIME ZONE (set sqlTimeZone instead)")
	}
	for p.accept("ARRAY") || p.acceptPair("[", "]") {
		p.deepen()
		t.Arrays++
	}
	return t
}
