package nrql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/sql"
)

// limitMax is what LIMIT MAX means.
const limitMax = 5000

var clauseWords = strings.Fields("SELECT FROM WHERE FACET ORDER LIMIT OFFSET SINCE UNTIL COMPARE TIMESERIES SLIDE WITH")

// refusedClauses has the names of those that New Relic or SQL have, by their first words.
var refusedClauses = map[string]string{
	"JOIN": "JOIN", "INNER": "JOIN", "LEFT": "JOIN", "EXTRAPOLATE": "EXTRAPOLATE", "PREDICT": "PREDICT", "RAW": "RAW",
	"SHOW": "SHOW (SQL's INFORMATION_SCHEMA.TABLES lists the tables)", "DELETE": "DELETE",
	"GROUP": "GROUP BY (write FACET)", "HAVING": "HAVING (filter a nested query)",
}

type parser struct {
	text   string
	tokens []token
	next   int
	depth  int
}

func newParser(text string) *parser { return &parser{text: text, tokens: tokenize(text)} }

func (p *parser) peek() token { return p.ahead(0) }

func (p *parser) ahead(n int) token { return p.tokens[min(p.next+n, len(p.tokens)-1)] }

func (p *parser) take() token {
	p.next++
	return p.ahead(-1)
}

func (p *parser) accept(key string) bool {
	found := p.peek().key == key
	if found {
		p.next++
	}
	return found
}

func (p *parser) expect(key string) {
	if !p.accept(key) {
		p.expected("'" + key + "'")
	}
}

func (p *parser) expected(what string) {
	t := p.peek()
	if t.kind == endToken {
		invalid(t, "syntax error: expected %s but found the end of the query", what)
	}
	hint := ""
	switch {
	case slices.Contains(clauseWords, t.key):
		hint = "; as a name it needs backticks"
	case t.key == "-" && p.next > 0 && p.ahead(-1).end == t.start:
		hint = "; a name with a hyphen needs backticks"
	case t.kind == wordToken:
		hint = errs.Suggest(t.key, clauseWords)
	}
	invalid(t, "syntax error: expected %s but found '%.60s'%s", what, p.text[t.start:t.end], hint)
}

func (p *parser) takeKind(kind tokenKind, what string) token {
	if p.peek().kind != kind {
		p.expected(what)
	}
	return p.take()
}

func (p *parser) name() token {
	if t := p.peek(); t.kind != quotedToken && (t.kind != wordToken || t.key == "FROM" || t.key == "SELECT" || t.key == "WHERE") {
		p.expected("a name")
	}
	return p.take()
}

// deepen notes that the tree is a level deeper.
func (p *parser) deepen() {
	if p.depth++; p.depth > sql.MaxDepth {
		invalid(p.peek(), "the query nests or chains more than %d operations", sql.MaxDepth)
	}
}

func (p *parser) returnTo(depth int) { p.depth = depth }

func list[T any](p *parser, element func() T) []T {
	elements := []T{element()}
	for p.accept(",") {
		elements = append(elements, element())
	}
	return elements
}

func (p *parser) statement() (q *query, explain sql.Explain) {
	switch {
	case !p.accept("EXPLAIN"):
	case p.accept("ANALYZE"):
		explain = sql.ExplainAnalyze
	case p.accept("PLAN"):
		p.expect("FOR")
		explain = sql.ExplainPlanFor
	default:
		explain = sql.ExplainPlain
	}
	q = p.query()
	if p.accept(";"); p.peek().kind != endToken {
		p.expected("the next clause or the end of the query")
	}
	return q, explain
}

// query reads clauses in any order.
func (p *parser) query() *query {
	defer p.returnTo(p.depth)
	p.deepen()
	q, seen := &query{At: p.peek().At}, map[string]bool{}
	for slices.Contains(clauseWords, p.peek().key) {
		t := p.take()
		if seen[t.key] && t.key != "WHERE" && t.key != "WITH" {
			invalid(t, "the query has more than one %s", t.key)
		}
		seen[t.key] = true
		p.clause(q, t)
	}
	switch t := p.peek(); {
	case refusedClauses[t.key] != "":
		refuse(t, refusedClauses[t.key])
	case !seen["SELECT"]:
		p.expected("SELECT")
	case !seen["FROM"]:
		p.expected("FROM")
	}
	return q
}

func (p *parser) clause(q *query, first token) {
	switch first.key {
	case "SELECT":
		q.items = list(p, p.labelled)
	case "FROM":
		p.from(q)
	case "WHERE":
		q.where = append(q.where, p.expr())
	case "FACET":
		q.facets = list(p, p.labelled)
	case "ORDER":
		p.expect("BY")
		q.orderBy = list(p, func() order { return order{p.expr(), p.accept("DESC"), p.accept("ASC")} })
	case "LIMIT":
		if q.limit = new(int64(limitMax)); !p.accept("MAX") {
			q.limit = p.count()
		}
	case "OFFSET":
		q.offset = p.count()
	case "SINCE":
		q.since = p.moment()
	case "UNTIL":
		q.until = p.moment()
	case "COMPARE":
		p.expect("WITH")
		q.compareWith = p.moment()
	case "TIMESERIES":
		q.series = p.step(first)
	case "SLIDE":
		p.expect("BY")
		q.slide = p.step(first)
	case "WITH":
		p.with(q)
	}
}

func (p *parser) count() *int64 {
	count, err := strconv.ParseInt(p.peek().text, 10, 64)
	if err != nil {
		p.expected("a whole number")
	}
	p.take()
	return &count
}

func (p *parser) from(q *query) {
	if p.accept("(") {
		q.nested = p.query()
		p.expect(")")
		return
	}
	q.tables = list(p, func() *sql.Table {
		t := p.name()
		if t.key != "LOOKUP" || !p.accept("(") {
			return &sql.Table{At: t.At, Path: []string{t.text}}
		}
		name := p.name()
		p.expect(")")
		return &sql.Table{At: t.At, Path: []string{"lookup", name.text}}
	})
}

func (p *parser) with(q *query) {
	switch t := p.peek(); {
	case t.key == "METRIC_FORMAT":
		refuse(t, "WITH METRIC_FORMAT")
	case t.key == "TIMEZONE" && p.ahead(1).key != "AS":
		p.take()
		name := p.takeKind(stringToken, "a time zone in quotes")
		zone, err := chrono.LoadZone(name.text)
		check(name, err)
		q.zone = zone
		return
	}
	for more := true; more; more = p.accept(",") {
		value := p.expr()
		p.expect("AS")
		var names []string
		if p.accept("(") {
			names = list(p, p.label)
			p.expect(")")
		} else {
			names = []string{p.label()}
		}
		if len(names) > 1 && !value.isCall("capture") && !value.isCall("aparse") {
			invalid(value, "only capture() and aparse() give several values")
		}
		for part, name := range names {
			q.variables = append(q.variables, variable{name, value, part})
		}
	}
}

func (p *parser) label() string {
	if t := p.peek(); t.kind == stringToken && t.text != "" {
		return p.take().text
	}
	return p.name().text
}

func (p *parser) step(clause token) *step {
	s := &step{At: clause.At}
	if p.peek().kind != numberToken {
		s.finest = !p.accept("AUTO") && p.accept("MAX")
	} else if s.millis = p.duration(); s.millis == 0 {
		invalid(clause, "%s needs a length of at least a millisecond", clause.key)
	}
	return s
}
