// Package conformance compares Ogham with Druid: this test with its names, and run.sh with its answers.
package conformance

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/api/queryapi/results"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/native"
	"github.com/ogham-db/ogham/internal/query/querytest"
	"github.com/ogham-db/ogham/internal/role/broker/systables"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

// nativeParts gives our words for the list's kinds of native spec.
var nativeParts = map[string]string{
	"query": "query", "datasource": "data source", "filter": "filter", "searchspec": "search query",
	"virtualcolumn": "virtual column", "dimensionspec": "dimension spec", "extraction": "extraction",
	"aggregator": "aggregator", "postaggregator": "post-aggregator", "having": "having", "topnmetric": "topN metric",
}

// examples are queries that between them use the names that are syntax, not entries of a registry.
var examples = map[string]string{
	"SELECT, WHERE, AND, OR, NOT, quoted identifier, druid schema":                     `SELECT "n" FROM druid.t WHERE n > 0 AND (n < 5 OR NOT n = 7)`,
	"SELECT DISTINCT, ORDER BY, ORDER BY ordinal, LIMIT, OFFSET":                       `SELECT DISTINCT s, n FROM t ORDER BY s, 2 LIMIT 1 OFFSET 1`,
	"SELECT without FROM, Unicode string literal, CASE, CAST":                          `SELECT U&'\00e9', CASE WHEN 1 > 0 THEN CAST(1 AS VARCHAR) END`,
	"WITH, FROM subquery, VALUES":                                                      `WITH v AS (SELECT * FROM (VALUES (1), (2)) AS v (x)) SELECT x FROM (SELECT x FROM v)`,
	"GROUP BY, GROUP BY ordinal, HAVING, aggregate FILTER, aggregate DISTINCT":         `SELECT s, SUM(n) FILTER (WHERE n > 1) FROM t GROUP BY 1 HAVING COUNT(DISTINCT n) > 0`,
	"GROUPING SETS, ROLLUP, CUBE, GROUPING":                                            `SELECT GROUPING(s, n) FROM t GROUP BY GROUPING SETS ((s), ()), ROLLUP (n), CUBE (__time)`,
	"UNION ALL top-level, UNION ALL table-level, TABLE(APPEND)":                        `SELECT n FROM (SELECT n FROM t UNION ALL SELECT n FROM t) UNION ALL SELECT n FROM TABLE(APPEND('t', 't'))`,
	"INNER JOIN, LEFT JOIN, RIGHT JOIN, FULL JOIN":                                     `SELECT 1 FROM t a INNER JOIN t b ON a.n = b.n LEFT JOIN t c ON b.n = c.n RIGHT JOIN t d ON c.n = d.n FULL JOIN t e ON d.n = e.n`,
	"CROSS JOIN, comma join, UNNEST":                                                   `SELECT x FROM t a CROSS JOIN t b, UNNEST(ARRAY[a.n, b.n]) AS u (x)`,
	"PIVOT":                                                                            `SELECT * FROM (SELECT s, n FROM t) PIVOT (SUM(n) FOR s IN ('a' AS a, 'b' AS b))`,
	"UNPIVOT":                                                                          `SELECT * FROM (SELECT n, n + 1 AS m FROM t) UNPIVOT (v FOR k IN (n, m))`,
	"OVER, PARTITION BY, WINDOW, ROWS frame, RANGE frame":                              `SELECT SUM(n) OVER (w ROWS 1 PRECEDING), SUM(n) OVER (w RANGE UNBOUNDED PRECEDING) FROM t WINDOW w AS (PARTITION BY s ORDER BY n)`,
	"IN list, NOT IN list, IN subquery, NOT IN subquery, scalar subquery":              `SELECT n IN (1, 2), n NOT IN (1, 2), n IN (SELECT n FROM t), n NOT IN (SELECT n FROM t), (SELECT MAX(n) FROM t) FROM t`,
	"BETWEEN, NOT BETWEEN, LIKE, NOT LIKE, LIKE ESCAPE":                                `SELECT n BETWEEN 1 AND 2, n NOT BETWEEN 1 AND 2, s LIKE 'a%', s NOT LIKE '!%' ESCAPE '!' FROM t`,
	"IS NULL, IS NOT NULL, IS DISTINCT FROM, IS NOT DISTINCT FROM":                     `SELECT n IS NULL, n IS NOT NULL, n IS DISTINCT FROM 1, n IS NOT DISTINCT FROM 1 FROM t`,
	"IS TRUE, IS NOT TRUE, IS FALSE, IS NOT FALSE":                                     `SELECT n > 1 IS TRUE, n > 1 IS NOT TRUE, n > 1 IS FALSE, n > 1 IS NOT FALSE FROM t`,
	"operator +, operator -, operator *, operator /, operator ||":                      `SELECT n + n - n * n / 2, s || s FROM t`,
	"operator =, operator <>, operator <, operator <=, operator >, operator >=":        `SELECT n = 1, n <> 1, n < 1, n <= 1, n > 1, n >= 1 FROM t`,
	"timestamp interval arithmetic, TIMESTAMP literal, DATE literal, INTERVAL literal": `SELECT TIMESTAMP '2000-01-02 03:04:05' + INTERVAL '1' DAY, DATE '2000-01-02'`,
	"JSON_VALUE RETURNING":                                                             `SELECT JSON_VALUE(PARSE_JSON('{"a":1}'), '$.a' RETURNING BIGINT)`,
}

// parsedExamples are those that take more than a table to run.
var parsedExamples = map[string]string{
	"EXPLAIN PLAN FOR, SET, dynamic parameter, lookup schema": `SET sqlTimeZone = 'UTC'; EXPLAIN PLAN FOR SELECT v FROM lookup.l WHERE k = ?`,
}

// ingestionSyntax belongs to statements that write, which are not queries.
var ingestionSyntax = []string{
	"INSERT INTO", "REPLACE INTO", "OVERWRITE ALL", "OVERWRITE WHERE", "PARTITIONED BY", "CLUSTERED BY",
	"TABLE(EXTERN)", "EXTEND", "named argument", "INSERT INTO EXTERN(local)", "INSERT INTO EXTERN(s3)",
}

var granularityObjects = map[string]string{"duration": `{"type":"duration","duration":60000}`, "period": `{"type":"period","period":"P1D"}`}

func TestCoreNames(t *testing.T) {
	list, err := os.ReadFile("../../../shared/druid/surface.tsv")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("../shared/druid/surface.tsv is absent")
	} else if err != nil {
		t.Fatal(err)
	}
	checks := nameChecks(t)
	checked := 0
	for line := range strings.Lines(string(list)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if has := checks[fields[0]]; has != nil && fields[2] == "core" {
			if checked++; !has(fields[1]) {
				t.Errorf("the %s %s is missing", fields[0], fields[1])
			}
		}
	}
	if checked == 0 {
		t.Error("the list has no names of queries")
	}
}

// nameChecks returns, for each kind of name that queries use, a test of whether Ogham has one.
func nameChecks(t *testing.T) map[string]func(name string) bool {
	db := querytest.New(t)
	db.Load(querytest.Schema("t"), []byte(`{"s":"a","n":1}`+"\n"+`{"s":"b","n":2}`))
	session := db.In(querytest.Modes[0])
	syntax := workingSyntax(t, session)
	checks := map[string]func(string) bool{
		"expression":   func(name string) bool { return function.Native(name) != nil },
		"sqlsyntax":    func(name string) bool { return syntax[name] || slices.Contains(ingestionSyntax, name) },
		"sqlfunction":  func(name string) bool { return syntax[name] || function.SQL(name) != nil },
		"sqlaggregate": func(name string) bool { return syntax[name] || aggregate.Find(name) != nil },
		"sqlwindow": func(name string) bool {
			return slices.ContainsFunc(binder.WindowFunctions, func(f binder.WindowFunction) bool { return f.Name == name })
		},
		"sqlresultformat": func(name string) bool {
			_, err := results.Named(name)
			return err == nil
		},
		"systable": func(name string) bool {
			schema, table, _ := strings.Cut(name, ".")
			return slices.Contains((&systables.Source{Commit: new(metadata.Snapshot)}).Names(schema), table)
		},
		"granularity": func(name string) bool {
			granularity, isObject := granularityObjects[name]
			if !isObject {
				granularity = `"` + name + `"`
			}
			_, err := session.Native(t.Context(), `{"queryType":"groupBy","dataSource":"t","intervals":["1970/1971"],"granularity":`+granularity+`}`)
			return err == nil
		},
	}
	vocabularies := native.Vocabularies()
	for kind, what := range nativeParts {
		v := vocabularies[slices.IndexFunc(vocabularies, func(v native.Vocabulary) bool { return v.What == what })]
		checks[kind] = func(name string) bool { return slices.Contains(v.Types, name) }
	}
	return checks
}

func workingSyntax(t *testing.T, session *querytest.Session) map[string]bool {
	working := map[string]bool{}
	note := func(names string, err error) {
		if err != nil {
			t.Errorf("%s: %v", names, err)
		}
		for name := range strings.SplitSeq(names, ", ") {
			working[name] = err == nil
		}
	}
	for names, text := range examples {
		_, err := session.SQL(t.Context(), text)
		note(names, err)
	}
	for names, text := range parsedExamples {
		_, err := sql.Parse(text)
		note(names, err)
	}
	return working
}
