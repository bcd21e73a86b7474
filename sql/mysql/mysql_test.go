package mysql

import (
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/sql"
)

// Each line is MySQL, with ´ for a backtick, and then the Druid SQL that means the same.
const translations = `
SELECT Status, ´a b´.Year AS 'x', end, t.* FROM druid.´my-table´ t LIMIT 5, 10 ==> SELECT "Status", "a b"."Year" AS x, "end", t.* FROM druid."my-table" AS t LIMIT 10 OFFSET 5
explain select 1--1 from dual # note ==> EXPLAIN SELECT 1 - -1
SELECT a / b, a DIV 2, a MOD 2, !a, a <=> NULL ==> SELECT CAST("a" AS DOUBLE) / NULLIF("b", 0), CAST("a" / NULLIF(2, 0) AS BIGINT), MOD("a", NULLIF(2, 0)), NOT "a", "a" IS NOT DISTINCT FROM NULL
SELECT 1 FROM t WHERE a = "x\"y" && b NOT LIKE '5\%\n' AND c RLIKE '\\d' OR NOT d IS NOT NULL ==> SELECT 1 FROM t WHERE "a" = 'x"y' AND "b" NOT LIKE U&'5\\%\000A' ESCAPE '\' AND REGEXP_LIKE("c", '\d') OR NOT "d" IS NOT NULL
SELECT a NOT IN (1, 2), a IN (SELECT 1), a NOT BETWEEN 1 AND 2.5, EXISTS (SELECT 1) ==> SELECT "a" NOT IN (1, 2), "a" IN (SELECT 1), "a" NOT BETWEEN 1 AND 2.5, EXISTS (SELECT 1)
SELECT IFNULL(a, 0), IF(a > 1, 'x', 'y'), CASE a WHEN 1 THEN 2 END, GREATEST(1, 2) ==> SELECT COALESCE("a", 0), CASE WHEN "a" > 1 THEN 'x' ELSE 'y' END, CASE "a" WHEN 1 THEN 2 END, CASE WHEN 1 IS NOT NULL AND 2 IS NOT NULL THEN GREATEST(1, 2) END
SELECT DATE_FORMAT(t, '%Y-%m-%dT%H:%i o''clock %%') ==> SELECT TIME_FORMAT(CAST("t" AS TIMESTAMP), 'yyyy-MM-dd''T''HH:mm'' o''''clock %''')
SELECT DATE_SUB(t, INTERVAL n DAY), NOW() + INTERVAL '2' QUARTER ==> SELECT TIME_SHIFT(CAST("t" AS TIMESTAMP), 'P1D', -"n"), TIME_SHIFT(CAST(CURRENT_TIMESTAMP AS TIMESTAMP), 'P3M', 2)
SELECT YEAR(t), EXTRACT(HOUR FROM t), DAYOFWEEK(t) ==> SELECT EXTRACT(YEAR FROM "t"::TIMESTAMP), EXTRACT(HOUR FROM "t"::TIMESTAMP), EXTRACT(DOW FROM "t"::TIMESTAMP) % 7 + 1
SELECT UNIX_TIMESTAMP(t), FROM_UNIXTIME(n, '%T') ==> SELECT TIMESTAMP_TO_MILLIS("t"::TIMESTAMP) / 1000, TIME_FORMAT(MILLIS_TO_TIMESTAMP(ROUND("n" * 1000)::BIGINT), 'HH:mm:ss')
SELECT TIMESTAMP '2020-01-01 00:00:00', DATE '2020-01-01' d ==> SELECT TIMESTAMP '2020-01-01 00:00:00', DATE '2020-01-01' d
SELECT CAST(a AS SIGNED INTEGER), CONVERT(a, DECIMAL(10, 2)), CAST(a AS char(3)) ==> SELECT ROUND("a")::BIGINT, ROUND("a"::DOUBLE, 2), LEFT("a"::VARCHAR, 3)
SELECT COUNT(*), COUNT(DISTINCT a), STDDEV(a) FROM t GROUP BY b HAVING c ORDER BY 1 DESC ==> SELECT COUNT(*), COUNT(DISTINCT "a"), STDDEV_POP("a") FROM t GROUP BY "b" HAVING "c" ORDER BY 1 DESC
SELECT GROUP_CONCAT(a, '=' ORDER BY b SEPARATOR '''') ==> SELECT STRING_AGG(CONCAT("a"::VARCHAR, '='), '''' ORDER BY "b")
SELECT LEFT(a, 1), POSITION('x' IN a), INSTR(a, 'x'), j->>'$.a', TIME_FLOOR(t, 'P1D') ==> SELECT LEFT("a", 1), POSITION('x', "a"), POSITION('x', "a"), JSON_VALUE("j", '$.a'), TIME_FLOOR("t", 'P1D')
SELECT * FROM a, b RIGHT JOIN c USING (x) JOIN (SELECT 1) d NATURAL LEFT JOIN e ==> SELECT * FROM a, (b RIGHT JOIN c USING (x), (SELECT 1) d NATURAL LEFT JOIN e)
(SELECT 1 LIMIT 1) UNION ALL SELECT 2 UNION ALL SELECT 3 UNION SELECT 4 LIMIT 1 OFFSET 2; ==> (SELECT 1 LIMIT 1) UNION ALL SELECT 2 UNION ALL SELECT 3 UNION SELECT 4 LIMIT 1 OFFSET 2`

const refusals = `
SELECT SUM("added") FROM t ==> could be a name or a string here
SELECT 1 FROM t WHERE "page" = 'x' ==> could be a name or a string here
SELECT * FROM "t" ==> backticks
SELECT a || b ==> OR or CONCAT
SELECT 'a' 'b' ==> a string straight after
SELECT x'1F' ==> a string straight after
SELECT U&'a' ==> U&
SELECT 0x1F ==> the number 0x1F
SELECT * FROM a FULL JOIN b ON x ==> FULL JOIN
SELECT SQL_CALC_FOUND_ROWS a ==> SQL_CALC_FOUND_ROWS
SELECT a /*!50000 , b */ ==> /*!
SELECT @a ==> variable
SELECT SUM(a) OVER () ==> OVER
SELECT LENGTH(a) ==> CHAR_LENGTH
SELECT DATE_FORMAT(t, '%U') ==> %U
SELECT DATE_FORMAT(t, '%m%b') ==> side by side
SELECT t + INTERVAL '1:30' HOUR_MINUTE ==> HOUR_MINUTE
SELECT t + INTERVAL 1.5 SECOND ==> whole number
SELECT CAST(a AS UNSIGNED) ==> UNSIGNED
SELECT ABS(a b) ==> syntax error at 'b'
SELECT 'é', a, FROM t ==> syntax error at 'FROM' (line [1], column [16])
SELECT a FROM t WHERE ==> ends too early
SELECT 1; SELECT 2 ==> syntax error at 'SELECT'
SELECT 'a ==> never closed
SELEC 1 ==> did you mean 'SELECT'?
DELETE FROM t ==> DELETE`

func eachCase(cases string, run func(text, want string)) {
	for line := range strings.SplitSeq(strings.TrimSpace(strings.ReplaceAll(cases, "´", "`")), "\n") {
		text, want, _ := strings.Cut(line, " ==> ")
		run(text, want)
	}
}

func TestTranslations(t *testing.T) {
	eachCase(translations, func(text, druid string) {
		want, err := sql.Parse(druid)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Parse(text); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if sql.Format(got) != sql.Format(want) {
			t.Errorf("%s\n got %s\nwant %s", text, sql.Format(got), sql.Format(want))
		}
	})
}

func TestRefusals(t *testing.T) {
	check := func(text, want string) {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s\n got %v\nwant %s", text, err, want)
		}
	}
	eachCase(refusals, check)
	check("SELECT a"+strings.Repeat("+a", 2*sql.MaxDepth), "more than 1000")
	check("SELECT "+strings.Repeat("SIGN(", 40)+"a"+strings.Repeat(")", 40), "too large")
}

func TestParametersKeepTheirOrder(t *testing.T) {
	statement, err := Parse("SELECT a" + strings.Repeat(" OR a", 2*sql.MaxDepth) + " LIMIT ?, ?")
	if err != nil {
		t.Fatal(err)
	}
	if q := statement.Query; statement.Params != 2 || q.Offset.(*sql.Param).Index != 0 || q.Limit.(*sql.Param).Index != 1 {
		t.Errorf("got %d parameters, LIMIT %v OFFSET %v", statement.Params, q.Limit, q.Offset)
	}
}

func FuzzParse(f *testing.F) {
	eachCase(translations+refusals, func(text, _ string) { f.Add(text) })
	f.Fuzz(func(t *testing.T, text string) {
		statement, err := Parse(text)
		if err == nil && sql.Format(statement) == "" {
			t.Error("printed nothing")
		} else if err != nil && (errs.KindOf(err) == errs.Internal || errs.PositionOf(err).Line == 0) {
			t.Errorf("an error needs a kind and a place: %v", err)
		}
	})
}
