package nrql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/sql"
)

var comparisons = map[string]string{
	"=": sql.OpEqual, "!=": sql.OpNotEqual, "<>": sql.OpNotEqual, "<": sql.OpLess, "<=": sql.OpLessEqual, ">": sql.OpGreater, ">=": sql.OpGreaterEqual,
}

func operator(at token, name string, args ...*node) *node {
	return &node{At: at.At, kind: operatorNode, name: name, args: args}
}

// labelled reads an item of SELECT or FACET, or an argument.
func (p *parser) labelled() (n *node) {
	switch t := p.peek(); {
	case p.accept("*"):
		return &node{At: t.At, kind: starNode, text: "*"}
	case p.accept("WHERE"):
		condition := p.expr()
		n = &node{At: t.At, kind: whereNode, args: []*node{condition}, text: condition.text}
	default:
		n = p.expr()
	}
	if p.accept("AS") {
		n.label = p.label()
	}
	return n
}

func (p *parser) expr() *node {
	defer p.returnTo(p.depth)
	p.deepen()
	start := p.peek().start
	n := p.junction(sql.OpOr, func() *node { return p.junction(sql.OpAnd, p.negation) })
	n.text = p.text[start:p.ahead(-1).end]
	return n
}

func (p *parser) junction(word string, operand func() *node) *node {
	args := []*node{operand()}
	t := p.peek()
	for p.accept(word) {
		args = append(args, operand())
	}
	if len(args) == 1 {
		return args[0]
	}
	return operator(t, word, args...)
}

func (p *parser) negation() *node {
	if t := p.peek(); p.accept("NOT") {
		defer p.returnTo(p.depth)
		p.deepen()
		return operator(t, sql.OpNot, p.negation())
	}
	return p.comparison()
}

func (p *parser) comparison() *node {
	left := p.sum()
	t := p.peek()
	if name := comparisons[t.key]; name != "" {
		p.take()
		return operator(t, name, left, p.sum())
	}
	is := p.accept("IS")
	negated := p.accept("NOT")
	var test *node
	switch word := p.peek().key; {
	case is && (word == "NULL" || word == "TRUE" || word == "FALSE"):
		test = operator(t, "IS "+p.take().key, left)
	case is:
		p.expected("NULL, TRUE or FALSE")
	case word == sql.OpLike || word == opRegex:
		test = operator(t, p.take().key, left, p.sum())
	case p.accept("IN"):
		test = operator(t, sql.OpIn, append([]*node{left}, p.members()...)...)
	case word == "BETWEEN":
		refuse(p.peek(), "BETWEEN (write >= and <=)")
	case negated:
		p.expected("IN, LIKE or RLIKE")
	default:
		return left
	}
	if negated {
		return operator(t, sql.OpNot, test)
	}
	return test
}

func (p *parser) members() []*node {
	if p.startsSubquery() {
		return []*node{p.primary()}
	}
	p.expect("(")
	members := list(p, p.expr)
	p.expect(")")
	return members
}

func (p *parser) startsSubquery() bool {
	return p.peek().key == "(" && slices.Contains([]string{"SELECT", "FROM", "WITH"}, p.ahead(1).key)
}

func (p *parser) sum() *node {
	return p.chain(func() *node { return p.chain(p.signed, "*", "/", "%") }, "+", "-")
}

func (p *parser) chain(operand func() *node, symbols ...string) *node {
	defer p.returnTo(p.depth)
	n := operand()
	for slices.Contains(symbols, p.peek().key) {
		p.deepen()
		t := p.take()
		n = operator(t, t.key, n, operand())
	}
	return n
}

func (p *parser) signed() *node {
	t := p.peek()
	if !p.accept("-") {
		p.accept("+")
		return p.primary()
	}
	n := p.primary()
	if n.kind != literalNode || n.literal.Kind != sql.Integer && n.literal.Kind != sql.Double {
		return operator(t, sql.OpNegate, n)
	}
	n.literal.Int, n.literal.Float, n.literal.Text = -n.literal.Int, -n.literal.Float, "-"+n.literal.Text
	return n
}

func (p *parser) primary() *node {
	t := p.peek()
	n := &node{At: t.At, literal: &sql.Literal{At: t.At}}
	switch _, hasUnit := unitOf(p.ahead(1)); {
	case t.kind == numberToken && hasUnit:
		n.kind, n.literal.Kind, n.literal.Int = durationNode, sql.Integer, p.duration()
	case t.kind == numberToken:
		n.literal = numberOf(p.take())
	case t.kind == stringToken:
		n.literal.Kind, n.literal.Text = sql.String, p.take().text
	case p.accept("NULL"):
	case p.accept("TRUE") || p.accept("FALSE"):
		n.literal.Kind, n.literal.Bool = sql.Boolean, t.key == "TRUE"
	case p.startsSubquery():
		p.take()
		n.kind, n.query = queryNode, p.query()
		p.expect(")")
	case p.accept("("):
		n = p.expr()
		p.expect(")")
	case t.kind == wordToken && p.ahead(1).key == "(":
		n.kind, n.name = callNode, strings.ToLower(p.take().text)
		n.args = p.arguments()
	case t.kind == wordToken || t.kind == quotedToken:
		n.kind, n.name = attributeNode, p.name().text
	default:
		p.expected("an expression")
	}
	if p.peek().key == "[" {
		refuse(p.peek(), "indexing with [ ]")
	}
	return n
}

func numberOf(t token) *sql.Literal {
	if long, err := strconv.ParseInt(t.text, 10, 64); err == nil {
		return &sql.Literal{At: t.At, Kind: sql.Integer, Int: long, Float: float64(long)}
	}
	double, err := strconv.ParseFloat(t.text, 64)
	if err != nil {
		invalid(t, "the number %.60s is too large", t.text)
	}
	return &sql.Literal{At: t.At, Kind: sql.Double, Float: double, Text: t.text}
}

func (p *parser) arguments() []*node {
	if p.expect("("); p.accept(")") {
		return nil
	}
	args := list(p, func() *node {
		var parameter string
		if p.ahead(1).key == ":" {
			parameter = strings.ToLower(p.name().text)
			p.take()
		}
		arg := p.labelled()
		arg.parameter = parameter
		return arg
	})
	p.expect(")")
	return args
}
