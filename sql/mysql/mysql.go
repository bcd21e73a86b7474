// Package mysql reads a MySQL-style SELECT into the same tree as package sql, in terms of Druid SQL's functions.
// What it cannot give MySQL's meaning is refused by name.
//
// Only syntax and functions are translated; values behave as they do everywhere in Ogham. So names and text
// compare with regard to case (like MySQL's binary collation), DECIMAL is a double, and text that is not
// wholly a number casts to null. CAST to SIGNED rounds, even when the fraction is in text.
package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xwb1989/sqlparser"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/sql"
)

// Parse reads one SELECT, optionally after EXPLAIN, or DESCRIBE and a table. Its errors are of the same kinds as those of sql.Parse.
func Parse(text string) (_ *sql.Statement, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case abort:
			err = r.err
		default:
			panic(r)
		}
	}()
	c := converter{tokens: tokenize(text)}
	c.at, c.budget = c.tokens[0].At, len(c.tokens)*expansionPerToken+expansionAllowance
	statement := &sql.Statement{At: c.at}
	if statement.Command = c.describe(); statement.Command != nil {
		return statement, nil
	}
	var first int
	statement.Explain, first = c.explain()
	switch t := c.tokens[first]; {
	case t.key == "SELECT" || t.key == "(":
	case t.kind == word && errs.Suggest(t.key, []string{"SELECT"}) == "":
		refuse(t.At, "a statement that starts with "+t.key)
	default:
		c.syntaxError(t)
	}
	parsed, err := sqlparser.ParseStrictDDL(c.skeleton(first))
	query, ok := parsed.(sqlparser.SelectStatement)
	if !ok {
		c.syntaxError(c.culprit(err))
	}
	statement.Query = c.query(query)
	for _, t := range c.tokens {
		if t.key == "?" {
			statement.Params++
		}
	}
	return statement, nil
}

// Some translations repeat an argument, so nesting them multiplies the tree. These limit its size.
const (
	expansionPerToken  = 16
	expansionAllowance = 10_000
)

type converter struct {
	tokens []token
	at     sql.At // of the latest name or string: the library keeps no place for other nodes
	depth  int
	budget int // how many more expressions may be converted
}

// abort carries an error up to Parse, as a panic that never leaves the package.
type abort struct{ err error }

func invalid(at sql.At, format string, args ...any) {
	panic(abort{errs.At(at.Pos(), errs.Invalid(format, args...))})
}

func refuse(at sql.At, what string) {
	panic(abort{errs.At(at.Pos(), errs.New(errs.Unsupported, "%s is not supported in the MySQL dialect", what))})
}

// descend notes that the tree is getting some levels deeper, until the function that it returns is called.
func (c *converter) descend(levels int) (ascend func()) {
	if c.depth += levels; c.depth > sql.MaxDepth {
		invalid(c.at, "the query nests or chains more than %d operations", sql.MaxDepth)
	}
	return func() { c.depth -= levels }
}

// describe reads `DESCRIBE table`, or returns nil if the text starts otherwise.
func (c *converter) describe() sql.Command {
	if first := c.tokens[0].key; first != "DESCRIBE" && first != "DESC" {
		return nil
	}
	table, rest := &sql.Table{At: c.tokens[1].At}, c.tokens
	for len(table.Path) == 0 || rest[0].key == "." {
		switch name := rest[1]; name.kind {
		case word:
			table.Path = append(table.Path, name.raw)
		case backticked:
			table.Path = append(table.Path, strings.ReplaceAll(name.raw[1:len(name.raw)-1], "``", "`"))
		default:
			c.syntaxError(name)
		}
		rest = rest[2:]
	}
	for _, t := range rest {
		if t.raw != "" && t.key != ";" {
			c.syntaxError(t)
		}
	}
	return &sql.Describe{At: c.at, Table: table}
}

// explain returns the form of EXPLAIN at the start, and how many tokens it takes.
func (c *converter) explain() (sql.Explain, int) {
	startsWith := func(keys ...string) bool {
		return slices.EqualFunc(c.tokens[:min(len(keys), len(c.tokens))], keys, func(t token, key string) bool { return t.key == key })
	}
	switch {
	case startsWith("EXPLAIN", "PLAN", "FOR"):
		return sql.ExplainPlanFor, 3
	case startsWith("EXPLAIN", "ANALYZE"):
		return sql.ExplainAnalyze, 2
	case startsWith("EXPLAIN"):
		return sql.ExplainPlain, 1
	}
	return sql.NoExplain, 0
}

// culprit finds the token that the library stopped at. It reports how far it has read, one byte past that token.
func (c *converter) culprit(err error) token {
	var offset int
	if _, scanErr := fmt.Sscanf(fmt.Sprint(err), "syntax error at position %d", &offset); scanErr != nil {
		invalid(c.at, "cannot read the query: %v", err)
	}
	if i := slices.IndexFunc(c.tokens, func(t token) bool { return t.end >= offset }); i >= 0 {
		return c.tokens[i]
	}
	return c.tokens[len(c.tokens)-1]
}

func (c *converter) syntaxError(t token) {
	switch {
	case t.raw == "":
		invalid(t.At, "syntax error: the query ends too early")
	case t.raw[0] == '"':
		invalid(t.At, "syntax error at %.60s; %s", t.raw, doubleQuotesAdvice)
	case t.kind == word && !slices.Contains(keywords, t.key):
		invalid(t.At, "syntax error at '%.60s'%s", t.raw, errs.Suggest(t.key, keywords))
	}
	invalid(t.At, "syntax error at '%.60s'", t.raw)
}

const doubleQuotesAdvice = "in the MySQL dialect, put a name in backticks and a string in single quotes"
