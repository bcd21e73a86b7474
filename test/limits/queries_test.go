package limits

import (
	"strings"
	"testing"
)

const (
	million = 1_000_000

	tooDeep    = `^400 .*(nests|nested|too deep|max depth)`
	tooLarge   = `^4(00|13) .*(limit|more than|too many|too long|not enough memory)`
	everything = `"dataSource":"t","intervals":"2000/2100"`
	filtered   = `{"queryType":"timeseries",` + everything + `,"granularity":"all","aggregations":[{"type":"count","name":"c"}],"filter":@}`
)

func expression(text string) string {
	return strings.Replace(filtered, "@", `{"type":"expression","expression":"`+text+`"}`, 1)
}

func TestDeepQueries(t *testing.T) {
	var excesses []excess
	for _, dialect := range []string{"druid", "mysql", "nrql"} {
		const frame, refused = "SELECT n FROM t WHERE @", tooDeep + "|" + tooLarge
		excesses = append(excesses,
			excess{dialect + " brackets", sqlPath, in(dialect, nested(frame, million, "(", "n = 1", ")")), refused},
			excess{dialect + " sum", sqlPath, in(dialect, nested(frame, million, "n+", "n = 1", "")), refused},
			excess{dialect + " not", sqlPath, in(dialect, nested(frame, million, "NOT ", "n = 1", "")), refused},
			excess{dialect + " subqueries", sqlPath, in(dialect, nested("@", 10_000, "SELECT n FROM (", "SELECT n FROM t", ")")), refused + "|syntax"},
		)
	}
	try(t, append(excesses, []excess{
		{"native brackets", nativePath, nested(expression("@"), 4*million, "(", "n", ")"), tooLarge},
		{"native filters", nativePath, nested(filtered, 100_000, `{"type":"not","field":`, `{"type":"true"}`, "}"), tooDeep + "|" + tooLarge},
		{"context", sqlPath, nested(`{"query":"SELECT 1","context":{"a":@}}`, million, "[", "", "]"), tooDeep + "|" + tooLarge},
		{"JSON in a query", sqlPath, text(`SELECT PARSE_JSON(REPEAT('[', 10000000))`), `^400 `},
		{"regular expression", sqlPath, text(`SELECT REGEXP_LIKE(s, REPEAT('(', 50000)) FROM t`), tooDeep},
	}...))
}

func TestLongQueries(t *testing.T) {
	const count, counted = "SELECT COUNT(*) FROM t WHERE n IN (@)", `^200 .*4096`
	nativeCount := strings.Replace(filtered, "@", `{"type":"in","dimension":"n","values":[@]}`, 1)
	try(t, []excess{
		{"a long list", sqlPath, listed(count, 100_000, "%d"), counted},
		{"a long native list", nativePath, listed(nativeCount, 100_000, "%d"), counted},
		{"a huge list", sqlPath, listed(count, 2*million, "%d"), tooLarge},
		{"a huge MySQL list", sqlPath, in("mysql", listed(count, 2*million, "%d")), tooLarge},
		{"a huge NRQL list", sqlPath, in("nrql", listed(count, 2*million, "%d")), tooLarge},
		{"a huge native list", nativePath, nested(nativeCount, 8*million, "1,", "1", ""), tooLarge},
		{"empty objects", sqlPath, nested(`{"query":"SELECT 1","context":{"a":[@]}}`, 2*million, `{"":0},`, "1", ""), tooLarge},
		{"columns", sqlPath, nested("SELECT @ FROM t", million, "n,", "n", ""), tooLarge},
		{"fewer columns", sqlPath, listed("SELECT @ FROM t", 30_000, "n+%d"), tooLarge},
		{"aggregates", sqlPath, listed("SELECT @ FROM t GROUP BY s", 30_000, "MAX(n+%d)"), tooLarge},
		{"keys", sqlPath, listed("SELECT 1 FROM t GROUP BY @", 30_000, "n+%d"), tooLarge},
		{"windows", sqlPath, listed("SELECT @ FROM t", 10_000, "RANK() OVER (ORDER BY n+%d)"), tooLarge},
		{"sort keys", sqlPath, listed("SELECT n FROM t ORDER BY @", 30_000, "n+%d"), tooLarge},
		{"alternatives", sqlPath, func() string { return "SELECT COUNT(*) FROM t WHERE " + series(2000, " OR ", "n+n = %d") }, `^200 .*1000`},
		{"native aggregators", nativePath, listed(`{"queryType":"timeseries",`+everything+`,"granularity":"all","aggregations":[@]}`,
			30_000, `{"type":"count","name":"c%d"}`), tooLarge},
		{"too long a body", sqlPath, nested("SELECT 1@", 17<<20, " ", "", ""), `^413 `},
	})
}

func TestQueriesOfVeryManyRows(t *testing.T) {
	const series = `{"queryType":"timeseries",` + everything + `,"aggregations":[{"type":"count","name":"c"}],"granularity":`
	try(t, []excess{
		{"cross join", sqlPath, text("SET timeout = 500; SELECT SUM(a.n * b.n % (c.n + 1)) FROM t a, t b, t c"), `^504 |not enough memory`},
		{"cross join kept", sqlPath, text("SELECT ARRAY_LENGTH(ARRAY_AGG(a.n + b.n + c.n)) FROM t a, t b, t c"), tooLarge},
		{"native buckets", nativePath, text(strings.Replace(series, `"t"`,
			`{"type":"inline","columnNames":["__time"],"columnTypes":["LONG"],"rows":[[1000000000000],[2000000000000]]}`, 1) + `"second"}`), tooLarge},
		{"SQL buckets", sqlPath, text("SELECT FLOOR(__time TO SECOND), COUNT(*) FROM t WHERE __time BETWEEN '2000-01-01' AND '2100-01-01' GROUP BY 1"), `^200 .*4096`},
		{"NRQL buckets", sqlPath, in("nrql", text("SELECT count(*) FROM t SINCE 11000 days ago TIMESERIES 1 second")), `^400 .*buckets`},
	})
}

func TestHugeValues(t *testing.T) {
	const wide = "REPEAT('x', 15000000)"
	var excesses []excess
	for name, value := range map[string]func() string{
		"one text":             text("REPEAT(s, 1000000000)"),
		"a text for each row":  text("REPEAT(s, 1000000)"),
		"padding":              text("LPAD(s, 10000000, 'x')"),
		"joined":               text("s || " + wide),
		"replaced":             text("REPLACE(REPEAT('x', 100000), 'x', REPEAT(s, 100000))"),
		"split":                text("ARRAY_TO_STRING(STRING_TO_ARRAY(" + wide + " || s, ''), '')"),
		"split constant":       text("ARRAY_TO_STRING(STRING_TO_ARRAY(" + wide + ", 'x'), s)"),
		"in JSON":              text("TO_JSON_STRING(JSON_OBJECT(KEY s VALUE " + wide + "))"),
		"array as JSON":        listed("TO_JSON_STRING(ARRAY[@])", 100, wide+" || '%d'"),
		"parsed":               text("TO_JSON_STRING(PARSE_JSON('[' || REPEAT('[],', 5000000) || '1]'))"),
		"upper case of a part": text("UPPER(SUBSTRING(" + wide + ", n + 1))"),
		"reversed part":        text("REVERSE(SUBSTRING(" + wide + ", n + 1))"),
		"many at once":         listed("GREATEST(@)", 100, "REPEAT(s, 2000 + %d)"),
		"array for each row":   listed("ARRAY_TO_STRING(ARRAY_APPEND(ARRAY[@], n), '')", 100_000, "%d"),
	} {
		query := func() string { return "SELECT MAX(LENGTH(" + value() + ")) FROM t" }
		excesses = append(excesses, excess{name, sqlPath, query, tooLarge + `|^200 `})
	}
	try(t, append(excesses, []excess{
		{"printed for each row", sqlPath, text("SELECT n, REPEAT('x', 150000) FROM t LIMIT 2048"), `^200 `},
		{"aggregated", sqlPath, text("SELECT LENGTH(STRING_AGG(s, REPEAT('x', 60000))) FROM t"), tooLarge},
		{"sketches", sqlPath, text("SELECT s, APPROX_COUNT_DISTINCT_DS_HLL(n, 21, 'HLL_8'), APPROX_COUNT_DISTINCT_DS_THETA(n, 67108864) FROM t GROUP BY s"), tooLarge + `|^200 `},
		{"JSON that doubles", nativePath, text(expression("strlen(to_json_string(fold((x, a) -> json_object('a', a, 'b', a), " +
			"string_to_array(repeat('x,', 60), ','), json_object('n', 1)))) > n")), tooLarge},
		{"folded", nativePath, text(expression("array_length(fold((x, a) -> array_concat(a, a), string_to_array(repeat('x,', 60), ','), array(n))) > 0")), tooLarge},
	}...))
}

// Each day's partial result takes 12 MB, so only some of the ten can be kept for interim answers.
func TestInterimAnswersEndWhenTooMuchIsKept(t *testing.T) {
	s := serve(t)
	s.wants(sqlPath, "INSERT INTO days SELECT MILLIS_TO_TIMESTAMP(n * 86400000) AS __time, s, n FROM t WHERE n < 10 PARTITIONED BY DAY", `^200 `)
	s.wants("/api/v1/progressive", `{"query":"SELECT LENGTH(MAX(REPEAT(s, 6000000))), SUM(n) FROM days","context":{"progressInterval":0}}`,
		`^200 (event: interim\n.*\n\n){2,6}(event: progress\n.*\n\n)+event: result\n.*\[\[12000000,45\]\]`)
	s.carriesOn()
}
