package cli

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reeflective/readline"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/sql"
)

const (
	namesLifetime = 10 * time.Second
	namesTimeout  = 2 * time.Second
)

var keywords = strings.Fields(`ALL ANALYZE AND AS ASC BETWEEN BIGINT BY CASE CAST CROSS CUBE CURRENT_TIMESTAMP DAY DESC DISTINCT DOUBLE ELSE END
	EXCEPT EXISTS EXPLAIN FALSE FILTER FROM FULL GROUP GROUPING HAVING HOUR IN INNER INTERSECT INTERVAL IS JOIN LEFT LIKE LIMIT MINUTE MONTH
	NOT NULL OFFSET ON OR ORDER OVER PARTITION RIGHT ROLLUP SECOND SELECT SET SETS THEN TIMESTAMP TRUE UNION UNNEST VARCHAR WHEN WHERE WITH YEAR`)

// completer offers the words that may go at the cursor.
type completer struct {
	server    *client.Client
	fetched   time.Time
	columns   map[string][]string // by table; all names as they are written in a query
	functions []string
}

func (c *completer) forEditor(ctx context.Context) func([]rune, int) readline.Completions {
	return func(line []rune, cursor int) readline.Completions {
		if time.Since(c.fetched) > namesLifetime {
			c.fetch(ctx)
		}
		typed, words := c.suggest(string(line[:cursor]), string(line))
		completions := readline.CompleteValues(words...).NoSort()
		completions.PREFIX = typed
		return completions
	}
}

// fetch keeps the names that it had if the server does not answer: the next query will say what is wrong.
func (c *completer) fetch(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, namesTimeout)
	defer cancel()
	c.fetched = time.Now()
	rows, err := c.server.Select(ctx, `SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME FROM INFORMATION_SCHEMA.COLUMNS
		UNION ALL SELECT '', '', ROUTINE_NAME FROM INFORMATION_SCHEMA.ROUTINES`)
	if err != nil {
		return
	}
	c.columns, c.functions = map[string][]string{}, nil
	for _, row := range rows {
		switch schema, table, name := row[0], sql.QuoteName(row[1]), row[2]; {
		case controls.MatchString(schema + table + name):
		case schema == "":
			c.functions = append(c.functions, name+"(")
		case schema == "druid":
			c.columns[table] = append(c.columns[table], sql.QuoteName(name))
		default:
			c.columns[schema+"."+table] = append(c.columns[schema+"."+table], sql.QuoteName(name))
		}
	}
}

var (
	partialTable = regexp.MustCompile(`(?i)(?:\bFROM|\bJOIN|^\\d)\s+("[^"]*|[\pL\pN_.]*)$`)
	partialWord  = regexp.MustCompile(`^(?:[^"]|"[^"]*")*?("[^"]*|[\pL\pN_]*)$`)
)

// suggest returns the part of a word that ends the text before the cursor, and the words that start with it,
// columns first.
func (c *completer) suggest(before, query string) (typed string, words []string) {
	var named, others []string
	tables := slices.Sorted(maps.Keys(c.columns))
	for _, table := range tables {
		if columns := c.columns[table]; strings.Contains(query, table) {
			named = append(named, columns...)
		} else if !strings.Contains(table, ".") {
			others = append(others, columns...)
		}
	}
	if len(named) == 0 {
		named = others
	}
	if match := partialTable.FindStringSubmatch(before); match != nil {
		typed, words = match[1], tables
	} else if typed, words = partialWord.FindStringSubmatch(before)[1], named; typed != "" {
		words = slices.Concat(named, keywords, c.functions)
	}
	if strings.HasPrefix(typed, `"`) {
		for i, word := range words {
			if !strings.ContainsAny(word, `"(.`) && !slices.Contains(keywords, word) {
				words[i] = `"` + word + `"`
			}
		}
	}
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(strings.ToLower(word), strings.ToLower(typed)) })
	seen := map[string]bool{}
	return typed, slices.DeleteFunc(words, func(word string) (repeated bool) {
		repeated, seen[word] = seen[word], true
		return repeated
	})
}
