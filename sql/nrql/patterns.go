package nrql

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/ogham-db/ogham/sql"
)

func init() {
	define(scalars, "capture", "attribute pattern", func(c *invocation) sql.Expr { return c.capture(c.constantText(c.args[1])) })
	define(scalars, "aparse", "attribute pattern", func(c *invocation) sql.Expr {
		return c.capture("(?is)" + strings.NewReplacer("%", ".*?", `\*`, "(.*?)", `\\`, `\\`).Replace(regexp.QuoteMeta(c.constantText(c.args[1]))))
	})
	define(scalars, "position indexOf", "text part occurrence?", position)
}

// wholeMatch turns an RE2 pattern into one of Java's that must match all of the text. It also returns the numbers
// of the groups that have names or, if none has, of all.
func wholeMatch(at sql.Node, pattern string) (_ string, groups []int) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		invalid(at, "%.200v", err)
	}
	var all []int
	var unname func(*syntax.Regexp)
	unname = func(part *syntax.Regexp) {
		if part.Op == syntax.OpCapture {
			if all = append(all, part.Cap); part.Name != "" {
				groups, part.Name = append(groups, part.Cap), ""
			}
		}
		for _, sub := range part.Sub {
			unname(sub)
		}
	}
	if unname(parsed); groups == nil {
		groups = all
	}
	return `\A(?:` + parsed.String() + `)\z`, groups
}

func (c *invocation) capture(written string) sql.Expr {
	pattern, groups := wholeMatch(c.args[1], written)
	if c.part >= len(groups) {
		invalid(c.args[1], "the pattern captures %d values, and needs at least %d", len(groups), c.part+1)
	}
	return c.fill("REGEXP_EXTRACT($1, $2, $3)", c.arg(0), c.text(pattern), c.long(int64(groups[c.part])))
}

// position counts from 0, as do occurrences; negative ones count from the end.
func position(c *invocation) sql.Expr {
	const mostRepeats = 1000
	occurrence := c.constantCount(c.args[2], 0, -mostRepeats, mostRepeats)
	if occurrence == 0 {
		return c.fill("NULLIF(STRPOS($1, $2), 0) - 1", c.arg(0), c.arg(1))
	}
	part := regexp.QuoteMeta(c.constantText(c.args[1]))
	before := fmt.Sprintf(`(?s)\A((?:.*?%s){%d}.*?)%[1]s`, part, occurrence)
	if occurrence < 0 {
		before = fmt.Sprintf(`(?s)\A(.*)%s(?:.*%[1]s){%d}`, part, -occurrence-1)
	}
	return c.fill("LENGTH(REGEXP_EXTRACT($1, $2, 1))", c.arg(0), c.text(before))
}
