package native

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
)

// maxExpressionParts bounds an expression, with the virtual columns that it names written out in full.
const maxExpressionParts = 100_000

// Scope finds what a name stands for, or returns nil. An unknown name reads as null.
type Scope func(name string) *expr.Expr

func (scope Scope) value(name string) *expr.Expr {
	if value := scope(name); value != nil {
		return value
	}
	return unknown
}

// with returns a scope in which some names have new meanings.
func (scope Scope) with(values map[string]*expr.Expr) Scope {
	return func(name string) *expr.Expr {
		if value := values[name]; value != nil {
			return value
		}
		return scope(name)
	}
}

func noNames(string) *expr.Expr { return nil }

// Expression reads Druid's native expression language. Conditions and times come as longs.
func Expression(env *expr.Env, text string, scope Scope) (*expr.Expr, error) {
	s := spec{reading: &reading{env: env}, value: text}
	value := function.AsNative(s.expression(scope))
	return value, s.err
}

// expression reads a spec that is the text of an expression.
func (s spec) expression(scope Scope) *expr.Expr {
	const longestShown = 200
	source := s.text()
	inside := spec{reading: &reading{env: s.env, wide: s.wide}}
	tokens, err := tokenize(source)
	if inside.check(err) {
		p := parser{spec: inside, tokens: tokens}
		bind := p.operation(0)
		if p.peek().kind != tokenEnd {
			p.unexpected("an operator")
		}
		if p.err == nil {
			if value := bind(scope); p.err == nil {
				return value
			}
		}
	}
	s.check(errs.New(errs.KindOf(inside.err), "in the expression [%.*s]: %w", longestShown, source, inside.err))
	return unknown
}

// binder is a parsed expression. Binding is a second step since a lambda's types follow from what comes after it.
type binder func(Scope) *expr.Expr

func constant(value *expr.Expr) binder { return func(Scope) *expr.Expr { return value } }

func bindAll(binders []binder, scope Scope) []*expr.Expr {
	values := make([]*expr.Expr, len(binders))
	for i, bind := range binders {
		values[i] = bind(scope)
	}
	return values
}

type parser struct {
	spec
	tokens []token
	// lambdaBindings counts work, which would otherwise double with each fold inside a fold.
	lambdaBindings int
}

func (p *parser) peek() token {
	if p.err != nil {
		return token{}
	}
	return p.tokens[0]
}

func (p *parser) accept(symbol string) bool {
	found := p.peek().text == symbol
	if found {
		p.tokens = p.tokens[1:]
	}
	return found
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.unexpected("[" + symbol + "]")
	}
}

func (p *parser) unexpected(wanted string) {
	if found := p.peek(); found.kind == tokenEnd {
		p.fail("expected %s at the end", wanted)
	} else {
		p.fail("expected %s at character %d, but found [%.20s]", wanted, found.offset+1, found.text)
	}
}

// deeper counts one more level of nesting, until the function that it returns is called.
func (p *parser) deeper() (leave func()) {
	if p.depth++; p.depth > maxNesting {
		p.check(errs.New(errs.ResourceLimit, "nested more than %d deep", maxNesting))
	}
	return func() { p.depth-- }
}

// As in Druid, && binds no tighter than ||.
var precedence = map[string]int{
	"&&": 1, "||": 1, "<": 2, "<=": 2, ">": 2, ">=": 2, "==": 2, "!=": 2, "+": 3, "-": 3, "*": 4, "/": 4, "%": 4, "^": 5,
}

var comparisonSymbols = map[string]expr.Op{
	"==": expr.OpEqual, "!=": expr.OpNotEqual, "<": expr.OpLess, "<=": expr.OpLessOrEqual, ">": expr.OpGreater, ">=": expr.OpGreaterOrEqual,
}

// operation reads operands joined by the operators that bind tighter than above.
func (p *parser) operation(above int) binder {
	defer p.deeper()()
	result := p.operand()
	for precedence[p.peek().text] > above {
		symbol := p.peek().text
		p.accept(symbol)
		tighter := precedence[symbol]
		if symbol == "^" {
			tighter-- // it groups to the right
		}
		left, right := result, p.operation(tighter)
		result = func(scope Scope) *expr.Expr { return p.operate(symbol, left(scope), right(scope)) }
	}
	return result
}

func (s spec) operate(symbol string, a, b *expr.Expr) *expr.Expr {
	switch symbol {
	case "&&":
		return expr.And(function.Condition(a), function.Condition(b))
	case "||":
		return expr.Or(function.Condition(a), function.Condition(b))
	}
	a, b = function.AsNative(a), function.AsNative(b)
	if op, compares := comparisonSymbols[symbol]; compares {
		return function.Condition(s.built(s.wide.Compare(s.env, op, a, b)))
	}
	switch {
	case symbol != "^":
		return s.built(function.NativeArithmetic(symbol, a, b))
	case a.Type == types.Long && b.Type == types.Long:
		return expr.Call("LONG_POWER", types.Long, longPower, a, b)
	}
	return s.call("pow", a, b)
}

func (p *parser) operand() binder {
	first := p.peek()
	if first.kind == tokenEnd || first.kind == tokenSymbol && !strings.Contains("-!([", first.text) {
		p.unexpected("a value")
		return constant(unknown)
	}
	p.accept(first.text)
	switch first.kind {
	case tokenNumber:
		return constant(p.number(first.text))
	case tokenText:
		return constant(expr.Text(first.unquote()))
	case tokenQuotedName:
		name := first.unquote()
		return func(scope Scope) *expr.Expr { return scope.value(name) }
	case tokenWord:
		return p.word(first.text)
	}
	switch first.text {
	case "(":
		defer p.expect(")")
		return p.operation(0)
	case "-", "!":
		return p.prefixed(first.text)
	}
	return constant(p.array(strings.TrimRight(first.text, "[ \t\r\n")))
}

func (p *parser) prefixed(symbol string) binder {
	defer p.deeper()()
	if next := p.peek(); symbol == "-" && next.kind == tokenNumber {
		p.accept(next.text)
		return constant(p.number(symbol + next.text)) // the least long has no positive twin
	}
	operand := p.operand()
	if symbol == "!" {
		return func(scope Scope) *expr.Expr { return expr.Not(function.Condition(operand(scope))) }
	}
	return func(scope Scope) *expr.Expr { return p.built(function.Negate(function.AsNative(operand(scope)))) }
}

func (p *parser) number(text string) *expr.Expr {
	if long, err := strconv.ParseInt(text, 10, 64); err == nil {
		return expr.Long(long)
	}
	double, ok := types.ParseDouble(text)
	if !ok {
		p.fail("the number [%.40s] is out of range", text)
	}
	return expr.Double(double)
}

func (p *parser) word(word string) binder {
	switch {
	case p.accept("("):
		return p.invocation(word)
	case word == "null":
		return constant(unknown)
	case word == "NaN" || word == "Infinity":
		return constant(p.number(word))
	}
	return func(scope Scope) *expr.Expr { return scope.value(word) }
}

func (p *parser) listUntil(closing string) []binder {
	if p.accept(closing) {
		return nil
	}
	items := []binder{p.operation(0)}
	for p.accept(",") {
		items = append(items, p.operation(0))
	}
	p.expect(closing)
	return items
}

// array reads the rest of an array literal, whose type may have been written as ARRAY<LONG> or as <LONG>.
func (p *parser) array(typeName string) *expr.Expr {
	elements := []any{}
	for _, element := range bindAll(p.listUntil("]"), func(name string) *expr.Expr {
		p.fail("an array literal holds only constants; write array(%s, …)", name)
		return nil
	}) {
		if !element.IsLiteral() {
			p.fail("cannot work out the array element %s", element)
		}
		elements = append(elements, element.Value)
	}
	t := types.Of(elements)
	if typeName != "" {
		t = p.child("", "ARRAY"+strings.TrimPrefix(typeName, "ARRAY")).typeOr(t)
	}
	return expr.Literal(t, types.Convert(elements, t))
}

func (p *parser) invocation(name string) binder {
	if definition := function.Native(name); definition != nil && definition.TakesLambda() {
		return p.lambdaInvocation(definition)
	}
	args := p.listUntil(")")
	return func(scope Scope) *expr.Expr { return p.call(name, bindAll(args, scope)...) }
}

func (p *parser) lambdaParameters() []string {
	var names []string
	parenthesised := p.accept("(")
	for more := p.peek().text != ")"; more; more = parenthesised && p.accept(",") {
		switch name := p.peek(); name.kind {
		case tokenWord:
			names = append(names, name.text)
		case tokenQuotedName:
			names = append(names, name.unquote())
		default:
			p.unexpected("a lambda such as (x) -> x + 1")
			return nil
		}
		p.tokens = p.tokens[1:]
	}
	if parenthesised {
		p.expect(")")
	}
	p.expect("->")
	return names
}

func (p *parser) lambdaInvocation(definition *function.Definition) binder {
	names, body := p.lambdaParameters(), p.operation(0)
	p.expect(",")
	args := p.listUntil(")")
	return func(scope Scope) *expr.Expr {
		return p.built(definition.BindLambda(p.env, func(parameters []*expr.Column) (*expr.Expr, error) {
			if p.lambdaBindings++; p.lambdaBindings > maxExpressionParts {
				return nil, errs.New(errs.ResourceLimit, "its lambdas are nested too deeply")
			}
			if len(names) > 0 && len(names) != len(parameters) {
				return nil, errs.Invalid("the lambda of %s must take %d parameters, not %d", definition.Name(), len(parameters), len(names))
			}
			bound := map[string]*expr.Expr{}
			for i, name := range names {
				bound[name] = parameters[i]
			}
			value := body(scope.with(bound))
			return value, p.err
		}, bindAll(args, scope)...))
	}
}

// recording returns a scope that notes the names asked of it, and a function that lists them.
func (scope Scope) recording() (Scope, func() []string) {
	asked := map[string]bool{}
	return func(name string) *expr.Expr {
		asked[name] = true
		return scope(name)
	}, func() []string { return slices.Sorted(maps.Keys(asked)) }
}
