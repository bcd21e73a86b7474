package mysql

import (
	"strings"
	"sync"

	"github.com/xwb1989/sqlparser"

	"github.com/ogham-db/ogham/sql"
)

// A template is Druid SQL in which $1, $2 and $3 stand for arguments.

const (
	asTime    = "CAST($1 AS TIMESTAMP)"
	remainder = "MOD($1, NULLIF($2, 0))"
	// MySQL counts a negative start from the end, and gives '' for a start of 0 or outside the text.
	textFrom = "RIGHT($1, CASE WHEN $2 = 0 OR ABS($2) > CHAR_LENGTH($1) THEN 0 WHEN $2 < 0 THEN -$2 ELSE CHAR_LENGTH($1) - $2 + 1 END)"
	positive = "CASE WHEN $1 > 0 THEN $1 END"
)

var operators = compile(map[string]string{
	"+": "$1 + $2", "-": "$1 - $2", "*": "$1 * $2",
	"/":   "CAST($1 AS DOUBLE) / NULLIF($2, 0)",
	"div": "CAST($1 / NULLIF($2, 0) AS BIGINT)",
	"%":   remainder,
	"&":   "BITWISE_AND($1, $2)", "|": "BITWISE_OR($1, $2)", "^": "BITWISE_XOR($1, $2)",
	"<<": "BITWISE_SHIFT_LEFT($1, $2)", ">>": "BITWISE_SHIFT_RIGHT($1, $2)",
	"<=>":     "$1 IS NOT DISTINCT FROM $2",
	"REGEXP":  "REGEXP_LIKE($1, $2)",
	"->>":     "JSON_VALUE($1, $2)",
	"unary +": "$1", "unary -": "-$1", "unary !": "NOT $1",
})

// functions is keyed by name and number of arguments.
var functions = compile(map[string]string{
	"IFNULL/2": "COALESCE($1, $2)",
	"IF/3":     "CASE WHEN $1 THEN $2 ELSE $3 END",
	"ISNULL/1": "$1 IS NULL",

	"MOD/2":      remainder,
	"POW/2":      "POWER($1, $2)",
	"CEILING/1":  "CEIL($1)",
	"LN/1,LOG/1": "LN(" + positive + ")",
	"LOG10/1":    "LOG10(" + positive + ")",
	"LOG2/1":     "LN(" + positive + ") / LN(2)",
	"LOG/2":      "LN(CASE WHEN $2 > 0 THEN $2 END) / NULLIF(LN(" + positive + "), 0)",
	"SQRT/1":     "SQRT(CASE WHEN $1 >= 0 THEN $1 END)",
	"ASIN/1":     "ASIN(CASE WHEN ABS($1) <= 1 THEN $1 END)",
	"ACOS/1":     "ACOS(CASE WHEN ABS($1) <= 1 THEN $1 END)",
	"SIGN/1":     "CASE WHEN $1 > 0 THEN 1 WHEN $1 < 0 THEN -1 WHEN $1 = 0 THEN 0 END",

	"LCASE/1":              "LOWER($1)",
	"UCASE/1":              "UPPER($1)",
	"TRIM/1":               "BTRIM($1)",
	"LOCATE/2,POSITION/2":  "POSITION($1, $2)",
	"LOCATE/3":             "CASE WHEN $3 < 1 THEN 0 ELSE POSITION($1, $2, $3) END",
	"INSTR/2":              "POSITION($2, $1)",
	"REGEXP_LIKE/2":        "REGEXP_LIKE($1, $2)",
	"REGEXP_SUBSTR/2":      "REGEXP_EXTRACT($1, $2)",
	"SUBSTRING/2,SUBSTR/2": textFrom,

	"SUBSTRING/3,SUBSTR/3,MID/3": "LEFT(" + textFrom + ", CASE WHEN $3 < 0 THEN 0 ELSE $3 END)",

	"NOW/0,CURRENT_TIMESTAMP/0,LOCALTIME/0,LOCALTIMESTAMP/0": "CURRENT_TIMESTAMP",

	"CURDATE/0,CURRENT_DATE/0": "CURRENT_DATE",
	"DATE/1":                   "CAST($1 AS DATE)",
	"TIMESTAMP/1":              asTime,
	"YEAR/1":                   "EXTRACT(YEAR FROM " + asTime + ")",
	"QUARTER/1":                "EXTRACT(QUARTER FROM " + asTime + ")",
	"MONTH/1":                  "EXTRACT(MONTH FROM " + asTime + ")",
	"WEEKOFYEAR/1":             "EXTRACT(WEEK FROM " + asTime + ")",
	"DAY/1,DAYOFMONTH/1":       "EXTRACT(DAY FROM " + asTime + ")",
	"DAYOFYEAR/1":              "EXTRACT(DOY FROM " + asTime + ")",
	"DAYOFWEEK/1":              "MOD(EXTRACT(DOW FROM " + asTime + "), 7) + 1",
	"WEEKDAY/1":                "EXTRACT(DOW FROM " + asTime + ") - 1",
	"HOUR/1":                   "EXTRACT(HOUR FROM " + asTime + ")",
	"MINUTE/1":                 "EXTRACT(MINUTE FROM " + asTime + ")",
	"SECOND/1":                 "EXTRACT(SECOND FROM " + asTime + ")",
	"DAYNAME/1":                "TIME_FORMAT(" + asTime + ", 'EEEE')",
	"MONTHNAME/1":              "TIME_FORMAT(" + asTime + ", 'MMMM')",
	"UNIX_TIMESTAMP/0":         "TIMESTAMP_TO_MILLIS(CURRENT_TIMESTAMP) / 1000",
	"UNIX_TIMESTAMP/1":         "TIMESTAMP_TO_MILLIS(" + asTime + ") / 1000",
	"FROM_UNIXTIME/1":          "MILLIS_TO_TIMESTAMP(CAST(ROUND($1 * 1000) AS BIGINT))",
	// Rounding absorbs the hour that daylight saving adds or removes.
	"DATEDIFF/2": "CAST(ROUND((TIMESTAMP_TO_MILLIS(CAST($1 AS DATE)) - TIMESTAMP_TO_MILLIS(CAST($2 AS DATE))) / 864e5) AS BIGINT)",
})

// sameFunctions mean in Druid SQL what they mean in MySQL.
var sameFunctions = strings.Fields(`COALESCE NULLIF ABS FLOOR CEIL ROUND TRUNCATE POWER EXP SIN COS TAN COT ATAN ATAN2 PI DEGREES
	RADIANS LOWER UPPER LTRIM RTRIM LEFT RIGHT LPAD RPAD REPLACE REVERSE CHAR_LENGTH CHARACTER_LENGTH JSON_VALUE LOOKUP`)

// druidPrefixes start the names of Druid's own functions, which MySQL does not have.
var druidPrefixes = strings.Fields(`TIME_FLOOR TIME_CEIL TIME_SHIFT TIME_PARSE TIME_EXTRACT TIME_IN_INTERVAL APPROX_ MV_ ARRAY_
	DS_ HLL_SKETCH_ THETA_SKETCH_ EARLIEST LATEST`)

var aggregates = map[string]string{
	"COUNT": "COUNT", "SUM": "SUM", "AVG": "AVG", "MIN": "MIN", "MAX": "MAX", "ANY_VALUE": "ANY_VALUE",
	"STD": "STDDEV_POP", "STDDEV": "STDDEV_POP", "STDDEV_POP": "STDDEV_POP", "STDDEV_SAMP": "STDDEV_SAMP",
	"VARIANCE": "VAR_POP", "VAR_POP": "VAR_POP", "VAR_SAMP": "VAR_SAMP",
}

var alternatives = map[string]string{
	"LENGTH":      " (it counts bytes; CHAR_LENGTH counts characters)",
	"WEEK":        " (WEEKOFYEAR gives the ISO week)",
	"TIME_FORMAT": " (use DATE_FORMAT)",
}

// compile parses templates on first use. A key may list several, with commas between them.
func compile(texts map[string]string) func() map[string]sql.Expr {
	return sync.OnceValue(func() map[string]sql.Expr {
		templates := map[string]sql.Expr{}
		for keys, text := range texts {
			template, err := sql.ParseExpr(text)
			if err != nil {
				panic(err)
			}
			for key := range strings.SplitSeq(keys, ",") {
				templates[key] = template
			}
		}
		return templates
	})
}

// fill copies a template. It converts an argument afresh for each use, so that the result is a tree and counts against the budget.
func (c *converter) fill(template sql.Expr, args []sqlparser.Expr) sql.Expr {
	at := c.at
	var clone func(sql.Expr) sql.Expr
	clone = func(e sql.Expr) sql.Expr {
		switch e := e.(type) {
		case *sql.Column:
			return c.expr(args[e.Path[0][1]-'1'])
		case *sql.Literal:
			literal := *e
			literal.At = at
			return &literal
		case *sql.Cast:
			return &sql.Cast{At: at, Expr: clone(e.Expr), Type: e.Type}
		case *sql.Case:
			result := &sql.Case{At: at, Else: clone(e.Else)}
			for _, when := range e.Whens {
				result.Whens = append(result.Whens, sql.When{If: clone(when.If), Then: clone(when.Then)})
			}
			return result
		case *sql.Call:
			result := &sql.Call{At: at, Name: e.Name}
			for _, arg := range e.Args {
				result.Args = append(result.Args, clone(arg))
			}
			return result
		}
		return nil
	}
	return clone(template)
}
