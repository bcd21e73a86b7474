package sql

import (
	"reflect"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/errs"
)

// Each line is text, then optionally " ==> " and how it prints, if that differs.
const expressionCases = `
a + b * c - d
a - (b - c)
(a + b) || c
a + (b || c) ==> a + b || c
a AND b AND c OR NOT d AND e
(NOT a) = b
NOT a = b
(a = b) IS NULL ==> a = b IS NULL
a != b % 2 ==> a <> MOD(b, 2)
NOT a IS NULL ==> a IS NOT NULL
a IS NOT UNKNOWN OR b IS TRUE OR c IS NOT FALSE ==> a IS NOT NULL OR b IS TRUE OR c IS NOT FALSE
a IS NOT DISTINCT FROM b + 1 AND c
a NOT BETWEEN 1 AND 2 AND b
a BETWEEN SYMMETRIC 2 AND 1 ==> a BETWEEN 2 AND 1 OR a BETWEEN 1 AND 2
a NOT LIKE 'x' || b ESCAPE '\' OR a ILIKE 'y' OR a SIMILAR TO 'z'
(a, b) NOT IN ((1, 2), (3, 4)) ==> ROW(a, b) NOT IN (ROW(1, 2), ROW(3, 4))
a IN (SELECT 1) ==> a = ANY (SELECT 1)
a NOT IN ((SELECT 1) UNION (SELECT 2)) ==> NOT a = ANY (SELECT 1 UNION SELECT 2)
a IN ((SELECT 1), 2)
a > ALL (SELECT 1) AND NOT EXISTS (SELECT 2)
a < SOME (1, 2) ==> a < ANY (VALUES (1), (2))
((SELECT 1) + 1) ==> (SELECT 1) + 1
- - 1 - -a ==> 1 - -a
-(-a)
-9223372036854775808 + 9223372036854775808 + -1.50 + .5e-3
+a::double precision ==> CAST(a AS DOUBLE)
CAST(a AS decimal(10, 2) array) ==> CAST(a AS DECIMAL(10, 2) ARRAY)
'it''s' || U&'\00e9\\\D83D\DE00\+01F600' || U&'!0041' UESCAPE '!' ==> 'it''s' || 'é\😀😀' || 'A'
"a""b".c + größe + t.select ==> "a""b".c + größe + t."select"
TIMESTAMP '2020-01-01 00:00:00' > DATE '2020-01-01'
INTERVAL '1 02:03' DAY(2) TO MINUTE ==> INTERVAL '1563' MINUTE
INTERVAL -'1-2' YEAR TO MONTH ==> INTERVAL '-14' MONTH
INTERVAL '-1:02.5' MINUTE TO SECOND ==> INTERVAL '-62500' MILLISECOND
INTERVAL '2 weeks' + INTERVAL 1 QUARTER ==> INTERVAL '14' DAY + INTERVAL '3' MONTH
INTERVAL (n + 1) HOURS ==> (n + 1) * INTERVAL '1' HOUR
FLOOR(t + INTERVAL '1' HOUR TO day) ==> FLOOR(t + INTERVAL '1' HOUR, 'DAY')
ceiling(t TO HOUR) ==> CEIL(t, 'HOUR')
extract(dow FROM current_timestamp) ==> EXTRACT('DOW', CURRENT_TIMESTAMP())
TIMESTAMPDIFF(SQL_TSI_DAY, a, b) ==> TIMESTAMPDIFF('DAY', a, b)
TRIM(a) || TRIM(LEADING 'x' FROM a) || TRIM(TRAILING FROM a) || TRIM(both) ==> BTRIM(a) || LTRIM(a, 'x') || RTRIM(a) || BTRIM(both)
POSITION('a' || b IN c FROM 2) ==> POSITION('a' || b, c, 2)
SUBSTRING(a FROM 1 FOR 2) ==> SUBSTRING(a, 1, 2)
JSON_VALUE(j, '$.a' RETURNING BIGINT ARRAY) ==> CAST(JSON_VALUE(j, '$.a') AS BIGINT ARRAY)
JSON_OBJECT(KEY 'a' VALUE 1, 'b': value, key VALUE 3) ==> JSON_OBJECT('a', 1, 'b', value, "key", 3)
ARRAY[ARRAY[], ARRAY[1, ?]][2][?]
CASE a WHEN 1 THEN end ELSE 3 END
"count"(*) FILTER (WHERE a) + SUM(ALL a) + SUM(all) ==> COUNT(*) FILTER (WHERE a) + SUM(a) + SUM("all")
STRING_AGG(DISTINCT a, ',' ORDER BY b DESC NULLS LAST)
PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY a) FILTER (WHERE b)
LAG(a) IGNORE NULLS OVER w ==> LAG(a IGNORE NULLS) OVER (w)
SUM(a) OVER (w PARTITION BY b ORDER BY c GROUPS BETWEEN 1 PRECEDING AND UNBOUNDED FOLLOWING)
SUM(a) OVER (RANGE INTERVAL '1' DAY PRECEDING) ==> SUM(a) OVER (RANGE BETWEEN INTERVAL '1' DAY PRECEDING AND CURRENT ROW)
SUM(a) OVER (ROWS 1 FOLLOWING) ==> SUM(a) OVER (ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING)`

const statementCases = `
select all * from t x; -- done ==> SELECT * FROM t AS x
SELECT /*+ a, b(1, c) */ DISTINCT druid.t.*, a AS "group" FROM druid.t /*+ c */
SET a = 1; SET b.c = 'x'; SET d = ARRAY[TRUE, NULL, -1.5]; EXPLAIN PLAN FOR SELECT 1 ==> SET a = 1; SET "b.c" = 'x'; SET d = ARRAY[true, NULL, -1.5e+00]; EXPLAIN PLAN FOR SELECT 1
EXPLAIN ANALYZE WITH a (x) AS (VALUES 1, 2), b AS (TABLE a) SELECT 1 ==> EXPLAIN ANALYZE WITH a (x) AS (VALUES (1), (2)), b AS (SELECT * FROM a) SELECT 1
SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 INTERSECT SELECT 4 EXCEPT SELECT 5 ORDER BY 1 ==> (SELECT 1 UNION ALL SELECT 2 UNION ALL (SELECT 3 INTERSECT SELECT 4)) EXCEPT SELECT 5 ORDER BY 1
(SELECT 1 LIMIT 1) UNION (SELECT 2 ORDER BY 1) LIMIT ? OFFSET ?
((SELECT 1 LIMIT 1)) ==> SELECT 1 LIMIT 1
SELECT 1 OFFSET 2 ROWS FETCH NEXT 3 ROWS ONLY ==> SELECT 1 LIMIT 3 OFFSET 2
SELECT * FROM ((SELECT 1) UNION SELECT 2) t(a) ==> SELECT * FROM (SELECT 1 UNION SELECT 2) AS t (a)
SELECT * FROM a, b LEFT OUTER JOIN (c NATURAL JOIN d) USING (x) FULL JOIN e ON TRUE ==> SELECT * FROM a CROSS JOIN b LEFT JOIN (c NATURAL INNER JOIN d) USING (x) FULL JOIN e ON TRUE
SELECT * FROM (a, b) c ==> SELECT * FROM (SELECT * FROM a CROSS JOIN b) AS c
SELECT * FROM t, LATERAL UNNEST(a) WITH ORDINALITY u (x, n), LATERAL (SELECT x) ==> SELECT * FROM t CROSS JOIN UNNEST(a) WITH ORDINALITY AS u (x, n) CROSS JOIN LATERAL (SELECT x)
SELECT * FROM TABLE(EXTERN('a', format => 'csv')) EXTEND (a VARCHAR, b TYPE('COMPLEX<json>'))
SELECT * FROM t PIVOT (SUM(a) AS s, COUNT(*) FOR (b, c) IN ((1, 2) AS x, (3, 4))) AS p
SELECT * FROM t UNPIVOT INCLUDE NULLS (v FOR k IN (a AS 'x', b)) ==> SELECT * FROM t UNPIVOT INCLUDE NULLS ((v) FOR (k) IN ((a) AS ('x'), (b)))
SELECT 1 FROM t GROUP BY () HAVING a WINDOW w AS (ORDER BY a) QUALIFY b
SELECT 1 GROUP BY (a, b), (c) + 1 ==> SELECT 1 GROUP BY a, b, c + 1
SELECT 1 GROUP BY a, ROLLUP(b, (c, d)), e ==> SELECT 1 GROUP BY GROUPING SETS ((a, b, c, d, e), (a, b, e), (a, e))
SELECT 1 GROUP BY GROUPING SETS (CUBE(a, b), c) ==> SELECT 1 GROUP BY GROUPING SETS ((a, b), (a), (b), (), (c))`

func eachCase(cases string, run func(text, want string)) {
	for line := range strings.SplitSeq(strings.TrimSpace(cases), "\n") {
		text, want, differs := strings.Cut(line, " ==> ")
		if !differs {
			want = text
		}
		run(text, want)
	}
}

func mustParse(t *testing.T, text string) *Statement {
	t.Helper()
	statement, err := Parse(text)
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return statement
}

func TestParse(t *testing.T) {
	check := func(text, want string) {
		statement := mustParse(t, text)
		if got := Format(statement); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
		checkRoundTrip(t, statement)
	}
	eachCase(statementCases, check)
	eachCase(expressionCases, func(text, want string) { check("SELECT "+text, "SELECT "+want) })
}

// checkRoundTrip checks that printing and parsing give the same tree.
func checkRoundTrip(t *testing.T, statement *Statement) {
	t.Helper()
	printed := Format(statement)
	again, err := Parse(printed)
	if err != nil {
		if !strings.Contains(err.Error(), "at most") && !strings.Contains(err.Error(), "more than") { // printing can expand past a limit
			t.Errorf("cannot parse what was printed: %v\n%s", err, printed)
		}
	} else if !sameTree(reflect.ValueOf(statement), reflect.ValueOf(again)) || Format(again) != printed {
		t.Errorf("the tree changed:\n%s\n%s", printed, Format(again))
	}
}

// sameTree ignores what printing does not keep: places, needless quotes, and the numbering of keys and parameters.
func sameTree(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		return sameTree(a.Elem(), b.Elem())
	case reflect.Slice:
		same := a.Len() == b.Len()
		for i := 0; same && i < a.Len(); i++ {
			same = sameTree(a.Index(i), b.Index(i))
		}
		return same
	case reflect.Struct:
		if g, ok := a.Interface().(GroupBy); ok && g.Sets != nil {
			return true
		}
		for i := range a.NumField() {
			name := a.Type().Field(i).Name
			if name != "At" && name != "Quoted" && name != "Index" && name != "Params" && !sameTree(a.Field(i), b.Field(i)) {
				return false
			}
		}
		return true
	}
	return a.Equal(b)
}

func TestCommonWordsAreNames(t *testing.T) {
	for word := range strings.FieldsSeq(`user count value values time timestamp date day year language interval all key
		rows range filter over end desc first table array position rank partition set replace escape cube exists`) {
		text := strings.ReplaceAll("SELECT @, MAX(@) @, @ + 1 AS @ FROM @ @ WHERE (@ = 1) AND @.@ IN (@) GROUP BY 1, @ ORDER BY @ DESC", "@", word)
		item := mustParse(t, text).Query.Body.(*Select).Items[1]
		if item.Alias != word || item.Expr.(*Call).Args[0].(*Column).Path[0] != word {
			t.Errorf("%s was misread", text)
		}
	}
}

func TestErrors(t *testing.T) {
	check := func(kind errs.Kind) func(text, want string) {
		return func(text, want string) {
			_, err := Parse(strings.ReplaceAll(text, "~", "`"))
			if err == nil || !strings.Contains(err.Error(), want) || errs.KindOf(err) != kind || errs.PositionOf(err).Line == 0 {
				t.Errorf("%s\n got %v\nwant %s", text, err, want)
			}
		}
	}
	eachCase(`
SELEC 1 ==> found 'SELEC'; did you mean 'SELECT'? (line [1], column [1])
SELECT a FORM t ==> found 't' after 'FORM'; did you mean 'FROM'?
SELECT a FROM t WERE b ==> did you mean 'WHERE'?
SELECT a FROM t WHERE b GRUOP BY a ==> did you mean 'GROUP'?
SELECT a, FROM t ==> remove the trailing comma
SELECT f(a, ) ==> remove the trailing comma
SELECT a b c ==> a comma or an operator may be missing
SELECT ~a~ ==> not backticks
SELECT 'é', 'a ==> never closed; to put one inside quotes, write it twice, without a backslash (line [1], column [13])
SELECT 1 /* a ==> comment is never closed
SELECT group FROM t ==> reserved word, so as a name it needs double quotes: "group"
SELECT a, order, b FROM t ==> reserved word
SELECT (1 + 2 FROM t ==> to close the '(' at line 1, column 8
SELECT a AS 'b' ==> an alias goes in double quotes
SELECT * FROM my-table ==> hyphen
SELECT * FROM 't' ==> double quotes, not single
SELECT TOP 5 a ==> LIMIT
SELECT a == 1 ==> a single =
SELECT 2 ^ 3 ==> POWER(x, y)
SELECT a->>'b' ==> JSON_VALUE
SELECT * EXCLUDE (a) FROM t ==> list the columns
FROM t ==> begin with SELECT *
\dt ==> SHOW TABLES
SELECT * FROM read_csv('a.csv') ==> ogham load
SELECT INTERVAL '1 hour 30 minutes' ==> one number and its unit
SELECT 1_000 ==> not a number
SELECT 1e999 ==> out of range
SELECT 1 LIMIT -1 ==> a whole number
SELECT 1 LIMIT 5, 10 ==> OFFSET
SELECT 1; SELECT 2 ==> one query at a time
SET a = 1; ==> add the query
SELECT FLOOR(t TO DAI) ==> did you mean 'DAY'?
SELECT INTERVAL '1.5' DAY ==> whole numbers
SELECT INTERVAL '1 24' DAY TO HOUR ==> 'DAY HOUR'
SELECT INTERVAL '9999999999999999' DAY ==> in range
SELECT INTERVAL '1 2' MONTH TO DAY ==> cannot run from MONTH to DAY
SELECT U&'\12' ==> code point
SELECT "+"(1) ==> not the name of a function
SELECT COUNT() ==> expected an expression
VALUES (1, 2), (3) ==> the first has 2
SELECT * FROM a JOIN b ==> ON or USING
SELECT SUM(a) OVER (ROWS BETWEEN 1 FOLLOWING AND CURRENT ROW) ==> cannot run from
SELECT 1 GROUP BY CUBE(a, b, c, d, e, f, g, h, i, j, k, l, m) ==> at most 4096`, check(errs.BadRequest))
	eachCase(`
INSERT INTO t (a) SELECT 1 ==> a list of target columns
SET a = 1; EXPLAIN PLAN FOR UPSERT INTO t ==> the UPSERT statement
SELECT DISTINCT ON (a) b FROM t ==> QUALIFY
SHOW COLUMNS FROM t ==> DESCRIBE
SELECT a = ANY (b) ==> SCALAR_IN_ARRAY
merge into t ==> the MERGE statement
delete from t using u ==> USING in DELETE or UPDATE
WITH RECURSIVE a AS (SELECT 1) SELECT 1 ==> WITH RECURSIVE
SELECT * FROM a ANTI JOIN b ON TRUE ==> ANTI JOIN`, check(errs.Unsupported))
}

func TestSizeLimits(t *testing.T) {
	const many = 20 * MaxDepth
	nearLimit := strings.Repeat("+a", MaxDepth*2/3)
	for _, text := range []string{
		strings.Repeat("(", many), "SELECT " + strings.Repeat("(", many), "SELECT * FROM " + strings.Repeat("(", many),
		"SELECT " + strings.Repeat("NOT ", many), "SELECT a" + strings.Repeat("+a", many), "SELECT (a" + nearLimit + ")" + nearLimit,
		"SELECT * FROM t" + strings.Repeat(", t", many), "SELECT 1" + strings.Repeat(" UNION SELECT 1 EXCEPT SELECT 1", many),
		"SELECT 1 GROUP BY " + strings.Repeat("GROUPING SETS (", many),
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), "more than 1000") {
			t.Errorf("%.40s: %v", text, err)
		}
	}
	mustParse(t, "SELECT a"+nearLimit+", a"+nearLimit+strings.Repeat(" OR a = 1 AND b", many)+strings.Repeat(" UNION ALL SELECT 1, 2", many))
}

func TestPositionsAndWalk(t *testing.T) {
	statement := mustParse(t, "\uFEFFSELECT /* é\r\n */ CASE a WHEN ? THEN b::X END +\u00a0F(c ORDER BY d) FILTER (WHERE e IN (SELECT z))\nOVER (ORDER BY f ROWS ? PRECEDING)")
	got := map[string]errs.Position{}
	Walk(statement.Query.Body.(*Select).Items[0].Expr, func(e Expr) bool {
		if c, ok := e.(*Column); ok {
			got[c.Path[0]] = e.Pos()
		}
		return true
	})
	at := func(line, column int) errs.Position { return errs.Position{Line: line, Column: column} }
	want := map[string]errs.Position{"a": at(2, 10), "b": at(2, 24), "c": at(2, 37), "d": at(2, 48), "e": at(2, 65), "f": at(3, 16)}
	if !reflect.DeepEqual(got, want) || statement.Params != 2 {
		t.Errorf("got %v and %d parameters", got, statement.Params)
	}
}

func FuzzParse(f *testing.F) {
	eachCase(statementCases, func(text, _ string) { f.Add(text) })
	eachCase(expressionCases, func(text, _ string) { f.Add("SELECT " + text) })
	f.Fuzz(func(t *testing.T, text string) {
		statement, err := Parse(text)
		if err == nil {
			checkRoundTrip(t, statement)
		} else if errs.KindOf(err) == errs.Internal || errs.PositionOf(err).Line == 0 {
			t.Errorf("an error needs a kind and a place: %v", err)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		_, err := Parse(`SELECT TIME_FLOOR(__time, 'PT1H') AS "hour", countryName, COUNT(*) AS edits, SUM(added) FILTER (WHERE isRobot = 'false') AS added
			FROM "druid"."wikipedia" WHERE __time >= CURRENT_TIMESTAMP - INTERVAL '1' DAY AND channel IN ('#en.wikipedia', '#de.wikipedia')
			GROUP BY 1, 2 ORDER BY edits DESC LIMIT 100`)
		if err != nil {
			b.Fatal(err)
		}
	}
}
