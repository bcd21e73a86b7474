package sql

import (
	"fmt"

	"github.com/ogham-db/ogham/internal/errs"
)

// Parse reads one query or change, with any SET statements before it. Its errors have a position, and the kind
// errs.BadRequest, or errs.Unsupported for SQL that is valid but not offered.
func Parse(text string) (_ *Statement, err error) {
	defer catch(&err)
	p := parser{lexer: newLexer(text)}
	p.advance()
	return p.statement(), nil
}

// ParseExpr reads one expression.
func ParseExpr(text string) (_ Expr, err error) {
	defer catch(&err)
	p := parser{lexer: newLexer(text)}
	p.advance()
	e := p.expr()
	if p.tok.kind != endToken {
		p.expected("the end of the expression")
	}
	return e, nil
}

// parser descends recursively and never backtracks, so its time is linear in the text.
type parser struct {
	lexer     lexer
	tok, prev token
	lastName  At // of the latest identifier, for guessing at mistakes
	params    int
	tokens    int
	depth     int // how far below the root the construct being read is
	deepest   int // how far below the root its lowest leaf is
}

func (p *parser) advance() {
	p.prev = p.tok
	p.lexer.next(&p.tok)
	p.tokens++
	if err := CheckLength(p.tokens); err != nil {
		panic(abort{errs.At(p.tok.Pos(), err)})
	}
}

// peek returns the token after the current one.
func (p *parser) peek() (t token) {
	ahead := p.lexer
	ahead.next(&t)
	return t
}

// is says whether the current token and the next are the given keywords or symbols.
func (p *parser) is(first, second string) bool {
	return p.tok.key == first && p.peek().key == second
}

func (p *parser) accept(key string) bool {
	if p.tok.key != key {
		return false
	}
	p.advance()
	return true
}

// acceptPair takes both tokens or neither, which leaves the first free to be a name.
func (p *parser) acceptPair(first, second string) bool {
	return p.is(first, second) && p.accept(first) && p.accept(second)
}

func (p *parser) expect(key string) {
	if !p.accept(key) {
		p.expected("'" + key + "'")
	}
}

// close takes the parenthesis that matches the one opened at the given place.
func (p *parser) close(opened At) {
	if !p.accept(")") {
		p.expected(fmt.Sprintf("')' to close the '(' at line %d, column %d", opened.Line, opened.Column))
	}
}

func (p *parser) open() At {
	p.expect("(")
	return p.prev.At
}

// enter starts a nested construct, and returns what leave needs.
func (p *parser) enter() (outerDeepest int) {
	outerDeepest, p.deepest = p.deepest, p.depth
	p.depth++
	p.deepen()
	return outerDeepest
}

func (p *parser) leave(outerDeepest int) {
	p.depth--
	p.deepest = max(p.deepest, outerDeepest)
}

// deepen notes that all that was read since enter is going under a new parent, as in a + b + c.
// Such chains make a tall tree without any recursion in the parser.
func (p *parser) deepen() {
	if p.deepest++; p.deepest > MaxDepth {
		invalid(p.tok.At, "the query nests or chains more than %d operations", MaxDepth)
	}
}

// list reads one or more elements with commas between them.
func list[T any](p *parser, element func() T) []T {
	first := element()
	if p.tok.key != "," {
		return []T{first}
	}
	elements := append(make([]T, 0, 4), first)
	for p.accept(",") {
		elements = append(elements, element())
	}
	return elements
}

func parenthesized[T any](p *parser, element func() T) []T {
	opened := p.open()
	elements := list(p, element)
	p.close(opened)
	return elements
}

// oneOrParenthesized reads `x` or `(x, y)`.
func oneOrParenthesized[T any](p *parser, element func() T) []T {
	if p.tok.key == "(" {
		return parenthesized(p, element)
	}
	return []T{element()}
}

func (t *token) isName() bool {
	return t.kind == quotedToken || t.kind == wordToken && !reserved(t.key)
}

func (p *parser) name() string {
	if !p.tok.isName() {
		p.expectedName("a name")
	}
	return p.anyName()
}

// anyName is name for places where even a reserved word can be nothing else.
func (p *parser) anyName() string {
	if p.tok.kind != wordToken && p.tok.kind != quotedToken {
		p.expected("a name")
	}
	p.lastName = p.tok.At
	p.advance()
	return p.prev.text
}

func (p *parser) statement() *Statement {
	s := &Statement{At: p.tok.At}
	for p.accept("SET") {
		s.Settings = append(s.Settings, p.setting())
	}
	if p.accept("EXPLAIN") {
		switch {
		case p.accept("PLAN"):
			p.expect("FOR")
			s.Explain = ExplainPlanFor
		case p.accept("ANALYZE"):
			s.Explain = ExplainAnalyze
		default:
			s.Explain = ExplainPlain
		}
	}
	p.changeOrQuery(s)
	for p.accept(";") {
		if p.tok.kind != endToken && p.tok.key != ";" {
			invalid(p.tok.At, "found %s after the query; send one query at a time, with any SET statements before it", p.tok.describe())
		}
	}
	if p.tok.kind != endToken {
		p.expected("the next clause or the end of the query")
	}
	s.Params = p.params
	return s
}

func (p *parser) setting() Setting {
	s := Setting{At: p.tok.At}
	s.Key = p.anyName()
	for p.accept(".") {
		s.Key += "." + p.anyName()
	}
	p.expect("=")
	s.Value = settingValue(p.expr())
	if p.tok.key == ";" {
		p.advance()
	} else if p.tok.kind != endToken {
		p.expected("';'")
	}
	if p.tok.kind == endToken {
		invalid(p.tok.At, "SET applies only to a query in the same request; add the query after it")
	}
	return s
}

func settingValue(e Expr) any {
	if array, ok := e.(*Call); ok && array.Name == OpArray {
		values := make([]any, len(array.Args))
		for i, element := range array.Args {
			values[i] = settingValue(element)
		}
		return values
	}
	if literal, ok := e.(*Literal); ok {
		switch literal.Kind {
		case Null:
			return nil
		case Boolean:
			return literal.Bool
		case Integer:
			return literal.Int
		case Decimal, Double:
			return literal.Float
		case String, Timestamp, Date:
			return literal.Text
		}
	}
	invalid(At(e.Pos()), "SET takes a number, TRUE, FALSE, NULL, a string in single quotes, or an ARRAY of those")
	return nil
}
