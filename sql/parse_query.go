package sql

import (
	"regexp"
	"strings"
)

// startsQuery says whether a query, rather than an expression or a table, starts at the current token.
// One that starts with a parenthesis shows itself only later, through continuesQuery.
func (p *parser) startsQuery() bool {
	if p.tok.key == "VALUES" {
		next := p.peek()
		return next.startsExpr() && next.key != "+" && next.key != "-"
	}
	return p.tok.key == "SELECT" || p.tok.key == "WITH"
}

func (p *parser) continuesQuery() bool {
	switch p.tok.key {
	case "UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER", "LIMIT", "OFFSET", "FETCH":
		return true
	}
	return false
}

func (p *parser) query() *Query {
	outer := p.enter()
	q := &Query{At: p.tok.At}
	if p.accept("WITH") {
		if p.tok.key == "RECURSIVE" && p.peek().key != "AS" {
			unsupported(p.tok.At, "WITH RECURSIVE")
		}
		q.With = list(p, p.cte)
	}
	q = p.finishQuery(q, p.body())
	p.leave(outer)
	return q
}

func (p *parser) parenthesizedQuery() *Query {
	opened := p.open()
	q := p.query()
	p.close(opened)
	return q
}

// resumeQuery carries on with a query whose first operand was in parentheses.
func (p *parser) resumeQuery(first *Query) *Query {
	p.deepen()
	return p.finishQuery(&Query{At: first.At}, first.simplest())
}

func (p *parser) finishQuery(q *Query, first Body) *Query {
	q.Body = p.unions(first)
	q.OrderBy = p.orderBy()
	p.limits(q)
	if p.tok.key == "UNION" || p.tok.key == "INTERSECT" || p.tok.key == "EXCEPT" {
		invalid(p.tok.At, "a query with ORDER BY or LIMIT needs parentheses around it before %s", p.tok.key)
	}
	if inner, ok := q.Body.(*Query); ok && q.simplest() == q.Body {
		return inner
	}
	return q
}

// simplest returns q's body if q adds nothing to it.
func (q *Query) simplest() Body {
	if q.With == nil && q.OrderBy == nil && q.Limit == nil && q.Offset == nil {
		return q.Body
	}
	return q
}

func (p *parser) cte() CTE {
	cte := CTE{At: p.tok.At}
	cte.Name = p.name()
	if p.tok.key == "(" {
		cte.Columns = parenthesized(p, p.name)
	}
	p.expect("AS")
	cte.Query = p.parenthesizedQuery()
	return cte
}

func (p *parser) unions(first Body) Body {
	left := p.intersections(first)
	for {
		switch p.tok.key {
		case "UNION":
			op := p.setOp(Union, left)
			op.Inputs, left = append(op.Inputs, p.intersections(p.body())), op
		case "EXCEPT", "MINUS":
			op := p.setOp(Except, left)
			op.Inputs, left = append(op.Inputs, p.intersections(p.body())), op
		default:
			return left
		}
	}
}

func (p *parser) intersections(left Body) Body {
	for p.tok.key == "INTERSECT" {
		op := p.setOp(Intersect, left)
		op.Inputs, left = append(op.Inputs, p.body()), op
	}
	return left
}

// setOp reads an operator and returns the node that its right operand is to be added to.
func (p *parser) setOp(kind SetKind, left Body) *SetOp {
	at := p.tok.At
	p.advance()
	all := !p.accept("DISTINCT") && p.accept("ALL")
	if op, ok := left.(*SetOp); ok && op.Kind == kind && op.All == all {
		return op
	}
	p.deepen()
	return &SetOp{At: at, Kind: kind, All: all, Inputs: []Body{left}}
}

func (p *parser) body() Body {
	at := p.tok.At
	switch {
	case p.accept("SELECT"):
		return p.selectBlock(at)
	case p.accept("VALUES"):
		return p.values(at)
	case p.accept("TABLE"):
		return selectAll(at, p.table())
	case p.tok.key != "(":
		p.expected("a query, such as SELECT,")
	}
	return p.parenthesizedQuery().simplest()
}

func selectAll(at At, from Source) *Select {
	return &Select{At: at, Items: []Item{{Expr: &Star{At: at}}}, From: from}
}

func (p *parser) values(at At) *Values {
	width := 0
	return &Values{At: at, Rows: list(p, func() []Expr {
		start, row := p.tok.At, fields(p.expr())
		if width != 0 && len(row) != width {
			invalid(start, "this row of VALUES has %d values, but the first has %d", len(row), width)
		}
		width = len(row)
		return row
	})}
}

// fields returns the parts of a row constructor, or else e alone.
func fields(e Expr) []Expr {
	if row, ok := e.(*Call); ok && row.Name == OpRow {
		return row.Args
	}
	return []Expr{e}
}

func (p *parser) selectBlock(at At) *Select {
	s := &Select{At: at, Hints: p.hints()}
	s.Distinct = p.distinct()
	if s.Distinct && p.tok.key == "ON" {
		unsupported(p.tok.At, "SELECT DISTINCT ON (use QUALIFY ROW_NUMBER() OVER (PARTITION BY ... ORDER BY ...) = 1)")
	}
	s.Items = list(p, p.selectItem)
	if p.accept("FROM") {
		s.From = p.joins()
	}
	if p.accept("WHERE") {
		s.Where = p.expr()
	}
	if p.tok.key == "GROUP" {
		s.GroupBy = p.groupBy()
	}
	if p.accept("HAVING") {
		s.Having = p.expr()
	}
	if p.accept("WINDOW") {
		s.Windows = list(p, p.namedWindow)
	}
	if p.accept("QUALIFY") {
		s.Qualify = p.expr()
	}
	return s
}

// distinct reads an optional DISTINCT or ALL.
func (p *parser) distinct() bool {
	if p.tok.key == "ALL" {
		if next := p.peek(); next.startsExpr() || next.key == "*" {
			p.advance()
		}
		return false
	}
	return p.accept("DISTINCT")
}

var hintPattern = regexp.MustCompile(`(\w+)\s*(?:\(([^)]*)\))?`)

// hints reads the comment before the current token. It forgives anything, since hints change no result.
func (p *parser) hints() (hints []Hint) {
	if p.tok.hint == "" {
		return nil
	}
	for _, match := range hintPattern.FindAllStringSubmatch(p.tok.hint, -1) {
		hint := Hint{At: p.prev.At, Name: match[1]}
		for arg := range strings.SplitSeq(match[2], ",") {
			if arg = strings.TrimSpace(arg); arg != "" {
				hint.Args = append(hint.Args, arg)
			}
		}
		hints = append(hints, hint)
	}
	return hints
}

func (p *parser) selectItem() Item {
	if p.accept("*") {
		return Item{Expr: &Star{At: p.prev.At}}
	}
	if star := p.qualifiedStar(); star != nil {
		return Item{Expr: star}
	}
	return p.item()
}

// qualifiedStar reads `t.*`, or returns nil having read nothing.
func (p *parser) qualifiedStar() *Star {
	if !p.tok.isName() {
		return nil
	}
	ahead, parts := p.lexer, 0
	for t := p.tok; t.key != "*"; parts++ {
		if ahead.next(&t); t.key != "." {
			return nil
		}
		ahead.next(&t)
	}
	star := &Star{At: p.tok.At}
	for range parts {
		star.Table = append(star.Table, p.anyName())
		p.advance()
	}
	p.advance()
	return star
}

func (p *parser) item() Item {
	return Item{Expr: p.expr(), Alias: p.columnAlias()}
}

func (p *parser) columnAlias() string {
	if p.accept("AS") {
		if reserved(p.tok.key) {
			if next := p.peek(); next.key == "," || next.key == "FROM" {
				return p.anyName()
			}
		}
		return p.name()
	}
	if p.tok.isName() && !startsClause(p.tok.key) {
		return p.anyName()
	}
	return ""
}

func (p *parser) orderBy() []Order {
	if !p.accept("ORDER") {
		return nil
	}
	p.expect("BY")
	return list(p, p.order)
}

func (p *parser) order() Order {
	key := Order{Expr: p.expr()}
	key.Descending = !p.accept("ASC") && p.accept("DESC")
	if p.accept("NULLS") {
		switch {
		case p.accept("FIRST"):
			key.Nulls = NullsFirst
		case p.accept("LAST"):
			key.Nulls = NullsLast
		default:
			p.expected("FIRST or LAST")
		}
	}
	return key
}

// limits reads LIMIT or FETCH, and OFFSET, in either order.
func (p *parser) limits(q *Query) {
	for limited := false; ; {
		switch {
		case !limited && p.accept("LIMIT"):
			if limited = true; !p.accept("ALL") {
				q.Limit = p.rowCount()
			}
			if p.tok.key == "," {
				invalid(p.tok.At, `write LIMIT count OFFSET skip instead of LIMIT skip, count (or set "dialect": "mysql" in the context)`)
			}
		case !limited && p.accept("FETCH"):
			limited, q.Limit = true, p.fetch()
		case q.Offset == nil && p.accept("OFFSET"):
			q.Offset = p.rowCount()
			_ = p.accept("ROWS") || p.accept("ROW")
		default:
			return
		}
	}
}

func (p *parser) fetch() Expr {
	if !p.accept("FIRST") && !p.accept("NEXT") {
		p.expected("FIRST or NEXT")
	}
	var count Expr = &Literal{At: p.tok.At, Kind: Integer, Int: 1}
	if p.tok.kind != wordToken {
		count = p.rowCount()
	}
	if !p.accept("ROW") {
		p.expect("ROWS")
	}
	if p.is("WITH", "TIES") {
		unsupported(p.tok.At, "FETCH WITH TIES")
	}
	p.expect("ONLY")
	return count
}

func (p *parser) rowCount() Expr {
	if p.tok.key == "?" {
		return p.param()
	}
	return p.wholeNumber()
}
