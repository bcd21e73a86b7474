package nrql

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// operators has the templates of those that SQL writes otherwise.
var operators = map[string]string{"/": divide, "%": modulo, sql.OpNotEqual: "$1 IS DISTINCT FROM $2"}

const (
	divide = "SAFE_DIVIDE(CAST($1 AS DOUBLE), $2)"
	modulo = "MOD(MOD($1, NULLIF($2, 0)) + $2, NULLIF($2, 0))" // with the sign of the divisor
)

func (s *scope) expr(n *node) (e sql.Expr) {
	at := place{n.At}
	switch n.kind {
	case literalNode, durationNode:
		e = n.literal
	case attributeNode:
		e = s.attribute(n)
	case operatorNode:
		e = s.operator(n)
	case callNode:
		e = s.call(n, 0)
	case queryNode:
		e = &sql.Subquery{At: n.At, Kind: sql.Scalar, Query: s.subquery(n, false)}
	case starNode:
		invalid(at, "* can only stand in count(*), or in a SELECT without aggregators")
	case whereNode:
		invalid(at, "WHERE can only be an argument of filter(), percentage(), funnel() or FACET CASES")
	}
	sql.Walk(e, func(sql.Expr) bool {
		s.spend(at, 1)
		return true
	})
	return e
}

func (s *scope) exprs(nodes []*node) []sql.Expr {
	lowered := make([]sql.Expr, len(nodes))
	for i, n := range nodes {
		lowered[i] = s.expr(n)
	}
	return lowered
}

// variable returns the one that an attribute names, if any, and the scope of its value: that of the variables before it.
func (s *scope) variable(n *node) (*variable, *scope) {
	for i, v := range slices.Backward(s.variables) {
		if n.kind == attributeNode && v.name == n.name {
			before := *s
			before.variables = s.variables[:i-v.part]
			return &v, &before
		}
	}
	return nil, nil
}

func (s *scope) attribute(n *node) sql.Expr {
	switch v, before := s.variable(n); {
	case v != nil && v.value.contains(isAggregator):
		invalid(v.value, "WITH cannot name an aggregator")
	case v != nil && v.part > 0:
		return before.call(v.value, v.part)
	case v != nil:
		return before.expr(v.value)
	case s.groups != nil:
		invalid(n, "'%s' stands beside aggregators; put it in FACET, or in one such as latest(%[1]s)", n.name)
	}
	return s.source.attribute(place{n.At}, n.name)
}

func (s *scope) operator(n *node) sql.Expr {
	at := place{n.At}
	switch n.name {
	case sql.OpLike:
		return s.like(n)
	case opRegex:
		pattern, _ := wholeMatch(n.args[1], s.constantText(n.args[1]))
		return at.call("REGEXP_LIKE", s.expr(n.args[0]), at.text(pattern))
	case sql.OpOr, sql.OpAnd, sql.OpNot:
		if s.isCondition(n) {
			return s.condition(n)
		}
		return at.call("COALESCE", s.exprs(n.args)...)
	case sql.OpIsTrue, sql.OpIsFalse:
		if s.typeOf(n.args[0]) == types.String { // as a boolean is read among values of other types
			return at.fill(map[string]string{sql.OpIsTrue: "$1 IN ('true', '1')", sql.OpIsFalse: "$1 IN ('false', '0')"}[n.name], s.expr(n.args[0]))
		}
	case sql.OpIn:
		if set := n.args[1]; len(n.args) == 2 && set.kind == queryNode {
			return &sql.Subquery{At: n.At, Kind: sql.Any, Op: sql.OpEqual, Left: s.expr(n.args[0]), Query: s.subquery(set, true)}
		}
	}
	args := s.exprs(n.args)
	if template := operators[n.name]; template != "" {
		return at.fill(template, args...)
	}
	return at.call(n.name, args...)
}

// isCondition tells the OR of logic from the one that picks the first value that is not null.
func (s *scope) isCondition(n *node) bool {
	s.spend(n, 1)
	if v, before := s.variable(n); v != nil {
		return before.isCondition(v.value)
	}
	if n.kind == operatorNode && n.name == sql.OpOr {
		return slices.ContainsFunc(n.args, s.isCondition)
	}
	return n.kind == operatorNode && !slices.Contains([]string{"+", "-", "*", "/", "%", sql.OpNegate}, n.name)
}

// condition lowers an expression that must hold, in which OR is that of logic even between bare attributes.
func (s *scope) condition(n *node) sql.Expr {
	if n.kind != operatorNode || n.name != sql.OpOr && n.name != sql.OpAnd && n.name != sql.OpNot {
		return s.expr(n)
	}
	at := place{n.At}
	logic := at.call(n.name)
	for _, arg := range n.args {
		logic.Args = append(logic.Args, s.condition(arg))
	}
	if n.name == sql.OpNot { // a comparison with null is false, not unknown, so its negation is true
		return at.fill("$1 IS NOT TRUE", logic.Args...)
	}
	return logic
}

// like ignores letter case, and has % as its only wildcard.
func (s *scope) like(n *node) sql.Expr {
	at, value, pattern := place{n.At}, s.expr(n.args[0]), s.constantText(n.args[1])
	if parts := strings.Split(pattern, "%"); len(parts) == 3 && parts[0]+parts[2] == "" { // which an index can answer
		return at.call("ICONTAINS_STRING", value, at.text(parts[1]))
	}
	return at.call(sql.OpILike, value, at.text(strings.NewReplacer(`\`, `\\`, "_", `\_`).Replace(pattern)), at.text(`\`))
}

func (s *scope) constant(n *node, what string, kinds ...sql.LiteralKind) *sql.Literal {
	literal, is := s.expr(n).(*sql.Literal)
	if !is || !slices.Contains(kinds, literal.Kind) {
		invalid(n, "expected %s here", what)
	}
	return literal
}

func (s *scope) constantText(n *node) string { return s.constant(n, "text in quotes", sql.String).Text }

// constantNumber returns otherwise for an argument that was left out.
func (s *scope) constantNumber(n *node, otherwise float64) float64 {
	if n == nil {
		return otherwise
	}
	literal := s.constant(n, "a number", sql.Integer, sql.Double)
	if literal.Kind == sql.Integer {
		return float64(literal.Int)
	}
	return literal.Float
}

// constantCount is constantNumber for a whole number with bounds.
func (s *scope) constantCount(n *node, otherwise, least, most int64) int64 {
	if n == nil {
		return otherwise
	}
	count := s.constant(n, "a whole number", sql.Integer).Int
	if count < least || count > most {
		invalid(n, "expected a number from %d to %d here", least, most)
	}
	return count
}

// typeOf returns Null for a type that only the binder can tell.
func (s *scope) typeOf(n *node) types.Type {
	switch v, before := s.variable(n); {
	case v != nil:
		return before.typeOf(v.value)
	case n.kind == attributeNode:
		return s.source.typeOf(n.name)
	case n.kind == literalNode && n.literal.Kind == sql.String, n.kind == callNode && slices.Contains(textFunctions, n.name):
		return types.String
	case n.kind == operatorNode && n.name == sql.OpOr && !s.isCondition(n): // as in max(a OR 0)
		if slices.ContainsFunc(n.args, func(arg *node) bool { return s.typeOf(arg) == types.String }) {
			return types.String
		}
	case n.isCall("if") && len(n.args) > 1:
		return s.typeOf(n.args[1])
	}
	return types.Null
}

// nameOf names a column: by its label, as in average.duration for a plain aggregator, or else as it is written.
func nameOf(n *node) string {
	switch {
	case n.label != "":
		return n.label
	case n.kind == attributeNode:
		return n.name
	case n.isCall("cases"):
		return n.name
	case n.kind == operatorNode && n.name == sql.OpOr && n.args[0].isCall("cases"):
		return nameOf(n.args[0])
	case !isAggregator(n) || len(n.args) == 0:
	case n.args[0].kind == starNode:
		return aggregators[n.name].name
	case n.args[0].kind == attributeNode:
		return aggregators[n.name].name + "." + n.args[0].name
	}
	return strings.Join(strings.Fields(n.text), " ")
}
