package sql

// precedence says how tightly an operator binds. The levels are Calcite's, where || is as tight as *.
type precedence uint8

const (
	noPrecedence precedence = iota
	orLevel
	andLevel
	notLevel
	isLevel
	comparisonLevel
	predicateLevel
	sumLevel
	productLevel
	signLevel
	postfixLevel
)

// infixLevel returns the precedence of the operator that starts with key, or noPrecedence.
func infixLevel(key string) precedence {
	switch key {
	case "OR":
		return orLevel
	case "AND":
		return andLevel
	case "IS":
		return isLevel
	case "=", "<>", "!=", "<", "<=", ">", ">=":
		return comparisonLevel
	case "NOT", "IN", "BETWEEN", "LIKE", "ILIKE", "SIMILAR":
		return predicateLevel
	case "+", "-":
		return sumLevel
	case "*", "/", "%", "||":
		return productLevel
	case "[", ".", "::":
		return postfixLevel
	}
	return noPrecedence
}

func (t *token) startsExpr() bool {
	switch t.key {
	case "(", "?", "+", "-", "NOT", "NULL", "TRUE", "FALSE", "CASE":
		return true
	}
	return t.kind == stringToken || t.kind == numberToken || t.isName()
}

func call(at At, name string, args ...Expr) *Call {
	return &Call{At: at, Name: name, Args: args}
}

func (p *parser) expr() Expr { return p.exprAbove(noPrecedence) }

// exprAbove reads an expression whose operators all bind more tightly than floor.
func (p *parser) exprAbove(floor precedence) Expr {
	outer := p.enter()
	left := p.operand()
	for {
		level := infixLevel(p.tok.key)
		if level == isLevel && p.atIsDistinct() {
			level = comparisonLevel
		}
		if p.is("AT", "TIME") {
			level = postfixLevel
		}
		if level <= floor || p.tok.key == "SIMILAR" && p.peek().key != "TO" {
			break
		}
		p.deepen()
		left = p.infix(left, level)
	}
	p.leave(outer)
	return left
}

func (p *parser) atIsDistinct() bool {
	ahead, t := p.lexer, token{}
	if ahead.next(&t); t.key == "NOT" {
		ahead.next(&t)
	}
	return t.key == "DISTINCT"
}

func (p *parser) infix(left Expr, level precedence) Expr {
	at, op := p.tok.At, p.tok.key
	if level == predicateLevel {
		return negatedIf(p.accept("NOT"), at, p.predicate(at, left))
	}
	p.advance()
	switch op {
	case OpAnd, OpOr:
		chain := call(at, op, left, p.exprAbove(level))
		for p.accept(op) {
			chain.Args = append(chain.Args, p.exprAbove(level))
		}
		return chain
	case "IS":
		return negatedIf(p.accept("NOT"), at, p.isTest(at, left))
	case "[":
		item := call(at, OpItem, left, p.expr())
		p.expect("]")
		return item
	case ".":
		key := &Literal{At: p.tok.At, Kind: String}
		key.Text = p.anyName()
		return call(at, OpField, left, key)
	case "AT":
		p.expect("TIME")
		p.expect("ZONE")
		return call(at, "AT_TIME_ZONE", left, p.exprAbove(postfixLevel))
	case "::":
		return &Cast{At: at, Expr: left, Type: p.dataType()}
	case "!=":
		op = OpNotEqual
	case "%":
		op = OpModulo
	}
	if level == comparisonLevel && (p.is("ANY", "(") || p.is("SOME", "(") || p.is("ALL", "(")) {
		return p.quantified(at, left, op)
	}
	return call(at, op, left, p.exprAbove(level))
}

func negatedIf(negated bool, at At, e Expr) Expr {
	if negated {
		return call(at, OpNot, e)
	}
	return e
}

func (p *parser) isTest(at At, left Expr) Expr {
	switch {
	case p.accept("NULL") || p.accept("UNKNOWN"):
		return call(at, OpIsNull, left)
	case p.accept("TRUE"):
		return call(at, OpIsTrue, left)
	case p.accept("FALSE"):
		return call(at, OpIsFalse, left)
	case !p.accept("DISTINCT"):
		p.expected("NULL, TRUE, FALSE or DISTINCT FROM")
	}
	p.expect("FROM")
	return call(at, OpIsDistinct, left, p.exprAbove(comparisonLevel))
}

func (p *parser) predicate(at At, left Expr) Expr {
	op := p.tok.key
	switch {
	case p.accept("IN"):
		query, values := p.queryOrList()
		if query != nil {
			return &Subquery{At: at, Kind: Any, Query: query, Left: left, Op: OpEqual}
		}
		return call(at, OpIn, append([]Expr{left}, values...)...)
	case p.accept("BETWEEN"):
		return p.between(at, left)
	case p.acceptPair("SIMILAR", "TO"):
		op = OpSimilar
	case !p.accept("LIKE") && !p.accept("ILIKE"):
		p.expected("IN, BETWEEN, LIKE or SIMILAR TO (a test for null is IS NOT NULL)")
	}
	like := call(at, op, left, p.exprAbove(predicateLevel))
	if p.accept("ESCAPE") {
		like.Args = append(like.Args, p.exprAbove(predicateLevel))
	}
	return like
}

func (p *parser) between(at At, left Expr) Expr {
	symmetric := p.tok.key == "SYMMETRIC"
	if symmetric || p.tok.key == "ASYMMETRIC" {
		p.advance()
	}
	low := p.exprAbove(predicateLevel)
	p.expect("AND")
	high := p.exprAbove(predicateLevel)
	between := call(at, OpBetween, left, low, high)
	if !symmetric {
		return between
	}
	// The operands appear twice, so nesting would double the tree at each level.
	const maxRepeatedNodes = 64
	nodes := 0
	Walk(between, func(e Expr) bool {
		if _, isSubquery := e.(*Subquery); isSubquery || nodes > maxRepeatedNodes {
			unsupported(at, "BETWEEN SYMMETRIC with a subquery or such large operands")
		}
		nodes++
		return true
	})
	return call(at, OpOr, between, call(at, OpBetween, left, high, low))
}

func (p *parser) quantified(at At, left Expr, op string) Expr {
	kind, quantifier := Any, p.tok
	if quantifier.key == "ALL" {
		kind = All
	}
	p.advance()
	query, values := p.queryOrList()
	if len(values) == 1 { // other systems read this as a search in an array
		unsupported(quantifier.At, quantifier.key+" with one value (to search an array, use SCALAR_IN_ARRAY)")
	}
	if query == nil {
		rows := &Values{At: quantifier.At}
		for _, value := range values {
			rows.Rows = append(rows.Rows, []Expr{value})
		}
		query = &Query{At: quantifier.At, Body: rows}
	}
	return &Subquery{At: at, Kind: kind, Query: query, Left: left, Op: op}
}

// queryOrList reads parentheses that hold either a query or expressions.
func (p *parser) queryOrList() (query *Query, values []Expr) {
	opened := p.open()
	if p.startsQuery() {
		query = p.query()
	} else {
		values = list(p, p.expr)
		if first, ok := values[0].(*Subquery); ok && first.Kind == Scalar && len(values) == 1 {
			if query, values = first.Query, nil; p.continuesQuery() {
				query = p.resumeQuery(query)
			}
		}
	}
	p.close(opened)
	return query, values
}

// operand reads what stands between infix operators.
func (p *parser) operand() Expr {
	at := p.tok.At
	switch p.tok.kind {
	case numberToken:
		p.advance()
		return number(at, p.prev.text)
	case stringToken:
		return p.stringLiteral(at, String)
	}
	switch key := p.tok.key; key {
	case "(":
		query, values := p.queryOrList()
		switch len(values) {
		case 0:
			return &Subquery{At: at, Query: query}
		case 1:
			return values[0]
		}
		return call(at, OpRow, values...)
	case "?":
		return p.param()
	case "+":
		p.advance()
		return p.exprAbove(signLevel)
	case "-":
		p.advance()
		return negate(at, p.exprAbove(signLevel))
	case "NOT":
		p.advance()
		return call(at, OpNot, p.exprAbove(notLevel))
	case "NULL":
		p.advance()
		return &Literal{At: at}
	case "TRUE", "FALSE":
		p.advance()
		return &Literal{At: at, Kind: Boolean, Bool: key == "TRUE"}
	case "CASE":
		return p.caseExpr()
	case "SELECT":
		if p.prev.key != "SELECT" && p.prev.key != "," {
			invalid(at, "a subquery needs its own parentheses")
		}
	}
	if !p.tok.isName() {
		p.expectedName("an expression")
	}
	p.anyName()
	return p.named()
}

// named reads an operand that starts with the name just passed. What follows says whether the name is a keyword.
func (p *parser) named() Expr {
	name := p.prev
	if name.key == "INTERVAL" && p.startsInterval() {
		return p.interval(name.At)
	}
	switch {
	case p.tok.key == "(":
		return p.function(&name)
	case p.tok.kind == stringToken:
		if literal := p.prefixedLiteral(&name); literal != nil {
			return literal
		}
	case name.key == "ARRAY" && p.accept("["):
		array := call(name.At, OpArray)
		if p.tok.key != "]" {
			array.Args = list(p, p.expr)
		}
		p.expect("]")
		return array
	case niladic(name.key):
		return call(name.At, name.key)
	}
	return p.finishColumn()
}

func (p *parser) column() *Column {
	p.name()
	return p.finishColumn()
}

// finishColumn reads the rest of a column whose first name was just passed.
func (p *parser) finishColumn() *Column {
	c := &Column{At: p.prev.At, Path: []string{p.prev.text}}
	for p.accept(".") {
		c.Path = append(c.Path, p.anyName())
	}
	c.Quoted = p.prev.kind == quotedToken
	return c
}

func (p *parser) param() *Param {
	p.advance()
	p.params++
	return &Param{At: p.prev.At, Index: p.params - 1}
}

func (p *parser) caseExpr() *Case {
	c := &Case{At: p.tok.At}
	if p.advance(); p.tok.key != "WHEN" {
		if !p.tok.startsExpr() {
			p.expected(`WHEN (a column named case needs double quotes)`)
		}
		c.Operand = p.expr()
	}
	for c.Whens == nil || p.tok.key == "WHEN" {
		p.expect("WHEN")
		when := When{If: p.expr()}
		p.expect("THEN")
		when.Then = p.expr()
		c.Whens = append(c.Whens, when)
	}
	if p.accept("ELSE") {
		c.Else = p.expr()
	}
	p.expect("END")
	return c
}
